#include "cmd/serve/pair_table.h"

#include "core/base/words.h"
#include "data/text/languages.h"
#include "models/formats/open.h"

#include <stdio.h>
#include <strings.h>

typedef struct Spelling {
    int language;
    char *name; /* as the model or its options spell it */
} Spelling;

typedef struct Spellings {
    Spelling *items;
    int count;
    size_t capacity;
} Spellings;

/* A model translates each of these sources into each of these targets. */
typedef struct PairSet {
    int model;
    bool is_default;
    Spellings sides[SIDE_COUNT];
} PairSet;

/* Where LibreTranslate's code is not the tag that language_tag gives. */
static const struct {
    const char *code, *name, *aliases;
} special_codes[] = {
    {"zh-Hans", "Chinese", "zh zh-CN"},
    {"zh-Hant", "Chinese (traditional)", "zh-TW zt"},
    {"pt-BR", "Portuguese (Brazil)", "pb"},
    {"nb", "Norwegian", "no"},
    {"he", "Hebrew", "iw"},
    {"jv", "Javanese", "jw"},
};

/* The code is empty if the name is no language's. */
static ServedLanguage describe(Span name, bool keeps_region)
{
    ServedLanguage own = {0};
    language_tag(name, own.code, sizeof own.code);
    char *last = strrchr(own.code, '-');
    if (!keeps_region && last && strlen(last) == strlen("-DE") && strcmp(own.code, "zh-TW") != 0)
        *last = '\0';
    const char *english = language_english_name(span_of(own.code)), *variant = strchr(own.code, '-');
    snprintf(own.name, sizeof own.name, english && variant ? "%s (%s)" : "%s", english ? english : own.code,
             variant ? variant + 1 : "");
    for (size_t i = 0; i < COUNT_OF(special_codes); i++) {
        if (strcmp(own.code, special_codes[i].code) == 0 ||
            words_contain(special_codes[i].aliases, span_of(own.code))) {
            snprintf(own.code, sizeof own.code, "%s", special_codes[i].code);
            snprintf(own.name, sizeof own.name, "%s", special_codes[i].name);
        }
    }
    snprintf(own.base, sizeof own.base, "%.*s", (int)strcspn(own.code, "-"), own.code);
    return own;
}

static int find_code(const PairTable *pairs, const char *code)
{
    for (int i = 0; i < pairs->language_count; i++)
        if (strcmp(pairs->languages[i].code, code) == 0)
            return i;
    return NO_LANGUAGE;
}

/* Whether the region in a model's name for a language tells it from another. mBART's de_DE is simply German. */
static bool has_variants(const Prompts *prompts, Side side, const char *name)
{
    const size_t base = strcspn(name, "_-");
    for (int i = 0; name[base] && i < prompts->count; i++) {
        const char *other = prompts->items[i].language[side];
        if (strcspn(other, "_-") == base && strncmp(other, name, base) == 0 && strcmp(other, name) != 0)
            return true;
    }
    return false;
}

static void add_spelling(PairTable *pairs, Spellings *spellings, const char *name, bool keeps_region)
{
    const ServedLanguage language = describe(span_of(name), keeps_region);
    if (!language.code[0])
        return;
    int index = find_code(pairs, language.code);
    if (index == NO_LANGUAGE) {
        index = pairs->language_count++;
        RESERVE(pairs->languages, pairs->language_capacity, pairs->language_count)[index] = language;
    }
    RESERVE(spellings->items, spellings->capacity, (size_t)spellings->count + 1);
    spellings->items[spellings->count++] = (Spelling){index, mem_strdup(name)};
}

static void add_prompt(PairTable *pairs, Spellings *spellings, const Prompts *prompts, const Prompt *prompt, Side side)
{
    add_spelling(pairs, spellings, prompt->language[side], has_variants(prompts, side, prompt->language[side]));
}

static PairSet *add_set(PairTable *pairs, int model, bool is_default)
{
    RESERVE(pairs->sets, pairs->set_capacity, (size_t)pairs->set_count + 1);
    pairs->sets[pairs->set_count] = (PairSet){model, is_default};
    return &pairs->sets[pairs->set_count++];
}

/* The pair of a request that names none. `languages` is zero for a model that could not be opened. */
static void add_default(PairTable *pairs, int model, const TranslatorOptions *options, const Languages *languages)
{
    PromptPair chosen = {0};
    if (languages->codec)
        languages_choose(languages, languages_for_model(&options->dictionary, languages), &chosen, &(Error){0});
    PairSet *set = add_set(pairs, model, true);
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        const Side naming = languages->prompts[TARGET].count ? side : SOURCE;
        const Span given = given_languages(&options->dictionary).name[side];
        if (given.size)
            add_spelling(pairs, &set->sides[side], given.data, true);
        else if (chosen.side[naming])
            add_prompt(pairs, &set->sides[side], &languages->prompts[naming], chosen.side[naming], side);
    }
}

static void add_prompted(PairTable *pairs, int model, const TranslatorOptions *options, const Languages *languages)
{
    PairSet *set = add_set(pairs, model, false);
    for (Side owner = SOURCE; owner < SIDE_COUNT; owner++) {
        const Prompts *prompts = &languages->prompts[owner];
        for (const Prompt *prompt = prompts->items; prompt < prompts->items + prompts->count; prompt++) {
            if (prompt->language[SOURCE][0] && prompt->language[TARGET][0]) /* as T5's are */
                set = add_set(pairs, model, false);
            for (Side side = SOURCE; side < SIDE_COUNT; side++)
                add_prompt(pairs, &set->sides[side], prompts, prompt, side);
        }
    }
    if (set->sides[SOURCE].count > 0)
        return;
    /* The prompts name only the target. MADLAD reads whatever it writes, and an OPUS-MT model need not. */
    const Prompts *targets = &languages->prompts[SOURCE];
    for (int i = 0; i < targets->count && !languages->reads_tags; i++)
        add_prompt(pairs, &set->sides[SOURCE], targets, &targets->items[i], TARGET);
    const Span source = given_languages(&options->dictionary).name[SOURCE];
    if (source.size)
        add_spelling(pairs, &set->sides[SOURCE], source.data, true);
}

/* A dictionary, a glossary or a prefix ties a model to one pair. */
static bool is_tied(const TranslatorOptions *options, const Codec *codec)
{
    return options->dictionary.name.path || options->dictionary.glossary || options->transforms.prefix[SOURCE] ||
           codec_rules(codec, SOURCE).prefix.size;
}

void pair_table_read(PairTable *pairs, const Catalog *catalog)
{
    for (int model = 0; model < catalog->count; model++) {
        const TranslatorOptions *options = &catalog->items[model].options->translator;
        AUTO_PTR(model_file_close) ModelFile *file = model_file_open(options->models.items[0], &(Error){0});
        AUTO(languages_free) Languages languages = file ? languages_of(file->header.codec) : (Languages){0};
        add_default(pairs, model, options, &languages);
        if (file && !is_tied(options, languages.codec))
            add_prompted(pairs, model, options, &languages);
    }
}

void pair_table_free(PairTable *pairs)
{
    for (int i = 0; i < pairs->set_count; i++) {
        for (Side side = SOURCE; side < SIDE_COUNT; side++) {
            const Spellings *spellings = &pairs->sets[i].sides[side];
            for (int spelling = 0; spelling < spellings->count; spelling++)
                free(spellings->items[spelling].name);
            free(spellings->items);
        }
    }
    free(pairs->sets);
    free(pairs->languages);
}

/* As language_match, which is too slow to call for each of several hundred languages. */
static int fit(const ServedLanguage *wanted, const ServedLanguage *offered)
{
    return strcmp(wanted->base, offered->base) == 0 ? language_match(span_of(wanted->code), span_of(offered->code)) : 0;
}

int pair_table_language(const PairTable *pairs, const char *name)
{
    const ServedLanguage wanted = describe(span_of(name), true);
    int found = NO_LANGUAGE;
    for (int i = 0, best = 0; i < pairs->language_count; i++) {
        const int score = fit(&wanted, &pairs->languages[i]);
        found = score > best ? i : found;
        best = MAX(best, score);
    }
    return found;
}

static bool has_pairs(const PairSet *set, int model)
{
    return (model == ANY_MODEL || set->model == model) && set->sides[SOURCE].count && set->sides[TARGET].count;
}

/* Returns the best spelling, or NULL, and adds its fit to `score`. */
static const Spelling *choose(const PairTable *pairs, const Spellings *spellings, int language, int *score)
{
    const Spelling *found = NULL;
    int best = 0;
    for (int i = 0; i < spellings->count; i++) {
        const int own = fit(&pairs->languages[language], &pairs->languages[spellings->items[i].language]);
        found = own > best ? &spellings->items[i] : found;
        best = MAX(best, own);
    }
    *score += best;
    return found;
}

void pair_table_mark(const PairTable *pairs, int model, Side side, int language, bool *marks)
{
    for (int i = 0; i < pairs->set_count; i++) {
        const PairSet *set = &pairs->sets[i];
        const Spellings *others = &set->sides[side == SOURCE ? TARGET : SOURCE];
        if (has_pairs(set, model) && (language == NO_LANGUAGE || choose(pairs, &set->sides[side], language, &(int){0})))
            for (int other = 0; other < others->count; other++)
                marks[others->items[other].language] |= others->items[other].language != language;
    }
}

static ServedPair pair_of(const PairSet *set, const Spelling *source, const Spelling *target)
{
    return (ServedPair){
        set->model, {source->language, target->language}, {{span_of(source->name), span_of(target->name)}}};
}

bool pair_table_find(const PairTable *pairs, int source, int target, ServedPair *pair)
{
    int best = 0;
    for (int i = 0; i < pairs->set_count; i++) {
        const PairSet *set = &pairs->sets[i];
        int score = 0;
        const Spelling *from = choose(pairs, &set->sides[SOURCE], source, &score);
        const Spelling *into = choose(pairs, &set->sides[TARGET], target, &score);
        if (from && into && 2 * score + set->is_default > best) {
            best = 2 * score + set->is_default;
            *pair = pair_of(set, from, into);
        }
    }
    return best > 0;
}

bool pair_table_default(const PairTable *pairs, int model, ServedPair *pair)
{
    const int english = find_code(pairs, "en");
    for (int i = 0; i < pairs->set_count; i++) {
        const PairSet *set = &pairs->sets[i];
        if (!has_pairs(set, model))
            continue;
        const Spelling *source = english == NO_LANGUAGE ? NULL : choose(pairs, &set->sides[SOURCE], english, &(int){0});
        const Spelling *target = set->sides[TARGET].items;
        source = source ? source : set->sides[SOURCE].items;
        *pair = pair_of(set, source, target + (target->language == source->language && set->sides[TARGET].count > 1));
        return true;
    }
    return false;
}
