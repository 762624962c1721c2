/* A reading as one line of text. Each function appends to its buffer. */
#pragma once

#include "models/train/metrics/emf.h"
#include "models/train/metrics/figures.h"

/* "step=50; train_loss=7.5; ...", for the patterns below. */
void format_sagemaker(Buffer *line, const Reading *reading);
/* An estimator's metric_definitions, which read as JSON and as Python. */
void format_sagemaker_definitions(Buffer *text);

void format_emf(Buffer *line, const Reading *reading, const EmfSource *source, int64_t epoch_milliseconds);

void format_jsonl(Buffer *line, const Reading *reading, uint64_t run_id, int64_t epoch_milliseconds);
/* Says that what follows continues from `step`, so that any earlier line about a later step is void. */
void format_jsonl_start(Buffer *line, int64_t step, uint64_t run_id, int64_t epoch_milliseconds);
