/* A snapshot in Prometheus's text format. */
#pragma once

#include "cmd/serve/statistics.h"

#define PROMETHEUS_TYPE "text/plain; version=0.0.4; charset=utf-8"

void prometheus_append(Buffer *text, const Snapshot *snapshot);
