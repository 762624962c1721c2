/* The text formats of training metrics, each written and parsed here: the log, SageMaker's lines, EMF and jsonl.
 * A format_ function appends to its buffer. A parse_ function returns false for a line of another kind, and ignores
 * what precedes the message, such as a time stamp. */
#pragma once

#include "models/train/metrics/emf.h"
#include "models/train/metrics/figures.h"

#define MAX_STEP INT64_C(1000000000000000)
enum { NO_STEP = -1 }; /* a step that could not be parsed */

/* OpenNMT-py 1.2's log lines. `valid_steps` is 0 without validation, and `last_step` where it is not known. */
void log_loading(const char *path);
bool parse_log_loading(const char *line, int64_t *step);
void log_start(int64_t valid_steps);
bool parse_log_start(const char *line, int64_t *valid_steps);
void log_step(const Reading *reading, int64_t last_step, double seconds);
bool parse_log_step(const char *line, Reading *reading);
/* One line for each score. None of them names the step. */
void log_validation(const Validation *validation);
bool parse_log_validation(const char *line, Figure *figure, double *value);

/* "step=50; train_loss=7.5; ...", for the patterns below. */
void format_sagemaker(Buffer *line, const Reading *reading);
bool parse_sagemaker(const char *line, Reading *reading);
/* An estimator's metric_definitions, which read as JSON and as Python. */
void format_sagemaker_definitions(Buffer *text);

void format_emf(Buffer *line, const Reading *reading, const EmfSource *source, int64_t epoch_milliseconds);

void format_jsonl(Buffer *line, const Reading *reading, uint64_t run_id, int64_t epoch_milliseconds);
/* Says that what follows continues from `step`, so that any earlier line about a later step is void. */
void format_jsonl_start(Buffer *line, int64_t step, uint64_t run_id, int64_t epoch_milliseconds);
/* Reads both EMF and jsonl, which name their values alike. `text` begins at the brace. */
bool parse_json(const char *text, Reading *reading, bool *is_start);
