/* From a user's options to a translator, with its model and the files that it uses. The commands and the public API
 * both come through here, so that the same options give the same text. */
#pragma once

#include "data/dictionary/loading.h"
#include "models/translate/languages.h"
#include "models/translate/translator.h"

/* Unfinished translations record the indices of these. After "none", -protect's are in ProtectKind's order. */
#define SPLIT_CHOICES "never auto always"
#define UNREADABLE_CHOICES "stop copy translate"
#define PROTECT_CHOICES "all none urls emails placeholders emoji unknown numbers letterless capitals tags"

enum { MAX_BATCH_SIZE = 1 << 20 };

typedef struct TranslatorSetup {
    LoaderConfig model;                                      /* without its device */
    Device *(*open_device)(const void *context, Error *err); /* it gets the model's context */
    TranslatorConfig config;                                 /* without what follows from the members below */
    int split;                                               /* an index of SPLIT_CHOICES */
    unsigned protect;                                        /* a bit for each index of PROTECT_CHOICES */
    const char *const *patterns;
    int pattern_count;
    int64_t seed;                        /* unless it is positive, a new one is drawn */
    const char *phrase_table, *encoding; /* the second is for the first and the glossary, as in ReadOptions */
    DictionaryOptions dictionary;        /* with the languages, whose names must outlive the translator */
} TranslatorSetup;

typedef struct LoadedTranslator {
    PhraseTable *phrases;
    UserPatterns *patterns;
    LoadedDictionary dictionary;
    Glossary *glossary;
    LoadedModel *model;
    Translator *translator;
} LoadedTranslator;

/* Quick, so that it can come first: refuses contradictions and unreadable models, and warns of options that others
 * leave without effect. */
bool translator_setup_check(const TranslatorSetup *setup, Error *err);
/* Reads the files, the quickest first. Call translator_unload whatever the outcome. */
bool translator_setup_load(const TranslatorSetup *setup, LoadedTranslator *loaded, Error *err);
void translator_unload(LoadedTranslator *loaded);

/* -src_lang and -tgt_lang as they were typed; one that was not is empty. */
LanguagePair given_languages(const DictionaryOptions *options);
/* What they ask of the model. */
LanguagePair languages_for_model(const DictionaryOptions *options, const Languages *languages);
