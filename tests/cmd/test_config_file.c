#include "tests/support/support.h"

#include "cmd/options/config_file.h"
#include "core/base/memory.h"
#include "core/base/random.h"

static Error err;

static void print_tree(const ConfigNode *node, Buffer *text)
{
    if (node->key)
        buffer_printf(text, "%s=", node->key);
    if (node->kind == CONFIG_NULL || node->kind == CONFIG_SCALAR) {
        buffer_printf(text, "%s", node->text ? node->text : "NULL");
        return;
    }
    buffer_append_byte(text, node->kind == CONFIG_LIST ? '[' : '{');
    for (int i = 0; i < node->count; i++) {
        if (i)
            buffer_append_byte(text, ',');
        print_tree(&node->children[i], text);
    }
    buffer_append_byte(text, node->kind == CONFIG_LIST ? ']' : '}');
}

static void expect_tree(Span yaml, const char *expected)
{
    ConfigNode *root = config_read_file(scratch_file("tree.yaml", yaml), &err);
    expect_ok(root, &err);
    Buffer text = {0};
    print_tree(root, &text);
    assert_string_equal(text.data, expected);
    buffer_free(&text);
    config_free(root);
}

static void test_trees(void **state)
{
    (void)state;
    expect_tree(span_of(""), "NULL");
    expect_tree(span_of("a: 1\nb:\n  c: [x, 'null', ~]\nd:\n"), "{a=1,b={c=[x,null,NULL]},d=NULL}");
    expect_tree(span_of("---\na: 1\n---\n"), "{a=1}");
    expect_tree(span_of("a: 1\nb: 2\na: 3\n"), "{a=3,b=2}");
    expect_tree(span_of("a: &x [1, 2]\nb: *x\n"), "{a=[1,2],b=[1,2]}");
    expect_tree(span_of("a: &x {p: 1, q: 2}\nb: {<<: *x, q: 3}\nc: {q: 4, <<: [{p: 5}, *x]}\n"),
                "{a={p=1,q=2},b={q=3,p=1},c={q=4,p=5}}");
}

static void test_files_from_windows(void **state)
{
    (void)state;
    expect_tree(span_of("\xef\xbb\xbfx: 1\r\ny: C:\\new\r\n"), "{x=1,y=C:\\new}");
    static const char utf16[] = "\xff\xfex\0:\0 \0\xe9\0\r\0\n\0";
    expect_tree((Span){utf16, sizeof utf16 - 1}, "{x=é}");
}

static void test_faults(void **state)
{
    (void)state;
    expect_error(config_read_text("a:\n\tb: 1\n", "f", &err), &err, "f:2: bad YAML");
    assert_non_null(strstr(err.message, "not tabs"));
    expect_error(config_read_text("a:1\nb: 2\n", "f", &err), &err, "a plain space follows each colon");
    expect_error(config_read_text("a: \xe9t\xe9\n", "f", &err), &err, "UTF-8");
    expect_error(config_read_text("a: \"x\\0y\"\n", "f", &err), &err, "f:1: a value holds a NUL");
    expect_error(config_read_text("a: 1\nb: *c\n", "f", &err), &err, "f:2: an alias has no anchor");
    expect_error(config_read_text("&a [*a]\n", "f", &err), &err, "an alias has no anchor");
    expect_error(config_read_text("a: 1\n---\nb: 2\n", "f", &err), &err, "f:3: a second YAML document");
    expect_error(config_read_text("[a]: 1\n", "f", &err), &err, "a key must be a plain word");
    expect_error(config_read_text("<<: 1\n", "f", &err), &err, "<< takes a mapping");
}

static void test_limits(void **state)
{
    (void)state;
    Buffer text = {0};
    memset(buffer_extend(&text, 100000), '[', 100000);
    expect_error(config_read_text(text.data, "f", &err), &err, "nested too deeply");

    buffer_truncate(&text, 0);
    buffer_printf(&text, "- &n0 x\n");
    for (int i = 0; i < 28; i++)
        buffer_printf(&text, "- &n%d [*n%d, *n%d, *n%d]\n", i + 1, i, i, i);
    expect_error(config_read_text(text.data, "f", &err), &err, "too large");
    buffer_free(&text);
}

static void test_damage_gives_a_tree_or_a_place(void **state)
{
    (void)state;
    static const char sound[] = "a: &x {p: 1, q: [2, '3']}\nb:\n  <<: *x\n  r: &y \"s\"\nc:\n- *y\n- ~\n";
    static const char marks[] = "&*<:-[]{},'\"\n xy?|!#";
    Random random = {.key = 2};
    int trees = 0;
    for (int round = 0; round < 3000; round++) {
        char text[sizeof sound];
        memcpy(text, sound, sizeof sound);
        for (int i = 0; i <= round % 3; i++)
            text[random_below(&random, sizeof sound - 1)] = marks[random_below(&random, sizeof marks - 1)];
        ConfigNode *root = config_read_text(text, "f", &err);
        expect(root || strncmp(err.message, "f:", 2) == 0, "%s", err.message);
        trees += root != NULL;
        config_free(root);
    }
    assert_in_range(trees, 100, 2900);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_trees),
        cmocka_unit_test(test_files_from_windows),
        cmocka_unit_test(test_faults),
        cmocka_unit_test(test_limits),
        cmocka_unit_test(test_damage_gives_a_tree_or_a_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
