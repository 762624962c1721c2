#include "data/cleaning/classifier.h"

#include "core/base/random.h"

#include <math.h>

/* Stochastic gradient descent. The corpus's own pairs are drawn several times as often as those of a fault, since
 * their rare ones decide what is lost. */
enum { EPOCHS = 20, MAX_STEPS = 300000, OWN_WEIGHT = 5 };
static const float first_rate = 0.01F, weight_decay = 0.003F, max_deviations = 5, max_log_ratio = 30;

typedef struct Activations {
    float input[FEATURE_COUNT + 1], hidden[HIDDEN_UNITS], logits[CLASS_COUNT];
} Activations;

static void forward(const Classifier *classifier, const Features *features, Activations *out)
{
    float hidden[HIDDEN_UNITS] = {0};
    for (int i = 0; i <= FEATURE_COUNT; i++) {
        const float value = i < FEATURE_COUNT ? (features->values[i] - classifier->mean[i]) * classifier->scale[i] : 1;
        const float input = out->input[i] = MAX(MIN(value, max_deviations), -max_deviations);
        for (int unit = 0; unit < HIDDEN_UNITS; unit++)
            hidden[unit] += input * classifier->input[i][unit];
    }
    memcpy(out->logits, classifier->output_bias, sizeof out->logits);
    for (int unit = 0; unit < HIDDEN_UNITS; unit++) {
        out->hidden[unit] = MAX(hidden[unit], 0);
        for (int kind = 0; kind < CLASS_COUNT; kind++)
            out->logits[kind] += out->hidden[unit] * classifier->output[kind][unit];
    }
}

/* One step on the cross-entropy of the softmax. */
static void update(Classifier *classifier, const Features *features, int label, float rate)
{
    const float kept = 1 - rate * weight_decay;
    Activations a;
    forward(classifier, features, &a);
    float highest = a.logits[0], sum = 0, steps[HIDDEN_UNITS] = {0};
    for (int kind = 1; kind < CLASS_COUNT; kind++)
        highest = MAX(highest, a.logits[kind]);
    for (int kind = 0; kind < CLASS_COUNT; kind++)
        sum += a.logits[kind] = expf(MAX(a.logits[kind] - highest, -max_log_ratio));
    for (int kind = 0; kind < CLASS_COUNT; kind++) {
        const float step = rate * ((float)(kind == label) - a.logits[kind] / sum);
        classifier->output_bias[kind] += step;
        for (int unit = 0; unit < HIDDEN_UNITS; unit++) {
            steps[unit] += step * classifier->output[kind][unit];
            classifier->output[kind][unit] += step * a.hidden[unit];
        }
    }
    for (int unit = 0; unit < HIDDEN_UNITS; unit++)
        steps[unit] = a.hidden[unit] > 0 ? steps[unit] : 0;
    for (int i = 0; i <= FEATURE_COUNT; i++)
        for (int unit = 0; unit < HIDDEN_UNITS; unit++)
            classifier->input[i][unit] = kept * classifier->input[i][unit] + a.input[i] * steps[unit];
}

static void standardise(Classifier *classifier, const Examples examples[CLASS_COUNT])
{
    for (int i = 0; i < FEATURE_COUNT; i++) {
        double mean = 0, square = 0;
        for (const Examples *own = examples; own < examples + CLASS_COUNT; own++) {
            for (const Features *example = own->items; example < own->items + own->count; example++) {
                mean += (double)example->values[i] / own->count / CLASS_COUNT;
                square += (double)example->values[i] * example->values[i] / own->count / CLASS_COUNT;
            }
        }
        classifier->mean[i] = (float)mean;
        classifier->scale[i] = (float)(1 / sqrt(square - mean * mean + 1e-4));
    }
}

void classifier_train(Classifier *classifier, const Examples examples[CLASS_COUNT])
{
    *classifier = (Classifier){0};
    standardise(classifier, examples);
    Random random = {0};
    for (int unit = 0; unit < HIDDEN_UNITS; unit++) {
        for (int i = 0; i < FEATURE_COUNT; i++)
            classifier->input[i][unit] = 0.3F * (random_unit(&random) - 0.5F);
        for (int kind = 0; kind < CLASS_COUNT; kind++)
            classifier->output[kind][unit] = 0.3F * (random_unit(&random) - 0.5F);
    }
    const int period = CLASS_COUNT - 1 + OWN_WEIGHT;
    const int steps = (int)MIN((int64_t)EPOCHS * CLASS_COUNT * examples[VERDICT_KEPT].count, MAX_STEPS);
    for (int step = 0; step < steps; step++) {
        const int label = step % period < CLASS_COUNT ? step % period : VERDICT_KEPT;
        update(classifier, &examples[label].items[random_below(&random, examples[label].count)], label,
               first_rate * (1 - (float)step / (float)steps));
    }
}

void classifier_ratios(const Classifier *classifier, const Features *features, float ratios[CLASS_COUNT])
{
    Activations a;
    forward(classifier, features, &a);
    for (int kind = 0; kind < CLASS_COUNT; kind++)
        ratios[kind] = OWN_WEIGHT * expf(MIN(a.logits[kind] - a.logits[VERDICT_KEPT], max_log_ratio));
}
