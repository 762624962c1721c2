#include "cmd/command.h"
#include "cmd/dictionary_options.h"
#include "core/log.h"
#include "core/progress.h"
#include "data/file.h"
#include "data/lines.h"

#include <inttypes.h>

typedef struct Settings {
    const char *input, *output;
    DictionaryOptions dictionary;
} Settings;

static const Option file_options[] = {
    {"pred", FIELD(Settings, input), NULL, "translations, one a line; - for standard input", .required = true},
    {"output", FIELD(Settings, output), "-", "where to write them, which may be the same file"},
    {0},
};

static bool replace_lines(const Dictionary *dictionary, LineReader *input, OutputFile *output, int64_t *replaced,
                          Error *err)
{
    Progress progress = progress_start("Replacing", 0, (double)lines_size(input));
    Buffer result = {0};
    Span line;
    LineStatus status;
    while ((status = lines_next(input, &line, err)) == LINE_READ) {
        buffer_truncate(&result, 0);
        *replaced += dictionary_replace(dictionary, line, &result);
        buffer_append_byte(&result, '\n');
        /* Whoever feeds a pipe may be waiting for this line before sending the next. */
        if (!output_write(output, buffer_span(&result), err) || (lines_idle(input, 0) && !output_flush(output, err)))
            break;
        progress_update(&progress, (double)lines_offset(input));
    }
    progress_finish(&progress);
    buffer_free(&result);
    return status == LINE_END;
}

static bool run(void *context, const Arguments *arguments, Error *err)
{
    (void)arguments;
    const Settings *settings = context;
    if (!settings->dictionary.path)
        return fail_usage(err, "replace-unk needs -dict, a SQLite file");
    if (!settings->output)
        return fail_usage(err, "-output is empty; give a file, or - for standard output");

    Dictionary *dictionary = NULL;
    int64_t replaced = 0;
    LineReader *input = lines_open_as(settings->input, &(ReadOptions){.raw = true}, err);
    OutputFile *output = input ? output_open(settings->output, err) : NULL;
    bool ok = output && open_dictionary(&settings->dictionary, settings->output, &dictionary, err) &&
              replace_lines(dictionary, input, output, &replaced, err);
    if (ok)
        ok = output_commit(output, err);
    else
        output_abandon(output);
    if (ok)
        log_info("Lines: %" PRId64 "; words replaced: %" PRId64, lines_number(input), replaced);
    dictionary_free(dictionary);
    lines_close(input);
    return ok;
}

const Command replace_unk_command = {
    .name = "replace-unk",
    .summary = "replace untranslated words from a SQLite dictionary",
    .groups =
        (const OptionGroup[]){
            {"Files", file_options, 0},
            {"Dictionary", dictionary_options, offsetof(Settings, dictionary)},
            {0},
        },
    .settings_size = sizeof(Settings),
    .run = run,
};
