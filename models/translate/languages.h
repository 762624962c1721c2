/* Tells a multilingual model its languages, by a prompt before each sentence. For a Marian model the prompt is a tag
 * such as >>deu<<. That may also stand in the text, where it holds until the next one, and overrules the prompt. */
#pragma once

#include "models/translate/language_choice.h"
#include "tokenizers/encode.h"

typedef struct Languages {
    const Codec *codec;
    Prompts prompts[SIDE_COUNT]; /* the codec's, or one for each of its tags */
    bool reads_tags;
    Buffer tags; /* all of them, with a space before each */
} Languages;

Languages languages_of(const Codec *codec);
void languages_free(Languages *languages);

/* Appends the prompt's tokens, each followed by a space. */
void languages_cut_prompt(const Languages *languages, const Prompt *prompt, Buffer *tokens);
/* Sets each side's prompt as prompt_choose does, or to NULL where none is to be added: the side has no prompts, or has
 * a prefix in their place, or is left to find its tags in the text. */
bool languages_choose(const Languages *languages, LanguagePair wanted, PromptPair *pair, Error *err);
/* The same for fine-tuning. It changes `languages->prompts` into those of the fine-tuned model. */
bool languages_choose_for_tuning(Languages *languages, LanguagePair wanted, PromptPair *pair, Error *err);
/* Fails for a language that the model lacks, but not for one that is not given. */
bool languages_check(const Languages *languages, LanguagePair wanted, Error *err);
/* Of the names of a dictionary's columns, those that are meant for the model too. */
LanguagePair languages_among_columns(const Languages *languages, LanguagePair columns);

/* Checks the tags in the source. A prompt that is a tag goes before the source, unless that begins with one. Any other
 * is left in `tokens`, for encoded_line_add_prompt. The target's goes into `source->target_prompt`. */
bool languages_apply(const Languages *languages, PromptPair pair, EncodedLine *source, Buffer *tokens, Error *err);
/* For a source without a tag. Fails if the model would have to guess among several languages. */
bool languages_check_untagged(const Languages *languages, Error *err);
