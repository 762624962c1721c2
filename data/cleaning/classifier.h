/* A perceptron with one hidden layer, which tells a corpus's own pairs from those with each kind of fault. */
#pragma once

#include "data/cleaning/features.h"

enum { HIDDEN_UNITS = 32 };

typedef struct Classifier {
    float mean[FEATURE_COUNT], scale[FEATURE_COUNT];
    float input[FEATURE_COUNT + 1][HIDDEN_UNITS]; /* the last row is the bias */
    float output[CLASS_COUNT][HIDDEN_UNITS], output_bias[CLASS_COUNT];
} Classifier;

typedef struct Examples {
    Features *items;
    int count; /* positive */
} Examples;

/* The classes weigh the same, however many examples each has. */
void classifier_train(Classifier *classifier, const Examples examples[CLASS_COUNT]);
/* For each class, how many times likelier these features are in its examples than in those of VERDICT_KEPT. */
void classifier_ratios(const Classifier *classifier, const Features *features, float ratios[CLASS_COUNT]);
