#include "models/translate/new_language.h"

#include "core/base/log.h"
#include "core/base/span.h"
#include "data/text/languages.h"
#include "models/formats/huggingface/folder.h"
#include "models/translate/languages.h"
#include "tokenizers/codec_edit.h"
#include "tokenizers/sentencepiece.h"

#include <ctype.h>

enum { LONGEST_CODE = 20 };

/* The prompts that name the languages of a side. */
static const Prompts *prompts_naming(const Languages *languages, Side side)
{
    return &languages->prompts[languages->prompts[TARGET].count ? side : SOURCE];
}

/* Whether the model has a token for each language of the side, and none for this one. */
static bool needs_token(const Prompts *prompts, Side side, Span name)
{
    bool has_tokens = false;
    for (int i = 0; i < prompts->count; i++) {
        if (language_match(name, span_of(prompts->items[i].language[side])))
            return false;
        has_tokens |= prompts->items[i].language[side][0] != '\0';
    }
    return has_tokens && name.size && !prompts->form;
}

/* Such as fo, fao or fao_Latn. */
static bool is_code(Span name)
{
    size_t letters = 0;
    while (letters < name.size && islower((unsigned char)name.data[letters]))
        letters++;
    for (size_t i = letters; i < name.size; i++)
        if (name.data[i] != '_' && name.data[i] != '-' && (i == letters || !isalnum((unsigned char)name.data[i])))
            return false;
    return (letters == 2 || letters == 3) && name.size <= LONGEST_CODE;
}

static const Prompt *find_related(const Prompts *prompts, Side side, const char *related, Error *err)
{
    LanguagePair pair = {0};
    pair.name[side] = span_of(related);
    Error cause;
    const Prompt *prompt = prompt_choose(prompts, pair, &cause);
    if (!prompt)
        error_set(err, ERROR_USAGE, "-related_lang%s", strchr(cause.message, ' ')); /* in place of -tgt_lang */
    return prompt;
}

/* Returns the related prompt's text, with `code` in place of its language. */
static char *respell(const Prompt *related, Side side, Span code)
{
    Span rest = span_of(related->text);
    const Span before = span_cut(&rest, related->language[side]);
    return mem_format("%.*s%.*s%.*s", SPAN_ARGS(before), SPAN_ARGS(code), SPAN_ARGS(rest));
}

/* Where `transformers` would put an added token, which is before any spare rows. Marian's padding stays last too. */
static int32_t next_free_id(const Vocab *vocab)
{
    int32_t id = vocab_size(vocab);
    while (id > 0 && (span_starts_with(vocab_token(vocab, id - 1), HF_UNUSED_PREFIX) ||
                      span_equal(vocab_token(vocab, id - 1), span_of(PAD_TOKEN))))
        id--;
    return id;
}

/* MADLAD's tokens are pieces too, and may have a word mark. Those of the others are in the vocabulary alone. */
static Codec *add_token(const Languages *languages, const char *text, const char *related_text, Buffer *copies,
                        Error *err)
{
    const Codec *codec = languages->codec;
    const char *mark = vocab_find(codec_vocab(codec, SOURCE), span_of(related_text)) == NO_ID ? WORD_MARK : "";
    AUTO_FREE char *token = mem_format("%s%s", mark, text), *related = mem_format("%s%s", mark, related_text);
    buffer_printf(copies, "%s %s ", token, related);
    AUTO(piece_list_free) PieceList pieces = codec_pieces(codec, SOURCE), added = piece_list_read(span_of(""));
    const int32_t id = vocab_find(pieces.texts, span_of(related));
    CodecEdit edit = {.pieces[SOURCE] = &added};
    if (id != NO_ID)
        piece_list_add(&added, (Piece){span_of(token), pieces.pieces[id].score, pieces.pieces[id].type});
    for (Side side = SOURCE; side < SIDE_COUNT && id == NO_ID; side++) {
        edit.special[side] = span_of(languages->prompts[side].count ? token : "");
        edit.special_id[side] = next_free_id(codec_vocab(codec, side));
    }
    return codec_edit(codec, &edit, err);
}

/* The new language serves wherever the related one does, as a source and as a target. */
static void add_prompts(const Languages *languages, Codec *codec, Span code, const char *text, const char *related_text)
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        const Prompts *old = &languages->prompts[side];
        AUTO(prompts_free) Prompts prompts = prompts_copy(old);
        for (const Prompt *prompt = old->items; prompt < old->items + old->count; prompt++)
            if (strcmp(prompt->text, related_text) == 0)
                prompts_add(&prompts, prompt->language[SOURCE][0] ? code : span_of(""),
                            prompt->language[TARGET][0] ? code : span_of(""), span_of(text));
        codec_set_prompts(codec, side, &prompts);
    }
}

static Codec *add_language(const Languages *languages, Side side, Span code, const char *related_name, Buffer *copies,
                           Error *err)
{
    const Prompt *related = find_related(prompts_naming(languages, side), side, related_name, err);
    if (!related)
        return NULL;
    /* A token that is a bare code would be a word, if it had no script or region. */
    const bool is_bare = strcmp(related->text, related->language[side]) == 0;
    if (!is_code(code) || (is_bare && !memchr(code.data, '_', code.size))) {
        error_set(err, ERROR_USAGE, "-%s_lang names a new language, so give a code in the model's form, such as %s",
                  side_option(side), related->language[side]);
        return NULL;
    }
    AUTO_FREE char *text = respell(related, side, code);
    Codec *codec = add_token(languages, text, related->text, copies, err);
    if (!codec)
        return NULL;
    add_prompts(languages, codec, code, text, related->text);
    log_info("The new language token %s starts as a copy of %s.", text, related->text);
    return codec;
}

/* Unlike tuning without -update_vocab, this takes a name that ferry does not know. */
static bool add_prompt_in_words(Codec *codec, LanguagePair wanted, Error *err)
{
    AUTO(prompts_free) Prompts prompts = prompts_copy(codec_prompts(codec, SOURCE));
    if (!prompts.form || prompt_check_languages(&prompts, wanted, &(Error){0}))
        return true;
    if (!prompt_add_pair(&prompts, wanted, true, err))
        return false;
    codec_set_prompts(codec, SOURCE, &prompts);
    return true;
}

Codec *new_languages_add(const Codec *codec, LanguagePair wanted, const char *const *related, int related_count,
                         Buffer *copies, Error *err)
{
    Codec *result = codec_copy(codec, err);
    int used = 0;
    for (Side side = SOURCE; side < SIDE_COUNT && result; side++) {
        AUTO(languages_free) Languages languages = languages_of(result);
        if (!needs_token(prompts_naming(&languages, side), side, wanted.name[side]))
            continue;
        Codec *extended = NULL;
        if (used < related_count)
            extended = add_language(&languages, side, wanted.name[side], related[used++], copies, err);
        else if (!prompt_check_languages(prompts_naming(&languages, side), wanted, err))
            error_prefix(err, "give -related_lang, the language that a new one starts from");
        codec_free(result);
        result = extended;
    }
    if (result && used < related_count)
        log_warning("-related_lang %s is not used: no language is left that needs a new token", related[used]);
    if (result && add_prompt_in_words(result, wanted, err))
        return result;
    codec_free(result);
    return NULL;
}
