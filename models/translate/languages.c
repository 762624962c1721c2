#include "models/translate/languages.h"

#include "data/text/languages.h"
#include "tokenizers/fallback.h"
#include "tokenizers/text.h"

enum { LONGEST_TAG = 40, TAG_BRACKET_SIZE = 2 };

static void add_tag_prompts(Languages *languages)
{
    for (Span rest = buffer_span(&languages->tags), tag; tokenizer_next_piece(&rest, &tag);)
        if (text_valid_prefix(tag) == tag.size)
            prompts_add(&languages->prompts[SOURCE], span_of(""),
                        (Span){tag.data + TAG_BRACKET_SIZE, tag.size - TAG_BRACKET_SIZE - TAG_BRACKET_SIZE}, tag);
}

Languages languages_of(const Codec *codec)
{
    Languages languages = {codec,
                           {prompts_copy(codec_prompts(codec, SOURCE)), prompts_copy(codec_prompts(codec, TARGET))},
                           codec_rules(codec, SOURCE).subwords.kind == TOKENIZER_TAGGED};
    if (languages.reads_tags)
        vocab_list_tags(codec_vocab(codec, SOURCE), &languages.tags);
    if (!languages.prompts[SOURCE].count)
        add_tag_prompts(&languages);
    return languages;
}

void languages_free(Languages *languages)
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        prompts_free(&languages->prompts[side]);
    buffer_free(&languages->tags);
}

void languages_cut_prompt(const Languages *languages, const Prompt *prompt, Buffer *tokens)
{
    const Codec *codec = languages->codec;
    const Span text = span_of(prompt->text);
    if (vocab_find(codec_vocab(codec, SOURCE), text) != NO_ID &&
        tokenizer_lacks(codec_tokenizer(codec, SOURCE), text)) {
        /* A language token is no piece, and stays whole. */
        buffer_printf(tokens, "%s ", prompt->text);
        return;
    }
    for (Span rest = text, word; text_next_word(&rest, &word);)
        fallback_split(codec_tokenizer(codec, SOURCE), codec_vocab(codec, SOURCE), word, tokens);
}

/* A prefix takes the place of the prompt, so it has to be the prompt. */
static bool check_prefix(const Languages *languages, Side side, const Prompt *prompt, Error *err)
{
    const Span prefix = codec_rules(languages->codec, side).prefix;
    AUTO(buffer_free) Buffer tokens = {0};
    languages_cut_prompt(languages, prompt, &tokens);
    return span_equal(prefix, buffer_span(&tokens)) ||
           fail_usage(err, "the languages need the prompt '%s', and the model has the %s prefix '%.*s' in its place",
                      prompt->text, side_name(side), SPAN_ARGS(text_strip(prefix)));
}

static bool choose_side(const Languages *languages, Side side, LanguagePair wanted, PromptPair *pair, Error *err)
{
    const Prompts *prompts = &languages->prompts[side];
    const bool has_prefix = codec_rules(languages->codec, side).prefix.size > 0;
    const bool is_optional = has_prefix || (languages->reads_tags && !prompts->tuned);
    const Side deciding = languages->prompts[TARGET].count ? side : TARGET; /* the language that selects the prompt */
    if (!prompts->count || (is_optional && !wanted.name[deciding].size))
        return true;
    const Prompt *chosen = prompt_choose(prompts, wanted, err);
    pair->side[side] = has_prefix ? NULL : chosen;
    return chosen && (!has_prefix || check_prefix(languages, side, chosen, err));
}

bool languages_choose(const Languages *languages, LanguagePair wanted, PromptPair *pair, Error *err)
{
    *pair = (PromptPair){0};
    return choose_side(languages, TARGET, wanted, pair, err) && choose_side(languages, SOURCE, wanted, pair, err);
}

static bool choose_side_for_tuning(Languages *languages, Side side, LanguagePair wanted, PromptPair *pair, Error *err)
{
    Prompts *prompts = &languages->prompts[side];
    if (codec_rules(languages->codec, side).prefix.size)
        return choose_side(languages, side, wanted, pair, err);
    if (!prompt_choose_for_tuning(prompts, wanted, err))
        return false;
    pair->side[side] = prompts_tuned(prompts);
    return true;
}

bool languages_choose_for_tuning(Languages *languages, LanguagePair wanted, PromptPair *pair, Error *err)
{
    *pair = (PromptPair){0};
    if (languages->reads_tags && !wanted.name[TARGET].size) {
        prompts_free(&languages->prompts[SOURCE]); /* the lines have their own tags */
        return true;
    }
    return choose_side_for_tuning(languages, TARGET, wanted, pair, err) &&
           choose_side_for_tuning(languages, SOURCE, wanted, pair, err);
}

bool languages_check(const Languages *languages, LanguagePair wanted, Error *err)
{
    return prompt_check_languages(&languages->prompts[SOURCE], wanted, err) &&
           prompt_check_languages(&languages->prompts[TARGET], wanted, err);
}

LanguagePair languages_among_columns(const Languages *languages, LanguagePair columns)
{
    if (languages_choose(languages, columns, &(PromptPair){0}, &(Error){0}))
        return columns;
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        if (languages->reads_tags || !language_code(columns.name[side]))
            columns.name[side] = span_of("");
    return columns;
}

static bool find_tag(const Languages *languages, Span tag, int32_t *id, Error *err)
{
    *id = vocab_find(codec_vocab(languages->codec, SOURCE), tag);
    return *id != NO_ID || fail(err, "the model has no language tag %.*s; it has%s",
                                SPAN_ARGS(text_shorten(tag, LONGEST_TAG)), buffer_span(&languages->tags).data);
}

bool languages_apply(const Languages *languages, PromptPair pair, EncodedLine *source, Buffer *tokens, Error *err)
{
    const Prompt *prompt = pair.side[SOURCE];
    source->target_prompt = span_of(pair.side[TARGET] ? pair.side[TARGET]->text : "");
    buffer_truncate(tokens, 0);
    if (!languages->reads_tags) {
        if (prompt)
            languages_cut_prompt(languages, prompt, tokens);
        return true;
    }
    int32_t id;
    for (int i = 0; i < source->word_count; i++) {
        const Span tag = {source->words[i].data, language_tag_size(source->words[i])};
        if (tag.size && !find_tag(languages, tag, &id, err))
            return false;
    }
    if (!prompt)
        return true;
    if (!find_tag(languages, span_of(prompt->text), &id, err))
        return false;
    encoded_line_add_tag(source, languages->codec, id);
    return true;
}

bool languages_check_untagged(const Languages *languages, Error *err)
{
    return !languages->reads_tags || languages->prompts[SOURCE].count < 2 ||
           codec_rules(languages->codec, SOURCE).prefix.size ||
           fail(err,
                "there is no language tag, so the model would guess the language; give -tgt_lang, begin the line with "
                "a tag, or go on with -on_unreadable translate. The model has%s",
                languages->tags.data);
}
