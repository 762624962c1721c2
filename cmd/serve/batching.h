/* Passes the sentences of many orders through one translator. The orders take turns, a sentence each, and between two
 * turns the oldest gets one. One thread at a time may use it. */
#pragma once

#include "cmd/serve/capacity.h"
#include "cmd/serve/request.h"

typedef struct Activity {
    int64_t waiting, running; /* sentences; a line that was split runs as several */
    int64_t sentences, source_tokens, target_tokens;
    double busy_seconds;
} Activity;

typedef struct Batching {
    Translator *translator; /* NULL while the model is not loaded */
    bool force_target, with_links, repeatable;
    RequestList *done; /* where orders go that are finished, failed or abandoned */
    Activity activity;
    Capacity capacity;
    bool is_broken; /* a step failed, and no probe has succeeded since */

    TranslateRequest **requests;
    struct Task *tasks;
    int request_count, task_count, turn, unstarted;
    bool oldest_is_next;
    size_t request_capacity, task_capacity;
    uint64_t drawn;
} Batching;

void batching_add(Batching *batching, TranslateRequest *request);
/* Drops abandoned orders, lets sentences join, and takes one step. A failure fails the orders that had a part in it. */
void batching_step(Batching *batching);
/* While no sentence is with the translator: tries one step on a short text, and sets is_broken. */
void batching_probe(Batching *batching);
void batching_fail_all(Batching *batching, const char *message);
void batching_free(Batching *batching);
