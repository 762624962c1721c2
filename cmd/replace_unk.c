/* `ferry replace-unk`: unknown-word replacement and the dictionary, applied to translations that already exist. */
#include "cmd/command.h"
#include "cmd/options/groups/reading.h"
#include "cmd/options/groups/translator.h"
#include "core/base/log.h"
#include "core/base/progress.h"
#include "core/io/file.h"
#include "data/text/parallel.h"
#include "models/translate/terms/dictionary_apply.h"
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

typedef struct Replacement {
    LineReader *readers[SIDE_COUNT]; /* the source's only with -src */
    OutputFile *output;
    bool skips; /* -on_error skip */
    LoadedDictionary dictionary;
    PostEditor editor; /* without a model */
    Buffer text;
    int64_t replaced, filled, unknown;

    LoadedModel *model;
    Predictor *predictor;
    UnkReplacer *replacer;
    DictionaryApplier *applier; /* NULL without a dictionary */
    Languages languages;
    PromptPair prompt;
    Buffer prompt_tokens;
    EncodedLine source;
} Replacement;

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

static bool open_model(Replacement *state, const Settings *settings, Error *err)
{
    const TranslatorOptions options = {.models = settings->models, .transforms = settings->transforms};
    const LoadedModel *model = state->model =
        model_options_load(&options, device_open_cpu(settings->threads, err), err);
    if (!model)
        return false;
    state->languages = languages_of(model->codec);
    const LanguagePair wanted = languages_for_model(&settings->dictionary, &state->languages);
    if (!languages_choose(&state->languages, wanted, &state->prompt, err))
        return false;
    Predictor *predictor = state->predictor = predictor_create(model->networks, model->count, false);
    state->replacer = unk_replacer_create(predictor, model->codec, NULL);
    if (state->dictionary.dictionary)
        state->applier =
            dictionary_applier_create(state->dictionary.dictionary, &state->dictionary.editor, predictor, model->codec);
    return true;
}

static bool open_all(Replacement *state, const Settings *settings, Error *err)
{
    ReadOptions reading = settings->reading;
    reading.raw = true;
    state->skips = read_options_skip(&reading);
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        state->readers[side] = settings->paths[side] ? lines_open_as(settings->paths[side], &reading, err) : NULL;
        if (settings->paths[side] && !state->readers[side])
            return false;
    }
    const bool has_model = settings->models.count > 0;
    state->output = output_open(settings->output, err);
    if (!state->output ||
        !dictionary_load(&state->dictionary, &settings->dictionary, state->readers[SOURCE] != NULL, err))
        return false;
    if (!has_model)
        state->editor = post_editor_create(state->dictionary.dictionary, &state->dictionary.editor, false);
    return !has_model || open_model(state, settings, err);
}

static void close_all(Replacement *state)
{
    encoded_line_free(&state->source);
    buffer_free(&state->prompt_tokens);
    languages_free(&state->languages);
    dictionary_applier_free(state->applier);
    unk_replacer_free(state->replacer);
    predictor_free(state->predictor);
    loader_close(state->model);
    buffer_free(&state->text);
    post_editor_free(&state->editor);
    dictionary_unload(&state->dictionary);
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        lines_close(state->readers[side]);
}

static void count_misses(Replacement *state, Span misses)
{
    if (state->dictionary.misses)
        word_counts_add_all(state->dictionary.misses, misses);
}

static bool replace_with_model(Replacement *state, const Span *lines, Error *err)
{
    Hypothesis hypothesis = {0};
    if (!codec_encode(state->model->codec, SOURCE, lines[SOURCE], &state->source, err) ||
        !languages_apply(&state->languages, state->prompt, &state->source, &state->prompt_tokens, err))
        return false;
    encoded_line_add_prompt(&state->source, state->model->codec, buffer_span(&state->prompt_tokens));
    if (!unk_replacer_replace_line(state->replacer, &state->source, lines[TARGET], &hypothesis, err))
        return false;
    state->filled += hypothesis.mark_count;
    if (state->applier && !dictionary_applier_apply(state->applier, &state->source, &hypothesis, err))
        return false;
    state->replaced += state->applier ? dictionary_applier_edit_count(state->applier) : 0;
    count_misses(state, hypothesis.misses);
    buffer_append(&state->text, hypothesis.text);
    return true;
}

/* Leaves the result in state->text. */
static bool replace_line(Replacement *state, const Span *lines, Error *err)
{
    const LineReader *source = state->readers[SOURCE], *target = state->readers[TARGET];
    const char *fault = source && lines_fault(source) ? lines_fault(source) : lines_fault(target);
    buffer_truncate(&state->text, 0);
    if (!fault && !state->replacer) {
        state->replaced += post_editor_run(&state->editor, lines[SOURCE], lines[TARGET], &state->text);
        count_misses(state, buffer_span(&state->editor.misses));
        state->unknown += memmem(lines[TARGET].data, lines[TARGET].size, UNK_TOKEN, strlen(UNK_TOKEN)) != NULL;
    } else if (!fault && !replace_with_model(state, lines, err)) {
        error_prefix(err, "%s: line %" PRId64, lines_name(target), lines_number(target));
        if (!state->skips)
            return false;
        fault = err->message;
    }
    if (fault) {
        log_warning("%s; the line is copied as it is", fault);
        buffer_append(&state->text, lines[TARGET]);
    }
    buffer_append_byte(&state->text, '\n');
    return true;
}

static bool replace_lines(Replacement *state, Error *err)
{
    LineReader *input = state->readers[TARGET];
    Progress progress = progress_start("Replacing", 0, (double)lines_size(input));
    const Side first = state->readers[SOURCE] ? SOURCE : TARGET;
    Span lines[SIDE_COUNT] = {0};
    LineStatus status;
    while ((status = lines_next_together(state->readers + first, SIDE_COUNT - first, lines + first, err)) ==
           LINE_READ) {
        /* Whoever feeds a pipe may be waiting for this line before sending the next. */
        if (!replace_line(state, lines, err) || !output_write(state->output, buffer_span(&state->text), err) ||
            ((lines_idle(input, 0) || lines_idle(state->readers[first], 0)) && !output_flush(state->output, err)))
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
    AUTO(close_all) Replacement state = {0};
    const bool ok = check_settings(settings, err) && open_all(&state, settings, err) && replace_lines(&state, err);
    if (!output_end(state.output, ok, err))
        return false;
    log_info("Lines: %" PRId64 "; words replaced: %" PRId64, lines_number(state.readers[TARGET]), state.replaced);
    if (state.filled)
        log_info("Filled " UNK_TOKEN " from the source: %" PRId64, state.filled);
    if (state.unknown)
        log_warning("Lines that still hold " UNK_TOKEN ": %" PRId64 "; -src and -model would fill it", state.unknown);
    return dictionary_report(&state.dictionary, &settings->dictionary, err);
}

const Command replace_unk_command = {
    .name = "replace-unk",
    .summary = "replace untranslated words from a SQLite dictionary",
    .groups =
        (const OptionGroup[]){
            {"Files", file_options, 0},
            {"Reading", read_options, offsetof(Settings, reading)},
            {"Languages and dictionary", dictionary_options, offsetof(Settings, dictionary)},
            {"Transforms, for a checkpoint that OpenNMT-py trained", transform_options, offsetof(Settings, transforms)},
            {0},
        },
    .settings_size = sizeof(Settings),
    .run = run,
};
