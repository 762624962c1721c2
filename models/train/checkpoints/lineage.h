/* Which checkpoints of a run descend from which. A run forks into two branches when it is continued twice from one step
 * under different conditions, such as another batch size or device. */
#pragma once

#include "models/formats/checkpoint/checkpoint.h"

/* Records that the steps after `step` are made under these conditions. */
void lineage_continue(RunRecord *run, int64_t step, uint64_t conditions);
/* A hash of the run and of the conditions of all its steps up to `step`. */
uint64_t lineage_branch_at(const RunRecord *run, int64_t step);
/* Whether both are the same run, and on the same branch at `step`. */
bool lineage_includes(const RunRecord *run, const RunRecord *other, int64_t step);
