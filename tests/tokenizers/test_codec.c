#include "tests/data/sample.h"
#include "tokenizers/encode.h"

#include "core/base/memory.h"

#include "tokenizers/sentencepiece.h"
#include <stdio.h>

static Error err;

static Vocab *vocab_of(const char *tokens)
{
    Vocab *vocab = vocab_create();
    for (Span rest = span_of(tokens), token; tokenizer_next_piece(&rest, &token);)
        vocab_add(vocab, token);
    return vocab;
}

static Codec *plain_codec(void)
{
    Vocab *vocab = vocab_of("<unk> <blank> <s> </s> low low@@ er <de>");
    Codec *codec = codec_create(vocab, vocab, &err);
    expect_ok(codec, &err);
    return codec;
}

static Codec *subword_codec(void)
{
    Codec *codec = plain_codec();
    TextRules rules = {
        true, {TOKENIZER_BPE, span_of("#version: 0.2\nl o\nlo w</w>\ne r</w>\nlo w\n")}, 4, span_of("<de>")};
    expect_ok(codec_set_rules(codec, SOURCE, &rules, &err) && codec_set_rules(codec, TARGET, &rules, &err), &err);
    codec_add_training_stats(codec, TARGET, (TrainingStats){7, span_of("lower low "), LINES_PASSAGES});
    codec_add_training_stats(codec, TARGET, (TrainingStats){3, span_of("low ")});
    return codec;
}

/* Each token as "TOKEN=ID/WORD". */
static void expect_encoded(const Codec *codec, const char *line, const char *expected)
{
    EncodedLine encoded = {0};
    Buffer text = {0};
    expect_ok(codec_encode(codec, SOURCE, span_of("an earlier line"), &encoded, &err), &err);
    expect_ok(codec_encode(codec, SOURCE, span_of(line), &encoded, &err), &err);
    for (int i = 0; i < encoded.count; i++)
        buffer_printf(&text, "%.*s=%d/%.*s ", SPAN_ARGS(encoded.tokens[i]), encoded.ids[i],
                      SPAN_ARGS(encoded.words[encoded.word_of[i]]));
    assert_string_equal(buffer_span(&text).data, expected);
    buffer_free(&text);
    encoded_line_free(&encoded);
}

static void any_form_finds_its_token(void **state)
{
    (void)state;
    Vocab *vocab = vocab_of("<unk> <blank> <s> </s> \u00e4");
    Codec *codec = codec_create(vocab, vocab, &err);
    assert_true(codec_is_normal(codec, SOURCE));
    expect_encoded(codec, "a\u0308 \ufeff \ufeff<s>", "\u00e4=4/\u00e4 <s>=0/<s> ");
    assert_int_equal(codec_token_id(codec, SOURCE, span_of("a\u0308")), 4);
    assert_int_equal(codec_token_id(codec, SOURCE, span_of("\ufeff<s>")), 0);
    codec_free(codec);
}

/* OpenNMT-py does not normalise, and 3.5 keeps no-break spaces inside tokens. */
static void a_vocabulary_that_is_not_nfc_keeps_its_words(void **state)
{
    (void)state;
    Vocab *vocab = vocab_of("<unk> <blank> <s> </s> \u00e4 a\u0308 o\u0308 \u212b 1\u00a0000 \xff");
    Codec *codec = codec_create(vocab, vocab, &err);
    assert_false(codec_is_normal(codec, SOURCE));
    expect_encoded(codec, "\u00e4 \ufeff a\u0308 o\u0308 \u00f6 \u00c5",
                   "\u00e4=4/\u00e4 a\u0308=5/\u00e4 o\u0308=6/\u00f6 \u00f6=6/\u00f6 \u00c5=7/\u00c5 ");
    Buffer text = {0};
    codec_decode(codec, (const int32_t[]){6, 8}, 2, &text);
    assert_string_equal(text.data, "o\u0308 1\u00a0000");
    buffer_free(&text);
    codec_free(codec);

    vocab = vocab_of("<unk> <blank> <s> </s> o\u0308@@ l");
    codec = codec_create(vocab, vocab, &err);
    TextRules rules = {.subwords = {TOKENIZER_BPE, span_of("#version: 0.2\no \u0308\n")}};
    expect_ok(codec_set_rules(codec, SOURCE, &rules, &err), &err);
    expect_encoded(codec, "o\u0308l", "o\u0308@@=4/\u00f6l l=5/\u00f6l ");
    expect_encoded(codec, "\u00f6l", "\u00f6@@=4/\u00f6l l=5/\u00f6l ");
    codec_free(codec);

    vocab = vocab_of("<unk> <blank> <s> </s> o\u0308l");
    codec = codec_create(vocab, vocab, &err);
    rules.subwords.bytes = span_of("#version: 0.2\no \u0308\no\u0308 l</w>\n");
    expect_ok(codec_set_rules(codec, SOURCE, &rules, &err), &err);
    expect_encoded(codec, "\u00f6l", "o\u0308l=4/\u00f6l ");
    codec_free(codec);
}

static void text_never_spells_a_control_token(void **state)
{
    (void)state;
    Codec *codec = plain_codec();
    expect_encoded(codec, "<s> low </s>\t<blank> <unk> Low",
                   "<s>=0/<s> low=4/low </s>=0/</s> <blank>=0/<blank> <unk>=0/<unk> Low=0/Low ");
    EncodedLine encoded = {0};
    expect_error(codec_encode(codec, SOURCE, span_of("\xff"), &encoded, &err), &err, "UTF-8");
    codec_free(codec);
    expect_error(codec_create(vocab_of("<unk>"), vocab_of("<unk> <s>"), &err), &err, "target vocabulary lacks </s>");
}

static void expect_subword_rules(const Codec *codec)
{
    expect_encoded(codec, "LOWER Low lower", "<de>=7/LOWER low@@=5/LOWER er=6/LOWER low=4/Low low@@=5/lower ");
    expect_encoded(codec, " \t", "");
    Buffer text = {0};
    buffer_append(&text, span_of(">"));
    const int32_t ids[] = {7, 5, 6, 5, 0, 4, 0, 5};
    codec_decode(codec, ids, COUNT_OF(ids), &text);
    codec_decode(codec, ids, 1, &text);
    assert_string_equal(text.data, ">lower low <unk> low <unk> low");
    buffer_free(&text);
    assert_int_equal(codec_training_stats(codec, TARGET).longest, 7);
    assert_int_equal(codec_training_stats(codec, TARGET).lines, LINES_PASSAGES);
    assert_true(span_equal(codec_training_stats(codec, TARGET).words, span_of("low lower ")));
}

static void rules_hold_in_a_copy_and_through_the_extras(void **state)
{
    (void)state;
    Codec *codec = subword_codec(), *copy = codec_copy(codec, &err), *loaded = plain_codec();
    Buffer extras = {0};
    codec_save_extras(codec, &extras);
    expect_subword_rules(codec);
    codec_free(codec);
    expect_subword_rules(copy);
    expect_ok(codec_load_extras(loaded, buffer_span(&extras), &err), &err);
    expect_subword_rules(loaded);
    codec_free(copy);
    codec_free(loaded);
    buffer_free(&extras);
}

static void sentences_in_any_text_make_the_record_sentences(void **state)
{
    (void)state;
    const LineKind cases[][3] = {
        {LINES_SENTENCES, LINES_PASSAGES, LINES_SENTENCES}, {LINES_PASSAGES, LINES_SENTENCES, LINES_SENTENCES},
        {LINES_UNKNOWN, LINES_PASSAGES, LINES_SENTENCES},   {LINES_UNKNOWN, LINES_NO_PROSE, LINES_NO_PROSE},
        {LINES_NO_PROSE, LINES_UNKNOWN, LINES_NO_PROSE},    {LINES_PASSAGES, LINES_PASSAGES, LINES_PASSAGES},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Codec *codec = plain_codec();
        codec_add_training_stats(codec, SOURCE, (TrainingStats){9, .lines = cases[i][0]});
        codec_add_training_stats(codec, SOURCE, (TrainingStats){9, .lines = cases[i][1]});
        assert_int_equal(codec_training_stats(codec, SOURCE).lines, cases[i][2]);
        codec_free(codec);
    }
}

static bool is_in_pieces(const Codec *codec, const char *line)
{
    EncodedLine encoded = {0};
    expect_ok(codec_encode(codec, SOURCE, span_of(line), &encoded, &err), &err);
    const bool in_pieces = encoded.in_pieces;
    encoded_line_free(&encoded);
    return in_pieces;
}

static void bpe_pieces_are_read_as_they_come(void **state)
{
    (void)state;
    Codec *codec = subword_codec();
    expect_encoded(codec, "low@@ low er", "<de>=7/lowlow low@@=5/lowlow low=4/lowlow er=6/er ");
    expect_encoded(codec, "<de> low@@ er L@@ ow", "<de>=7/lower low@@=5/lower er=6/lower low=4/Low ");
    assert_true(is_in_pieces(codec, "low@@ er") && !is_in_pieces(codec, "@@ -1 +1 @@ lower"));
    Buffer text = {0};
    codec_decode_pieces(codec, (int32_t[]){7, 5, 6, 0}, 4, &text);
    assert_string_equal(text.data, "low@@ er <unk>");
    buffer_free(&text);
    codec_free(codec);
}

static void sentencepiece_output_is_read_as_it_comes(void **state)
{
    (void)state;
    Buffer model = {0};
    expect_ok(sentencepiece_train((CountedWord[]){{span_of("dog"), 9}, {span_of("runs"), 9}}, 2, 40, &model, &err),
              &err);
    Vocab *vocab = vocab_of("<unk> <blank> <s> </s> ▁dog ▁runs ▁run s ▁ >>deu<<");
    Codec *codec = codec_create(vocab, vocab, &err);
    expect_ok(codec_set_rules(codec, SOURCE, &(TextRules){.subwords = {TOKENIZER_TAGGED, buffer_span(&model)}}, &err),
              &err);
    expect_encoded(codec, "▁dog ▁run s ▁", "▁dog=4/dog ▁run=6/runs s=7/runs ▁=8/▁ ");
    expect_encoded(codec, ">>deu<< ▁d og", ">>deu<<=9/>>deu<< ▁dog=4/dog ");
    assert_true(is_in_pieces(codec, " ▁dog") && !is_in_pieces(codec, "dog ▁ runs") && !is_in_pieces(codec, ""));
    buffer_free(&model);
    codec_free(codec);
}

static void an_inline_unknown_stays_in_its_word(void **state)
{
    (void)state;
    Buffer model = {0}, extras = {0}, text = {0};
    expect_ok(sentencepiece_train((CountedWord[]){{span_of("dog"), 9}, {span_of("runs"), 9}}, 2, 40, &model, &err),
              &err);
    Vocab *vocab = vocab_of("<unk> <blank> <s> </s> ▁dog ▁run s ▁");
    Codec *codec = codec_create(vocab, vocab, &err);
    const TextRules rules = {.subwords = {TOKENIZER_SENTENCEPIECE, buffer_span(&model)}};
    expect_ok(codec_set_rules(codec, TARGET, &rules, &err), &err);
    codec_set_inline_unknown(codec, true);
    codec_save_extras(codec, &extras);
    codec_set_inline_unknown(codec, false);
    const int32_t ids[] = {7, 0, 6, 5, 0, 0, 6, 7, 0, 4, 0};
    codec_decode(codec, ids, COUNT_OF(ids), &text);
    assert_string_equal(text.data, "<unk> s run <unk> <unk> s <unk> dog <unk>");
    expect_ok(codec_load_extras(codec, buffer_span(&extras), &err), &err);
    buffer_truncate(&text, 0);
    codec_decode(codec, ids, COUNT_OF(ids), &text);
    assert_string_equal(text.data, "<unk>s run<unk><unk>s <unk> dog<unk>");
    buffer_free(&model);
    buffer_free(&extras);
    buffer_free(&text);
    codec_free(codec);
}

static void extras_have_room_to_grow(void **state)
{
    (void)state;
    Codec *codec = subword_codec();
    Buffer extras = {0};
    codec_save_extras(codec, &extras);
    size_t size = extras.size;
    buffer_append(&extras, span_of("more\x02xy"));
    expect_ok(codec_load_extras(codec, buffer_span(&extras), &err), &err);
    expect_error(codec_load_extras(codec, (Span){extras.data, extras.size - 1}, &err), &err, "damaged");
    extras.data[size] = 'M';
    expect_error(codec_load_extras(codec, buffer_span(&extras), &err), &err, "use a newer ferry");
    extras.data[strlen("ferry codec\n")]++;
    expect_error(codec_load_extras(codec, (Span){extras.data, size}, &err), &err, "has version 2");
    codec_free(codec);
    buffer_free(&extras);
}

static void many_tokens_are_found_as_one_is(void **state)
{
    (void)state;
    /* Every string of up to 10 bytes from three, with NUL among them: short keys, long ones, and each other's prefixes.
     */
    enum { COUNT = 88573 };
    Vocab *all = vocab_create(), *even = vocab_create();
    for (int i = 0; i < COUNT; i++) {
        char bytes[16];
        Span token = {bytes, 0};
        for (int rest = i; rest > 0; rest = (rest - 1) / 3)
            bytes[token.size++] = "\0a\xff"[(rest - 1) % 3];
        assert_int_equal(vocab_add(all, token), i);
        if (i % 2 == 0)
            vocab_add(even, token);
    }
    for (int first = 0; first + FIND_MANY <= COUNT; first += FIND_MANY) {
        Span tokens[FIND_MANY];
        int32_t ids[FIND_MANY];
        for (int i = 0; i < FIND_MANY; i++)
            tokens[i] = vocab_token(all, first + i);
        vocab_find_many(even, tokens, FIND_MANY, ids);
        for (int i = 0; i < FIND_MANY; i++)
            expect(ids[i] == (i % 2 ? NO_ID : (first + i) / 2) && ids[i] == vocab_find(even, tokens[i]), "token %d",
                   first + i);
    }
    vocab_free(all);
    vocab_free(even);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_form_finds_its_token),
        cmocka_unit_test(a_vocabulary_that_is_not_nfc_keeps_its_words),
        cmocka_unit_test(text_never_spells_a_control_token),
        cmocka_unit_test(rules_hold_in_a_copy_and_through_the_extras),
        cmocka_unit_test(sentences_in_any_text_make_the_record_sentences),
        cmocka_unit_test(bpe_pieces_are_read_as_they_come),
        cmocka_unit_test(sentencepiece_output_is_read_as_it_comes),
        cmocka_unit_test(an_inline_unknown_stays_in_its_word),
        cmocka_unit_test(extras_have_room_to_grow),
        cmocka_unit_test(many_tokens_are_found_as_one_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
