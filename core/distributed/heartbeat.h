/* A thread that trades heartbeats with the other ranks. It passes on requests to stop and to save, and tells a rank
 * that is busy from one that is gone. Every use of the link goes through here. */
#pragma once

#include "core/distributed/transport.h"

typedef struct HeartbeatMonitor HeartbeatMonitor;

enum { RANK_NAME_SIZE = 96 };

/* Takes over the link, also on failure. A rank is lost after `patience` seconds of silence. */
HeartbeatMonitor *heartbeat_start(Transport *transport, double patience, Error *err);
/* What messages call a rank. */
void heartbeat_name(HeartbeatMonitor *monitor, int rank, const char *name);

/* Fails once any rank is lost, or has left without doing its part. */
bool heartbeat_run(HeartbeatMonitor *monitor, const Collective *collective, Error *err);
/* Gives `err` the error of another rank, under its name. */
void heartbeat_quote(HeartbeatMonitor *monitor, int rank, const Error *quoted, Error *err);

/* See team.h for these three. */
bool heartbeat_is_broken(HeartbeatMonitor *monitor);
void heartbeat_guard(HeartbeatMonitor *monitor, bool guarded);
bool heartbeat_leave(HeartbeatMonitor *monitor, bool ok, Error *err);
