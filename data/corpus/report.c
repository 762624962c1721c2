#include "data/corpus/report.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/random.h"

#include <inttypes.h>

static const char *const reasons[PAIR_STATUS_COUNT] = {
    [PAIR_BAD_LINE] = "with a bad line (-on_error skip)",
    [PAIR_EMPTY] = "with an empty side",
    [PAIR_LENGTH_RATIO] = "with sides of very different lengths (-max_length_ratio)",
    [PAIR_IN_VALIDATION] = "that the validation set has",
    [PAIR_DUPLICATE] = "that repeat an earlier pair (-drop_duplicates)",
};

void corpus_report_add(CorpusReport *total, const CorpusReport *part)
{
    for (PairStatus status = PAIR_KEPT; status < PAIR_STATUS_COUNT; status++) {
        total->first_line[status] = total->count[status] ? total->first_line[status] : part->first_line[status];
        total->count[status] += part->count[status];
    }
    total->pairs += part->pairs;
    total->truncated += part->truncated;
    total->with_source += part->with_source;
    total->blank += part->blank;
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        total->longest[side] = MAX(total->longest[side], part->longest[side]);
    total->content_hash = random_derive(total->content_hash, part->content_hash);
}

static void log_dropped(const CorpusReport *report, const CorpusText *corpus, PairStatus status)
{
    const Side side = status == PAIR_LONG_SOURCE ? SOURCE : TARGET;
    if (reasons[status])
        log_info(" * dropped %" PRId64 " %s, the first at line %" PRId64 ".", report->count[status], reasons[status],
                 report->first_line[status]);
    else
        log_info(" * dropped %" PRId64 " with a %s of more than %d %s (-%s_seq_length).", report->count[status],
                 side_name(side), corpus->max_length[side], corpus->length_in_words ? "words" : "tokens",
                 side_option(side));
}

static const char *why_nothing_is_left(const CorpusReport *report, const CorpusText *corpus)
{
    const int64_t *count = report->count;
    if (!report->pairs)
        return corpus->files ? "there is no pair" : corpus->one_file ? "the file is empty" : "the files are empty";
    if (count[PAIR_BAD_LINE] || count[PAIR_LENGTH_RATIO] || count[PAIR_IN_VALIDATION] || count[PAIR_DUPLICATE])
        return "every pair was dropped, for the reasons above";
    if (count[PAIR_LONG_SOURCE] || count[PAIR_LONG_TARGET])
        return "every pair is too long or empty; raise -src_seq_length and -tgt_seq_length";
    return "every pair has an empty side";
}

static bool check_most_are_kept(const CorpusReport *report, const CorpusText *corpus, const Filters *filters,
                                Error *err)
{
    const int64_t *count = report->count, pairs = report->pairs - report->blank;
    const struct {
        int64_t count;
        const char *cause;
    } losses[] = {
        {(corpus->default_length[SOURCE] ? count[PAIR_LONG_SOURCE] : 0) +
             (corpus->default_length[TARGET] ? count[PAIR_LONG_TARGET] : 0),
         "are longer than the default limit; raise -src_seq_length and -tgt_seq_length, or put one sentence on each "
         "line"},
        {count[PAIR_BAD_LINE], "have a bad line; check -encoding and the file's layout" OR_SKIP_CHECKS},
        {count[PAIR_EMPTY] - report->blank,
         "are empty on one side; check that the sides match line for line" OR_SKIP_CHECKS},
        {filters->drop_overlap ? 0 : count[PAIR_IN_VALIDATION],
         "are in the validation set too; add -keep_valid_overlap or -drop_valid_overlap"},
    };
    int64_t lost = 0;
    size_t worst = 0;
    for (size_t i = 0; i < COUNT_OF(losses); i++) {
        lost += losses[i].count;
        worst = losses[i].count > losses[worst].count ? i : worst;
    }
    return 2 * lost <= pairs || fail(err, "most pairs would be dropped: %" PRId64 " of %" PRId64 " %s",
                                     losses[worst].count, pairs, losses[worst].cause);
}

bool corpus_report_check(const CorpusReport *report, const CorpusText *corpus, const Filters *filters, Error *err)
{
    log_info(" * %s%skept %" PRId64 " of %" PRId64 " pairs.", corpus->id, corpus->id[0] ? ": " : "",
             report->count[PAIR_KEPT], report->pairs);
    for (PairStatus status = PAIR_KEPT + 1; status < PAIR_STATUS_COUNT; status++)
        if (report->count[status])
            log_dropped(report, corpus, status);
    if (report->truncated)
        log_info(" * %" PRId64 " reached the length at which sentences are truncated.", report->truncated);
    if (!report->with_source)
        error_set(err, ERROR_FAILED, "%s", why_nothing_is_left(report, corpus));
    else if (filters->skip_checks || check_most_are_kept(report, corpus, filters, err))
        return true;
    return fail_within_corpus(corpus, err);
}
