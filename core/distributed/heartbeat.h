/* A thread that sends heartbeats to the other ranks, and detects a rank that has died or hangs, as opposed to one that
 * is busy. Heartbeats also carry requests to stop and to save. Every use of the transport goes through this file. */
#pragma once

#include "core/distributed/transport.h"

typedef struct HeartbeatMonitor HeartbeatMonitor;

enum { RANK_NAME_SIZE = 96 };

/* Takes ownership of the transport, also on failure. A rank is lost after `timeout` seconds without a heartbeat. */
HeartbeatMonitor *heartbeat_start(Transport *transport, double timeout, void (*on_hang)(const Error *), Error *err);
/* Sets a rank's name for error messages. */
void heartbeat_set_name(HeartbeatMonitor *monitor, int rank, const char *name);

/* Runs a collective. Fails once any rank is lost, or has left without taking part. */
bool heartbeat_run(HeartbeatMonitor *monitor, const Collective *collective, Error *err);
/* Copies another rank's error to `err`, prefixed with that rank's name. */
void heartbeat_peer_error(HeartbeatMonitor *monitor, int rank, const Error *peer_error, Error *err);

/* process_group.h gives the contracts of these four, as distributed_is_broken and so on. */
bool heartbeat_is_broken(HeartbeatMonitor *monitor);
void heartbeat_set_watchdog(HeartbeatMonitor *monitor, bool armed);
bool heartbeat_leave(HeartbeatMonitor *monitor, bool ok, Error *err);
void heartbeat_close(HeartbeatMonitor *monitor);
