#include "models/train/checkpoints/lineage.h"

#include "core/base/random.h"

static uint64_t next_branch(uint64_t before, int64_t step, uint64_t conditions)
{
    /* The low half is the conditions' alone, so that a later command can tell whether it changes them. */
    return (random_derive(random_derive(before, step), conditions) & ~(uint64_t)UINT32_MAX) | (uint32_t)conditions;
}

void lineage_continue(RunRecord *run, int64_t step, uint64_t conditions)
{
    while (run->segment_count && run->segments[run->segment_count - 1].after_step >= step)
        run->segment_count--; /* it had no steps */
    const uint64_t branch = lineage_branch_at(run, step);
    if (run->segment_count && (uint32_t)branch == (uint32_t)conditions)
        return;
    if (run->segment_count == MAX_RUN_SEGMENTS)
        memmove(run->segments, run->segments + 1, --run->segment_count * sizeof *run->segments);
    run->segments[run->segment_count++] = (RunSegment){step, next_branch(branch, step, conditions)};
}

uint64_t lineage_branch_at(const RunRecord *run, int64_t step)
{
    for (int i = run->segment_count - 1; i >= 0; i--)
        if (run->segments[i].after_step < step)
            return run->segments[i].branch;
    return run->id;
}

bool lineage_includes(const RunRecord *run, const RunRecord *other, int64_t step)
{
    return run->id == other->id && lineage_branch_at(run, step) == lineage_branch_at(other, step);
}
