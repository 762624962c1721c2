#include "data/text/parallel.h"

#include "core/base/clock.h"
#include "data/text/misalignment.h"
#include "tokenizers/text.h"

#include <inttypes.h>

static void append_misalignment(const LineReader *shorter, const LineReader *longer, Buffer *detail)
{
    AUTO_PTR(lines_close) LineReader *first = lines_reopen(shorter), *second = first ? lines_reopen(longer) : NULL;
    Misalignment result =
        second ? misalignment_find(first, second, lines_number(longer) - lines_number(shorter)) : (Misalignment){0};
    if (result.line)
        buffer_printf(detail,
                      "; they seem to diverge near line %" PRId64 " of %s, which matches line %" PRId64 " of %s",
                      result.line, lines_name(shorter), result.matches, lines_name(longer));
    else if (result.aligned)
        buffer_printf(detail, "; they seem to be aligned until near the end of %s", lines_name(shorter));
}

/* Reads on from `line`, the first extra one, to report both counts. A pipe may never end, so it is read for a limited
 * time. */
static LineStatus fail_unequal(const LineReader *shorter, LineReader *longer, Span line, bool allow_blank, Error *err)
{
    enum { PIPE_MILLISECONDS = 1000 };
    double deadline = clock_seconds() + PIPE_MILLISECONDS / 1e3;
    LineStatus status = LINE_READ;
    bool blank = true;
    for (; status == LINE_READ; status = lines_next(longer, &line, err)) {
        blank = blank && !lines_fault(longer) && text_count_words(line) == 0;
        if (!lines_size(longer) && (clock_seconds() > deadline || lines_idle(longer, PIPE_MILLISECONDS)))
            break;
    }
    if (status == LINE_FAILED || (status == LINE_END && blank && allow_blank))
        return status;
    AUTO(buffer_free) Buffer detail = {0};
    if (blank)
        buffer_printf(&detail, ", and the extra ones at its end are blank");
    else if (status == LINE_END)
        append_misalignment(shorter, longer, &detail);
    error_set(err, ERROR_FAILED, "%s has %" PRId64 " lines, but %s has %s%" PRId64 "%s; they must match line for line",
              lines_name(shorter), lines_number(shorter), lines_name(longer), status == LINE_END ? "" : "at least ",
              lines_number(longer), buffer_span(&detail).data);
    return LINE_FAILED;
}

static LineStatus next_together(LineReader *const *readers, int count, Span *lines, bool allow_blank, Error *err)
{
    LineStatus first = lines_next(readers[0], &lines[0], err);
    for (int i = 1; i < count && first != LINE_FAILED; i++) {
        LineStatus status = lines_next(readers[i], &lines[i], err);
        if (status == first)
            continue;
        int shorter = first == LINE_END ? 0 : i, longer = i - shorter;
        return status == LINE_FAILED ? status
                                     : fail_unequal(readers[shorter], readers[longer], lines[longer], allow_blank, err);
    }
    return first;
}

LineStatus lines_next_together(LineReader *const *readers, int count, Span *lines, Error *err)
{
    return next_together(readers, count, lines, false, err);
}

LineStatus lines_next_pair(LineReader *const *readers, Span *lines, bool allow_blank, Error *err)
{
    return next_together(readers, 2, lines, allow_blank, err);
}
