#include "models/formats/huggingface/tokenizer_files.h"

#include "core/base/span.h"

#include <stdio.h>

SentencePiece *hf_read_pieces(HfFolder *folder, const char *name, const json_t *fast, PieceOrder order, Buffer *bytes)
{
    const bool converts = !hf_has_file(folder->path, name);
    if (converts && !fast)
        hf_fail(folder,
                "%s: has no %s and no " HF_FAST_TOKENIZER
                "; if the model was fine-tuned, copy either from the original",
                folder->path, name);
    if (folder->failed || (!converts && !hf_read_file(folder, name, bytes)))
        return NULL;
    SentencePiece *model = !converts || fast_tokenizer_convert(fast, order, bytes, folder->err)
                               ? sentencepiece_load(buffer_span(bytes), folder->err)
                               : NULL;
    if (!model)
        hf_fail_within(folder, converts ? HF_FAST_TOKENIZER : name);
    return model;
}

void hf_list_configured_tokens(const HfFolder *folder, json_t *added)
{
    const char *id;
    json_t *entry;
    json_object_foreach(json_object_get(folder->tokenizer, "added_tokens_decoder"), id, entry)
        json_object_set(added, id, json_object_get(entry, "content"));
}

void hf_list_added_tokens(HfFolder *folder, const json_t *fast, json_t *added)
{
    json_auto_t *slow = hf_read_optional(folder, HF_ADDED_TOKENS);
    const char *token;
    json_t *entry;
    json_object_foreach(slow, token, entry) hf_set_by_id(added, json_integer_value(entry), json_string(token));
    hf_list_configured_tokens(folder, added);
    size_t index;
    json_array_foreach(json_object_get(fast, "added_tokens"), index, entry) hf_set_by_id(
        added, json_integer_value(json_object_get(entry, "id")), json_incref(json_object_get(entry, "content")));
}

Vocab *hf_vocab_create(HfFolder *folder, const char *name, json_t *ids, const json_t *added, const char *size_key,
                       IsSpecial *is_special)
{
    const int size = hf_get_integer(folder, size_key, 1, HF_MAX_SIZE);
    AUTO_FREE const char **tokens = mem_alloc(size, sizeof *tokens);
    const char *token;
    json_t *id;
    json_object_foreach(ids, token, id)
    {
        const json_int_t at = json_is_integer(id) ? json_integer_value(id) : -1;
        if (at >= 0 && at < size && !tokens[at])
            tokens[at] = strcmp(token, HF_PAD_TOKEN) == 0 ? PAD_TOKEN : token;
        else
            hf_fail(folder, "%s/%s: '%.40s' has no id of its own below %s, which is %d", folder->path, name, token,
                    size_key, size);
    }
    Vocab *vocab = vocab_create();
    bool warned = false;
    for (int at = 0; at < size && !folder->failed; at++) {
        char unused[32];
        snprintf(unused, sizeof unused, HF_UNUSED_PREFIX "%d>", at);
        const char *own = tokens[at] ? NULL : json_string_value(hf_get_by_id(added, at));
        if (own && !is_special(span_of(own)) && !warned) {
            hf_warn_of_added_token(folder, span_of(own));
            warned = true;
        }
        token = tokens[at] ? tokens[at] : own ? own : unused;
        if (vocab_add(vocab, span_of(token)) != at)
            hf_fail(folder, "%s/%s: has the token %.40s twice, or one which ferry keeps for itself", folder->path, name,
                    token);
    }
    return vocab;
}

static bool is_unused(Span token)
{
    return span_starts_with(token, HF_UNUSED_PREFIX);
}

int32_t hf_count_text_ids(const Vocab *vocab, IsSpecial *is_special)
{
    int32_t count = vocab_size(vocab);
    while (count > 1 && (is_special(vocab_token(vocab, count - 1)) || is_unused(vocab_token(vocab, count - 1))))
        count--;
    return count;
}

Codec *hf_codec_create(HfFolder *folder, Vocab *vocab, const char *name, Span pieces, IsSpecial *is_special)
{
    if (folder->failed) {
        vocab_free(vocab);
        return NULL;
    }
    Codec *codec = codec_create(vocab, vocab, folder->err);
    const TextRules rules = {.subwords = {TOKENIZER_SENTENCEPIECE, pieces}};
    if (!codec || !codec_set_rules(codec, SOURCE, &rules, folder->err) ||
        !codec_set_rules(codec, TARGET, &rules, folder->err)) {
        hf_fail_within(folder, name);
        codec_free(codec);
        return NULL;
    }
    codec_set_template(codec, SOURCE, (Template){NO_ID, codec_special_ids(codec, SOURCE).end});
    codec_set_output_limit(codec, hf_count_text_ids(vocab, is_special));
    codec_set_inline_unknown(codec, true);
    return codec;
}

json_t *hf_vocab_to_json(const Vocab *vocab, int32_t count)
{
    json_auto_t *ids = json_object();
    for (int32_t id = 0; id < count; id++) {
        AUTO_FREE char *token = mem_format("%.*s", SPAN_ARGS(vocab_token(vocab, id)));
        if (!is_unused(span_of(token)) &&
            json_object_set_new(ids, strcmp(token, PAD_TOKEN) == 0 ? HF_PAD_TOKEN : token, json_integer(id)) != 0)
            return NULL;
    }
    return json_incref(ids);
}

json_t *hf_added_tokens_to_json(const Vocab *vocab, int32_t first, IsSpecial *is_special)
{
    json_t *added = json_object();
    for (int32_t id = first; id < vocab_size(vocab); id++) {
        const Span token = vocab_token(vocab, id);
        if (!is_unused(token))
            hf_set_by_id(added, id,
                         json_pack("{s:s%, s:b}", "content", token.data, token.size, "special", is_special(token)));
    }
    return added;
}
