/* The device self-check: compares a GPU's results with the CPU's, so that a bug in ferry, the driver or the hardware
 * costs seconds rather than a training run. */
#pragma once

#include "core/base/bytes.h"
#include "core/compute/device.h"

/* Tries every kernel, and a training step of each architecture. Appends a line to `report` for each that disagrees,
 * up to a few, and then fails with the first. */
bool device_check(Device *device, DataType precision, Buffer *report, Error *err);

/* The same for a GPU, and records a success in the user's cache folder. */
bool device_check_and_cache(Device *gpu, DataType precision, Buffer *report, Error *err);

/* Checks a GPU, and logs the report, unless it has passed in this precision with this driver, cuBLAS and module. True
 * at once for a CPU. Several threads and processes may call it at a time, each for its own device. */
bool device_check_once(Device *device, DataType precision, Error *err);
