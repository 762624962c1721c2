/* tags MODEL SOURCE_LANGUAGE TARGET_LANGUAGE translates lines with spans. Each line of its input and its output is the
 * number of spans, the start and the end of each, and after a tab the text. It stops at its first error. */
#include "core/base/memory.h"
#include "core/io/file.h"
#include "models/translate/scheduler.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct Lines {
    char *line;
    ByteRange *spans;
    int *span_counts; /* of each line so far */
    size_t line_capacity, span_capacity, count_capacity;
} Lines;

static SourceStatus read_segment(void *context, int64_t index, Segment *segment, Error *err)
{
    (void)err;
    Lines *lines = context;
    if (getline(&lines->line, &lines->line_capacity, stdin) < 0)
        return SOURCE_END;
    char *at = lines->line;
    const int count = (int)strtol(at, &at, 10);
    RESERVE(lines->span_counts, lines->count_capacity, index + 1)[index] = count;
    RESERVE(lines->spans, lines->span_capacity, count);
    for (int i = 0; i < count; i++) {
        lines->spans[i].start = strtoul(at, &at, 10);
        lines->spans[i].end = strtoul(at, &at, 10);
    }
    at += *at == '\t';
    *segment = (Segment){{at, strcspn(at, "\n")}, .spans = lines->spans, .span_count = count, .from_user = true};
    return SOURCE_READY;
}

static bool print_translation(void *context, int64_t index, const Translation *translation, Error *err)
{
    (void)err;
    const int count = ((const Lines *)context)->span_counts[index];
    printf("%d", count);
    for (int i = 0; i < count; i++)
        printf(" %zu %zu", translation->spans[i].start, translation->spans[i].end);
    printf("\t%.*s\n", SPAN_ARGS(translation->hypotheses[0].text));
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: tags MODEL SOURCE_LANGUAGE TARGET_LANGUAGE\n", stderr);
        return 2;
    }
    Error err;
    Device *device = device_open_cpu(1, &err);
    LoadedModel *model = device ? loader_open(&(LoaderConfig){(const char *const *)argv + 1, 1, device}, &err) : NULL;
    const TranslatorConfig config = {.search.n_best = 1, .languages = {{span_of(argv[2]), span_of(argv[3])}}};
    Scheduler scheduler = {model ? translator_create(&config, model) : NULL};
    Lines lines = {0};
    static const SourceCallbacks callbacks = {read_segment, print_translation};
    SegmentSource source = {&callbacks, &lines, SEGMENTS_UNKNOWN, .in_order = true};
    const bool ok = model && scheduler_run(&scheduler, &source, &err);
    if (!ok)
        fprintf(stderr, "%s\n", err.message);
    free(lines.line);
    free(lines.spans);
    free(lines.span_counts);
    translator_free(scheduler.translator);
    loader_close(model);
    return !ok;
}
