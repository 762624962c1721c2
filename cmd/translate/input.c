#include "cmd/translate/input.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/base/stop.h"
#include "data/text/parallel.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_PART_DIGITS = 6, WAIT_MILLISECONDS = 50 };

bool names_stdin(const char *path)
{
    return path && (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0);
}

bool feed_open(Feed *feed, Error *err)
{
    for (Side side = SOURCE; side < SIDE_COUNT && feed->paths[side]; side++) {
        feed->readers[side] = lines_open_as(feed->paths[side], &feed->reading, err);
        if (!feed->readers[side])
            return false;
    }
    return true;
}

void feed_close(Feed *feed)
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        lines_close(feed->readers[side]);
}

bool feed_is_idle(const Feed *feed, int milliseconds)
{
    return lines_idle(feed->readers[SOURCE], milliseconds) ||
           (feed->readers[TARGET] && lines_idle(feed->readers[TARGET], milliseconds));
}

static LineStatus read_pair(Feed *feed, Error *err)
{
    LineStatus status = lines_next_together(feed->readers, feed->readers[TARGET] ? 2 : 1, feed->lines, err);
    feed->fault = lines_fault(feed->readers[SOURCE]);
    if (!feed->fault && feed->readers[TARGET])
        feed->fault = lines_fault(feed->readers[TARGET]);
    return status;
}

LineStatus feed_next(Feed *feed, Error *err)
{
    const int64_t before = lines_number(feed->readers[SOURCE]);
    if (feed->is_part && before == feed->end)
        return LINE_END;
    LineStatus status = read_pair(feed, err);
    if (status == LINE_READ && before >= feed->first)
        for (Side side = SOURCE; side < SIDE_COUNT && feed->readers[side]; side++)
            feed->hash = span_hash(feed->lines[side], feed->hash);
    return status;
}

bool feed_skip(Feed *feed, int64_t count, Error *err)
{
    LineStatus status = LINE_READ;
    while (status == LINE_READ && lines_number(feed->readers[SOURCE]) - feed->first < count) {
        if (stop_cause())
            return fail_stopped(err, "before any new line was translated");
        if (!feed_is_idle(feed, WAIT_MILLISECONDS))
            status = feed_next(feed, err);
    }
    return status != LINE_FAILED;
}

double feed_done(const Feed *feed)
{
    const LineReader *source = feed->readers[SOURCE];
    return feed->is_part ? (double)(lines_number(source) - feed->first) : (double)lines_offset(source);
}

double feed_total(const Feed *feed)
{
    return feed->is_part ? (double)(feed->end - feed->first) : (double)lines_size(feed->readers[SOURCE]);
}

static bool proofread(Feed *feed, int64_t *lines, Error *err)
{
    Feed trial = {feed->paths, feed->reading};
    LineStatus status = feed_open(&trial, err) ? LINE_READ : LINE_FAILED;
    for (*lines = 0; status == LINE_READ && (status = read_pair(&trial, err)) == LINE_READ; ++*lines)
        for (Side side = SOURCE; side < SIDE_COUNT; side++)
            feed->longest = MAX(feed->longest, trial.lines[side].size);
    feed_close(&trial);
    return status == LINE_END;
}

/* 0 unless `text` is a few digits and then `ending`. */
static int64_t part_number(const char *text, char ending)
{
    size_t digits = strspn(text, "0123456789");
    return digits <= MAX_PART_DIGITS && text[digits] == ending ? strtoll(text, NULL, 10) : 0;
}

bool feed_plan(Feed *feed, const char *const paths[SIDE_COUNT], const ReadOptions *reading, const char *part,
               Error *err)
{
    *feed = (Feed){paths, *reading, .is_part = part != NULL};
    feed->reading.raw = true;
    const bool are_files = lines_can_reopen(paths[SOURCE]) && (!paths[TARGET] || lines_can_reopen(paths[TARGET]));
    int64_t lines;
    if (!part)
        return !are_files || proofread(feed, &lines, err);

    const int64_t index = part_number(part, '/'), parts = index ? part_number(strchr(part, '/') + 1, '\0') : 0;
    if (index < 1 || index > parts)
        return fail_usage(err, "-part takes I/N, from 1/N to N/N, as in 3/8, not '%s'", part);
    if (!are_files)
        return fail_usage(err, "-part has to count the lines first, so -src and -tgt must be files, not pipes");
    if (!proofread(feed, &lines, err))
        return false;
    feed->first = lines * (index - 1) / parts;
    feed->end = lines * index / parts;
    feed->hash = random_derive(feed->first + 1, feed->end);
    log_info("Part %s is %" PRId64 " of the %" PRId64 " lines, from line %" PRId64 " on.", part,
             feed->end - feed->first, lines, feed->first + 1);
    return true;
}
