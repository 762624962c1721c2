#include "cmd/command.h"
#include "cmd/options/groups/dictionary.h"
#include "cmd/options/groups/reading.h"
#include "cmd/options/groups/transforms.h"
#include "core/base/log.h"
#include "core/base/progress.h"
#include "core/base/threads.h"
#include "core/io/file.h"
#include "data/text/parallel.h"
#include "models/translate/dictionary_apply.h"
#include "models/translate/loader.h"
#include "models/translate/unk_replace.h"

#include <inttypes.h>

typedef struct Settings {
    const char *paths[SIDE_COUNT], *output;
    ReadOptions reading;
    DictionaryOptions dictionary;
    StringList models;
    TransformOptions transforms;
    int threads;
} Settings;

static const Option file_options[] = {
    {"pred", FIELD(Settings, paths[TARGET]), NULL, "translations, one a line; - for standard input", .required = true,
     .path = READS},
    {"output", FIELD(Settings, output), "-", "where to write them, which may be the same file", .path = WRITES_TEXT,
     .may_replace = "pred"},
    {"src", FIELD(Settings, paths[SOURCE]), NULL,
     "the text that was translated; needed for -model, and for two languages of one script", .path = READS},
    {"model", FIELD(Settings, models), NULL, "a checkpoint or several, to fill <unk> and to choose among senses",
     .path = READS},
    {"threads", FIELD(Settings, threads), "0", "CPU threads for the model; 0 uses all usable cores",
     .max = MAX_THREADS},
    {0},
};

typedef struct Replacing {
    LineReader *readers[SIDE_COUNT]; /* the source's only with -src */
    OutputFile *output;
    bool skips; /* -on_error skip */
    LoadedDictionary dictionary;
    PostEditor editor; /* without a model */
    Buffer text;
    int64_t replaced, filled, unknown;

    Device *device;
    ModelLoader *ensemble;
    Codec *codec;
    UnkReplacer *replacer;
    DictionaryApplier *applier; /* NULL without a dictionary */
    EncodedLine source;
} Replacing;

static bool check_settings(const Settings *settings, Error *err)
{
    const char *source = settings->paths[SOURCE];
    const bool has_model = settings->models.count > 0;
    if (has_model && !source)
        return fail_usage(err, "-model needs -src, the text that was translated");
    if (!has_model && !settings->dictionary.name.path)
        return fail_usage(err, "replace-unk needs -dict, a SQLite file, or else -src and -model");
    if (!has_model && settings->transforms.transforms.count)
        return fail_usage(err, "-transforms needs -src and -model");
    if (!settings->output)
        return fail_usage(err, "-output is empty; give a file, or - for standard output");
    if (source && strcmp(source, "-") == 0 && strcmp(settings->paths[TARGET], "-") == 0)
        return fail_usage(err, "only one of -src and -pred can be standard input");
    return true;
}

static bool open_model(Replacing *pass, const Settings *settings, Error *err)
{
    pass->device = device_open_cpu(settings->threads, err);
    if (pass->device)
        pass->ensemble = loader_open(settings->models.items, settings->models.count, err);
    if (pass->ensemble)
        pass->codec = transforms_apply(&settings->transforms, loader_codec(pass->ensemble), err);
    if (!pass->codec)
        return false;
    const DataType precision = loader_precision(pass->ensemble, pass->device);
    Predictor *predictor = loader_load(pass->ensemble, pass->device, precision, false, err);
    if (!predictor)
        return false;
    pass->replacer = unk_replacer_create(predictor, pass->codec, NULL);
    if (pass->dictionary.dictionary)
        pass->applier =
            dictionary_applier_create(pass->dictionary.dictionary, &pass->dictionary.editor, predictor, pass->codec);
    return true;
}

static bool open_all(Replacing *pass, const Settings *settings, Error *err)
{
    ReadOptions reading = settings->reading;
    reading.raw = true;
    pass->skips = read_options_skip(&reading);
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        pass->readers[side] = settings->paths[side] ? lines_open_as(settings->paths[side], &reading, err) : NULL;
        if (settings->paths[side] && !pass->readers[side])
            return false;
    }
    const bool has_model = settings->models.count > 0;
    pass->output = output_open(settings->output, err);
    if (!pass->output || !dictionary_load(&pass->dictionary, &settings->dictionary, pass->readers[SOURCE] != NULL, err))
        return false;
    if (!has_model)
        pass->editor = post_editor_create(pass->dictionary.dictionary, &pass->dictionary.editor, false);
    return !has_model || open_model(pass, settings, err);
}

static void close_all(Replacing *pass)
{
    encoded_line_free(&pass->source);
    dictionary_applier_free(pass->applier);
    if (pass->replacer)
        unk_replacer_free(pass->replacer);
    codec_free(pass->codec);
    loader_free(pass->ensemble);
    device_close(pass->device);
    buffer_free(&pass->text);
    post_editor_free(&pass->editor);
    dictionary_unload(&pass->dictionary);
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        lines_close(pass->readers[side]);
}

static void count_misses(Replacing *pass, Span misses)
{
    if (pass->dictionary.misses)
        word_counts_add_all(pass->dictionary.misses, misses);
}

static bool replace_with_model(Replacing *pass, const Span *lines, Error *err)
{
    Hypothesis hypothesis = {0};
    if (!codec_encode(pass->codec, SOURCE, lines[SOURCE], &pass->source, err) ||
        !unk_replacer_fill_line(pass->replacer, &pass->source, lines[TARGET], &hypothesis, err))
        return false;
    pass->filled += hypothesis.mark_count;
    if (pass->applier && !dictionary_applier_apply(pass->applier, &pass->source, &hypothesis, err))
        return false;
    pass->replaced += pass->applier ? dictionary_applier_edit_count(pass->applier) : 0;
    count_misses(pass, hypothesis.misses);
    buffer_append(&pass->text, hypothesis.text);
    return true;
}

/* Leaves the result in the pass's text. */
static bool replace_line(Replacing *pass, const Span *lines, Error *err)
{
    const LineReader *source = pass->readers[SOURCE], *target = pass->readers[TARGET];
    const char *fault = source && lines_fault(source) ? lines_fault(source) : lines_fault(target);
    buffer_truncate(&pass->text, 0);
    if (!fault && !pass->replacer) {
        pass->replaced += post_editor_run(&pass->editor, lines[SOURCE], lines[TARGET], &pass->text);
        count_misses(pass, buffer_span(&pass->editor.misses));
        pass->unknown += memmem(lines[TARGET].data, lines[TARGET].size, UNK_TOKEN, strlen(UNK_TOKEN)) != NULL;
    } else if (!fault && !replace_with_model(pass, lines, err)) {
        error_prefix(err, "%s: line %" PRId64, lines_name(target), lines_number(target));
        if (!pass->skips)
            return false;
        fault = err->message;
    }
    if (fault) {
        log_warning("%s; the line is copied as it is", fault);
        buffer_append(&pass->text, lines[TARGET]);
    }
    buffer_append_byte(&pass->text, '\n');
    return true;
}

static bool replace_lines(Replacing *pass, Error *err)
{
    LineReader *input = pass->readers[TARGET];
    Progress progress = progress_start("Replacing", 0, (double)lines_size(input));
    const Side first = pass->readers[SOURCE] ? SOURCE : TARGET;
    Span lines[SIDE_COUNT] = {0};
    LineStatus status;
    while ((status = lines_next_together(pass->readers + first, SIDE_COUNT - first, lines + first, err)) == LINE_READ) {
        /* Whoever feeds a pipe may be waiting for this line before sending the next. */
        if (!replace_line(pass, lines, err) || !output_write(pass->output, buffer_span(&pass->text), err) ||
            ((lines_idle(input, 0) || lines_idle(pass->readers[first], 0)) && !output_flush(pass->output, err)))
            break;
        progress_update(&progress, (double)lines_offset(input));
    }
    progress_finish(&progress);
    return status == LINE_END;
}

static bool run(void *context, const Arguments *arguments, Error *err)
{
    (void)arguments;
    const Settings *settings = context;
    Replacing pass = {0};
    bool ok = check_settings(settings, err) && open_all(&pass, settings, err) && replace_lines(&pass, err);
    ok = output_end(pass.output, ok, err);
    if (ok)
        log_info("Lines: %" PRId64 "; words replaced: %" PRId64, lines_number(pass.readers[TARGET]), pass.replaced);
    if (ok && pass.filled)
        log_info("Filled " UNK_TOKEN " from the source: %" PRId64, pass.filled);
    if (ok && pass.unknown)
        log_warning("Lines that still hold " UNK_TOKEN ": %" PRId64 "; -src and -model would fill it", pass.unknown);
    ok = ok && dictionary_report(&pass.dictionary, &settings->dictionary, err);
    close_all(&pass);
    return ok;
}

const Command replace_unk_command = {
    .name = "replace-unk",
    .summary = "replace untranslated words from a SQLite dictionary",
    .groups =
        (const OptionGroup[]){
            {"Files", file_options, 0},
            {"Reading", read_options, offsetof(Settings, reading)},
            {"Dictionary", dictionary_options, offsetof(Settings, dictionary)},
            {"Transforms, for a checkpoint that OpenNMT-py trained", transform_options, offsetof(Settings, transforms)},
            {0},
        },
    .settings_size = sizeof(Settings),
    .run = run,
};
