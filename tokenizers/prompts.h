/* The languages of a multilingual model. It is told what to do by a prompt before each source sentence: words, such as
 * T5's "translate English to German:", or one token, such as MADLAD's "<2de>". */
#pragma once

#include "core/base/bytes.h"
#include "tokenizers/batch.h"

typedef struct Prompt {
    char *language[SIDE_COUNT]; /* as the model spells them. The source is "" if the prompt is for any. */
    char *text;                 /* the source's tokenizer cuts it like any other text */
} Prompt;

/* Zero is a model that names no languages. */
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
Prompts prompts_copy(const Prompts *prompts);
void prompts_free(Prompts *prompts);

/* Appends nothing for a model that names no languages. */
void prompts_save(const Prompts *prompts, Buffer *bytes);
/* Into zeroed `prompts`, which the caller frees. False if the bytes are damaged. */
bool prompts_load(Prompts *prompts, Span bytes);
