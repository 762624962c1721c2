#include "data/corpus/subwords.h"

#include "core/base/memory.h"
#include "core/base/progress.h"
#include "core/io/file.h"
#include "tokenizers/byte_piece.h"
#include "tokenizers/capitals.h"
#include "tokenizers/nfc.h"
#include "tokenizers/piece_list.h"
#include "tokenizers/plain.h"
#include "tokenizers/sentencepiece.h"
#include "tokenizers/text.h"

enum { MAX_MODEL_BYTES = 1 << 26, SAMPLE_LINES = 200000 };
/* One source line in this many also counts in capitals. Without pieces of their own, such words are spelled letter by
 * letter, and text noise cannot teach a small model to read them. */
enum { LINES_PER_CAPITALS = 10 };
enum { MIN_WORDS = 50000, WORDS_PER_PIECE = 3 };

/* A model begins with a piece, and each piece has a score: protobuf tags them with these two characters. */
static bool is_sentencepiece(Span bytes)
{
    return bytes.size && bytes.data[0] == '\n' && memchr(bytes.data, 0x15, MIN(bytes.size, 64));
}

/* Models and data sets identify BPE codes by their bytes, so codes that parse as they are must not be rewritten. */
static bool are_plain_codes(Span bytes)
{
    return bytes.size && text_valid_prefix(bytes) == bytes.size && memchr(bytes.data, '\n', bytes.size) &&
           !memchr(bytes.data, '\0', bytes.size) &&
           !memmem(bytes.data + 1, bytes.size - 1, TEXT_BYTE_ORDER_MARK, strlen(TEXT_BYTE_ORDER_MARK));
}

bool subwords_load(const char *path, Tokenizer **tokenizer, Error *err)
{
    *tokenizer = NULL;
    AUTO(buffer_free) Buffer contents = {0};
    bool ok = file_read_whole(path, MAX_MODEL_BYTES, &contents, err);
    TokenizerKind kind = is_sentencepiece(buffer_span(&contents)) ? TOKENIZER_SENTENCEPIECE : TOKENIZER_BPE;
    if (ok && kind == TOKENIZER_BPE && !are_plain_codes(buffer_span(&contents)) && lines_can_reopen(path)) {
        buffer_truncate(&contents, 0);
        /* A merge may join a letter to its accent, which NFC would spoil. */
        ok = lines_read_whole(path, &(ReadOptions){.raw = true}, MAX_MODEL_BYTES, &contents, err) ||
             fail_within(err, "not a SentencePiece model; read as BPE codes");
    }
    Span bytes = buffer_span(&contents);
    if (ok && !tokenizer_create((SubwordModel){kind, bytes}, tokenizer, err))
        ok = kind == TOKENIZER_BPE ? fail_within(err, "%s: not a SentencePiece model; read as BPE codes", path)
                                   : fail_within(err, "%s", path);
    return ok;
}

typedef struct SampledLine {
    Buffer text;
    bool also_in_capitals;
    CaseRules case_rules;
} SampledLine;

/* A reservoir sample: each line that was offered is equally likely to be in it. */
typedef struct Sample {
    SampledLine *lines; /* [SAMPLE_LINES] */
    uint64_t offered;
    Random random;
    const SubwordTraining *training;
    Buffer visible, normal;
} Sample;

static void offer(Sample *sample, Span line, Side side, CaseRules case_rules)
{
    Span word, rest = line;
    if (!text_next_word(&rest, &word))
        return;
    uint64_t slot = sample->offered++;
    if (slot >= SAMPLE_LINES)
        slot = random_below(&sample->random, sample->offered);
    if (slot >= SAMPLE_LINES)
        return;
    rest = (Span){word.data, line.data + line.size - word.data};
    if (!sample->training->keep_characters)
        rest = plain_visible_text(rest, &sample->visible);
    rest = text_shorten(nfc_view(rest, &sample->normal), SUBWORD_SAMPLE_BYTES);
    SampledLine *kept = &sample->lines[slot];
    buffer_free(&kept->text);
    (sample->training->fold_case ? text_append_lower : buffer_append)(&kept->text, rest);
    kept->also_in_capitals =
        side == SOURCE && sample->offered % LINES_PER_CAPITALS == 0 && is_cased(buffer_span(&kept->text));
    kept->case_rules = case_rules;
}

static bool sample_side(Sample *sample, const CorpusText *corpus, Side side, Error *err)
{
    AUTO(pairs_close) PairReader reader = {0};
    AUTO(text_block_free) TextBlock block = {0};
    Span pairs[BLOCK_PAIRS][SIDE_COUNT];
    /* The first pass reads both sides, so that unequal files are refused before any piece is learnt. */
    bool ok = side == SOURCE ? pairs_open(&reader, corpus, 0, err) : pairs_open_side(&reader, corpus, side, err);
    Progress progress = progress_start("Sampling", 0, pairs_total(&reader));
    while (ok && !reader.ended) {
        ok = pairs_read(&reader, &block, err);
        text_block_split(&block, pairs);
        /* Judged block by block, since the corpora may be in different languages. */
        const CaseRules case_rules = case_rules_of_text(buffer_span(&block.text[side]));
        for (int i = 0; i < block.count; i++)
            offer(sample, pairs[i][side], side, case_rules);
        progress_update(&progress, pairs_done(&reader));
    }
    progress_finish(&progress);
    return ok;
}

static void count_words(Span text, Counter *words)
{
    for (Span word; text_next_word(&text, &word);)
        counter_add(words, counter_intern(words, word), 1);
}

static void count_sample(const Sample *sample, Counter *words)
{
    for (const SampledLine *line = sample->lines; line < sample->lines + MIN(sample->offered, SAMPLE_LINES); line++) {
        AUTO(buffer_free) Buffer capitals = {0};
        if (line->also_in_capitals)
            append_capitals(&capitals, buffer_span(&line->text), line->case_rules);
        count_words(buffer_span(&line->text), words);
        count_words(buffer_span(&capitals), words);
    }
}

/* The expected number of words left after downsampling those with a count below `threshold`. */
static double words_left(const Counter *words, int64_t threshold)
{
    double left = 0;
    for (int32_t id = 0; id < words->counted; id++)
        left += MIN((double)words->counts[id] / (double)threshold, 1);
    return left;
}

static bool has_new_character(Vocab *characters, Span word)
{
    int32_t known = vocab_size(characters);
    while (word.size)
        vocab_add(characters, text_next_character_bytes(&word));
    return vocab_size(characters) > known;
}

/* The trainer's time and memory grow steeply with the number of distinct words. So rare words are dropped at random,
 * and the counts of those kept are raised to match: every pair of characters keeps its expected count. */
static size_t downsample_words(const Counter *words, int limit, Random *random, CountedWord *kept)
{
    int64_t threshold = 1;
    while (words_left(words, threshold) > limit)
        threshold += 1 + threshold / 8;
    AUTO_PTR(vocab_free) Vocab *characters = vocab_create();
    size_t count = 0;
    for (int32_t id = 0; id < words->counted; id++) {
        CountedWord word = {vocab_token(words->tokens, id), words->counts[id]};
        bool needed = has_new_character(characters, word.text);
        bool drawn = (int64_t)random_below(random, threshold) < word.count;
        word.count = drawn ? MAX(word.count, threshold) : word.count;
        if (needed || drawn)
            kept[count++] = word;
    }
    return count;
}

bool subwords_train_on_words(const Counter *words, int size, Random *random, Tokenizer **tokenizer, Error *err)
{
    AUTO_FREE CountedWord *kept = mem_alloc(words->counted, sizeof *kept);
    const size_t count = downsample_words(words, MAX(MIN_WORDS, WORDS_PER_PIECE * size), random, kept);
    AUTO(buffer_free) Buffer model = {0};
    return sentencepiece_train(kept, count, size, &model, err) &&
           tokenizer_create((SubwordModel){TOKENIZER_SENTENCEPIECE, buffer_span(&model)}, tokenizer, err);
}

/* The bytes are added after training, so that they take none of the pieces that were asked for. */
static bool train_with_bytes(const Counter *words, int size, Random *random, Tokenizer **tokenizer, Error *err)
{
    Tokenizer *learnt;
    if (!subwords_train_on_words(words, size, random, &learnt, err))
        return false;
    AUTO(piece_list_free) PieceList pieces = piece_list_read(tokenizer_model(learnt).bytes);
    tokenizer_free(learnt);
    piece_list_add_byte_fallback(&pieces);
    AUTO(buffer_free) Buffer model = {0};
    piece_list_write(&pieces, &model);
    return tokenizer_create((SubwordModel){TOKENIZER_SENTENCEPIECE, buffer_span(&model)}, tokenizer, err);
}

bool subwords_train(const CorpusText *corpora, int count, const SubwordTraining *training, Tokenizer **tokenizer,
                    Error *err)
{
    *tokenizer = NULL;
    Sample sample = {mem_alloc(SAMPLE_LINES, sizeof(SampledLine)), .random = {training->seed}, training};
    bool ok = true;
    const char *path = NULL;
    for (const CorpusText *corpus = corpora; corpus < corpora + count; corpus++) {
        for (Side side = SOURCE; side < SIDE_COUNT && ok; side++) {
            if (corpus->validation || !training->sides[side])
                continue;
            path = path ? path : corpus->path[side];
            ok = sample_side(&sample, corpus, side, err);
        }
    }
    buffer_free(&sample.visible);
    buffer_free(&sample.normal);
    AUTO(counter_free) Counter words = counter_create();
    count_sample(&sample, &words);
    for (int i = 0; i < SAMPLE_LINES; i++)
        buffer_free(&sample.lines[i].text);
    free(sample.lines);
    return ok && (words.counted > 0 || fail(err, "%s: has no text to learn pieces from", path)) &&
           (training->size < BYTE_PIECES ? subwords_train_on_words : train_with_bytes)(&words, training->size,
                                                                                       &sample.random, tokenizer, err);
}

bool subwords_count_unseen(SubwordModel model, Counter *types)
{
    AUTO(piece_list_free) PieceList list = piece_list_read(model.bytes);
    const int32_t size = vocab_size(list.texts);
    bool has_bytes = false;
    for (int32_t id = 0; id < size; id++)
        has_bytes |= list.pieces[id].type == PIECE_BYTE;
    for (int32_t id = 0; id < size && has_bytes; id++) {
        const Piece piece = piece_list_at(&list, id);
        if (piece.type != PIECE_NORMAL && piece.type != PIECE_BYTE)
            continue;
        const int32_t type = counter_intern(types, piece.text);
        if (!types->counts[type])
            counter_add(types, type, 1);
    }
    return has_bytes;
}
