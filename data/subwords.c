#include "data/subwords.h"

#include "core/memory.h"
#include "core/progress.h"
#include "core/random.h"
#include "data/file.h"
#include "data/lines.h"
#include "tokenizers/sentencepiece.h"
#include "tokenizers/text.h"

#include <stdlib.h>

enum { MAX_MODEL_BYTES = 1 << 26, SAMPLE_LINES = 200000, SAMPLE_LINE_BYTES = 512 };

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
    while (text_next_word(&rest, &word)) {
        (sample->fold_case ? text_append_lower : buffer_append)(kept, word);
        buffer_append_byte(kept, ' ');
    }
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

bool subwords_train(const char *const *paths, int count, const SubwordTraining *training, Tokenizer **tokenizer,
                    Error *err)
{
    *tokenizer = NULL;
    Sample sample = {mem_alloc(SAMPLE_LINES, sizeof(Buffer)), .random = {training->seed}, training->fold_case};
    bool ok = true;
    for (int i = 0; i < count && ok; i++)
        ok = sample_file(&sample, paths[i], err);
    size_t size = MIN(sample.offered, SAMPLE_LINES);
    Span *lines = mem_alloc(size, sizeof *lines);
    for (size_t i = 0; i < size; i++)
        lines[i] = buffer_span(&sample.lines[i]);
    Buffer model = {0};
    ok = ok && (size > 0 || fail(err, "%s: has no text to learn pieces from", paths[0])) &&
         sentencepiece_train(lines, size, training->size, &model, err) &&
         tokenizer_create((SubwordModel){TOKENIZER_SENTENCEPIECE, buffer_span(&model)}, tokenizer, err);
    buffer_free(&model);
    for (size_t i = 0; i < size; i++)
        buffer_free(&sample.lines[i]);
    free(sample.lines);
    free(lines);
    return ok;
}
