/* Finds a model's prompt for the languages that a user names, or explains what the model has instead. */
#pragma once

#include "tokenizers/prompts.h"

/* As the user typed them. One that is not given is empty. */
typedef struct LanguagePair {
    Span name[SIDE_COUNT];
} LanguagePair;

/* Fails for a language that the model lacks, but not for one that is not given. */
bool prompt_check_languages(const Prompts *prompts, LanguagePair wanted, Error *err);
/* A language may be left out where the other leaves one prompt, or fits the one that the model was fine-tuned with.
 * There must be a prompt to choose from. Returns NULL on failure. */
const Prompt *prompt_choose(const Prompts *prompts, LanguagePair wanted, Error *err);
/* The same for fine-tuning: it marks the prompt as the tuned one, and makes it from the form if the pair is new. A
 * model without prompts needs no languages, and then `tuned` stays 0. */
bool prompt_choose_for_tuning(Prompts *prompts, LanguagePair wanted, Error *err);
/* Makes the prompt for a pair from the form, and marks it as the tuned one. With `any_name`, a language that ferry does
 * not know goes into it as it was typed. */
bool prompt_add_pair(Prompts *prompts, LanguagePair pair, bool any_name, Error *err);
