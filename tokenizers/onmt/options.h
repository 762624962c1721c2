/* The settings of OpenNMT's tokenizer, pyonmttok, as far as ferry has them, and the marks that it puts on tokens. */
#pragma once

#include "tokenizers/sentencepiece.h"

#define ONMT_JOINER "\uffed"
#define ONMT_SPACER WORD_MARK
#define PLACEHOLDER_OPEN "\uff5f"
#define PLACEHOLDER_CLOSE "\uff60"
#define CASE_MODIFIER PLACEHOLDER_OPEN "mrk_case_modifier_C" PLACEHOLDER_CLOSE
#define CASE_REGION_BEGIN PLACEHOLDER_OPEN "mrk_begin_case_region_U" PLACEHOLDER_CLOSE
#define CASE_REGION_END PLACEHOLDER_OPEN "mrk_end_case_region_U" PLACEHOLDER_CLOSE
#define CASE_MARKUP_TOKENS CASE_MODIFIER " " CASE_REGION_BEGIN " " CASE_REGION_END " "

/* Files hold the values of these three enumerations. The lists have pyonmttok's names for them. */
#define ONMT_MODE_NAMES "conservative aggressive char space none"
typedef enum OnmtMode { ONMT_CONSERVATIVE, ONMT_AGGRESSIVE, ONMT_CHAR, ONMT_SPACE, ONMT_NONE, ONMT_MODES } OnmtMode;

#define ONMT_FLAG_NAMES                                                                                                \
    "joiner_annotate joiner_new spacer_annotate spacer_new case_markup segment_case segment_numbers no_substitution "  \
    "preserve_placeholders preserve_segmented_tokens"
typedef enum OnmtFlag {
    ONMT_JOINER_ANNOTATE,
    ONMT_JOINER_NEW,
    ONMT_SPACER_ANNOTATE,
    ONMT_SPACER_NEW,
    ONMT_CASE_MARKUP,
    ONMT_SEGMENT_CASE,
    ONMT_SEGMENT_NUMBERS,
    ONMT_NO_SUBSTITUTION,
    ONMT_PRESERVE_PLACEHOLDERS,
    ONMT_PRESERVE_SEGMENTED,
    ONMT_FLAGS
} OnmtFlag;

typedef enum OnmtSubwords { ONMT_NO_SUBWORDS, ONMT_SENTENCEPIECE, ONMT_BPE, ONMT_SUBWORD_KINDS } OnmtSubwords;

typedef struct OnmtOptions {
    OnmtMode mode;
    bool flags[ONMT_FLAGS];
    char joiner[16];
    OnmtSubwords subwords;
} OnmtOptions;

bool onmt_options_set_joiner(OnmtOptions *options, Span joiner, Error *err);
/* Turns on the flags that other settings imply, and refuses those that contradict each other. */
bool onmt_options_complete(OnmtOptions *options, Error *err);

void onmt_options_save(const OnmtOptions *options, Buffer *bytes);
/* Takes them off the start of `bytes`. */
bool onmt_options_load(OnmtOptions *options, Span *bytes, Error *err);
