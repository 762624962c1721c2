/* TensorBoard's event files: Event messages of Protocol Buffers, each framed as a TFRecord. */
#pragma once

#include "core/base/bytes.h"
#include "models/train/metrics/scalars.h"

/* Appends what a file starts with. It makes TensorBoard forget what older files in the folder say after `step`. */
void tensorboard_start(Buffer *records, int64_t step, double epoch_seconds);
void tensorboard_scalars(Buffer *records, const MetricsRecord *record, double epoch_seconds);
