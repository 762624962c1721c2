#include "models/formats/ctranslate2/text_rules.h"

#include "core/base/memory.h"
#include "core/base/words.h"
#include "tokenizers/fallback.h"
#include "tokenizers/nfc.h"
#include "tokenizers/onmt/options.h"
#include "tokenizers/plain.h"
#include "tokenizers/text.h"

#include <jansson.h>
#include <utf8proc.h>

enum { CODE_POINTS = 0x110000, ZERO_WIDTH_SPACE = 0x200b };

/* For each code point, whether some token has it. */
static bool *find_alphabet(const Vocab *vocab)
{
    bool *has = mem_alloc(CODE_POINTS, sizeof *has);
    for (int32_t id = 0; id < vocab_size(vocab); id++) {
        Span token = vocab_token(vocab, id);
        for (token.size = text_valid_prefix(token); token.size;)
            has[text_next_character(&token)] = true;
    }
    return has;
}

/* Whether the source's tokenizer is given `plain` in place of a character that no token has. */
static bool falls_back(const Codec *codec, Span character, Span plain)
{
    const Tokenizer *tokenizer = codec_tokenizer(codec, SOURCE);
    if (!tokenizer)
        return !plain.size || plain.data[0] != ' '; /* a word must stay one word */
    AUTO(buffer_free) Buffer direct = {0}, chosen = {0};
    tokenizer_split(tokenizer, character, &direct);
    fallback_split(tokenizer, codec_vocab(codec, SOURCE), character, &chosen);
    return !span_equal(buffer_span(&direct), buffer_span(&chosen));
}

/* Appends what codec_encode makes of one character before it cuts the word. */
static void append_normalised(const Codec *codec, const bool *alphabet, Span character, Buffer *out)
{
    AUTO(buffer_free) Buffer visible = {0}, normal = {0}, lower = {0}, plain = {0};
    Span rest = nfc_view(plain_visible_text(character, &visible), &normal);
    if (codec_rules(codec, SOURCE).fold_case) {
        text_append_lower(&lower, rest);
        rest = buffer_span(&lower);
    }
    while (rest.size) {
        const Span own = text_next_character_bytes(&rest);
        const int32_t code = text_next_character(&(Span){own.data, own.size});
        buffer_truncate(&plain, 0);
        const bool replaced =
            !alphabet[code] && plain_append(&plain, code) && falls_back(codec, own, buffer_span(&plain));
        buffer_append(out, replaced ? buffer_span(&plain) : own);
    }
}

/* The source's normalisation, as far as it goes character by character. */
static json_t *describe_characters(const Codec *codec)
{
    AUTO_FREE bool *alphabet = find_alphabet(codec_vocab(codec, SOURCE));
    AUTO(buffer_free) Buffer from = {0}, to = {0};
    json_t *table = json_object();
    for (int32_t code = 1; code < CODE_POINTS; code++) {
        const utf8proc_category_t category = utf8proc_category(code);
        if (category == UTF8PROC_CATEGORY_CN || category == UTF8PROC_CATEGORY_CS || category == UTF8PROC_CATEGORY_CO)
            continue;
        buffer_truncate(&from, 0);
        buffer_truncate(&to, 0);
        text_append_character(&from, code);
        /* White space only separates words. A model that knows the zero-width space has it from Thai or the like. */
        if (!text_count_words(buffer_span(&from)) || (code == ZERO_WIDTH_SPACE && alphabet[code]))
            continue;
        append_normalised(codec, alphabet, buffer_span(&from), &to);
        if (!span_equal(buffer_span(&from), buffer_span(&to)))
            json_object_set_new(table, from.data, json_string(buffer_span(&to).data));
    }
    return table;
}

static json_t *describe_tokens(Span tokens)
{
    json_t *list = json_array();
    for (Span token; tokenizer_next_piece(&tokens, &token);)
        json_array_append_new(list, json_stringn(token.data, token.size));
    return list;
}

/* The arguments of pyonmttok.Tokenizer, or NULL for another kind of tokenizer. */
static json_t *describe_onmt(SubwordModel model)
{
    OnmtOptions options;
    if (model.kind != TOKENIZER_ONMT || !onmt_options_load(&options, &model.bytes, &(Error){0}))
        return NULL;
    const Span mode = words_at(ONMT_MODE_NAMES, options.mode);
    json_t *arguments = json_pack("{s:s%, s:s}", "mode", mode.data, mode.size, "joiner", options.joiner);
    for (OnmtFlag flag = 0; flag < ONMT_FLAGS; flag++) {
        AUTO_FREE char *name = mem_format("%.*s", SPAN_ARGS(words_at(ONMT_FLAG_NAMES, flag)));
        json_object_set_new(arguments, name, json_boolean(options.flags[flag]));
    }
    return arguments;
}

bool text_rules_to_json(const Codec *codec, const Span prefixes[SIDE_COUNT], Buffer *text, Error *err)
{
    const TextRules source = codec_rules(codec, SOURCE), target = codec_rules(codec, TARGET);
    json_auto_t *rules = json_pack("{s:o, s:o, s:o*, s:o*, s:o*, s:o}", "src_prefix", describe_tokens(prefixes[SOURCE]),
                                   "tgt_prefix", describe_tokens(prefixes[TARGET]), "src_seq_length_trunc",
                                   source.truncation ? json_integer(source.truncation) : NULL, "src_onmttok_kwargs",
                                   describe_onmt(source.subwords), "tgt_onmttok_kwargs", describe_onmt(target.subwords),
                                   "characters", describe_characters(codec));
    AUTO_FREE char *dumped = json_dumps(rules, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    if (!dumped)
        return fail(err, "out of memory for the text rules");
    buffer_printf(text, "%s\n", dumped);
    return true;
}
