/* OpenNMT's tokenizer. ./run interop compares it with pyonmttok on many more lines. */
#include "core/base/memory.h"
#include "tests/support/support.h"
#include "tokenizers/onmt/options.h"
#include "tokenizers/text.h"
#include "tokenizers/token_ranges.h"

#define CODES "#version: 0.2\nh e\nl l\nll o</w>\n"
#define JOINERS [ONMT_JOINER_ANNOTATE] = true

static Error err;

/* The vocabulary has just these tokens. The codec has been saved and loaded again. */
static Codec *make_codec(OnmtOptions options, const char *tokens)
{
    Vocab *vocab = vocab_create();
    AUTO_FREE char *all = mem_format("<unk> <blank> <s> </s> %s", tokens);
    for (Span rest = span_of(all), token; text_next_word(&rest, &token);)
        vocab_add(vocab, token);
    AUTO(buffer_free) Buffer bytes = {0}, saved = {0};
    expect_ok(onmt_options_set_joiner(&options, span_of(ONMT_JOINER), &err), &err);
    onmt_options_save(&options, &bytes);
    buffer_append(&bytes, span_of(options.subwords == ONMT_BPE ? CODES : ""));
    Codec *codec = codec_create(vocab, vocab, &err);
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        expect_ok(codec_set_rules(codec, side, &(TextRules){.subwords = {TOKENIZER_ONMT, buffer_span(&bytes)}}, &err),
                  &err);
    codec_save_extras(codec, &saved);
    expect_ok(codec_load_extras(codec, buffer_span(&saved), &err), &err);
    return codec;
}

static void expect_tokens(const Codec *codec, const char *line, const char *tokens, const char *text)
{
    AUTO(encoded_line_free) EncodedLine encoded = {0};
    AUTO(buffer_free) Buffer pieces = {0}, decoded = {0};
    expect_ok(codec_encode(codec, SOURCE, span_of(line), &encoded, &err), &err);
    codec_decode_pieces(codec, encoded.ids, encoded.count, &pieces);
    codec_decode(codec, encoded.ids, encoded.count, &decoded);
    assert_string_equal(pieces.data, tokens);
    assert_string_equal(decoded.data, text);
    assert_int_equal(encoded.word_count, text_count_words(span_of(text)));
}

static void lines_are_cut_and_joined_again(void **state)
{
    (void)state;
    static const struct {
        OnmtOptions options;
        const char *line, *tokens;
    } cases[] = {
        {{ONMT_CONSERVATIVE, {JOINERS}}, "(A-4) costs $2,000.5.", "(￭ A-4 ￭) costs $￭ 2,000.5 ￭."},
        {{ONMT_AGGRESSIVE, {JOINERS}}, "a4b, it's", "a ￭4￭ b ￭, it ￭'￭ s"},
        {{ONMT_AGGRESSIVE, {JOINERS, [ONMT_JOINER_NEW] = true, [ONMT_SEGMENT_NUMBERS] = true}}, "42!", "4 ￭ 2 ￭ !"},
        {{ONMT_AGGRESSIVE, {[ONMT_SPACER_ANNOTATE] = true}}, "a, b", "a , ▁b"},
        {{ONMT_CHAR, {[ONMT_SPACER_ANNOTATE] = true, [ONMT_SPACER_NEW] = true}}, "ab c", "a b ▁ c"},
        {{ONMT_SPACE, {JOINERS, [ONMT_PRESERVE_PLACEHOLDERS] = true}}, "a,｟x｠b", "a,￭ ｟x｠ ￭ b"},
        {{ONMT_AGGRESSIVE, {JOINERS, [ONMT_CASE_MARKUP] = true}, .subwords = ONMT_BPE},
         "HELLO. aB Hello",
         CASE_REGION_BEGIN " he￭ llo " CASE_REGION_END " ￭. a￭ " CASE_MODIFIER " b " CASE_MODIFIER " he￭ llo"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_PTR(codec_free) Codec *codec = make_codec(cases[i].options, cases[i].tokens);
        expect_tokens(codec, cases[i].line, cases[i].tokens, cases[i].line);
        expect_tokens(codec, cases[i].tokens, cases[i].tokens, cases[i].line); /* a line that is already cut */
    }
}

static void an_unknown_word_keeps_its_punctuation(void **state)
{
    (void)state;
    AUTO_PTR(codec_free) Codec *codec = make_codec((OnmtOptions){ONMT_AGGRESSIVE, {JOINERS}}, "(￭ ￭) a");
    expect_tokens(codec, "(who) a", "(￭ <unk> ￭) a", "(<unk>) a");
}

static void tokens_have_offsets_into_the_text(void **state)
{
    (void)state;
    const OnmtOptions options = {ONMT_AGGRESSIVE, {JOINERS, [ONMT_CASE_MARKUP] = true}, .subwords = ONMT_BPE};
    AUTO_PTR(codec_free) Codec *codec = make_codec(options, "");
    AUTO(encoded_line_free) EncodedLine encoded = {0};
    const Span line = span_of("  (Hello)");
    expect_ok(codec_encode(codec, SOURCE, line, &encoded, &err), &err);
    const ByteRange expected[] = {{2, 3}, {3, 3}, {3, 5}, {5, 8}, {8, 9}};
    ByteRange ranges[COUNT_OF(expected)];
    assert_int_equal(encoded.count, COUNT_OF(expected));
    token_ranges(&encoded, line, ranges);
    assert_memory_equal(ranges, expected, sizeof expected);
}

static void damaged_and_newer_settings_are_refused(void **state)
{
    (void)state;
    Tokenizer *tokenizer;
    expect_error(tokenizer_create((SubwordModel){TOKENIZER_ONMT, span_of("\1\1\7")}, &tokenizer, &err), &err,
                 "damaged");
    expect_error(tokenizer_create((SubwordModel){TOKENIZER_ONMT, span_of("\77\1\1@\1")}, &tokenizer, &err), &err,
                 "newer");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_are_cut_and_joined_again),
        cmocka_unit_test(an_unknown_word_keeps_its_punctuation),
        cmocka_unit_test(tokens_have_offsets_into_the_text),
        cmocka_unit_test(damaged_and_newer_settings_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
