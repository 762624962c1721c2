#include "data/score/scorer.h"

#include "core/memory.h"
#include "data/score/mteval.h"
#include "tokenizers/text.h"

#include <stdlib.h>

typedef enum Unit { UNIT_WORD, UNIT_CHARACTER } Unit;

typedef struct Ngram {
    Span text;
    bool matched;
} Ngram;

/* A sentence as a row of words or characters, laid out so that each n-gram is one run of bytes. */
typedef struct Sentence {
    Buffer text;
    size_t *starts; /* of each unit, and of the end */
    int64_t length;
    Ngram *ngrams; /* of the order last listed, sorted */
    size_t starts_capacity, ngrams_capacity;
} Sentence;

struct Scorer {
    ScoreTokenizer tokenizer;
    bool lowercase;
    BleuCounts bleu;
    ChrfCounts chrf;

    Sentence prediction, *references;
    size_t reference_capacity;
    Buffer text, spare;
};

Scorer *scorer_create(ScoreTokenizer tokenizer, bool lowercase)
{
    Scorer *scorer = mem_alloc(1, sizeof *scorer);
    scorer->tokenizer = tokenizer;
    scorer->lowercase = lowercase;
    return scorer;
}

static void free_sentence(Sentence *sentence)
{
    buffer_free(&sentence->text);
    free(sentence->starts);
    free(sentence->ngrams);
}

void scorer_free(Scorer *scorer)
{
    if (!scorer)
        return;
    free_sentence(&scorer->prediction);
    for (size_t i = 0; i < scorer->reference_capacity; i++)
        free_sentence(&scorer->references[i]);
    free(scorer->references);
    buffer_free(&scorer->text);
    buffer_free(&scorer->spare);
    free(scorer);
}

/* Words keep a space after them, so that "a bc" is not "ab c". Characters have no spaces at all. */
static void split_units(Sentence *sentence, Span text, Unit unit)
{
    RESERVE(sentence->starts, sentence->starts_capacity, text.size + 1);
    buffer_truncate(&sentence->text, 0);
    sentence->length = 0;
    for (Span word; text_next_word(&text, &word);) {
        for (size_t i = 0; i < (unit == UNIT_WORD ? 1 : word.size); i++)
            if (!text_is_continuation(word.data[i]))
                sentence->starts[sentence->length++] = sentence->text.size + i;
        buffer_append(&sentence->text, word);
        if (unit == UNIT_WORD)
            buffer_append_byte(&sentence->text, ' ');
    }
    sentence->starts[sentence->length] = sentence->text.size;
}

static void read_sentence(Scorer *scorer, Sentence *sentence, Span line, Unit unit)
{
    buffer_truncate(&scorer->text, 0);
    buffer_append(&scorer->text, line);
    if (scorer->lowercase)
        mteval_lower(&scorer->text, &scorer->spare);
    if (unit == UNIT_WORD && scorer->tokenizer == SCORE_13A)
        mteval_tokenize(&scorer->text, &scorer->spare);
    split_units(sentence, buffer_span(&scorer->text), unit);
}

static int compare_ngrams(const void *a, const void *b)
{
    return span_compare(((const Ngram *)a)->text, ((const Ngram *)b)->text);
}

static int64_t list_ngrams(Sentence *sentence, int order)
{
    int64_t count = sentence->length - order + 1;
    if (count <= 0)
        return 0;
    RESERVE(sentence->ngrams, sentence->ngrams_capacity, (size_t)count);
    for (int64_t i = 0; i < count; i++) {
        const size_t *starts = sentence->starts + i;
        sentence->ngrams[i] = (Ngram){{sentence->text.data + starts[0], starts[order] - starts[0]}, false};
    }
    qsort(sentence->ngrams, (size_t)count, sizeof *sentence->ngrams, compare_ngrams);
    return count;
}

/* An n-gram matches as often as the reference that has it most often. Each merge marks the first few of a run of equal
 * n-grams, so the marks of all references together come to just that. */
static int64_t count_matches(Sentence *prediction, Sentence *references, int reference_count, int order)
{
    int64_t predicted = list_ngrams(prediction, order), matches = 0;
    for (Sentence *reference = references; reference < references + reference_count; reference++) {
        int64_t available = list_ngrams(reference, order);
        for (int64_t i = 0, j = 0; i < predicted && j < available;) {
            Ngram *ngram = &prediction->ngrams[i];
            int sign = compare_ngrams(ngram, &reference->ngrams[j]);
            matches += sign == 0 && !ngram->matched;
            ngram->matched |= sign == 0;
            i += sign <= 0;
            j += sign >= 0;
        }
    }
    return matches;
}

/* Of two that are equally close, the shorter. */
static int64_t closest_length(int64_t length, const Sentence *references, int reference_count)
{
    int64_t best = references[0].length;
    for (int i = 1; i < reference_count; i++) {
        int64_t candidate = references[i].length, gain = llabs(best - length) - llabs(candidate - length);
        if (gain > 0 || (gain == 0 && candidate < best))
            best = candidate;
    }
    return best;
}

static void add_bleu(Scorer *scorer, int reference_count)
{
    Sentence *prediction = &scorer->prediction;
    scorer->bleu.reference_length += closest_length(prediction->length, scorer->references, reference_count);
    for (int n = 0; n < BLEU_ORDERS; n++) {
        scorer->bleu.predicted[n] += MAX(prediction->length - n, 0);
        scorer->bleu.matched[n] += count_matches(prediction, scorer->references, reference_count, n + 1);
    }
}

/* An order that the reference is too short for does not count against the prediction. */
static ChrfCounts count_chrf(Sentence *prediction, Sentence *reference)
{
    ChrfCounts counts = {0};
    for (int n = 0; n < MIN(reference->length, CHRF_ORDERS); n++) {
        counts.predicted[n] = MAX(prediction->length - n, 0);
        counts.reference[n] = reference->length - n;
        counts.matched[n] = count_matches(prediction, reference, 1, n + 1);
    }
    return counts;
}

/* Only the reference that suits the sentence best counts; of equals, the first. */
static void add_chrf(Scorer *scorer, int reference_count)
{
    ChrfCounts best = count_chrf(&scorer->prediction, &scorer->references[0]);
    for (int i = 1; i < reference_count; i++) {
        ChrfCounts counts = count_chrf(&scorer->prediction, &scorer->references[i]);
        if (chrf_score(&counts) > chrf_score(&best))
            best = counts;
    }
    for (int n = 0; n < CHRF_ORDERS; n++) {
        scorer->chrf.predicted[n] += best.predicted[n];
        scorer->chrf.reference[n] += best.reference[n];
        scorer->chrf.matched[n] += best.matched[n];
    }
}

static void read_sentences(Scorer *scorer, Span prediction, const Span *references, int reference_count, Unit unit)
{
    read_sentence(scorer, &scorer->prediction, prediction, unit);
    for (int i = 0; i < reference_count; i++)
        read_sentence(scorer, &scorer->references[i], references[i], unit);
}

void scorer_add(Scorer *scorer, Span prediction, const Span *references, int reference_count)
{
    REQUIRE(reference_count > 0);
    RESERVE(scorer->references, scorer->reference_capacity, (size_t)reference_count);
    read_sentences(scorer, prediction, references, reference_count, UNIT_WORD);
    add_bleu(scorer, reference_count);
    read_sentences(scorer, prediction, references, reference_count, UNIT_CHARACTER);
    add_chrf(scorer, reference_count);
}

const BleuCounts *scorer_bleu_counts(const Scorer *scorer)
{
    return &scorer->bleu;
}

const ChrfCounts *scorer_chrf_counts(const Scorer *scorer)
{
    return &scorer->chrf;
}
