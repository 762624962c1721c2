#include "tests/support/support.h"

#include "cmd/options/groups/device.h"
#include "cmd/options/help.h"
#include "cmd/options/parser.h"
#include "cmd/options/save_config.h"
#include "core/base/memory.h"
#include "core/base/random.h"

#include <math.h>
#include <stdlib.h>

typedef struct Settings {
    int batch_size, batch_type, width, layers;
    int64_t seed;
    double rate;
    bool verbose, bias, own_flag;
    const char *model, *log_dir;
    IntList steps, criteria;
    FloatList dropout;
    StringList ids;
    const ConfigNode *data;
    DeviceOptions devices;
} Settings;

static const Option options[] = {
    {"batch_size", FIELD(Settings, batch_size), "64", "pairs in a batch", .min = 1, .max = 1000, .initial_v3 = "8"},
    {"batch_type", FIELD(Settings, batch_type), "sents", "the unit", .choices = "sents tokens",
     .refused_choices = "bytes"},
    {"rnn_size", FIELD(Settings, width), "-1", "the width", .min = -1, .aliases = "hidden_size"},
    {"layers", FIELD(Settings, layers), NULL, "the depth"},
    {"seed", FIELD(Settings, seed), "-1", "the seed", .min = -INFINITY},
    {"learning_rate", FIELD(Settings, rate), "1.0", "the rate", .min = -1},
    {"verbose", FIELD(Settings, verbose), NULL, "say more"},
    {"add_qkvbias", FIELD(Settings, bias), "true", "biases", .initial_v3 = "false"},
    {"seed_of_our_own", FIELD(Settings, own_flag), NULL, "not in OpenNMT-py"},
    {"save_model", FIELD(Settings, model), "my model", "the prefix"},
    {"tensorboard_log_dir", FIELD(Settings, log_dir), NULL, "a folder"},
    {"accum_steps", FIELD(Settings, steps), "0 10", "steps"},
    {"early_stopping_criteria", FIELD(Settings, criteria), NULL, "criteria", .choices = "ppl accuracy"},
    {"dropout", FIELD(Settings, dropout), "0.3", "rates", .max = 1},
    {"data_ids", FIELD(Settings, ids), NULL, "names"},
    {"data", FIELD(Settings, data), NULL, "the data"},
    {"queue_size", NO_EFFECT(OPT_INT), "40", "nothing is queued"},
    {"bridge", REFUSED(OPT_FLAG), NULL, "no bridge"},
    {"lambda_align", REFUSED(OPT_FLOAT), "0", "no alignment"},
    {"self_attn_type", REFUSED(OPT_STRING), "scaled-dot", "no such attention", .initial_v3 = "scaled-dot-flash"},
    {0},
};

static const OptionGroup groups[] = {{"Main", options}, {"Devices", device_options, offsetof(Settings, devices)}, {0}};
static const Command command = {"train", "onmt_train", "a test", groups, sizeof(Settings)};

static const Option sibling_options[] = {
    {"sibling_file", FIELD(Settings, model), NULL, "the file", .required = true},
    {"models", FIELD(Settings, ids), NULL, "the files"},
    {"output", FIELD(Settings, log_dir), NULL, "the result", .required = true},
    {0},
};
static const OptionGroup sibling_groups[] = {{"Main", sibling_options}, {0}};
static const Command sibling = {"sibling", NULL, "another", sibling_groups, sizeof(Settings)};

/* The latest parse, which lasts until the next. */
static Arguments *arguments;
static const Settings *settings;
static char *line_copy;
static Error err;

static int forget(void **state)
{
    (void)state;
    arguments_free(arguments);
    free(line_copy);
    arguments = NULL;
    line_copy = NULL;
    return 0;
}

/* Spaces separate the words, "~" is a space within one, and "@" is the path of a file that holds `yaml`. */
static bool parse_as(const Command *which, const char *line, const char *yaml)
{
    static char *words[32];
    int count = 0;
    forget(NULL);
    char *rest = line_copy = mem_strdup(line);
    while (rest && line[0]) {
        char *word = strsep(&rest, " ");
        for (char *c = word; (c = strchr(c, '~'));)
            *c = ' ';
        words[count++] = strcmp(word, "@") == 0 ? (char *)scratch_file("c.yaml", span_of(yaml)) : word;
    }
    arguments = arguments_parse(which, &sibling, count, words, &err);
    settings = arguments ? arguments->settings : NULL;
    return arguments;
}

#define accept(line) expect_ok(parse_as(&command, line, ""), &err)
#define accept_file(line, yaml) expect_ok(parse_as(&command, line, yaml), &err)
#define reject_file(line, yaml, part)                                                                                  \
    (expect_error(parse_as(&command, line, yaml), &err, part), assert_int_equal(err.kind, ERROR_USAGE))
#define reject(line, part) reject_file(line, "", part)

static void test_defaults(void **state)
{
    (void)state;
    accept("");
    assert_int_equal(settings->batch_size, 64);
    assert_true(settings->seed == -1 && settings->rate == 1 && settings->bias && !settings->verbose);
    assert_string_equal(settings->model, "my model");
    assert_true(!settings->log_dir && !settings->data && settings->ids.count == 0);
    assert_true(settings->steps.count == 2 && settings->steps.items[1] == 10);
    assert_false(option_given(arguments, "batch_size"));
    accept("-batch_size 64");
    assert_true(option_given(arguments, "batch_size"));
}

static void test_spellings(void **state)
{
    (void)state;
    const char *const lines[] = {"-rnn_size 7", "--rnn_size 7",   "-rnn_size=7", "--rnn_size=7",
                                 "-rnn_s 7",    "-hidden_size 7", "--hid=7",     "-rnn_size 3 -hidden_size 7"};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        accept(lines[i]);
        assert_int_equal(settings->width, 7);
    }
    assert_true(span_equal(option_spelling(arguments, "rnn_size"), span_of("hidden_size")));
    accept("-save_model=a=b~c -tensorboard_log_dir - -threads 3");
    assert_string_equal(settings->model, "a=b c");
    assert_string_equal(settings->log_dir, "-");
    assert_int_equal(settings->devices.threads, 3);
    accept("-save_model=");
    assert_null(settings->model);
}

static void test_abbreviations(void **state)
{
    (void)state;
    /* Neither 3.5's layer_norm nor an option of ferry's own spoils what worked in 1.2. */
    accept("-layer 3 -see 5");
    assert_true(settings->layers == 3 && settings->seed == 5);
    reject("-seed_of", "unknown option -seed_of; did you mean");
    reject("-batch 3", "-batch is ambiguous: it could be -batch_size, -batch_size_multiple or -batch_type");
    reject("-tensorboard", "-tensorboard is not supported");
    reject("-switchout_temp 2", "-switchout_temperature is not supported");
}

static void test_lists(void **state)
{
    (void)state;
    accept("-dropout 0.1 .2 1e-1 -data_ids a -1 -.5 -x~y -early_stopping_criteria accuracy ppl -verbose");
    assert_true(settings->dropout.count == 3 && settings->dropout.items[1] == 0.2 && settings->verbose);
    assert_int_equal(settings->ids.count, 4);
    assert_string_equal(settings->ids.items[3], "-x y");
    assert_true(settings->criteria.count == 2 && settings->criteria.items[0] == 1 && settings->criteria.items[1] == 0);
    accept("-accum_steps 1 2 3 -accum_steps 4 -early_stopping_criteria");
    assert_true(settings->steps.count == 1 && settings->steps.items[0] == 4 && settings->criteria.count == 0);
    reject("-dropout=0.1 0.2", "'0.2' is left over after -dropout 0.1");
    reject("-dropout -verbose", "-dropout needs a value");
}

static void test_values(void **state)
{
    (void)state;
    accept("-learning_rate -1e-3 -seed 9_007_199_254_740_993 -batch_size 1000 -batch_type tokens");
    assert_true(settings->rate == -1e-3 && settings->seed == 9007199254740993 && settings->batch_type == 1);
    reject("-batch_size 1001", "-batch_size is 1001, but must be from 1 to 1000");
    reject("-batch_size 0", "from 1 to 1000");
    reject("-layers -1", "must be 0 or more");
    reject("-layers 4294967297", "too large");
    reject("-seed 99999999999999999999", "too large");
    reject("-learning_rate 1e999", "too large");
    reject("-layers 2.5", "must be a whole number");
    reject("-layers=", "must be a whole number");
    reject("-learning_rate nan", "must be a number");
    reject("-learning_rate 0,5", "must be a number");
    reject("-dropout 0.1 2", "-dropout is 2");
    reject("-batch_type words", "-batch_type is 'words', but must be sents or tokens");
    reject("-batch_type bytes", "-batch_type bytes is not supported; ferry has sents or tokens");
    reject("-queue_size many", "must be a whole number");
    reject("-layers", "-layers needs a value");
}

static void test_mistakes(void **state)
{
    (void)state;
    reject("-verbose true", "-verbose takes no value");
    reject("-verbose=1", "-verbose takes no value");
    reject("--batch-size 3", "did you mean -batch_size?");
    reject("-learnig_rate 3", "did you mean -learning_rate?");
    reject("-hiden_size 3", "did you mean -hidden_size?");
    reject("-zzzzzz", "unknown option -zzzzzz; -help lists");
    reject("--", "unknown option");
    reject("word", "'word' follows no option");
    reject("-save_model My Drive/m", "a value with spaces needs quotes");
    reject("-layers 2 \\ -verbose", "one backslash");
    reject("\u2013verbose", "typographic dash; write -verbose");
    reject("-data_ids a \u2014verbose", "typographic dash; write -verbose");
    reject("-layers 2 verbose", "verbose lacks its dash; write -verbose");
    reject("-data_ids a save_model m", "save_model lacks its dash, so it became a value of -data_ids");
    reject("-dropout 0.1 layers 2", "layers lacks its dash");
    accept("-data_ids save_model data");

    expect_error(parse_as(&sibling, "-sibling_file f -models a output b", ""), &err, "output lacks its dash");
    expect_ok(parse_as(&sibling, "-sibling_file f -models a output -output b", ""), &err);
    expect_error(parse_as(&sibling, "-output b", ""), &err, "-sibling_file is required");
    expect_error(parse_as(&sibling, "-output b -sibling_file=", ""), &err, "-sibling_file is required");
    expect_ok(parse_as(&sibling, "-h -nonsense", ""), &err);
    assert_true(arguments->common.help);
}

static void test_refusals(void **state)
{
    (void)state;
    accept("-lambda_align 0.0 -self_attn_type scaled-dot-flash -gpu -1 -world_size 1 -gpu_ranks -queue_size 7");
    accept_file("-config @", "bridge: no\ngpu_ranks: []\ndump_preds:\nswitchout_temperature: 2\n");
    reject_file("-config @", "dump_preds: here\n", "c.yaml:1: dump_preds is not supported");
    reject("-bridge", "-bridge is not supported: no bridge");
    reject("-lambda_align 0.1", "-lambda_align 0.1 is not supported: no alignment");
    reject("-self_attn_type average", "no such attention");
    reject_file("-config @", "\nbridge: True\n", "c.yaml:2: -bridge is not supported");
}

static void test_config_files(void **state)
{
    (void)state;
    accept_file("-layers 9 -dropout 0.5 -config @",
                "layers: 3\nhidden_size: '12'\nverbose: Yes\nadd_qkvbias: off\ndropout: [0.1, 0.2]\naccum_steps: 5\n"
                "data_ids:\n- a b\n- c\nsave_model: null\nsibling_file: x\n");
    assert_true(settings->layers == 9 && settings->width == 12 && settings->verbose && !settings->bias);
    assert_true(settings->dropout.count == 1 && settings->steps.count == 1 && settings->ids.count == 2);
    assert_string_equal(settings->ids.items[0], "a b");
    assert_string_equal(settings->model, "my model");
    assert_true(option_given(arguments, "rnn_size") && !option_given(arguments, "save_model"));
    accept_file("-config @", "# nothing\n");

    reject_file("-config @", "seed: 1\nlayer: 2\n", "c.yaml:2: unknown option layer; did you mean layers?");
    reject_file("-config @", "layers: [1, 2]\n", "c.yaml:1: layers takes one value, not a list");
    reject_file("-config @", "layers:\n  seed: 1\n", "c.yaml:1: layers takes a value, not a mapping");
    reject_file("-config @", "dropout: [[1]]\n", "a list of plain values");
    reject_file("-config @", "verbose: maybe\n", "must be true or false");
    reject_file("-config @", "\n\nbatch_size: 0\n", "c.yaml:3: -batch_size is 0");
    reject_file("-config @", "layers:2\n", "expected lines of the form");
    reject_file("-config @", "config: other.yaml\n", "cannot name another");
    expect_error(parse_as(&command, "-config no-such.yaml", ""), &err, "no-such.yaml");
    assert_int_equal(err.kind, ERROR_FAILED);
}

static void test_data_block(void **state)
{
    (void)state;
    accept("-data dir/a:~b");
    assert_string_equal(settings->data->text, "dir/a: b");
    assert_true(settings->batch_size == 64 && settings->bias);
    accept_file("-config @", "data: 123\n");
    assert_string_equal(settings->data->text, "123");

    accept_file("-config @", "data:\n  news:\n    path_src: a\n");
    assert_string_equal(config_find(config_find(settings->data, "news"), "path_src")->text, "a");
    assert_true(settings->batch_size == 8 && !settings->bias);
    accept("-data {news:~{weight:~2}} -add_qkvbias");
    assert_true(settings->data->kind == CONFIG_MAPPING && settings->batch_size == 8 && settings->bias);
    accept_file("-config @ -data prefix", "data:\n  news:\n    path_src: a\n");
    assert_true(settings->data->kind == CONFIG_SCALAR && settings->batch_size == 64);
    reject("-data {news:~[}", "-data:1: bad YAML");
}

static const char *saved_path(void)
{
    const char *path = scratch_path("saved.yaml");
    expect_ok(arguments_save(arguments, path, &err), &err);
    return path;
}

static void reload(void)
{
    char *line = mem_format("-config=%s", saved_path());
    for (char *c = line; (c = strchr(c, ' '));)
        *c = '~';
    accept(line);
    free(line);
}

static void test_save_config(void **state)
{
    (void)state;
    accept_file("-config @ -verbose -hid 4 -dropout 0.1 0.25 -data_ids null a:~b",
                "data:\n  news: {transforms: [bpe], weight: ~}\nadd_qkvbias: true\n");
    reload();
    assert_true(settings->verbose && settings->bias && settings->width == 4 && settings->batch_size == 8);
    assert_true(settings->dropout.count == 2 && settings->dropout.items[1] == 0.25);
    assert_string_equal(settings->ids.items[0], "null");
    assert_string_equal(settings->ids.items[1], "a: b");
    const ConfigNode *news = config_find(settings->data, "news");
    assert_string_equal(config_find(news, "transforms")->children[0].text, "bpe");
    assert_null(config_find(news, "weight"));
    assert_false(option_given(arguments, "seed"));
}

static void test_saved_text_comes_back(void **state)
{
    (void)state;
    static const char *const pieces[] = {"null", "~",  ":", "#",  "'", "\"", "\\", "\n", "\t", "é",
                                         "*",    "&a", "[", "{}", "-", "1",  "no", "\r", "%",  "|"};
    Random random = {.key = 1};
    for (int round = 0; round < 100; round++) {
        Buffer line = {0};
        buffer_printf(&line, "-save_model=");
        for (uint64_t i = random_below(&random, 4); i < 4; i++)
            buffer_append(&line, span_of(pieces[random_below(&random, COUNT_OF(pieces))]));
        accept(line.data);
        char *before = mem_strdup(settings->model);
        reload();
        assert_string_equal(settings->model, before);
        free(before);
        buffer_free(&line);
    }
    accept("-save_model \xff");
    expect_error(arguments_save(arguments, scratch_path("bad.yaml"), &err), &err, "-save_model is not UTF-8");
}

static void test_help(void **state)
{
    (void)state;
    Buffer text = {0};
    help_command(&command, &text);
    assert_non_null(strstr(text.data, "pairs in a batch (from 1 to 1000) [64; 8 with a data block]\n"));
    assert_non_null(strstr(text.data, "  -rnn_size N, -hidden_size "));
    assert_non_null(strstr(text.data, "no effect on results:\n  -queue_size\n"));
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_defaults),
        cmocka_unit_test(test_spellings),
        cmocka_unit_test(test_abbreviations),
        cmocka_unit_test(test_lists),
        cmocka_unit_test(test_values),
        cmocka_unit_test(test_mistakes),
        cmocka_unit_test(test_refusals),
        cmocka_unit_test(test_config_files),
        cmocka_unit_test(test_data_block),
        cmocka_unit_test(test_save_config),
        cmocka_unit_test(test_saved_text_comes_back),
        cmocka_unit_test(test_help),
    };
    return cmocka_run_group_tests(tests, NULL, forget);
}
