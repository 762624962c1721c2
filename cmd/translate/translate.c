/* `ferry translate`: its options, and setting up a new or resumed run. */
#include "cmd/command.h"
#include "cmd/options/arguments.h"
#include "cmd/options/groups/reading.h"
#include "cmd/options/groups/stop.h"
#include "cmd/options/groups/translator.h"
#include "cmd/options/value.h"
#include "cmd/translate/loop.h"
#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/base/span.h"
#include "data/documents/formats.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

typedef struct Settings {
    const char *paths[SIDE_COUNT], *output;
    const char *format_name;
    const DocumentFormat *format; /* NULL for plain text */
    char default_output[NAME_MAX + 1];
    bool force_target, paragraphs, bilingual, overwrite;
    const char *save_every, *part;
    ReadOptions reading;
    StopOptions stop;
    StringList target_prefix;
    ReportOptions report;
    TranslatorOptions translator;
} Settings;

static const Option file_options[] = {
    {"src", FIELD(Settings, paths[SOURCE]), "-", "the text or the document to translate", .path = READS},
    {"output", FIELD(Settings, output), NULL,
     "the translations; if unset, pred.txt, book.de.epub for book.epub, or stdout when -src is stdin",
     .path = WRITES_TEXT},
    {"format", FIELD(Settings, format_name), NULL,
     "html, epub, docx, srt, vtt, markdown, po, or text for a segment on each line; if unset, by the extension of "
     "-src"},
    {"bilingual", FIELD(Settings, bilingual), NULL, "keep each paragraph or cue of a document beside its translation"},
    {"tgt", FIELD(Settings, paths[TARGET]), NULL, "known translations, whose log-probability is reported as GOLD",
     .path = READS},
    {"tgt_file_prefix", FIELD(Settings, force_target), NULL, "begin each translation with its line of -tgt"},
    {"tgt_prefix", FIELD(Settings, target_prefix), NULL,
     "alone, the same; with text, what the prefix transform begins each translation with, and then takes off"},
    {"paragraphs", FIELD(Settings, paragraphs), NULL,
     "rejoin hard-wrapped lines and hyphenated words first, and write a line for each paragraph"},
    {"data_type", REFUSED(OPT_STRING), "text", "ferry translates text only"},
    {"shard_size", NO_EFFECT(OPT_INT), "10000", "the input is streamed"},
    {"dynamic_dict", NO_EFFECT(OPT_FLAG), NULL, "OpenNMT-py's translate does not read it either"},
    {"share_vocab", NO_EFFECT(OPT_FLAG), NULL, "the vocabularies are the checkpoint's"},
    {0},
};

static const Option report_options[] = {
    {"review", FIELD(ReportOptions, review), NULL,
     "list the lines that a person should read, worst first, with the reasons; as CSV for .csv, and otherwise TSV",
     .path = WRITES_TEXT},
    {"with_score", FIELD(ReportOptions, with_score), NULL, "follow each translation with a tab and its score"},
    {"verbose", FIELD(ReportOptions, verbose), NULL, "print each line with its translations and scores"},
    {"report_time", FIELD(ReportOptions, report_time), NULL, "log the time taken and the tokens per second"},
    {"report_align", FIELD(ReportOptions, alignments), NULL,
     "follow each translation with ||| and pairs of a source word's number and its own word's, from 0"},
    {"gold_align", REFUSED(OPT_FLAG), NULL, "give -tgt_file_prefix and -report_align to align a given translation"},
    {"align_debug", REFUSED(OPT_FLAG), NULL,
     "ferry does not print attention weights; -report_align prints the alignment"},
    {"attn_debug", REFUSED(OPT_FLAG), NULL, "ferry does not print attention weights"},
    {"dump_beam", REFUSED(OPT_STRING), NULL, "ferry keeps no trace of the search; -n_best lists what it found"},
    {0},
};

static const Option resume_options[] = {
    {"overwrite", FIELD(Settings, overwrite), NULL,
     "on the command line: start again, and discard the lines that a stopped run saved"},
    {"resume", NO_EFFECT(OPT_FLAG), NULL, "a stopped run always continues from the lines that it saved"},
    {"save_every", FIELD(Settings, save_every), "1m", "how often finished lines are saved; 0 for on a stop"},
    {"part", FIELD(Settings, part), NULL, "I/N: cut the lines into N equal runs, and translate run I, from 1 to N"},
    {0},
};

/* -tgt_prefix is a flag in OpenNMT-py 1.2. In 3.5 it is text, which -tgt_file_prefix forces where there is no -tgt. */
static bool resolve_target_prefix(Settings *settings, const Arguments *arguments, Error *err)
{
    StringList words = settings->target_prefix;
    if (words.count > 1)
        return fail_usage(err, "-tgt_prefix takes one value at most; text with spaces needs quotes");
    bool flag = option_given(arguments, "tgt_prefix");
    if (words.count == 0 || flag_parse(words.items[0], &flag)) {
        settings->force_target |= flag;
    } else if (words.items[0][0]) {
        settings->translator.transforms.prefix[TARGET] = words.items[0];
        settings->force_target &= settings->paths[TARGET] != NULL;
    }
    return true;
}

static bool names_stdin(const char *path)
{
    return path && (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0);
}

/* A document keeps its format, so an output that is named for another would mislead. */
static bool choose_format(Settings *settings, Error *err)
{
    const char *source = settings->paths[SOURCE], *output = settings->output;
    if (settings->format_name)
        return document_format_find(settings->format_name, false, &settings->format, err);
    if (source && !document_format_find(source, true, &settings->format, err))
        return false;
    const DocumentFormat *named = NULL;
    if (!settings->format || !output ||
        (document_format_find(output, true, &named, err) &&
         (named ? named == settings->format : !span_ends_with(span_of(output), ".txt"))))
        return true;
    return fail_usage(err,
                      "%s: the translation of %s is in the same format; rename -output, or give -format text to "
                      "translate it line by line",
                      output, source);
}

static bool name_outputs(void *values, const Arguments *arguments, Error *err)
{
    (void)arguments;
    Settings *settings = values;
    if (!choose_format(settings, err))
        return false;
    if (!settings->output && settings->format && settings->paths[SOURCE] && !names_stdin(settings->paths[SOURCE])) {
        AUTO_FREE char *name = document_file_name_output(settings->paths[SOURCE], settings->format,
                                                         settings->translator.dictionary.name.target_language);
        snprintf(settings->default_output, sizeof settings->default_output, "%s", name);
        settings->output = settings->default_output;
    }
    if (!settings->output && settings->part)
        return fail_usage(err, "-part needs -output, with another name for each part");
    if (!settings->output)
        settings->output = names_stdin(settings->paths[SOURCE]) ? "-" : "pred.txt";
    return true;
}

static bool check_document_settings(const Settings *settings, Error *err)
{
    if (!settings->format)
        return !settings->bilingual || fail_usage(err, "-bilingual is for documents, such as EPUB; -src is plain text");
    const char *option = settings->paths[TARGET]                         ? "tgt"
                         : settings->paragraphs                          ? "paragraphs"
                         : settings->part                                ? "part"
                         : settings->report.with_score                   ? "with_score"
                         : settings->report.alignments                   ? "report_align"
                         : settings->translator.config.search.n_best > 1 ? "n_best"
                                                                         : NULL;
    if (option)
        return fail_usage(err, "-%s is for plain text, and -src is %s; leave it out, or give -format text", option,
                          settings->format->name);
    return !(settings->format->is_archive && strcmp(settings->output, "-") == 0 && isatty(STDOUT_FILENO)) ||
           fail_usage(err, "%s is not text for a terminal; give -output", settings->format->name);
}

static bool check_settings(const Settings *settings, Error *err)
{
    const TranslatorOptions *options = &settings->translator;
    if (!settings->paths[SOURCE])
        return fail_usage(err, "-src is empty; name a file, or - for standard input");
    if (settings->force_target && !settings->paths[TARGET])
        return fail_usage(err, "-tgt_prefix needs -tgt, the file of prefixes");
    if (settings->paragraphs && settings->paths[TARGET])
        return fail_usage(err,
                          "-paragraphs joins lines, which would then not match those of -tgt; leave out one of them");
    if (names_stdin(settings->paths[SOURCE]) + names_stdin(settings->paths[TARGET]) +
            names_stdin(options->phrase_table) + names_stdin(options->dictionary.glossary) >
        1)
        return fail_usage(err, "only one of -src, -tgt, -phrase_table and -glossary can be standard input");
    if (!check_document_settings(settings, err) || !translator_options_check(options, err))
        return false;
    const char *inputs[] = {settings->paths[SOURCE], settings->paths[TARGET], options->phrase_table};
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        if (inputs[i] && !path_check_readable(inputs[i], err))
            return false;
    return true;
}

/* Before the model is loaded, so that bad input is refused at once. */
static bool open_input(const Settings *settings, FileTranslation *task, DocumentFile *file, Error *err)
{
    if (!settings->format)
        return line_input_plan(task->input, settings->part, err);
    const TableName *names = &settings->translator.dictionary.name;
    const DocumentOptions options = {names->source_language, names->target_language, settings->reading.encoding,
                                     settings->bilingual};
    if (!document_file_open(file, settings->paths[SOURCE], settings->format, &options, err))
        return false;
    if (!document_unit_count(file->document))
        log_warning("%s has no text to translate.", file->name);
    document_warn_of_language(file->document);
    if (settings->output == settings->default_output)
        log_info("The translation goes to %s.", settings->output);
    task->document = file;
    return true;
}

/* Reads the resume state, and sets the seed, which may be the saved one. */
static bool open_results(Settings *settings, FileTranslation *task, Error *err)
{
    if (!report_open(task->report, settings->output, &settings->report, !settings->overwrite, err))
        return false;
    task->report->document = task->document;
    const ResumableFile *unfinished = task->report->unfinished;
    if (unfinished && !resume_state_decode(buffer_span(&unfinished->state), &task->state, err))
        return fail_within(err, "%s", unfinished->folder);
    int64_t *seed = &settings->translator.seed;
    if (*seed <= 0)
        *seed = task->state.seed > 0 ? task->state.seed : (int64_t)(random_fresh_seed() >> 1 | 1);
    task->state.seed = *seed;
    return true;
}

/* Moves the input and the report past the saved lines, after checking that the same options and input made them. */
static bool resume(FileTranslation *task, Span option_hashes, Error *err)
{
    static const char cure[] = "undo that, give another -output, or add -overwrite to start again";
    ResumeState *state = &task->state;
    const int64_t lines = state->counts.lines;
    const char *folder = task->report->unfinished ? task->report->unfinished->folder : "";
    const Span changed = option_hashes_difference(option_hashes, state->option_hashes);
    if (changed.size)
        return fail(err, "%s: cannot resume, as -%.*s has changed; %s", folder, SPAN_ARGS(changed), cure);
    const DocumentFile *document = task->document;
    if (document && lines && document->hash != state->input_hash)
        return fail(err, "%s: cannot resume, as the text of %s has changed; %s", folder, document->name, cure);
    if (document ? lines && !document_file_resume(document, task->report->unfinished, lines, err)
                 : !line_input_open(task->input, err) || !line_input_skip(task->input, lines, err))
        return false;
    if (!document && lines && task->input->hash != state->input_hash)
        return fail(err, "%s: cannot resume, as the %" PRId64 " lines of input that are done%s have changed; %s",
                    folder, lines, task->input->is_part ? ", or the bounds of -part," : "", cure);
    if (lines)
        log_info("Resuming after the %" PRId64 " %s in %s.", lines, document ? "segments" : "lines", folder);
    if (task->misses && !word_counts_decode(task->misses, state->misses))
        return fail(err, "%s: its resume state is damaged", folder);
    if (task->misses && lines && !state->misses.data)
        log_warning("Those lines were translated without -report, so their words will not be in it.");
    Report *report = task->report;
    if (report->options.review && state->review.data &&
        !review_list_decode(&report->review, state->review, task->input->first + lines))
        return fail(err, "%s: its resume state is damaged", folder);
    if (report->options.review && lines && !state->review.data)
        log_warning("Those lines were translated without -review, so they will not be in it.");
    state->option_hashes = option_hashes;
    return report_begin(report, state->counts, task->input->first, task->input->paths[TARGET] != NULL, err);
}

static bool translate(Settings *settings, const Arguments *arguments, FileTranslation *task, Error *err)
{
    AUTO(translator_unload) LoadedTranslator loaded = {0};
    if (!translator_load(&loaded, &settings->translator, arguments, err) ||
        !translator_check_languages(loaded.translator, err))
        return false;
    task->translator = loaded.translator;
    task->codec = loaded.model->codec;
    task->misses = loaded.dictionary.misses;
    /* The option hashes are of the values in effect. */
    settings->translator.config.search = translator_config(loaded.translator)->search;
    AUTO(buffer_free) Buffer option_hashes = {0};
    if (task->report->unfinished)
        option_hashes_write(arguments, loaded.model->identity, &option_hashes);
    if (!resume(task, buffer_span(&option_hashes), err) || !translate_file(task, err) ||
        !dictionary_report(&loaded.dictionary, &settings->translator.dictionary, err))
        return false;
    report_log_review(task->report);
    return true;
}

static bool run(void *values, const Arguments *arguments, Error *err)
{
    Settings *settings = values;
    if (!resolve_target_prefix(settings, arguments, err))
        return false;
    /* In a config file that training shares, that key is for the data, and would apply at every restart. */
    settings->overwrite &= !arguments_find(arguments, span_of("overwrite"))->place;
    settings->translator.config.align = settings->report.alignments;
    settings->translator.encoding = settings->reading.encoding;
    AUTO(line_input_close) LineInput input = {settings->paths, settings->reading, settings->paragraphs};
    AUTO(document_file_close) DocumentFile document = {0};
    AUTO(report_close) Report report = {0};
    FileTranslation task = {.force_target = settings->force_target, .input = &input, .report = &report};
    if (!check_settings(settings, err) || !duration_parse("save_every", settings->save_every, &task.save_every, err) ||
        !stop_options_apply(&settings->stop, err) || !open_input(settings, &task, &document, err))
        return false;
    if (!settings->format && !option_given(arguments, "src") && isatty(STDIN_FILENO))
        log_info("There is no -src, so type a sentence on each line, and end with Ctrl-D.");
    return open_results(settings, &task, err) && translate(settings, arguments, &task, err);
}

static const OptionGroup groups[] = {
    {"Files", file_options, 0},
    {"Reading", read_options, offsetof(Settings, reading)},
    TRANSLATOR_GROUPS(offsetof(Settings, translator)),
    {"Long jobs", resume_options, 0},
    {"Stopping", stop_options, offsetof(Settings, stop)},
    {"Reports", report_options, offsetof(Settings, report)},
    {0},
};

const Command translate_command = {
    .name = "translate",
    .onmt_name = "onmt_translate",
    .summary = "translate text or a document with a trained model",
    .groups = groups,
    .settings_size = sizeof(Settings),
    .run = run,
    .name_outputs = name_outputs,
};
