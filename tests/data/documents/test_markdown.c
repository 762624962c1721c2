#include "core/base/random.h"
#include "core/base/words.h"
#include "data/documents/markdown_blocks.h"
#include "data/documents/splice.h"
#include "tests/data/documents/stand_ins.h"

static void only_prose_is_translated(void **state)
{
    (void)state;
    static const Case cases[] = {
        {"---\ntitle: a\n---\n# b #\n\nc\nd\n===\n\n```e\nf\n```\n\n    g\n\n<div>\nh\n</div>\n",
         "---\ntitle: a\n---\n# B #\n\nC D\n===\n\n```e\nf\n```\n\n    g\n\n<div>\nH\n</div>\n"},
        {"<h1 id=a>b *c*</h1>\n\nd\n\n <details><summary>e</summary>\n\nf\n\n</details>\n\n<pre>\ng\n\nh\n</pre>",
         "<h1 id=a>B *C*</h1>\n\nD\n\n <details><summary>E</summary>\n\nF\n\n</details>\n\n<pre>\ng\n\nh\n</pre>"},
        {"<a href=b>\r\n  *c*\r\n</a>\r\n\r\n> <p>\r\n> d", "<a href=b>\r\n*C* </a>\r\n\r\n> <p>\r\n> d"},
        {"a :tada: b:c:d", "A :tada: B:C:D"},
        {"\xef\xbb\xbf> - [ ] a\r\n>   b\r\n>   1. c\r\n", "\xef\xbb\xbf> - [ ] A B\r\n>   1. C\r\n"},
        {"|a|*b*|\n|-|-|\n| c \\| d | `e` |", "|A|*B*|\n|-|-|\n| C \\| D | `e` |"},
        {"[a](b_(c) \"d)\") [e][f] [f] [f][] [f](g h)\n\n[f]: i 'j'",
         "[A](b_(c) \"d)\") [E][f] [F][f] [F][f] [F][f]\\(G H)\n\n[f]: i 'j'"},
        {"a ![b](c) d", "A ![B](c) D"},
        {"[![a *b*](c)](d) ![](e)", "[![A *B*](c)](d) ![](e)"},
        {"`` `a` `` b <http://c> http://d_e_/f. <kbd>g</kbd> <b>h</b>",
         "`` `a` `` B <http://c> http://d_e_/f. <kbd>g</kbd> <b>H</b>"},
        {"\\*a &eacute; &amp;b c_d $e_f$ {{ g }}", "\\*A é \\&B C_D $e_f$ {{ g }}"},
        {"a[^b] c\n\n[^b]: d e\n[^f]: g h", "A[^b] C\n\n[^b]: D E\n[^f]: G H"},
        {"> [!NOTE]\n> a\n\n$$\nb\n$$\n\n::: tip\nc\n:::", "> [!NOTE]\n> A\n\n$$\nb\n$$\n\n::: tip\nC\n:::"},
        {"# A b!\n# c {#d}\n# e\n[f](#a-b)", "# A B!<a id=\"a-b\"></a>\n# C {#d}\n# E\n[F](#a-b)"},
        {0},
    };
    expect_cases("markdown", stand_in_upper, NULL, cases);
}

static void markup_follows_its_words(void **state)
{
    (void)state;
    static const Case cases[] = {
        {"**one _two_** three\n[four](x) `y`", "`y` [FOUR](x) THREE **_TWO_ ONE**"},
        {"> one two  \n> Three four\\\n> five", "> TWO ONE  \n> FIVE FOUR\\\n> THREE"},
        {"_O_\\. a", "A _O_."},
        {"[a] **b**c\n\n[a]: d", "**B**C [A][a]\n\n[a]: d"},
        {"*O*ne \"two\"", "<em>\"</em>TWO\" ONE"},
        {"one <!-- a --> two <div>", "TWO <!-- a -->ONE <div>"},
        {0},
    };
    expect_cases("markdown", stand_in_reverse, NULL, cases);
}

static const char *answer;

static void give_answer(const TextUnit *unit, Buffer *text, ByteRange *spans)
{
    (void)unit, (void)spans;
    buffer_append(text, span_of(answer));
}

static void output_stays_text(void **state)
{
    (void)state;
    static const Case cases[] = {
        {"- a - b", "\\- a - b"},
        {"    3. Mai 4. a", "3\\. Mai 4. a"},
        {"# a #", "\\# a \\#"},
        {"===", "\\==="},
        {"> *a* _b_ ~c~ `d` | \\", "\\> \\*a\\* \\_b\\_ \\~c\\~ \\`d\\` \\| \\\\"},
        {"[a](b) <c> &d; 1 < 2 & 3", "\\[a\\]\\(b) \\<c> \\&d; 1 < 2 & 3"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        answer = cases[i].input;
        expect_translation("md", give_answer, NULL, span_of("x"), span_of(cases[i].output));
    }
}

static void a_bilingual_page_keeps_its_blocks(void **state)
{
    (void)state;
    static const Case cases[] = {
        {"# a\n\nb ![c](d)\ne\n\n- f\n\n|g|\n|-|", "# a / A\n\nb ![C](d)\ne\n\nB E\n\n- f <br>F\n\n|g <br>G|\n|-|"},
        {0},
    };
    expect_cases("markdown", stand_in_upper, &(DocumentOptions){.bilingual = true}, cases);
}

/* Appends the same markup to both, with the text in lower and in upper case. No pair is nested in one of its kind. */
static void generate(Random *random, Buffer texts[2], uint64_t first_pair)
{
    static const Case words[] = {
        {"river", "RIVER"}, {"é\\*x", "é\\*X"}, {"a `b` c", "A `b` C"}, {"d![e](f)g", "D![E](f)G"}};
    static const Case pairs[] = {{"[", "](u 't')"}, {"**", "**"}, {"_", "_"}, {"<b>", "</b>"}};
    for (uint64_t left = 1 + random_below(random, 3); left; left--) {
        const Case *word = &words[random_below(random, COUNT_OF(words))];
        const uint64_t pair = first_pair + random_below(random, 6);
        for (int side = 0; side < 2; side++)
            buffer_printf(&texts[side], "%s%s ", pair < COUNT_OF(pairs) ? pairs[pair].input : "",
                          side ? word->output : word->input);
        if (pair < COUNT_OF(pairs))
            generate(random, texts, pair + 1);
        for (int side = 0; side < 2; side++)
            buffer_printf(&texts[side], "%s1%s%s", pair < COUNT_OF(pairs) ? " " : "",
                          pair < COUNT_OF(pairs) ? pairs[pair].output : "", left > 1 ? " " : "");
    }
}

typedef struct Structure {
    Span text;
    uint64_t hash;
} Structure;

/* Emphasis counts the same in either of its spellings. */
static void hash_block(void *context, const MarkdownBlock *block)
{
    Structure *structure = context;
    structure->hash = random_derive(structure->hash, 2 * block->is_heading + block->is_outermost);
    for (const Inline *item = block->inlines; item < block->inlines + block->count; item++) {
        const Span markup = span_range(structure->text, item->range);
        const InlineRole role = words_contain("<em> </em>", markup)           ? INLINE_EMPHASIS
                                : words_contain("<strong> </strong>", markup) ? INLINE_STRONG
                                                                              : item->role;
        structure->hash += role == INLINE_TEXT ? 0 : random_derive(role, item->kind);
    }
}

static uint64_t structure_of(const Buffer *text)
{
    Error err;
    Structure structure = {buffer_span(text)};
    expect_ok(markdown_visit_blocks(structure.text, hash_block, &structure, &err), &err);
    return structure.hash;
}

static void generated_pages_keep_their_structure(void **state)
{
    (void)state;
    static const Case blocks[] = {{"", ""}, {"## ", ""}, {"> 1. ", ""}, {"- ", ""}, {"", "\n---"}, {"|", "|\n|-|"}};
    for (Random random = {19}; random.counter < 20000;) {
        Buffer texts[2] = {0};
        for (int i = 0; i < 3; i++) {
            const Case *block = &blocks[random_below(&random, COUNT_OF(blocks))];
            for (int side = 0; side < 2; side++)
                buffer_append(&texts[side], span_of(block->input));
            generate(&random, texts, 0);
            for (int side = 0; side < 2; side++)
                buffer_printf(&texts[side], "%s\n\n", block->output);
        }
        expect_cases("md", stand_in_upper, NULL, (const Case[]){{texts[0].data, texts[1].data}, {0}});
        for (int i = 0; i < 2; i++) {
            Error err;
            expect_ok(translate_with(i ? stand_in_hostile : stand_in_reverse, "md", NULL, buffer_span(&texts[0]),
                                     &texts[1], &err),
                      &err);
            expect(structure_of(&texts[1]) == structure_of(&texts[0]), "%s\n%s", texts[0].data, texts[1].data);
        }
        buffer_free(&texts[0]);
        buffer_free(&texts[1]);
    }
}

static void deep_nesting_is_refused(void **state)
{
    (void)state;
    AUTO(buffer_free) Buffer quotes = {0}, pictures = {0};
    for (int i = 0; i < 600; i++) {
        buffer_append(&quotes, span_of(i < 300 ? "> " : "a"));
        buffer_append(&pictures, span_of(i < 300 ? "![" : "a](b)"));
    }
    expect_refusals(
        "md", NULL,
        (const Case[]){{quotes.data, "line 1: past the limit"}, {pictures.data, "nested more than 256 deep"}, {0}});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_prose_is_translated),
        cmocka_unit_test(markup_follows_its_words),
        cmocka_unit_test(output_stays_text),
        cmocka_unit_test(a_bilingual_page_keeps_its_blocks),
        cmocka_unit_test(generated_pages_keep_their_structure),
        cmocka_unit_test(deep_nesting_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
