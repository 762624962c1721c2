#include "data/corpus/new_pieces.h"

#include "core/base/memory.h"
#include "core/base/span.h"
#include "data/corpus/subwords.h"
#include "tokenizers/sentencepiece.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

#include <math.h>

/* Unicode lays scripts out in blocks of about this size, which stand in for them here. */
enum { BLOCK_SIZE = 128, BLOCK_COUNT = 0x110000 / BLOCK_SIZE };
/* A script is missing if one in this many of its letters in the text is. T5 has the 14 commonest Cyrillic letters, and
 * lacks a quarter of a Russian text's; of German's accented letters it lacks one in a hundred. */
enum { LETTERS_PER_MISSING = 10 };
/* With this much text for each piece, nearly all occur often enough to be learnt. */
enum { LETTERS_PER_PIECE = 200 };

typedef struct Block {
    int64_t letters, missing;
} Block;

static bool is_of_missing_script(const Block *blocks, int32_t character)
{
    const Block block = blocks[character / BLOCK_SIZE];
    return LETTERS_PER_MISSING * block.missing > block.letters && (is_letter(character) || is_accent(character));
}

static int count_missing_script(const Block *blocks, Span text)
{
    int count = 0;
    while (text.size)
        count += is_of_missing_script(blocks, text_next_character(&text));
    return count;
}

static float lowest_score(const PieceList *model)
{
    float lowest = 0;
    for (int32_t id = 0; id < vocab_size(model->texts); id++)
        lowest = fminf(lowest, piece_list_at(model, id).score);
    return lowest;
}

static void add_characters(const PieceList *model, const Counter *words, Block *blocks, PieceList *added)
{
    const float score = lowest_score(model);
    for (int32_t id = 0; id < words->counted; id++) {
        for (Span word = vocab_token(words->tokens, id); word.size;) {
            const int32_t code = text_next_character(&(Span){word.data, word.size});
            const Span character = text_next_character_bytes(&word);
            const bool is_missing = vocab_find(model->texts, character) == NO_ID;
            if (is_missing)
                piece_list_add(added, (Piece){character, score, PIECE_NORMAL});
            if (is_letter(code)) {
                blocks[code / BLOCK_SIZE].letters += words->counts[id];
                blocks[code / BLOCK_SIZE].missing += is_missing ? words->counts[id] : 0;
            }
        }
    }
}

/* Counts the words, without word marks, that have letters of a missing script. Returns the number of such letters. */
static int64_t select_words(const Counter *words, const Block *blocks, Counter *selected, Vocab *alphabet)
{
    int64_t letters = 0;
    for (int32_t id = 0; id < words->counted; id++) {
        for (Span rest = vocab_token(words->tokens, id); rest.size;) {
            Span word = text_shorten(span_cut(&rest, WORD_MARK), SUBWORD_SAMPLE_BYTES);
            const int count = count_missing_script(blocks, word);
            if (!count)
                continue;
            letters += count * words->counts[id];
            counter_add(selected, counter_intern(selected, word), words->counts[id]);
            while (word.size)
                vocab_add(alphabet, text_next_character_bytes(&word));
        }
    }
    return letters;
}

/* A BPE model gets all the merges, after its own. A unigram model gets the pieces that the words end up with. */
static void add_learnt(const PieceList *model, const Tokenizer *tokenizer, const Counter *words, const Block *blocks,
                       PieceList *added)
{
    AUTO(piece_list_free) PieceList learnt = piece_list_read(tokenizer_model(tokenizer).bytes);
    AUTO_FREE double *uses = mem_alloc(vocab_size(learnt.texts), sizeof *uses);
    AUTO(buffer_free) Buffer pieces = {0};
    double total = 0;
    for (int32_t id = 0; id < words->counted; id++) {
        buffer_truncate(&pieces, 0);
        tokenizer_split(tokenizer, vocab_token(words->tokens, id), &pieces);
        for (Span rest = buffer_span(&pieces), piece; tokenizer_next_piece(&rest, &piece);) {
            const int32_t found = vocab_find(learnt.texts, piece);
            if (found != NO_ID)
                uses[found] += (double)words->counts[id];
            total += (double)words->counts[id];
        }
    }
    const float lowest = lowest_score(model);
    for (int32_t id = 0; id < vocab_size(learnt.texts); id++) {
        const Piece piece = piece_list_at(&learnt, id);
        const bool is_text = piece.type == PIECE_NORMAL || piece.type == PIECE_UNUSED;
        if (is_text && (model->is_bpe || uses[id] > 0) && count_missing_script(blocks, piece.text) &&
            vocab_find(model->texts, piece.text) == NO_ID)
            piece_list_add(added, (Piece){piece.text, model->is_bpe ? lowest - (float)id : (float)log(uses[id] / total),
                                          PIECE_NORMAL});
    }
}

bool new_pieces_find(const PieceList *model, const Counter *words, int most_learnt, uint64_t seed, PieceList *added,
                     Error *err)
{
    AUTO_FREE Block *blocks = mem_alloc(BLOCK_COUNT, sizeof *blocks);
    add_characters(model, words, blocks, added);
    AUTO(counter_free) Counter selected = counter_create();
    AUTO_PTR(vocab_free) Vocab *alphabet = vocab_create();
    vocab_add(alphabet, span_of(UNK_TOKEN));
    vocab_add(alphabet, span_of(WORD_MARK));
    const int64_t letters = select_words(words, blocks, &selected, alphabet);
    const int merges = (int)MIN(letters / LETTERS_PER_PIECE, most_learnt);
    if (!merges)
        return true;
    Tokenizer *tokenizer;
    if (!subwords_train_on_words(&selected, vocab_size(alphabet) + merges, &(Random){seed}, &tokenizer, err))
        return false;
    add_learnt(model, tokenizer, &selected, blocks, added);
    tokenizer_free(tokenizer);
    return true;
}
