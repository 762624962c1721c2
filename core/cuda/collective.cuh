/* Sums over the cards of several processes. */
#pragma once

#include "core/cuda/card.cuh"

/* Returns once no sum is holding the card's stream up: they have ended, or were given up and the card has failed. */
void collective_outwait(Card *card);
void collective_close(Card *card);
