#include "data/score/metrics.h"

#include <math.h>

void score_counts_add(ScoreCounts *sum, const ScoreCounts *counts)
{
    sum->bleu.reference_length += counts->bleu.reference_length;
    for (int n = 0; n < BLEU_ORDERS; n++) {
        sum->bleu.predicted[n] += counts->bleu.predicted[n];
        sum->bleu.matched[n] += counts->bleu.matched[n];
    }
    for (int n = 0; n < CHRF_ORDERS; n++) {
        sum->chrf.predicted[n] += counts->chrf.predicted[n];
        sum->chrf.reference[n] += counts->chrf.reference[n];
        sum->chrf.matched[n] += counts->chrf.matched[n];
    }
}

Bleu bleu_score(const BleuCounts *counts)
{
    Bleu bleu = {.brevity_penalty = 1};
    double length = (double)counts->predicted[0], reference_length = (double)counts->reference_length;
    if (length < reference_length)
        bleu.brevity_penalty = length > 0 ? exp(1 - reference_length / length) : 0;
    if (counts->matched[0] == 0)
        return bleu;

    double log_sum = 0, smoothed_match = 1;
    for (int n = 0; n < BLEU_ORDERS; n++) {
        if (counts->predicted[n] == 0)
            return bleu;
        if (counts->matched[n] == 0)
            smoothed_match /= 2;
        double matched = counts->matched[n] ? (double)counts->matched[n] : smoothed_match;
        bleu.precisions[n] = 100 * matched / (double)counts->predicted[n];
        log_sum += log(bleu.precisions[n]);
    }
    bleu.score = bleu.brevity_penalty * exp(log_sum / BLEU_ORDERS);
    return bleu;
}

double chrf_score(const ChrfCounts *counts)
{
    const double beta_squared = 4;
    double precision = 0, recall = 0;
    int orders = 0;
    for (int n = 0; n < CHRF_ORDERS; n++) {
        if (counts->predicted[n] > 0 && counts->reference[n] > 0) {
            precision += (double)counts->matched[n] / (double)counts->predicted[n];
            recall += (double)counts->matched[n] / (double)counts->reference[n];
            orders++;
        }
    }
    if (precision == 0)
        return 0;
    precision /= orders;
    recall /= orders;
    return 100 * ((1 + beta_squared) * precision * recall / (beta_squared * precision + recall));
}
