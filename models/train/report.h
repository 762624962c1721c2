/* What the training log says of the model, the device and the result. Its lines of metrics are in metrics/formats.h. */
#pragma once

#include "models/network/model.h"
#include "models/train/config.h"

void report_model(const Model *model);
void report_start(const Device *device, RankInfo rank_info, DataType precision);
/* Logs the GPU's utilisation and memory, and adds them to the record. */
void report_gpu(const Device *device, MetricsRecord *record);
/* For a run that was validated before its first step: logs whether, and at which step, it improved on that score. */
void report_against_original(const Validation *history, int count, const CheckpointStoreConfig *store);
/* Names the checkpoint to translate with: that of the best validation if it is here, or else the last. Without
 * `always`, only that of a fine-tuning run which did better than the original. */
void report_best(const Validation *history, int count, int64_t last_step, bool always, const CheckpointStore *store);
/* Names the step whose checkpoint is kept as the best. */
void report_early_stop(const Validation *history, int count, const CheckpointStoreConfig *store);
