/* The "run" section of ferry's part of a checkpoint. */
#pragma once

#include "models/formats/run.h"
#include "models/formats/torch/pickle.h"

/* All but the data position, which is bytes and so a section of its own. False if `section` is malformed. The caller
 * frees run->validations either way. */
bool run_record_read(const Value *section, RunRecord *run);
void run_record_write(Buffer *out, const RunRecord *run);

const char *save_reason_name(SaveReason reason);
