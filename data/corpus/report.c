#include "data/corpus/report.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/random.h"

#include <inttypes.h>

static const char *const reasons[FATE_COUNT] = {
    [FATE_FAULTY] = "with a bad line (-on_error skip)",
    [FATE_EMPTY] = "with an empty side",
    [FATE_LOPSIDED] = "with sides of too unlike lengths (-max_length_ratio)",
    [FATE_HELD_OUT] = "that the validation set has",
    [FATE_DUPLICATE] = "that came before (-drop_duplicates)",
};

void corpus_report_add(CorpusReport *total, const CorpusReport *part)
{
    for (Fate fate = FATE_KEPT; fate < FATE_COUNT; fate++) {
        total->first_line[fate] = total->count[fate] ? total->first_line[fate] : part->first_line[fate];
        total->count[fate] += part->count[fate];
    }
    total->pairs += part->pairs;
    total->truncated += part->truncated;
    total->with_source += part->with_source;
    total->blank += part->blank;
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        total->longest[side] = MAX(total->longest[side], part->longest[side]);
    total->content_hash = random_derive(total->content_hash, part->content_hash);
}

static void log_dropped(const CorpusReport *report, const CorpusText *corpus, Fate fate)
{
    const Side side = fate == FATE_LONG_SOURCE ? SOURCE : TARGET;
    if (reasons[fate])
        log_info(" * dropped %" PRId64 " %s, the first at line %" PRId64 ".", report->count[fate], reasons[fate],
                 report->first_line[fate]);
    else
        log_info(" * dropped %" PRId64 " with a %s of more than %d %s (-%s_seq_length).", report->count[fate],
                 side_name(side), corpus->max_length[side], corpus->length_in_words ? "words" : "tokens",
                 side_option(side));
}

static const char *why_nothing_is_left(const CorpusReport *report, const CorpusText *corpus)
{
    const int64_t *count = report->count;
    if (!report->pairs)
        return corpus->is_tsv ? "the file is empty" : "the files are empty";
    if (count[FATE_FAULTY] || count[FATE_LOPSIDED] || count[FATE_HELD_OUT] || count[FATE_DUPLICATE])
        return "every pair was dropped, for the reasons above";
    if (count[FATE_LONG_SOURCE] || count[FATE_LONG_TARGET])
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
        {(corpus->default_length[SOURCE] ? count[FATE_LONG_SOURCE] : 0) +
             (corpus->default_length[TARGET] ? count[FATE_LONG_TARGET] : 0),
         "are longer than the default limit; raise -src_seq_length and -tgt_seq_length, or put one sentence on each "
         "line"},
        {count[FATE_FAULTY], "have a bad line; check -encoding and the file's layout" OR_SKIP_CHECKS},
        {count[FATE_EMPTY] - report->blank,
         "are empty on one side; check that the sides match line for line" OR_SKIP_CHECKS},
        {filters->drop_overlap ? 0 : count[FATE_HELD_OUT],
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
             report->count[FATE_KEPT], report->pairs);
    for (Fate fate = FATE_KEPT + 1; fate < FATE_COUNT; fate++)
        if (report->count[fate])
            log_dropped(report, corpus, fate);
    if (report->truncated)
        log_info(" * %" PRId64 " reached the length at which sentences are truncated.", report->truncated);
    if (!report->with_source)
        error_set(err, ERROR_FAILED, "%s", why_nothing_is_left(report, corpus));
    else if (filters->skip_checks || check_most_are_kept(report, corpus, filters, err))
        return true;
    corpus_name_error(corpus, err);
    return false;
}
