/* A thread that trades pulses with the other ranks. It passes on requests to stop and to save, and tells a rank that
 * is busy from one that is gone. Every use of the link goes through here. */
#pragma once

#include "core/distributed/transport.h"

typedef struct Watch Watch;

enum { RANK_NAME_SIZE = 96 };

/* Takes over the link, also on failure. A rank is lost after `patience` seconds of silence. */
Watch *watch_start(Link *link, double patience, Error *err);
/* What messages call a rank. */
void watch_name(Watch *watch, int rank, const char *name);

/* Fails once any rank is lost, or has left without doing its part. */
bool watch_run(Watch *watch, const Collective *collective, Error *err);
/* Gives `err` the error of another rank, under its name. */
void watch_quote(Watch *watch, int rank, const Error *quoted, Error *err);

/* See team.h for these three. */
bool watch_is_broken(Watch *watch);
void watch_guard(Watch *watch, bool guarded);
bool watch_leave(Watch *watch, bool ok, Error *err);
