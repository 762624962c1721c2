/* The consistency loss of R-Drop (Liang et al., 2021). Each pair goes through the model twice, with different dropout.
 * For the two predictions p and q of a target token, the loss is
 *
 *     (cross_entropy(p) + cross_entropy(q)) / 2 + weight * (KL(p || q) + KL(q || p)) / 2
 *
 * with gradients through both. That is half of R-Drop's loss with alpha = 2 * weight. */
#pragma once

#include "models/network/model.h"

/* As model_loss, for a training pass. `totals` gets the mean of the two cross-entropies and of the two counts of
 * correct tokens, so that perplexity and accuracy compare with those of other runs. */
void consistency_loss(Pass *p, const Model *model, const Batch *batch, int first_sentence, float smoothing,
                      float weight, Totals *totals);
