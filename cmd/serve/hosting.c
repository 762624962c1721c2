#include "cmd/serve/hosting.h"

#include "cmd/command.h"
#include "cmd/options/names.h"
#include "cmd/options/value.h"
#include "cmd/sagemaker/container.h"
#include "core/base/log.h"
#include "core/base/words.h"
#include "core/compute/gpus.h"
#include "core/io/file.h"
#include "data/text/languages.h"

#include <ctype.h>
#include <glob.h>
#include <unistd.h>

#define PREFIX "FERRY_"
/* Variables that mean something else. */
#define NOT_OPTIONS "token isa modules skip_check sagemaker_root mount_table cache"

enum { SAGEMAKER_BODY_BYTES = 6 << 20 };
/* As many as the megabyte that /execution-parameters asks for can hold. */
enum { BATCH_LINES = 1 << 20 };

bool hosting_is_present(void)
{
    return path_exists_with(container_root(), "/model");
}

static bool add_variable(Argv *line, const char *name, const char *value, Error *err)
{
    const Option *option = find_option(serve_command.groups, name);
    if (!option)
        option = find_option((const OptionGroup[]){common_group, {0}}, name);
    bool is_on = true;
    if (!option)
        return words_find(NOT_OPTIONS, span_of(name)) >= 0 || fail_usage(err, "serve has no option -%s", name);
    if (option->field.type == OPT_FLAG && !flag_parse(value, &is_on))
        return fail_usage(err, "expected true or false, not '%s'", value);
    const bool takes_one = option->field.type != OPT_FLAG && !option_is_list(option);
    if (is_on)
        argv_add(line, takes_one ? mem_format("-%s=%s", option->name, value) : mem_format("-%s", option->name));
    for (Span word; option_is_list(option) && words_next(&value, &word);)
        argv_add(line, mem_format("%.*s", SPAN_ARGS(word)));
    return true;
}

static bool add_variables(Argv *line, Error *err)
{
    for (char **entry = environ; *entry; entry++) {
        const int size = (int)strcspn(*entry, "=");
        if (strncmp(*entry, PREFIX, strlen(PREFIX)) != 0 || !(*entry)[size])
            continue;
        AUTO_FREE char *name = mem_format("%.*s", size, *entry);
        for (char *letter = name; *letter; letter++)
            *letter = (char)tolower((unsigned char)*letter);
        if (!add_variable(line, name + strlen(PREFIX), *entry + size + 1, err))
            return fail_within(err, "%.*s", size, *entry);
    }
    return true;
}

/* Leaves the name of the one file that matches, or NULL if none does. */
static bool find_file(const char *pattern, const char *variable, char **name, Error *err)
{
    AUTO(globfree) glob_t found = {0};
    glob(pattern, GLOB_BRACE, NULL, &found);
    *name = found.gl_pathc == 1 ? mem_strdup(found.gl_pathv[0]) : NULL;
    return found.gl_pathc <= 1 || fail_usage(err, "%s/model holds both %s and %s; name one in %s", container_root(),
                                             found.gl_pathv[0], found.gl_pathv[1], variable);
}

/* A name such as ru-en.db says which columns to use. */
static bool add_languages(Argv *line, const char *dictionary, Error *err)
{
    if (getenv(PREFIX "SRC_LANG") && getenv(PREFIX "TGT_LANG"))
        return true;
    const Span source = {dictionary, strcspn(dictionary, "-.")};
    const char *rest = dictionary + source.size + (dictionary[source.size] == '-');
    const Span target = {rest, strcspn(rest, ".")};
    if (!language_code(source) || !language_code(target))
        return fail_usage(err,
                          "%s: set " PREFIX "SRC_LANG and " PREFIX "TGT_LANG to its columns, or name it like "
                          "ru-en.db",
                          dictionary);
    argv_add(line, mem_format("-src_lang=%.*s", SPAN_ARGS(source)));
    argv_add(line, mem_format("-tgt_lang=%.*s", SPAN_ARGS(target)));
    return true;
}

static bool add_dictionary(Argv *line, Error *err)
{
    const char *given = getenv(PREFIX "DICT");
    if (given)
        return !given[0] || add_languages(line, given, err);
    AUTO_FREE char *name = NULL;
    if (!find_file("{*.db,*.sqlite,*.sqlite3}", PREFIX "DICT", &name, err))
        return false;
    if (name)
        argv_add(line, mem_format("-dict=%s", name));
    return !name || add_languages(line, name, err);
}

static bool add_model(Argv *line, Error *err)
{
    if (getenv(PREFIX "MODEL"))
        return add_dictionary(line, err);
    if (getenv(PREFIX "MODEL_CONFIG"))
        return true;
    if (path_exists("conf.json")) {
        argv_add(line, mem_strdup("-model_config=conf.json"));
        return true;
    }
    AUTO_FREE char *name = NULL;
    if (!find_file("{*.pt,*.ferry}", PREFIX "MODEL", &name, err))
        return false;
    if (!name)
        return fail_usage(err,
                          "%s/model holds no .pt or .ferry file and no conf.json; put one at the top of the "
                          "archive, or set " PREFIX "MODEL",
                          container_root());
    argv_add(line, mem_format("-model=%s", name));
    return add_dictionary(line, err);
}

/* Unless it is told otherwise, SageMaker may start a GPU instance with driver 470, which is too old for CUDA 12. */
static bool check_driver(Error *err)
{
    CudaInfo cuda;
    if (cuda_query(&cuda, &(Error){0}) || !cuda.driver || cuda.driver / 1000 >= cuda.runtime / 1000)
        return true;
    const bool is_12 = cuda.runtime / 1000 == 12;
    return fail(err,
                "this instance's NVIDIA driver runs CUDA %d.%d, and ferry needs %d; set InferenceAmiVersion=%s in the "
                "endpoint's production variant, or TransformAmiVersion=%s in the batch job's resources",
                cuda.driver / 1000, cuda.driver % 1000 / 10, cuda.runtime / 1000,
                is_12 ? "al2-ami-sagemaker-inference-gpu-2" : "al2023-ami-sagemaker-inference-gpu-4-1",
                is_12 ? "al2-ami-sagemaker-batch-gpu-535" : "al2-ami-sagemaker-batch-gpu-580");
}

static bool add_gpu(Argv *line, Error *err)
{
    const char *given = getenv(PREFIX "GPU");
    if (gpus_present() == 0 || (given && given[0] == '-'))
        return true;
    if (!given)
        argv_add(line, mem_strdup("-gpu=0"));
    if (!gpus_have_module())
        return fail(err, "this instance has a GPU, but the image's ferry was built without CUDA; build it "
                         "from an image that has nvcc, or choose a CPU instance, or set " PREFIX "GPU to -1");
    return check_driver(err);
}

/* Later words win, so the variables come last. */
bool hosting_plan(Argv *line, Error *err)
{
    AUTO_FREE char *folder = mem_format("%s/model", container_root());
    log_info("Running as a SageMaker endpoint, on %s", folder);
    if (chdir(folder) != 0)
        return fail_errno(err, "%s", folder);
    const char *port = getenv("SAGEMAKER_BIND_TO_PORT");
    argv_add(line, mem_strdup("-ip=0.0.0.0"));
    argv_add(line, mem_format("-port=%s", port && *port ? port : "8080"));
    argv_add(line, mem_format("-max_body=%d", SAGEMAKER_BODY_BYTES));
    /* A batch job would fail on a refusal, and has nobody waiting. */
    if (getenv("SAGEMAKER_BATCH")) {
        argv_add(line, mem_strdup("-max_wait=1h"));
        argv_add(line, mem_format("-max_sentences=%d", BATCH_LINES));
    }
    return add_model(line, err) && add_gpu(line, err) && add_variables(line, err);
}
