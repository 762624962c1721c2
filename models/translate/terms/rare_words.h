/* The dictionary pass for the words that a subword model never saw in training. It has no <unk> for them, and spells
 * out some other word or writes none. Each becomes a requirement, which is checked and placed but never forced. A
 * published model has no record of its words, so there any word of several pieces may be one. One
 * thread at a time may use it. */
#pragma once

#include "data/dictionary/post_editor.h"
#include "models/translate/protection/requirements.h"

typedef struct RareWords RareWords;

/* NULL where the model's rare words cannot be told, as for a word model. The dictionary and the codec must outlive it.
 */
RareWords *rare_words_create(const Dictionary *dictionary, const PostEditConfig *config, const Codec *codec);
void rare_words_free(RareWords *rare);

/* What one sentence's requirements point to. Zero it once, and reuse it. */
typedef struct RareText {
    Buffer senses;
    Buffer misses; /* as a PostEditor lists them */
} RareText;

/* Adds a REQUIRED_SENSE or a REQUIRED_NAME for each such word that no requirement covers. */
void rare_words_find(RareWords *rare, Span text, ByteRange within, Requirements *list, RareText *store);
/* Whether neither the vocabulary nor the dictionary has the word of a translation, even as the end of a compound. */
bool rare_words_is_made_up(RareWords *rare, Span word);
