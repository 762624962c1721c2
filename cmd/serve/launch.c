#include "cmd/serve/launch.h"

#include "cmd/command.h"
#include "cmd/serve/hosting.h"
#include "core/base/words.h"
#include "core/io/file.h"

#define DEFAULT_MODEL_CONFIG "./available_models/conf.json"

static Span option_name(const char *word)
{
    const size_t dashes = strspn(word, "-");
    return (Span){word + dashes, dashes ? strcspn(word + dashes, "=") : 0};
}

static bool is_yaml(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && words_find(".yaml .yml", span_of(dot)) >= 0;
}

/* To every other command, -config is a file of options. To onmt_server it lists the models: as --config or -c in
 * release 1.2, and as --model_config or -m in 3.5. */
static void rewrite_config_option(Argv *line, int count, char *const *words)
{
    bool names_models = false;
    for (int i = 0; i < count; i++) {
        const Span name = option_name(words[i]);
        const char *rest = name.data + name.size, *value = *rest ? rest + 1 : i + 1 < count ? words[i + 1] : "";
        const bool is_list = words_find("config c m", name) >= 0 && !is_yaml(value);
        argv_add(line, is_list ? mem_format("-model_config%s", rest) : mem_strdup(words[i]));
        names_models |= words_find("config c m model models model_config", name) >= 0;
    }
    if (!names_models && path_exists(DEFAULT_MODEL_CONFIG))
        argv_add(line, mem_strdup("-model_config=" DEFAULT_MODEL_CONFIG));
}

bool serve_launch(int count, char *const *words, Error *err)
{
    AUTO(argv_free) Argv line = {0};
    bool ok = true;
    if (count == 0 && hosting_is_present())
        ok = hosting_plan(&line, err);
    else
        rewrite_config_option(&line, count, words);
    return ok && command_run(&serve_command, line.count, line.items, err);
}
