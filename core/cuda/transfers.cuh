/* Copies between the host and a card, through pinned buffers so that neither waits for the other. */
#pragma once

#include "core/cuda/gpu.cuh"

/* On failure too, the card is for transfers_close. */
bool transfers_open(Card *card);
void transfers_close(Card *card);
