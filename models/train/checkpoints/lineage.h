/* Which checkpoints of a run led to which. A run forks when it is continued twice from one step, in different ways. */
#pragma once

#include "models/formats/checkpoint/checkpoint.h"

/* Records that the steps after `step` are made under these conditions. */
void lineage_continue(RunRecord *run, int64_t step, uint64_t conditions);
/* Identifies the run and all that made it what it was at `step`. */
uint64_t lineage_at(const RunRecord *run, int64_t step);
/* Whether `run` passed, or is on its way to pass, through what `other` was at `step`. */
bool lineage_includes(const RunRecord *run, const RunRecord *other, int64_t step);
