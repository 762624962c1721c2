/* The text formats of training metrics, each written and parsed here: the log, SageMaker's lines, EMF and jsonl.
 * A format_ function appends to its buffer. A parse_ function returns false for a line of another kind, and ignores
 * what precedes the message, such as a time stamp. */
#pragma once

#include "models/train/metrics/emf.h"
#include "models/train/metrics/scalars.h"

#define MAX_STEP INT64_C(1000000000000000)
enum { NO_STEP = -1 }; /* a step that could not be parsed */

/* OpenNMT-py 1.2's log lines. `valid_steps` is 0 without validation, and `last_step` where it is not known. */
void log_loading_line(const char *path);
bool parse_loading_line(const char *line, int64_t *step);
void log_start_line(int64_t valid_steps);
bool parse_start_line(const char *line, int64_t *valid_steps);
void log_step_line(const MetricsRecord *record, int64_t last_step, double seconds);
bool parse_step_line(const char *line, MetricsRecord *record);
/* One line for each score. None of them names the step. */
void log_validation_lines(const Validation *validation);
bool parse_validation_line(const char *line, Scalar *scalar, double *value);

/* "step=50; train_loss=7.5; ...", for the patterns below. */
void format_sagemaker(Buffer *line, const MetricsRecord *record);
bool parse_sagemaker(const char *line, MetricsRecord *record);
/* An estimator's metric_definitions, which read as JSON and as Python. */
void format_sagemaker_definitions(Buffer *text);

void format_emf(Buffer *line, const MetricsRecord *record, const EmfSource *source, int64_t epoch_milliseconds);

void format_jsonl(Buffer *line, const MetricsRecord *record, uint64_t run_id, int64_t epoch_milliseconds);
/* Says that what follows continues from `step`, so that any earlier line about a later step is obsolete. */
void format_jsonl_start(Buffer *line, int64_t step, uint64_t run_id, int64_t epoch_milliseconds);
/* Reads both EMF and jsonl, which name their values alike. `text` begins at the brace. */
bool parse_json(const char *text, MetricsRecord *record, bool *is_start);
