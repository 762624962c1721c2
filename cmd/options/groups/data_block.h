/* Reads OpenNMT-py 3.x's `data:` block into a preprocessing job. */
#pragma once

#include "cmd/options/groups/corpora.h"
#include "data/corpus/preprocess.h"

typedef struct DataBlock {
    PreprocessJob job; /* with its corpora, text rules and vocabulary rules filled in; it borrows from the options */
    CorpusText *corpora;
    Tokenizer *tokenizers[SIDE_COUNT];
    Buffer *prefixes; /* [corpus_count + 1][SIDE_COUNT]: each corpus's, then the model's */
} DataBlock;

/* Free the block whether or not this succeeds. */
bool data_block_read(DataBlock *block, const CorporaOptions *options, const Arguments *arguments, Error *err);
/* A bit for each Transform of the corpus with this id. Without a block, or for an unknown id, those of -transforms. */
unsigned data_block_transforms(const CorporaOptions *options, const char *corpus);
void data_block_free(DataBlock *block);
