#include "cmd/translate/input.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/base/stop.h"
#include "data/text/parallel.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_PART_DIGITS = 6, WAIT_MILLISECONDS = 50 };

bool line_input_open(LineInput *input, Error *err)
{
    for (Side side = SOURCE; side < SIDE_COUNT && input->paths[side]; side++) {
        input->readers[side] = lines_open_as(input->paths[side], &input->reading, err);
        if (!input->readers[side])
            return false;
    }
    return true;
}

void line_input_close(LineInput *input)
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        lines_close(input->readers[side]);
    paragraph_joiner_free(&input->joiner);
}

bool line_input_is_idle(const LineInput *input, int milliseconds)
{
    return lines_idle(input->readers[SOURCE], milliseconds) ||
           (input->readers[TARGET] && lines_idle(input->readers[TARGET], milliseconds));
}

static LineStatus read_pair(LineInput *input, Error *err)
{
    LineStatus status = lines_next_together(input->readers, input->readers[TARGET] ? 2 : 1, input->lines, err);
    input->fault = lines_fault(input->readers[SOURCE]);
    if (!input->fault && input->readers[TARGET])
        input->fault = lines_fault(input->readers[TARGET]);
    return status;
}

static LineStatus next_line(LineInput *input, Error *err)
{
    const int64_t before = lines_number(input->readers[SOURCE]);
    if (input->is_part && before == input->end)
        return LINE_END;
    LineStatus status = read_pair(input, err);
    if (status == LINE_READ && before >= input->first)
        for (Side side = SOURCE; side < SIDE_COUNT && input->readers[side]; side++)
            input->hash = span_hash(input->lines[side], input->hash);
    return status;
}

LineStatus line_input_next(LineInput *input, InputSegment *segment, Error *err)
{
    const LineStatus status = next_line(input, err);
    *segment = (InputSegment){0};
    Span text;
    if (input->paragraphs && status != LINE_FAILED &&
        (status == LINE_END
             ? paragraph_joiner_end(&input->joiner, &text)
             : paragraph_joiner_add(&input->joiner, input->lines[SOURCE], input->fault != NULL, &text))) {
        *segment = input->unfinished;
        segment->text[SOURCE] = text;
        input->unfinished.line_count = 0;
    }
    if (status != LINE_READ)
        return status;
    InputSegment *own = input->paragraphs ? &input->unfinished : segment;
    const int64_t first_line = own->line_count ? own->first_line : lines_number(input->readers[SOURCE]);
    *own = (InputSegment){{input->lines[SOURCE], input->lines[TARGET]},
                          input->fault != NULL,
                          first_line,
                          own->line_count + 1,
                          line_input_done(input),
                          input->hash};
    return status;
}

bool line_input_skip(LineInput *input, int64_t count, Error *err)
{
    LineStatus status = LINE_READ;
    while (status == LINE_READ && lines_number(input->readers[SOURCE]) - input->first < count) {
        if (stop_cause())
            return fail_stopped(err, "before any new line was translated");
        if (!line_input_is_idle(input, WAIT_MILLISECONDS))
            status = next_line(input, err);
    }
    return status != LINE_FAILED;
}

double line_input_done(const LineInput *input)
{
    const LineReader *source = input->readers[SOURCE];
    return input->is_part ? (double)(lines_number(source) - input->first) : (double)lines_offset(source);
}

double line_input_total(const LineInput *input)
{
    return input->is_part ? (double)(input->end - input->first) : (double)lines_size(input->readers[SOURCE]);
}

static bool validate_files(LineInput *input, int64_t *lines, Error *err)
{
    AUTO(line_input_close) LineInput trial = {input->paths, input->reading};
    LineStatus status = line_input_open(&trial, err) ? LINE_READ : LINE_FAILED;
    for (*lines = 0; status == LINE_READ && (status = read_pair(&trial, err)) == LINE_READ; ++*lines)
        for (Side side = SOURCE; side < SIDE_COUNT; side++)
            input->longest = MAX(input->longest, trial.lines[side].size);
    return status == LINE_END;
}

/* 0 unless `text` is a few digits and then `ending`. */
static int64_t part_number(const char *text, char ending)
{
    size_t digits = strspn(text, "0123456789");
    return digits <= MAX_PART_DIGITS && text[digits] == ending ? strtoll(text, NULL, 10) : 0;
}

/* Moves the bounds of -part forward to where paragraphs begin. */
static bool align_part(LineInput *input, Error *err)
{
    AUTO(line_input_close) LineInput all = {input->paths, input->reading, .paragraphs = true};
    LineStatus status = line_input_open(&all, err) ? LINE_READ : LINE_FAILED;
    int64_t first = 0, end = 0;
    for (InputSegment segment; status == LINE_READ && end < input->end; end += segment.line_count) {
        status = line_input_next(&all, &segment, err);
        first += end < input->first ? segment.line_count : 0;
    }
    if (status != LINE_FAILED && (first != input->first || end != input->end))
        log_info("For whole paragraphs, it takes %" PRId64 " lines, from line %" PRId64 " on.", end - first, first + 1);
    input->first = first;
    input->end = end;
    return status != LINE_FAILED;
}

bool line_input_plan(LineInput *input, const char *part, Error *err)
{
    const char *const *paths = input->paths;
    input->is_part = part != NULL;
    input->reading.raw = true;
    const bool are_files = lines_can_reopen(paths[SOURCE]) && (!paths[TARGET] || lines_can_reopen(paths[TARGET]));
    int64_t lines;
    if (!part)
        return !are_files || validate_files(input, &lines, err);

    const int64_t index = part_number(part, '/'), parts = index ? part_number(strchr(part, '/') + 1, '\0') : 0;
    if (index < 1 || index > parts)
        return fail_usage(err, "-part takes I/N, from 1/N to N/N, as in 3/8, not '%s'", part);
    if (!are_files)
        return fail_usage(err, "-part has to count the lines first, so -src and -tgt must be files, not pipes");
    if (!validate_files(input, &lines, err))
        return false;
    input->first = lines * (index - 1) / parts;
    input->end = lines * index / parts;
    input->hash = random_derive(input->first + 1, input->end);
    log_info("Part %s is %" PRId64 " of the %" PRId64 " lines, from line %" PRId64 " on.", part,
             input->end - input->first, lines, input->first + 1);
    return !input->paragraphs || align_part(input, err);
}
