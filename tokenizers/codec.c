#include "tokenizers/codec.h"

#include "core/base/memory.h"
#include "core/io/sections.h"
#include "tokenizers/nfc.h"
#include "tokenizers/text.h"

#include <limits.h>

typedef struct CodecSide {
    Vocab *vocab;
    SpecialIds special;
    Template template;
    bool fold_case;
    Tokenizer *tokenizer;
    int truncation, longest;
    LineKind lines;
    Buffer prefix, words;
    Vocab *respelled;      /* the NFC of each token that is not */
    int32_t *respelled_id; /* by its id there, the first such token */
    size_t respelled_capacity;
    Prompts prompts;
} CodecSide;

struct Codec {
    CodecSide side[SIDE_COUNT];
    Buffer statistics;
    Banned banned;
    int32_t output_limit;
    bool inline_unknown;
};

static Span normal_form(Span token, Buffer *scratch)
{
    return text_valid_prefix(token) == token.size ? nfc_view(token, scratch) : token;
}

static void index_spellings(CodecSide *own)
{
    own->respelled = vocab_create();
    AUTO(buffer_free) Buffer scratch = {0};
    for (int32_t id = 0; id < vocab_size(own->vocab); id++) {
        Span token = vocab_token(own->vocab, id), normal = normal_form(token, &scratch);
        int32_t count = vocab_size(own->respelled);
        if (!span_equal(normal, token) && vocab_add(own->respelled, normal) == count)
            RESERVE(own->respelled_id, own->respelled_capacity, (size_t)count + 1)[count] = id;
    }
}

static CodecSide side_create(Vocab *vocab)
{
    CodecSide own = {vocab, .template = {NO_ID, NO_ID}};
    own.special = (SpecialIds){vocab_find(vocab, span_of(UNK_TOKEN)), vocab_find(vocab, span_of(PAD_TOKEN)),
                               vocab_find(vocab, span_of(BOS_TOKEN)), vocab_find(vocab, span_of(EOS_TOKEN))};
    index_spellings(&own);
    return own;
}

Codec *codec_create(Vocab *source, Vocab *target, Error *err)
{
    Codec *codec = mem_alloc(1, sizeof *codec);
    *codec = (Codec){{side_create(source), side_create(target)}, .output_limit = vocab_size(target)};
    const SpecialIds ids = codec->side[TARGET].special;
    codec->side[TARGET].template = (Template){ids.start, ids.end};
    const bool source_ok = codec->side[SOURCE].special.unknown != NO_ID;
    const char *missing = !source_ok || ids.unknown == NO_ID           ? UNK_TOKEN
                          : ids.start == NO_ID && ids.padding == NO_ID ? BOS_TOKEN
                          : ids.end == NO_ID                           ? EOS_TOKEN
                                                                       : NULL;
    if (!missing)
        return codec;
    error_set(err, ERROR_FAILED, "the %s vocabulary lacks %s", side_name(source_ok ? TARGET : SOURCE), missing);
    codec_free(codec);
    return NULL;
}

static void set_training_stats(CodecSide *own, TrainingStats stats)
{
    own->longest = stats.longest;
    own->lines = stats.lines;
    buffer_truncate(&own->words, 0);
    buffer_append(&own->words, stats.words);
}

/* The id in `to` of the side's token that has `id` in `from`, or NO_ID. */
static int32_t same_token(const Codec *from, const Codec *to, Side side, int32_t id)
{
    const Vocab *vocab = from->side[side].vocab;
    return id == NO_ID || id == vocab_size(vocab) ? NO_ID : vocab_find(to->side[side].vocab, vocab_token(vocab, id));
}

static bool copy_side(const Codec *codec, Codec *copy, Side side, const TextRules *rules, Error *err)
{
    set_training_stats(&copy->side[side], codec_training_stats(codec, side));
    codec_set_prompts(copy, side, codec_prompts(codec, side));
    const Template old = codec->side[side].template;
    const Template template = {same_token(codec, copy, side, old.before), same_token(codec, copy, side, old.after)};
    copy->side[side].template = template;
    if (template_size(template) < template_size(old))
        return fail(err, "the new %s vocabulary lacks a token that the model puts around sentences", side_name(side));
    copy->side[side].tokenizer = tokenizer_share(codec->side[side].tokenizer);
    return codec_set_rules(copy, side, rules, err) || fail_within(err, "the %s tokenizer", side_name(side));
}

Codec *codec_with_vocabs(const Codec *codec, Vocab *source, Vocab *target, const TextRules rules[SIDE_COUNT],
                         Error *err)
{
    Codec *copy = codec_create(source, target, err);
    if (!copy || !copy_side(codec, copy, SOURCE, &rules[SOURCE], err) ||
        !copy_side(codec, copy, TARGET, &rules[TARGET], err)) {
        codec_free(copy);
        return NULL;
    }
    for (int i = 0; i < codec->banned.count; i++) {
        const int32_t id = same_token(codec, copy, TARGET, codec->banned.ids[i]);
        if (id != NO_ID)
            copy->banned.ids[copy->banned.count++] = id;
    }
    const int32_t limit = same_token(codec, copy, TARGET, codec->output_limit);
    copy->output_limit = limit > 0 ? limit : vocab_size(target);
    copy->inline_unknown = codec->inline_unknown;
    return copy;
}

Codec *codec_copy(const Codec *codec, Error *err)
{
    const Vocab *source = codec->side[SOURCE].vocab, *target = codec->side[TARGET].vocab;
    const TextRules rules[] = {codec_rules(codec, SOURCE), codec_rules(codec, TARGET)};
    Vocab *source_copy = vocab_copy(source);
    Codec *copy =
        codec_with_vocabs(codec, source_copy, target == source ? source_copy : vocab_copy(target), rules, err);
    if (copy)
        codec_set_statistics(copy, codec_statistics(codec));
    return copy;
}

uint64_t codec_vocab_hash(const Codec *codec)
{
    AUTO(buffer_free) Buffer bytes = {0};
    vocab_save(codec->side[SOURCE].vocab, &bytes);
    vocab_save(codec->side[TARGET].vocab, &bytes);
    return span_hash(buffer_span(&bytes), 0) | 1;
}

void codec_free(Codec *codec)
{
    if (!codec)
        return;
    if (codec->side[TARGET].vocab != codec->side[SOURCE].vocab)
        vocab_free(codec->side[TARGET].vocab);
    vocab_free(codec->side[SOURCE].vocab);
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        tokenizer_free(codec->side[side].tokenizer);
        buffer_free(&codec->side[side].prefix);
        buffer_free(&codec->side[side].words);
        vocab_free(codec->side[side].respelled);
        free(codec->side[side].respelled_id);
        prompts_free(&codec->side[side].prompts);
    }
    buffer_free(&codec->statistics);
    free(codec);
}

const Vocab *codec_vocab(const Codec *codec, Side side)
{
    return codec->side[side].vocab;
}

const Tokenizer *codec_tokenizer(const Codec *codec, Side side)
{
    return codec->side[side].tokenizer;
}

SpecialIds codec_special_ids(const Codec *codec, Side side)
{
    return codec->side[side].special;
}

Template codec_template(const Codec *codec, Side side)
{
    return codec->side[side].template;
}

void codec_set_template(Codec *codec, Side side, Template template)
{
    codec->side[side].template = template;
}

const Prompts *codec_prompts(const Codec *codec, Side side)
{
    return &codec->side[side].prompts;
}

bool codec_has_prompts(const Codec *codec)
{
    return codec_prompts(codec, SOURCE)->count || codec_prompts(codec, TARGET)->count;
}

void codec_set_prompts(Codec *codec, Side side, const Prompts *prompts)
{
    const Prompts copy = prompts_copy(prompts);
    prompts_free(&codec->side[side].prompts);
    codec->side[side].prompts = copy;
}

static bool is_control(Span token)
{
    return span_equal(token, span_of(BOS_TOKEN)) || span_equal(token, span_of(EOS_TOKEN)) ||
           span_equal(token, span_of(PAD_TOKEN));
}

static int32_t find_respelled(const CodecSide *own, Span token)
{
    AUTO(buffer_free) Buffer scratch = {0};
    const Span normal = normal_form(token, &scratch);
    if (is_control(normal))
        return NO_ID;
    const int32_t id = vocab_find(own->vocab, normal), other = vocab_find(own->respelled, normal);
    return id == NO_ID && other != NO_ID ? own->respelled_id[other] : id;
}

int32_t codec_token_id(const Codec *codec, Side side, Span token)
{
    const CodecSide *own = &codec->side[side];
    int32_t id = is_control(token) ? NO_ID : vocab_find(own->vocab, token);
    id = id == NO_ID ? find_respelled(own, token) : id;
    return id == NO_ID ? own->special.unknown : id;
}

bool codec_is_normal(const Codec *codec, Side side)
{
    return vocab_size(codec->side[side].respelled) == 0;
}

TextRules codec_rules(const Codec *codec, Side side)
{
    const CodecSide *own = &codec->side[side];
    return (TextRules){own->fold_case, tokenizer_model(own->tokenizer), own->truncation, buffer_span(&own->prefix)};
}

bool codec_set_rules(Codec *codec, Side side, const TextRules *rules, Error *err)
{
    /* A subword model is slow to load, and NLLB's takes tens of MB. The rules may point into what they replace. */
    Tokenizer *tokenizer = NULL;
    for (Side from = SOURCE; from < SIDE_COUNT && !tokenizer; from++)
        if (subword_model_equal(rules->subwords, tokenizer_model(codec->side[from].tokenizer)))
            tokenizer = tokenizer_share(codec->side[from].tokenizer);
    if (!tokenizer && !tokenizer_create(rules->subwords, &tokenizer, err))
        return false;
    Buffer prefix = {0};
    tokenizer_split_text(NULL, rules->prefix, &prefix);
    CodecSide *own = &codec->side[side];
    tokenizer_free(own->tokenizer);
    buffer_free(&own->prefix);
    own->fold_case = rules->fold_case;
    own->tokenizer = tokenizer;
    own->truncation = rules->truncation;
    own->prefix = prefix;
    return true;
}

void codec_set_truncation(Codec *codec, Side side, int tokens)
{
    codec->side[side].truncation = MAX(tokens, 0);
}

TrainingStats codec_training_stats(const Codec *codec, Side side)
{
    return (TrainingStats){codec->side[side].longest, buffer_span(&codec->side[side].words), codec->side[side].lines};
}

/* Splitting a line needlessly costs a little context, and not splitting it loses text, so doubt means sentences. */
static LineKind merge_lines(TrainingStats earlier, LineKind added)
{
    const bool unrecorded = earlier.longest && earlier.lines == LINES_UNKNOWN;
    if (added == LINES_UNKNOWN)
        return earlier.lines;
    return earlier.lines == LINES_SENTENCES || (unrecorded && added == LINES_PASSAGES) ? LINES_SENTENCES : added;
}

void codec_add_training_stats(Codec *codec, Side side, TrainingStats stats)
{
    TrainingStats earlier = codec_training_stats(codec, side);
    Span lists[] = {stats.words, earlier.words};
    AUTO_PTR(vocab_free) Vocab *kept = vocab_create();
    AUTO(buffer_free) Buffer words = {0};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (Span word; vocab_size(kept) < MAX_RECORDED_WORDS && tokenizer_next_piece(&lists[i], &word);) {
            int32_t count = vocab_size(kept);
            if (word.size <= MAX_RECORDED_WORD_BYTES && vocab_add(kept, word) == count)
                tokenizer_split(NULL, word, &words);
        }
    }
    set_training_stats(&codec->side[side], (TrainingStats){MAX(stats.longest, earlier.longest), buffer_span(&words),
                                                           merge_lines(earlier, stats.lines)});
}

Span codec_statistics(const Codec *codec)
{
    return buffer_span(&codec->statistics);
}

void codec_set_statistics(Codec *codec, Span statistics)
{
    buffer_truncate(&codec->statistics, 0);
    buffer_append(&codec->statistics, statistics);
}

Banned codec_banned(const Codec *codec)
{
    return codec->banned;
}

void codec_set_banned(Codec *codec, Banned banned)
{
    codec->banned = banned;
}

int32_t codec_output_limit(const Codec *codec)
{
    return codec->output_limit;
}

void codec_set_output_limit(Codec *codec, int32_t limit)
{
    REQUIRE(limit > 0 && limit <= vocab_size(codec_vocab(codec, TARGET)));
    codec->output_limit = limit;
}

bool codec_has_inline_unknown(const Codec *codec)
{
    return codec->inline_unknown;
}

void codec_set_inline_unknown(Codec *codec, bool is_inline)
{
    codec->inline_unknown = is_inline;
}

/* Each section before the statistics holds the source's value, then the target's. */
enum {
    FOLD_CASE,
    SUBWORDS,
    TRUNCATION,
    PREFIX,
    LONGEST,
    WORDS,
    LINES,
    STATISTICS,
    BANNED,
    LIMIT,
    PROMPTS,
    INLINE_UNKNOWN,
    TARGET_PROMPTS,
    SECTION_COUNT
};
static const char *const tags[SECTION_COUNT] = {"FOLD", "SUBW", "TRUN", "PREF", "long", "seen", "line",
                                                "algn", "BANS", "LIMT", "LANG", "IUNK", "TLNG"};
static const Format format = {"ferry codec\n", "record of text rules", 1, tags, SECTION_COUNT};

void codec_save_extras(const Codec *codec, Buffer *bytes)
{
    Buffer sections[SECTION_COUNT] = {0};
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        TextRules rules = codec_rules(codec, side);
        bool repeated = side == TARGET && subword_model_equal(rules.subwords, codec_rules(codec, SOURCE).subwords);
        buffer_append_varint(&sections[FOLD_CASE], rules.fold_case);
        buffer_append_varint(&sections[SUBWORDS], rules.subwords.kind);
        buffer_append_sized(&sections[SUBWORDS], repeated ? (Span){0} : rules.subwords.bytes);
        buffer_append_varint(&sections[TRUNCATION], rules.truncation);
        buffer_append_sized(&sections[PREFIX], rules.prefix);
        buffer_append_varint(&sections[LONGEST], codec->side[side].longest);
        buffer_append_sized(&sections[WORDS], buffer_span(&codec->side[side].words));
        buffer_append_varint(&sections[LINES], codec->side[side].lines);
    }
    buffer_append(&sections[STATISTICS], codec_statistics(codec));
    for (int i = 0; i < codec->banned.count; i++)
        buffer_append_varint(&sections[BANNED], codec->banned.ids[i]);
    if (codec->output_limit < vocab_size(codec_vocab(codec, TARGET)))
        buffer_append_varint(&sections[LIMIT], codec->output_limit);
    prompts_save(codec_prompts(codec, SOURCE), &sections[PROMPTS]);
    prompts_save(codec_prompts(codec, TARGET), &sections[TARGET_PROMPTS]);
    if (codec->inline_unknown)
        buffer_append_varint(&sections[INLINE_UNKNOWN], 1);
    sections_begin(bytes, &format);
    for (int i = 0; i < SECTION_COUNT; i++) {
        sections_add(bytes, &format, i, buffer_span(&sections[i]));
        buffer_free(&sections[i]);
    }
}

static bool load_side(Codec *codec, Side side, Cursor *sections, Error *err)
{
    uint64_t fold_case = cursor_varint(&sections[FOLD_CASE]), kind = cursor_varint(&sections[SUBWORDS]);
    uint64_t truncation = cursor_varint(&sections[TRUNCATION]), longest = cursor_varint(&sections[LONGEST]);
    Span model = cursor_sized(&sections[SUBWORDS]), prefix = cursor_sized(&sections[PREFIX]);
    Span words = cursor_sized(&sections[WORDS]);
    uint64_t lines = cursor_varint(&sections[LINES]);
    bool whole = fold_case <= 1 && truncation <= INT_MAX && longest <= INT_MAX &&
                 text_valid_prefix(prefix) == prefix.size && text_valid_prefix(words) == words.size;
    for (int i = FOLD_CASE; i <= PREFIX; i++)
        whole = whole && !sections[i].failed;
    if (!whole)
        return fail(err, "the %s is damaged", format.name);
    if (kind >= TOKENIZER_KINDS)
        return fail(err, "the tokenizer is of a kind that this ferry does not know; use a newer ferry");
    if (side == TARGET && !model.size)
        model = codec_rules(codec, SOURCE).subwords.bytes;
    set_training_stats(&codec->side[side],
                       (TrainingStats){(int)longest, words, lines < LINE_KINDS ? lines : LINES_UNKNOWN});
    return codec_set_rules(codec, side, &(TextRules){fold_case, {kind, model}, (int)truncation, prefix}, err) ||
           fail_within(err, "the %s tokenizer", side_name(side));
}

static bool load_banned(Codec *codec, Cursor *section, Error *err)
{
    Banned *banned = &codec->banned;
    for (banned->count = 0; section->rest.size;) {
        const uint64_t id = cursor_varint(section);
        if (section->failed || banned->count == MAX_BANNED || id >= (uint64_t)vocab_size(codec_vocab(codec, TARGET)))
            return fail(err, "the %s is damaged", format.name);
        banned->ids[banned->count++] = (int32_t)id;
    }
    return true;
}

static bool load_output_limit(Codec *codec, Cursor *section)
{
    const uint64_t size = vocab_size(codec_vocab(codec, TARGET));
    const uint64_t limit = section->rest.size ? cursor_varint(section) : size;
    if (limit == 0 || limit > size)
        return false;
    codec->output_limit = (int32_t)limit;
    return true;
}

bool codec_load_extras(Codec *codec, Span bytes, Error *err)
{
    Span sections[SECTION_COUNT];
    if (!sections_read(bytes, &format, sections, err))
        return false;
    codec_set_statistics(codec, sections[STATISTICS]);
    Cursor cursors[SECTION_COUNT];
    for (int i = 0; i < SECTION_COUNT; i++)
        cursors[i] = (Cursor){sections[i]};
    codec->inline_unknown = cursor_varint(&cursors[INLINE_UNKNOWN]) != 0;
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        prompts_free(&codec->side[side].prompts);
    if (!prompts_load(&codec->side[SOURCE].prompts, sections[PROMPTS]) ||
        !prompts_load(&codec->side[TARGET].prompts, sections[TARGET_PROMPTS]) ||
        !load_output_limit(codec, &cursors[LIMIT]))
        return fail(err, "the %s is damaged", format.name);
    return load_side(codec, SOURCE, cursors, err) && load_side(codec, TARGET, cursors, err) &&
           load_banned(codec, &cursors[BANNED], err);
}
