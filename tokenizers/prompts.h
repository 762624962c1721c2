/* The languages of a multilingual model. It is told what to do by a prompt before each source sentence: words, such as
 * T5's "translate English to German:", or one token, such as MADLAD's "<2de>".
 *
 * NLLB and its like have a prompt on each side: a language token before the source, and another as the forced first
 * token of the translation. So each side has its own list of prompts. */
#pragma once

#include "core/base/bytes.h"
#include "tokenizers/batch.h"

typedef struct Prompt {
    char *language[SIDE_COUNT]; /* as the model spells them. A side is "" if the prompt is for any. */
    char *text;                 /* a language token, or text for the tokenizer. A target's is always one token. */
} Prompt;

/* The prompts for one pair of languages. Each may be NULL. */
typedef struct PromptPair {
    const Prompt *side[SIDE_COUNT];
} PromptPair;

/* Zero is a side without prompts. */
typedef struct Prompts {
    Prompt *items;
    int count;
    size_t capacity;
    int tuned;  /* 1 + the index of the one that the model was last fine-tuned with, or 0 */
    char *form; /* NULL, or the prompt for a new pair, with {source} and {target} for the English names */
} Prompts;

/* These copy their arguments, which are valid UTF-8. */
void prompts_add(Prompts *prompts, Span source, Span target, Span text);
void prompts_set_form(Prompts *prompts, Span form);
/* 1 + the index of the last prompt with this text, which may be NULL, or 0. */
int prompts_find(const Prompts *prompts, const char *text);
/* The one that the model was last fine-tuned with, or NULL. */
const Prompt *prompts_tuned(const Prompts *prompts);
Prompts prompts_copy(const Prompts *prompts);
void prompts_free(Prompts *prompts);

/* Appends nothing for a model that names no languages. */
void prompts_save(const Prompts *prompts, Buffer *bytes);
/* Into zeroed `prompts`, which the caller frees. False if the bytes are damaged. */
bool prompts_load(Prompts *prompts, Span bytes);
