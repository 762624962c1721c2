/* Sums over the cards of several processes. */
#pragma once

#include "core/cuda/gpu.cuh"

/* Returns once the sums so far have ended, or were given up and the card has failed. Call it before whatever blocks
 * until the card is idle, as freeing does: a sum with a rank that has died never ends. */
void collective_outwait(Card *card);
void collective_close(Card *card);
