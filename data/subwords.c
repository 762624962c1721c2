#include "data/subwords.h"

#include "core/memory.h"
#include "core/progress.h"
#include "core/random.h"
#include "data/file.h"
#include "data/lines.h"
#include "data/preprocess/counter.h"
#include "tokenizers/sentencepiece.h"
#include "tokenizers/text.h"

#include <stdlib.h>

enum { MAX_MODEL_BYTES = 1 << 26, SAMPLE_LINES = 200000, SAMPLE_LINE_BYTES = 512 };
enum { MIN_WORDS = 50000, WORDS_PER_PIECE = 3 };

bool subwords_load(const char *path, Tokenizer **tokenizer, Error *err)
{
    *tokenizer = NULL;
    Buffer contents = {0};
    bool ok = file_read_whole(path, MAX_MODEL_BYTES, &contents, err);
    /* Each piece of a SentencePiece model has a score, which is tagged with this control character. */
    Span bytes = buffer_span(&contents);
    TokenizerKind kind = memchr(bytes.data, 0x15, MIN(bytes.size, 64)) ? TOKENIZER_SENTENCEPIECE : TOKENIZER_BPE;
    if (ok && !tokenizer_create((SubwordModel){kind, bytes}, tokenizer, err))
        ok = kind == TOKENIZER_BPE ? fail_within(err, "%s: not a SentencePiece model; read as BPE codes", path)
                                   : fail_within(err, "%s", path);
    buffer_free(&contents);
    return ok;
}

/* A reservoir: each line that was offered is equally likely to be in it. */
typedef struct Sample {
    Buffer *lines; /* [SAMPLE_LINES] */
    uint64_t offered;
    Random random;
    bool fold_case;
} Sample;

static void offer(Sample *sample, Span line)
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
    if (rest.size > SAMPLE_LINE_BYTES)
        for (rest.size = SAMPLE_LINE_BYTES; text_is_continuation(rest.data[rest.size]);)
            rest.size--;
    Buffer *kept = &sample->lines[slot];
    buffer_free(kept);
    if (sample->fold_case)
        text_append_lower(kept, rest);
    else
        buffer_append(kept, rest);
}

static bool sample_file(Sample *sample, const char *path, Error *err)
{
    LineReader *reader = lines_open(path, err);
    if (!reader)
        return false;
    Progress progress = progress_start("Sampling", 0, (double)lines_size(reader));
    LineStatus status;
    for (Span line; (status = lines_next(reader, &line, err)) == LINE_READ;) {
        offer(sample, line);
        if (lines_number(reader) % 4096 == 0)
            progress_update(&progress, (double)lines_offset(reader));
    }
    progress_finish(&progress);
    lines_close(reader);
    return status == LINE_END;
}

static void count_sample(const Sample *sample, Counter *words)
{
    for (size_t i = 0; i < MIN(sample->offered, SAMPLE_LINES); i++)
        for (Span rest = buffer_span(&sample->lines[i]), word; text_next_word(&rest, &word);)
            counter_count(words, counter_enter(words, word), 1);
}

/* How many words are left, on average, when those with a count below `threshold` are thinned. */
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
    for (size_t start = 0, end = 1; start < word.size; start = end++) {
        while (end < word.size && text_is_continuation(word.data[end]))
            end++;
        vocab_add(characters, (Span){word.data + start, end - start});
    }
    return vocab_size(characters) > known;
}

/* The trainer's time and memory grow steeply with the number of distinct words. So rare words are thinned at random,
 * and each that stays stands for the others: on average, every pair of characters keeps its count. */
static size_t thin_words(const Counter *words, int limit, Random *random, CountedWord *kept)
{
    int64_t threshold = 1;
    while (words_left(words, threshold) > limit)
        threshold += 1 + threshold / 8;
    Vocab *characters = vocab_create();
    size_t count = 0;
    for (int32_t id = 0; id < words->counted; id++) {
        CountedWord word = {vocab_token(words->tokens, id), words->counts[id]};
        bool needed = has_new_character(characters, word.text);
        bool drawn = (int64_t)random_below(random, threshold) < word.count;
        word.count = drawn ? MAX(word.count, threshold) : word.count;
        if (needed || drawn)
            kept[count++] = word;
    }
    vocab_free(characters);
    return count;
}

bool subwords_train(const char *const *paths, int count, const SubwordTraining *training, Tokenizer **tokenizer,
                    Error *err)
{
    *tokenizer = NULL;
    Sample sample = {mem_alloc(SAMPLE_LINES, sizeof(Buffer)), .random = {training->seed}, training->fold_case};
    bool ok = true;
    for (int i = 0; i < count && ok; i++)
        ok = sample_file(&sample, paths[i], err);
    Counter words = counter_create();
    count_sample(&sample, &words);
    for (int i = 0; i < SAMPLE_LINES; i++)
        buffer_free(&sample.lines[i]);
    free(sample.lines);

    CountedWord *kept = mem_alloc(words.counted, sizeof *kept);
    size_t size = thin_words(&words, MAX(MIN_WORDS, WORDS_PER_PIECE * training->size), &sample.random, kept);
    Buffer model = {0};
    ok = ok && (size > 0 || fail(err, "%s: has no text to learn pieces from", paths[0])) &&
         sentencepiece_train(kept, size, training->size, &model, err) &&
         tokenizer_create((SubwordModel){TOKENIZER_SENTENCEPIECE, buffer_span(&model)}, tokenizer, err);
    buffer_free(&model);
    free(kept);
    counter_free(&words);
    return ok;
}
