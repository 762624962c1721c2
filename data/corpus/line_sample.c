#include "data/corpus/line_sample.h"

#include "core/base/random.h"
#include "data/corpus/report.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/split/sentences.h"
#include "tokenizers/text.h"

enum { MAX_SAMPLED_BYTES = 4096 };
/* Prose ends at least one line in this many with a full stop, or else consists mostly of words. */
enum { LINES_PER_STOP = 6 };

void line_sample_add(LineSample *sample, Span text, const uint8_t *statuses, int count)
{
    const char *line = text.data;
    for (int i = 0, reached = 0; i < count; i++) {
        const uint64_t hash = random_derive(0, sample->offered++), slot = hash % SAMPLED_LINES;
        if (statuses[i] != PAIR_KEPT || hash < sample->hashes[slot])
            continue;
        for (; reached < i; reached++)
            line += strlen(line) + 1;
        sample->hashes[slot] = hash;
        buffer_truncate(&sample->lines[slot], 0);
        buffer_append(&sample->lines[slot], text_shorten(span_of(line), MAX_SAMPLED_BYTES));
    }
}

static bool has_several_sentences(Span line)
{
    SentenceFinder finder = sentence_finder_start(line);
    int count = 0;
    for (Span sentence; count < 2 && sentence_finder_next(&finder, &sentence);)
        count++;
    return count == 2;
}

static bool ends_with_stop(Span line)
{
    Character last = character_before(line, line.size);
    while (last.end > 0 && !is_terminator(last.code) && !is_alphanumeric(last.code))
        last = character_before(line, last.start);
    return is_terminator(last.code);
}

/* Whether a token could be a word of a language: it is no lone letter, number, operator or identifier. */
static bool is_word(Span token)
{
    int letters = 0;
    for (Character next = character_at(token, 0); next.start < token.size; next = character_at(token, next.end)) {
        if (is_digit(next.code) || (next.code < 0x80 && strchr("_=<>{}[]()$#\\/|*+", next.code)))
            return false;
        letters += is_letter(next.code) ? 1 + is_unspaced(next.code) : is_accent(next.code);
    }
    return letters > 1;
}

LineKind line_sample_kind(const LineSample *sample)
{
    int lines = 0, passages = 0, stopped = 0, tokens = 0, words = 0;
    for (int slot = 0; slot < SAMPLED_LINES; slot++) {
        Span line = buffer_span(&sample->lines[slot]);
        if (!line.size)
            continue;
        lines++;
        passages += has_several_sentences(line);
        stopped += ends_with_stop(line);
        for (Span token; text_next_word(&line, &token); tokens++)
            words += is_word(token);
    }
    if (LINES_PER_STOP * stopped < lines && 2 * words < tokens)
        return LINES_NO_PROSE;
    return 2 * passages > lines ? LINES_PASSAGES : LINES_SENTENCES;
}

void line_sample_free(LineSample *sample)
{
    for (int slot = 0; slot < SAMPLED_LINES; slot++)
        buffer_free(&sample->lines[slot]);
}
