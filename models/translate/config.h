/* A translator's settings, and the defaults of those that depend on the model and the device. */
#pragma once

#include "data/dataset/batcher.h"
#include "data/dictionary/glossary.h"
#include "data/dictionary/post_editor.h"
#include "models/translate/language_choice.h"
#include "models/translate/loader.h"
#include "models/translate/phrase_table.h"
#include "models/translate/protection/protection.h"

/* What becomes of a user's sentences that the model cannot read. STOP copies them too, and refuses an input that
 * consists mostly of them. In the order of -on_unreadable's choices. */
typedef enum OnUnreadable { UNREADABLE_STOP, UNREADABLE_COPY, UNREADABLE_TRANSLATE } OnUnreadable;

/* Outside the search, zero is the setting that loses no text. */
typedef struct TranslatorConfig {
    SearchConfig search;                /* a beam size of 0 takes the model's default */
    bool has_length_penalty, has_alpha; /* the search's are chosen, so the model's defaults do not apply */
    LanguagePair languages;             /* the names must outlive the translator */
    int batch_size;               /* what may run at once, or 0 to suit the device. A larger sentence runs alone. */
    int batch_unit;               /* BatchUnit. A sentence costs its source tokens and two more. */
    int split;                    /* SplitMode */
    int on_unreadable;            /* OnUnreadable */
    bool keep_loops;              /* implied by a max_length */
    bool replace_unknown;         /* implied by a dictionary */
    bool align;                   /* every hypothesis gets links, and not only one that has a copied word */
    const PhraseTable *phrases;   /* NULL, or applied to the words that replace_unknown copies */
    const Dictionary *dictionary; /* NULL, or applied to each finished translation */
    PostEditConfig post_edit;
    const Glossary *glossary; /* or NULL */
    ProtectConfig protect;
} TranslatorConfig;

/* Fills in what is unset or implied, and logs which defaults came from the model. */
void translator_config_complete(TranslatorConfig *config, const LoadedModel *model);
