/* Translates lines that each have a glossary of their own, on one thread: terms MODEL SRC_LANG TGT_LANG INPUT OUTPUT.
 * A line is the text and then pairs of a term and its translation, with tabs between all of them. */
#include "core/base/span.h"
#include "core/io/file.h"
#include "models/translate/scheduler.h"

#include <stdio.h>

typedef struct Job {
    const char *languages[SIDE_COUNT];
    Span rest;
    Glossary **glossaries; /* by line */
    size_t capacity;
    Buffer output;
} Job;

static SourceStatus read_line(void *context, int64_t index, Segment *segment, Error *err)
{
    Job *job = context;
    if (!job->rest.size)
        return SOURCE_END;
    Span line = span_cut(&job->rest, "\n");
    RESERVE(job->glossaries, job->capacity, (size_t)index + 1);
    Glossary *glossary = job->glossaries[index] = glossary_create(job->languages[SOURCE], job->languages[TARGET]);
    *segment = (Segment){.text = span_cut(&line, "\t"), .glossary = glossary, .from_user = true};
    while (line.size) {
        const Span term = span_cut(&line, "\t");
        if (!glossary_add(glossary, term, span_cut(&line, "\t"), err))
            return SOURCE_FAILED;
    }
    return SOURCE_READY;
}

static bool write_line(void *context, int64_t index, const Translation *translation, Error *err)
{
    (void)err;
    Job *job = context;
    buffer_printf(&job->output, "%.*s\n", SPAN_ARGS(translation->hypotheses[0].text));
    glossary_free(job->glossaries[index]);
    return true;
}

static bool run(const char *const *arguments, Error *err)
{
    AUTO(buffer_free) Buffer input = {0};
    Device *device = file_read_whole(arguments[3], INT32_MAX, &input, err) ? device_open_cpu(1, err) : NULL;
    LoadedModel *model = device ? loader_open(&(LoaderConfig){arguments, 1, device}, err) : NULL;
    if (!model)
        return false;
    const TranslatorConfig config = {.search = {.min_length = 1, .temperature = 1},
                                     .languages = {{span_of(arguments[1]), span_of(arguments[2])}}};
    Job job = {{arguments[1], arguments[2]}, buffer_span(&input)};
    Scheduler scheduler = {translator_create(&config, model)};
    Translator *translator = scheduler.translator;
    SegmentSource source = {&(SourceCallbacks){read_line, write_line}, &job, SEGMENTS_UNKNOWN, .in_order = true};
    const bool ok =
        scheduler_run(&scheduler, &source, err) && file_write_whole(arguments[4], buffer_span(&job.output), err);
    translator_free(translator);
    loader_close(model);
    buffer_free(&job.output);
    free(job.glossaries);
    return ok;
}

int main(int argc, const char **argv)
{
    Error err = {ERROR_USAGE, "usage: terms MODEL SRC_LANG TGT_LANG INPUT OUTPUT"};
    if (argc == 6 && run(argv + 1, &err))
        return 0;
    fprintf(stderr, "%s\n", err.message);
    return (int)err.kind;
}
