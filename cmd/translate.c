#include "cmd/command.h"
#include "cmd/translate_options.h"
#include "cmd/translate_report.h"
#include "core/clock.h"
#include "core/log.h"
#include "core/memory.h"
#include "core/progress.h"
#include "data/lines.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct Settings {
    const char *paths[SIDE_COUNT], *output;
    bool force_target;
    ReportOptions report;
    TranslatorOptions translator;
} Settings;

static const Option file_options[] = {
    {"src", FIELD(Settings, paths[SOURCE]), "-", "the text to translate, a sentence on each line"},
    {"output", FIELD(Settings, output), NULL, "the translations; if unset, pred.txt, or stdout when -src is stdin"},
    {"tgt", FIELD(Settings, paths[TARGET]), NULL, "known translations, whose log-probability is reported as GOLD"},
    {"tgt_prefix", FIELD(Settings, force_target), NULL, "begin each translation with its line of -tgt",
     .aliases = "tgt_file_prefix"},
    {"split", REFUSED(OPT_STRING), "never", "each line is translated whole; put each sentence on a line of its own"},
    {"data_type", REFUSED(OPT_STRING), "text", "ferry translates text only"},
    {"shard_size", NO_EFFECT(OPT_INT), "10000", "the input is streamed"},
    {"dynamic_dict", NO_EFFECT(OPT_FLAG), NULL, "OpenNMT-py's translate does not read it either"},
    {"share_vocab", NO_EFFECT(OPT_FLAG), NULL, "the vocabularies are the checkpoint's"},
    {0},
};

static const Option report_options[] = {
    {"with_score", FIELD(ReportOptions, with_score), NULL, "follow each translation with a tab and its score"},
    {"verbose", FIELD(ReportOptions, verbose), NULL, "print each line with its translations and scores"},
    {"report_time", FIELD(ReportOptions, report_time), NULL, "log the time taken and the tokens per second"},
    {"report_align", REFUSED(OPT_FLAG), NULL, "ferry does not print alignments"},
    {"gold_align", REFUSED(OPT_FLAG), NULL, "ferry does not print alignments"},
    {"align_debug", REFUSED(OPT_FLAG), NULL, "ferry does not print alignments"},
    {"attn_debug", REFUSED(OPT_FLAG), NULL, "ferry does not print attention weights"},
    {"dump_beam", REFUSED(OPT_STRING), NULL, "ferry keeps no trace of the search; -n_best lists what it found"},
    {0},
};

/* The source, and the target if there is one, read in step. */
typedef struct Input {
    LineReader *readers[SIDE_COUNT];
    Span lines[SIDE_COUNT];
} Input;

static bool open_input(Input *input, const Settings *settings, Error *err)
{
    for (Side side = SOURCE; side < SIDE_COUNT && settings->paths[side]; side++) {
        input->readers[side] = lines_open(settings->paths[side], err);
        if (!input->readers[side])
            return false;
    }
    return true;
}

static void close_input(Input *input)
{
    for (Side side = SOURCE; side < SIDE_COUNT && input->readers[side]; side++)
        lines_close(input->readers[side]);
}

static bool input_is_idle(const Input *input)
{
    return lines_idle(input->readers[SOURCE], 0) || (input->readers[TARGET] && lines_idle(input->readers[TARGET], 0));
}

static void refuse_unequal(LineReader *shorter, LineReader *longer, Error *err)
{
    bool has_end = lines_size(longer) > 0;
    for (Span line; has_end && lines_next(longer, &line, err) == LINE_READ;)
        continue;
    error_set(err, ERROR_FAILED, "%s has %" PRId64 " lines, but %s has %s%" PRId64 "; -src and -tgt must be aligned",
              lines_name(shorter), lines_number(shorter), lines_name(longer), has_end ? "" : "at least ",
              lines_number(longer));
}

static LineStatus read_input(Input *input, Error *err)
{
    LineStatus source = lines_next(input->readers[SOURCE], &input->lines[SOURCE], err);
    if (source == LINE_FAILED || !input->readers[TARGET])
        return source;
    LineStatus target = lines_next(input->readers[TARGET], &input->lines[TARGET], err);
    if (target == LINE_FAILED || target == source)
        return target;
    Side shorter = source == LINE_END ? SOURCE : TARGET, longer = source == LINE_END ? TARGET : SOURCE;
    refuse_unequal(input->readers[shorter], input->readers[longer], err);
    return LINE_FAILED;
}

static bool is_stdin(const char *path)
{
    return path && (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0);
}

/* Reading takes a moment beside translating, so files are read through once first: a fault on the last line should not
 * cost a night's work. */
static bool proofread_input(const Settings *settings, Error *err)
{
    for (Side side = SOURCE; side < SIDE_COUNT && settings->paths[side]; side++) {
        struct stat info;
        if (is_stdin(settings->paths[side]) || stat(settings->paths[side], &info) != 0 || !S_ISREG(info.st_mode))
            return true;
    }
    Input input = {0};
    LineStatus status = open_input(&input, settings, err) ? LINE_READ : LINE_FAILED;
    while (status == LINE_READ)
        status = read_input(&input, err);
    close_input(&input);
    return status == LINE_END;
}

typedef struct Pending {
    Job *job;
    uint64_t offset; /* in the source file, for progress */
} Pending;

/* Lines finish out of order and are written in order, so a ring holds those that are read and not yet written. */
typedef struct Flow {
    const Settings *settings;
    Translator *translator;
    Input input;
    Report report;
    Progress progress;
    Pending *ring;
    int64_t capacity, read, written;
    bool ended;
} Flow;

static bool submit_line(Flow *flow, Error *err)
{
    const LineReader *source = flow->input.readers[SOURCE];
    Request request = {
        .source = flow->input.lines[SOURCE],
        .target = flow->input.lines[TARGET],
        .score_target = flow->settings->paths[TARGET] != NULL,
        .force_target = flow->settings->force_target,
        .number = lines_number(source),
    };
    Job *job = translator_submit(flow->translator, &request, err);
    if (!job)
        return fail_within(err, "%s: line %" PRId64, lines_name(source), lines_number(source));
    flow->ring[flow->read++ % flow->capacity] = (Pending){job, lines_offset(source)};
    return true;
}

/* Waits for an idle pipe only when there is nothing else to do, and never with finished lines held back. */
static bool submit_lines(Flow *flow, Error *err)
{
    while (!flow->ended && flow->read - flow->written < flow->capacity && translator_has_room(flow->translator)) {
        if (input_is_idle(&flow->input)) {
            if (!report_flush(&flow->report, err))
                return false;
            if (flow->written < flow->read)
                break;
        }
        LineStatus status = read_input(&flow->input, err);
        if (status == LINE_FAILED || (status == LINE_READ && !submit_line(flow, err)))
            return false;
        flow->ended = status == LINE_END;
    }
    return true;
}

static bool write_finished(Flow *flow, Error *err)
{
    for (; flow->written < flow->read; flow->written++) {
        const Pending *pending = &flow->ring[flow->written % flow->capacity];
        const Translation *translation = translator_collect(flow->translator, pending->job);
        if (!translation)
            break;
        if (!report_add(&flow->report, translation, err))
            return false;
        progress_update(&flow->progress, (double)pending->offset);
    }
    return true;
}

static bool translate_lines(Flow *flow, Error *err)
{
    /* While a line ten times as long as the rest is running, the other slots get through ten batches. */
    const TranslatorConfig *config = &flow->settings->translator.config;
    flow->capacity = 64 + (int64_t)config->batch_size * (config->batch_unit == UNIT_SENTENCES ? 12 : 1);
    flow->ring = mem_try_alloc(flow->capacity, sizeof *flow->ring, "-batch_size", err);
    uint64_t total = flow->report.on_terminal ? 0 : lines_size(flow->input.readers[SOURCE]);
    flow->progress = progress_start("Translating", 0, (double)total);

    log_info("Translating shard 0.");
    double started = clock_seconds();
    bool ok = flow->ring != NULL;
    while (ok && !(flow->ended && flow->written == flow->read))
        ok = submit_lines(flow, err) && translator_step(flow->translator, err) && write_finished(flow, err);
    progress_finish(&flow->progress);
    free(flow->ring);
    return ok && report_finish(&flow->report, clock_seconds() - started, err);
}

static bool check_input_path(const char *path, const char *output, Error *err)
{
    if (path && path_same_file(path, output))
        return fail_usage(err, "%s: -output would replace this input; choose another name", path);
    return !path || path_check_readable(path, err);
}

static bool check_settings(const Settings *settings, Error *err)
{
    const TranslatorOptions *options = &settings->translator;
    if (!settings->paths[SOURCE])
        return fail_usage(err, "-src is empty; name a file, or - for standard input");
    if (settings->force_target && !settings->paths[TARGET])
        return fail_usage(err, "-tgt_prefix needs -tgt, the file of prefixes");
    if (is_stdin(settings->paths[SOURCE]) + is_stdin(settings->paths[TARGET]) + is_stdin(options->phrase_table) > 1)
        return fail_usage(err, "only one of -src, -tgt and -phrase_table can be standard input");
    if (!translator_options_check(options, err))
        return false;
    const char *inputs[] = {settings->paths[SOURCE], settings->paths[TARGET], options->phrase_table};
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        if (!check_input_path(inputs[i], settings->output, err))
            return false;
    for (int i = 0; i < options->models.count; i++)
        if (!check_input_path(options->models.items[i], settings->output, err))
            return false;
    return path_check_writable(settings->output, err);
}

static bool run(void *values, const Arguments *arguments, Error *err)
{
    Settings *settings = values;
    if (!settings->output)
        settings->output = is_stdin(settings->paths[SOURCE]) ? "-" : "pred.txt";
    if (!check_settings(settings, err) || !proofread_input(settings, err))
        return false;
    if (!option_given(arguments, "src") && isatty(STDIN_FILENO))
        log_info("There is no -src, so type a sentence on each line, and end with Ctrl-D.");

    LoadedTranslator loaded;
    bool ok = translator_load(&loaded, &settings->translator, settings->output, err);
    Flow flow = {.settings = settings, .translator = loaded.translator};
    ok = ok && open_input(&flow.input, settings, err) &&
         report_open(&flow.report, settings->output, &settings->report, settings->paths[TARGET] != NULL, err) &&
         translate_lines(&flow, err);
    report_close(&flow.report);
    close_input(&flow.input);
    translator_unload(&loaded);
    return ok;
}

static const OptionGroup groups[] = {
    {"Files", file_options, 0},
    TRANSLATOR_GROUPS(offsetof(Settings, translator)),
    {"Reports", report_options, offsetof(Settings, report)},
    {0},
};

const Command translate_command = {
    .name = "translate",
    .onmt_name = "onmt_translate",
    .summary = "translate text with a trained model",
    .groups = groups,
    .settings_size = sizeof(Settings),
    .run = run,
};
