#include "models/search/loops.h"

#include "core/base/memory.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

enum { LONGEST_PERIOD = 64, FEWEST_REPEATS = 3, FEWEST_TOKENS = 6 };

/* The tokens from `start` up to `end` repeat with this period. The last repeat may be incomplete. */
typedef struct Run {
    int start, end, period;
} Run;

/* Moves on to the next run of that period, of two repeats or more. Start with an `end` of first + period. */
static bool next_run(const int32_t *ids, int length, Run *run)
{
    for (int at = run->end; at < length; at = run->end + 1) {
        run->start = at - run->period;
        for (run->end = at; run->end < length && ids[run->end] == ids[run->end - run->period];)
            run->end++;
        if (run->end - run->start >= 2 * run->period)
            return true;
    }
    return false;
}

static int repeats_of(Run run)
{
    return (run.end - run.start) / run.period;
}

static int most_repeats(const int32_t *ids, int length)
{
    int most = 1;
    for (int period = 1; period <= MIN(length / 2, LONGEST_PERIOD); period++)
        for (Run run = {0, period, period}; next_run(ids, length, &run);)
            most = MAX(most, repeats_of(run));
    return most;
}

/* The zeros of a number and a row of dots repeat with good reason. So may <unk>, in a translation of a likely length.
 */
static bool has_a_word(const int32_t *ids, int length, Run run, const LoopRules *rules)
{
    const int source_length = rules->source->count - rules->source->prompt_count;
    for (int at = run.start; at < run.start + run.period; at++) {
        const Span token = vocab_token(rules->vocab, ids[at]);
        if (span_equal(token, span_of(UNK_TOKEN)) && length - rules->first > 2 * source_length)
            return true;
        if (text_valid_prefix(token) < token.size || character_at(token, 0).code == '<') /* <unk>, or a byte */
            continue;
        for (Character next = character_at(token, 0); next.start < token.size; next = character_at(token, next.end))
            if (is_letter(next.code))
                return true;
    }
    return false;
}

/* How many tokens to take off the end of the run, which is 0 unless it is a loop. */
static int excess(const int32_t *ids, int length, Run run, const LoopRules *rules)
{
    const bool endless = rules->capped && run.end == length;
    if (run.end - run.start < FEWEST_TOKENS ||
        (!endless && (repeats_of(run) < FEWEST_REPEATS || !has_a_word(ids, length, run, rules))))
        return 0;
    const int in_source = most_repeats(rules->source->ids, rules->source->count);
    const int kept = in_source >= FEWEST_REPEATS ? in_source : 1;
    if (endless)
        return MAX(run.end - run.start - kept * run.period, 0);
    return repeats_of(run) > in_source + 1 ? (repeats_of(run) - kept) * run.period : 0;
}

int loops_cut(int32_t *ids, int length, const LoopRules *rules)
{
    LoopRules now = *rules;
    for (int period = 1; period <= MIN(length / 2, LONGEST_PERIOD); period++) {
        for (Run run = {0, rules->first + period, period}; next_run(ids, length, &run);) {
            const int cut = excess(ids, length, run, &now);
            if (cut == 0 || length - cut < rules->fewest)
                continue;
            now.capped &= run.end < length;
            memmove(ids + run.end - cut, ids + run.end, (size_t)(length - run.end) * sizeof *ids);
            length -= cut;
            run.end -= cut;
        }
    }
    return length;
}
