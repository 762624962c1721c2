/* Words and tokens keep their byte offsets into the caller's text, whatever encoding does to its characters. */
#include "core/base/memory.h"
#include "core/base/random.h"
#include "models/translate/sentences.h"
#include "tests/support/support.h"
#include "tokenizers/sentencepiece.h"
#include "tokenizers/text.h"
#include "tokenizers/token_ranges.h"

#define PICK(random, list) (list)[random_below(random, COUNT_OF(list))]

enum { LINES = 1000, MOST_WORDS = 12, MOST_TOKENS = 512 };

static Error err;

/* With no merges, BPE gives a token for each character. The vocabulary lacks ligatures and typographic marks. */
static Codec *make_codec(SubwordModel subwords, const char *prefix)
{
    static const char *const known[] = {"a", "b", "f", "i", "ä", "σ", "ς", "ⱥ", "한", "\"", "-", ".", "!"};
    Vocab *vocab = vocab_create();
    for (Span rest = span_of("<unk> <blank> <s> </s> \u2581"), token; text_next_word(&rest, &token);)
        vocab_add(vocab, token);
    Buffer joined = {0};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        buffer_truncate(&joined, 0);
        buffer_printf(&joined, "%s@@", known[i]);
        vocab_add(vocab, span_of(known[i]));
        vocab_add(vocab, buffer_span(&joined));
    }
    buffer_free(&joined);
    Codec *codec = codec_create(vocab, vocab, &err);
    expect_ok(codec && codec_set_rules(codec, SOURCE, &(TextRules){true, subwords, 0, span_of(prefix)}, &err), &err);
    return codec;
}

static Codec *character_codec(const char *prefix)
{
    return make_codec((SubwordModel){TOKENIZER_BPE, span_of("#version: 0.2\nx y\n")}, prefix);
}

/* A random line, and where its words and tokens must be found. */
typedef struct Line {
    Buffer text;
    ByteRange words[MOST_WORDS], tokens[MOST_TOKENS];
    int word_count, token_count;
} Line;

static void append_word(Line *line, Random *random)
{
    static const struct {
        const char *text;
        int tokens;
    } characters[] = {{"a", 1}, {"B", 1}, {"Ä", 1},  {"a\u0308", 1}, {"A\u00ad\u0308", 1},      {"Σ", 1},
                      {"Ⱥ", 1}, {"ﬁ", 2}, {"ａ", 1}, {"“", 1},       {"\u1112\u1161\u11ab", 1}, {"😀", 1},
                      {".", 1}, {"!", 1}};
    static const char *const invisible[] = {"", "", "", "", "\u00ad", "\u200b", "\u200e\u2060", "\ufeff"};
    const size_t start = line->text.size;
    buffer_append(&line->text, span_of(PICK(random, invisible)));
    for (int count = 1 + (int)random_below(random, 6); count > 0; count--) {
        const size_t index = random_below(random, COUNT_OF(characters)), before = line->text.size;
        buffer_printf(&line->text, "%s", characters[index].text);
        for (int i = 0; i < characters[index].tokens; i++)
            line->tokens[line->token_count++] = (ByteRange){before, line->text.size};
        buffer_append(&line->text, span_of(PICK(random, invisible)));
    }
    line->words[line->word_count++] = (ByteRange){start, line->text.size};
}

static Span draw_line(Line *line, Random *random)
{
    static const char *const gaps[] = {" ", " ", "  ", "\t", "\n", "\u2000", "\u00a0", " \u00ad ", " \ufeff\u200f "};
    buffer_truncate(&line->text, 0);
    line->word_count = line->token_count = 0;
    for (int count = 1 + (int)random_below(random, MOST_WORDS); count > 0; count--) {
        if (line->word_count || random_below(random, 2))
            buffer_append(&line->text, span_of(PICK(random, gaps)));
        append_word(line, random);
    }
    return buffer_span(&line->text);
}

/* The index of the first of `ranges` that ends after `offset`. */
static int range_at(const ByteRange *ranges, int count, size_t offset)
{
    int index = 0;
    while (index < count && ranges[index].end <= offset)
        index++;
    return index;
}

/* The ranges of the tokens of `text`, a part of the line, each hold the token's own character and no other. Returns the
 * index of the line's next token. */
static int expect_tokens(const Line *line, const EncodedLine *encoded, Span text, int next)
{
    ByteRange ranges[MOST_TOKENS];
    token_ranges(encoded, text, ranges);
    const size_t base = text.data - line->text.data;
    for (int i = 0; i < encoded->prefix_count; i++)
        assert_int_equal(ranges[i].start, ranges[i].end);
    for (int i = encoded->prefix_count; i < encoded->count; i++, next++) {
        const ByteRange own = line->tokens[next], found = {base + ranges[i].start, base + ranges[i].end};
        const int after = range_at(line->tokens, line->token_count, own.end);
        expect(found.start <= own.start && found.end >= own.end &&
                   line->tokens[range_at(line->tokens, line->token_count, found.start)].start == own.start &&
                   (after == line->token_count || found.end <= line->tokens[after].start),
               "token %d of \"%s\" is at %zu-%zu, not %zu-%zu", next, line->text.data, found.start, found.end,
               own.start, own.end);
    }
    return next;
}

static void words_and_tokens_keep_their_offsets(void **state)
{
    (void)state;
    Codec *codec = character_codec("a b");
    Random random = {1};
    Line line = {0};
    EncodedLine encoded = {0};
    for (int i = 0; i < LINES; i++) {
        const Span text = draw_line(&line, &random);
        expect_ok(codec_encode(codec, SOURCE, text, &encoded, &err), &err);
        assert_int_equal(encoded.word_count, line.word_count);
        assert_memory_equal(encoded.word_ranges, line.words, line.word_count * sizeof *line.words);
        assert_int_equal(expect_tokens(&line, &encoded, text, 0), line.token_count);
    }
    buffer_free(&line.text);
    encoded_line_free(&encoded);
    codec_free(codec);
}

static void they_keep_them_when_a_line_is_split_into_sentences(void **state)
{
    (void)state;
    Codec *codec = character_codec("");
    codec_add_training_stats(codec, SOURCE, (TrainingStats){.longest = 16});
    Random random = {2};
    Line line = {0};
    EncodedLine whole = {0}, encoded = {0};
    SentenceSplit split = {0};
    int sentences = 0;
    for (int i = 0; i < LINES; i++) {
        const Span text = draw_line(&line, &random);
        expect_ok(codec_encode(codec, SOURCE, text, &whole, &err), &err);
        split_sentences(&split, text, &whole, &(SplitRules){codec, INPUT_RAW, SPLIT_ALWAYS});
        int next = 0;
        for (const Sentence *sentence = split.items; sentence < split.items + split.count; sentence++, sentences++) {
            expect_ok(codec_encode(codec, SOURCE, sentence->text, &encoded, &err), &err);
            next = expect_tokens(&line, &encoded, sentence->text, next);
            const size_t last_byte = sentence->text.data - text.data + encoded.word_ranges[0].end - 1;
            expect(sentence->first_word == range_at(line.words, line.word_count, last_byte),
                   "\"%.*s\" does not begin with word %d of \"%s\"", SPAN_ARGS(sentence->text), sentence->first_word,
                   text.data);
        }
        assert_int_equal(next, line.token_count);
    }
    assert_true(sentences > 2 * LINES);
    buffer_free(&line.text);
    encoded_line_free(&whole);
    encoded_line_free(&encoded);
    sentence_split_free(&split);
    codec_free(codec);
}

/* `expected` has the text of each token and then of each word, in brackets. */
static void expect_ranges(const Codec *codec, const char *text, const char *expected)
{
    EncodedLine encoded = {0};
    ByteRange ranges[MOST_TOKENS];
    Buffer found = {0};
    expect_ok(codec_encode(codec, SOURCE, span_of(text), &encoded, &err), &err);
    token_ranges(&encoded, span_of(text), ranges);
    memcpy(ranges + encoded.count, encoded.word_ranges, encoded.word_count * sizeof *ranges);
    for (int i = 0; i < encoded.count + encoded.word_count; i++)
        buffer_printf(&found, "%s[%.*s]", i == encoded.count ? " " : "", (int)(ranges[i].end - ranges[i].start),
                      text + ranges[i].start);
    assert_string_equal(found.data, expected);
    buffer_free(&found);
    encoded_line_free(&encoded);
}

static void pieces_tags_and_text_that_came_in_pieces(void **state)
{
    (void)state;
    Buffer model = {0};
    expect_ok(sentencepiece_train(&(CountedWord){span_of("ab"), 9}, 1, 300, &model, &err), &err);
    Codec *codec = make_codec((SubwordModel){TOKENIZER_TAGGED, buffer_span(&model)}, "");
    expect_ranges(codec, ">>de<< AB\u00ada b", "[>>de<<][AB\u00ad][a][][b] [>>de<<][AB\u00ada][b]");
    expect_ranges(codec, "\u200e\u2581 a  b \u2581 b", "[][a  ][b][][b] [\u200e\u2581 a  b][\u2581 b]");
    codec_free(codec);
    buffer_free(&model);
    codec = character_codec("");
    expect_ranges(codec, "a@@ b f", "[a@@ b][a@@ b][f] [a@@ b][f]");
    codec_free(codec);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_and_tokens_keep_their_offsets),
        cmocka_unit_test(they_keep_them_when_a_line_is_split_into_sentences),
        cmocka_unit_test(pieces_tags_and_text_that_came_in_pieces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
