/* The language pairs that a server offers, under LibreTranslate's codes, and the model for each. */
#pragma once

#include "cmd/serve/catalog.h"

enum { NO_LANGUAGE = -1, ANY_MODEL = -1 };

typedef struct ServedLanguage {
    char code[24]; /* such as de, pt-BR or zh-Hans */
    char base[4];  /* the code without its script and region */
    char name[64]; /* in English */
} ServedLanguage;

typedef struct PairTable {
    ServedLanguage *languages; /* sources and targets alike */
    struct PairSet *sets;
    int language_count, set_count;
    size_t language_capacity, set_capacity;
} PairTable;

typedef struct ServedPair {
    int model;                /* its index in the catalog */
    int language[SIDE_COUNT]; /* indices of the served languages */
    LanguagePair names;       /* what to tell the model */
} ServedPair;

/* A model's pairs are that of its -src_lang and -tgt_lang, and those that its file names. This opens each file, without
 * the weights. One that cannot be opened has only the first, and its loading will report the fault. */
void pair_table_read(PairTable *pairs, const Catalog *catalog);
void pair_table_free(PairTable *pairs);

/* The served language that fits a client's name for one best, or NO_LANGUAGE. */
int pair_table_language(const PairTable *pairs, const char *name);
/* Sets `marks`, which has a place for each language, for those that form a pair with `language` on `side`. With
 * NO_LANGUAGE it marks all that are on the other side. */
void pair_table_mark(const PairTable *pairs, int model, Side side, int language, bool *marks);
/* Another variant serves where the very language does not, such as pt-BR for pt. Among models, one whose options name
 * the pair comes first, and then the earlier. */
bool pair_table_find(const PairTable *pairs, int source, int target, ServedPair *pair);
/* The pair to begin with: that of the options, or else one from English if there is one. False if the model has none.
 */
bool pair_table_default(const PairTable *pairs, int model, ServedPair *pair);
