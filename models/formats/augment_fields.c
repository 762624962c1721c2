#include "models/formats/augment_fields.h"

#define CONFIG(name) MEMBER(AugmentConfig, name)

const Field augment_fields[] = {
    {"src_subword_nbest", CONFIG(subword_nbest[SOURCE]), .min = -1, .max = MAX_SUBWORD_NBEST},
    {"tgt_subword_nbest", CONFIG(subword_nbest[TARGET]), .min = -1, .max = MAX_SUBWORD_NBEST},
    {"src_subword_alpha", CONFIG(subword_alpha[SOURCE]), .max = 1},
    {"tgt_subword_alpha", CONFIG(subword_alpha[TARGET]), .max = 1},
    {"switchout", CONFIG(switchout.on), .max = 1, .shorthand = "transforms"},
    {"tokendrop", CONFIG(tokendrop.on), .max = 1, .shorthand = "transforms"},
    {"tokenmask", CONFIG(tokenmask.on), .max = 1, .shorthand = "transforms"},
    {"switchout_temperature", CONFIG(switchout.temperature), .max = MAX_TEMPERATURE},
    {"tokendrop_temperature", CONFIG(tokendrop.temperature), .max = MAX_TEMPERATURE},
    {"tokenmask_temperature", CONFIG(tokenmask.temperature), .max = MAX_TEMPERATURE},
    {"uppercase_ratio", CONFIG(text.uppercase), .max = 1},
    {"titlecase_ratio", CONFIG(text.titlecase), .max = 1},
    {"drop_stop_ratio", CONFIG(text.drop_stop), .max = 1},
    {"typo_ratio", CONFIG(text.typo), .max = 1},
    {"join_ratio", CONFIG(text.join), .max = 1},
    {"copy_ratio", CONFIG(text.copy), .max = 1},
    {0},
};
