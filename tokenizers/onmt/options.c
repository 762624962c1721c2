#include "tokenizers/onmt/options.h"

#include "tokenizers/text.h"

bool onmt_options_set_joiner(OnmtOptions *options, Span joiner, Error *err)
{
    if (joiner.size >= sizeof options->joiner || text_valid_prefix(joiner) < joiner.size ||
        text_count_words(joiner) != 1 || text_strip(joiner).size < joiner.size)
        return fail_usage(err, "the joiner must be from 1 to %zu bytes of text without spaces",
                          sizeof options->joiner - 1);
    memset(options->joiner, 0, sizeof options->joiner);
    memcpy(options->joiner, joiner.data, joiner.size);
    return true;
}

bool onmt_options_complete(OnmtOptions *options, Error *err)
{
    bool *flags = options->flags;
    flags[ONMT_SEGMENT_CASE] |= flags[ONMT_CASE_MARKUP];
    if (options->mode == ONMT_NONE && options->subwords == ONMT_SENTENCEPIECE && !flags[ONMT_JOINER_ANNOTATE] &&
        !flags[ONMT_SPACER_ANNOTATE])
        flags[ONMT_SPACER_ANNOTATE] = flags[ONMT_NO_SUBSTITUTION] = true;
    if (flags[ONMT_JOINER_ANNOTATE] && flags[ONMT_SPACER_ANNOTATE])
        return fail_usage(err, "joiner_annotate and spacer_annotate exclude each other");
    if (flags[ONMT_JOINER_NEW] && !flags[ONMT_JOINER_ANNOTATE])
        return fail_usage(err, "joiner_new needs joiner_annotate");
    if (flags[ONMT_SPACER_NEW] && !flags[ONMT_SPACER_ANNOTATE])
        return fail_usage(err, "spacer_new needs spacer_annotate");
    if (flags[ONMT_CASE_MARKUP] && options->mode >= ONMT_SPACE)
        return fail_usage(err, "case_markup needs the mode conservative, aggressive or char");
    return options->mode != ONMT_NONE || options->subwords != ONMT_BPE ||
           fail_usage(err, "BPE under the mode none is not supported, since its pieces would hold spaces; give a mode");
}

void onmt_options_save(const OnmtOptions *options, Buffer *bytes)
{
    uint64_t flags = 0;
    for (int i = 0; i < ONMT_FLAGS; i++)
        flags |= (uint64_t)options->flags[i] << i;
    buffer_append_varint(bytes, options->mode);
    buffer_append_varint(bytes, flags);
    buffer_append_sized(bytes, span_of(options->joiner));
    buffer_append_varint(bytes, options->subwords);
}

bool onmt_options_load(OnmtOptions *options, Span *bytes, Error *err)
{
    Cursor cursor = {*bytes};
    const uint64_t mode = cursor_varint(&cursor), flags = cursor_varint(&cursor);
    const Span joiner = cursor_sized(&cursor);
    const uint64_t subwords = cursor_varint(&cursor);
    if (cursor.failed)
        return fail(err, "the settings of onmt_tokenize are damaged");
    if (mode >= ONMT_MODES || flags >> ONMT_FLAGS || subwords >= ONMT_SUBWORD_KINDS)
        return fail(err, "onmt_tokenize has a setting that this ferry does not know; use a newer ferry");
    *options = (OnmtOptions){mode, .subwords = subwords};
    for (int i = 0; i < ONMT_FLAGS; i++)
        options->flags[i] = flags >> i & 1;
    *bytes = cursor.rest;
    return onmt_options_set_joiner(options, joiner, err) && onmt_options_complete(options, err);
}
