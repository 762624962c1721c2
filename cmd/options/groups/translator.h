/* The option groups that describe a translator, and the translator that they describe. */
#pragma once

#include "cmd/options/groups/device.h"
#include "cmd/options/groups/dictionary.h"
#include "cmd/options/groups/transforms.h"
#include "models/translate/setup.h"

typedef struct TranslatorOptions {
    StringList models;
    int precision; /* PrecisionChoice */
    bool force_fp32, average_probabilities;

    TranslatorConfig config;
    int split; /* the index of -split's choice */
    StringList exempt_tokens;
    IntList protect; /* the indices of its choices */
    StringList protect_patterns;
    int64_t seed;
    const char *phrase_table, *encoding; /* the second is the first's, as in ReadOptions */
    DictionaryOptions dictionary;
    TransformOptions transforms;
    DeviceOptions devices;
} TranslatorOptions;

extern const Option translator_model_options[], search_options[], sampling_options[], unknown_word_options[],
    protection_options[];

/* The groups that fill a TranslatorOptions at `offset` in a command's settings. */
/* clang-format off */
#define TRANSLATOR_GROUPS(offset) \
    {"Model", translator_model_options, offset}, \
    {"Search", search_options, offset}, \
    {"Sampling", sampling_options, offset}, \
    {"Protection", protection_options, offset}, \
    {"Unknown words", unknown_word_options, offset}, \
    {"Languages and dictionary", dictionary_options, (offset) + offsetof(TranslatorOptions, dictionary)}, \
    {"Glossary", glossary_options, (offset) + offsetof(TranslatorOptions, dictionary)}, \
    {"Transforms, for a checkpoint that OpenNMT-py trained", transform_options, \
     (offset) + offsetof(TranslatorOptions, transforms)}, \
    {"Devices", device_options, (offset) + offsetof(TranslatorOptions, devices)}
/* clang-format on */

/* Quick, so that it can come first, as translator_setup_check is. */
bool translator_options_check(const TranslatorOptions *options, Error *err);
/* Only the model, which takes over the device. That is NULL, with `err` set, if it failed to open. */
LoadedModel *model_options_load(const TranslatorOptions *options, Device *device, Error *err);
/* Call translator_unload whatever the outcome. */
bool translator_load(LoadedTranslator *loaded, const TranslatorOptions *options, const Arguments *arguments,
                     Error *err);
