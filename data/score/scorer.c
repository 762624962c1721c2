#include "data/score/scorer.h"

#include "core/base/memory.h"
#include "data/score/mteval.h"
#include "tokenizers/text.h"

#include <stdlib.h>

typedef enum Unit { UNIT_WORD, UNIT_CHARACTER } Unit;

/* What the references are written in. */
typedef struct ScriptCounts {
    int64_t han, other_unspaced; /* characters of scripts that put no space between words */
    int64_t spaced_words;        /* words with no such character */
} ScriptCounts;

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

/* The counts under one tokenizer. */
typedef struct Tally {
    ScoreCounts sum, *sentences;
    size_t count, capacity;
} Tally;

struct Scorer {
    ScoreTokenizer tokenizer;
    bool lowercase, keeps_sentences;
    ScriptCounts scripts;
    Tally tallies[SCORE_AUTO]; /* SCORE_AUTO counts with each tokenizer that it may choose in the end */

    Sentence prediction, *references;
    size_t reference_capacity;
    Buffer text, scratch;
};

Scorer *scorer_create(ScoreTokenizer tokenizer, bool lowercase)
{
    Scorer *scorer = mem_alloc(1, sizeof *scorer);
    scorer->tokenizer = tokenizer;
    scorer->lowercase = lowercase;
    return scorer;
}

void scorer_keep_sentences(Scorer *scorer)
{
    scorer->keeps_sentences = true;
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
    for (size_t i = 0; i < COUNT_OF(scorer->tallies); i++)
        free(scorer->tallies[i].sentences);
    buffer_free(&scorer->text);
    buffer_free(&scorer->scratch);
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

static void read_sentence(Scorer *scorer, Sentence *sentence, Span line, ScoreTokenizer tokenizer)
{
    buffer_truncate(&scorer->text, 0);
    /* A foreign model's vocabulary can put invalid bytes into a translation that validation scores. */
    buffer_append(&scorer->text, (Span){line.data, text_valid_prefix(line)});
    if (scorer->lowercase)
        mteval_lower(&scorer->text, &scorer->scratch);
    if (tokenizer == SCORE_13A)
        mteval_tokenize_13a(&scorer->text, &scorer->scratch);
    else if (tokenizer == SCORE_ZH)
        mteval_tokenize_zh(&scorer->text, &scorer->scratch);
    else if (tokenizer == SCORE_INTL)
        mteval_tokenize_intl(&scorer->text, &scorer->scratch);
    split_units(sentence, buffer_span(&scorer->text), tokenizer == SCORE_CHAR ? UNIT_CHARACTER : UNIT_WORD);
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

static BleuCounts count_bleu(Scorer *scorer, int reference_count)
{
    Sentence *prediction = &scorer->prediction;
    BleuCounts bleu = {.reference_length = closest_length(prediction->length, scorer->references, reference_count)};
    for (int n = 0; n < BLEU_ORDERS; n++) {
        bleu.predicted[n] = MAX(prediction->length - n, 0);
        bleu.matched[n] = count_matches(prediction, scorer->references, reference_count, n + 1);
    }
    return bleu;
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
static ChrfCounts count_best_chrf(Scorer *scorer, int reference_count)
{
    ChrfCounts best = count_chrf(&scorer->prediction, &scorer->references[0]);
    for (int i = 1; i < reference_count; i++) {
        ChrfCounts counts = count_chrf(&scorer->prediction, &scorer->references[i]);
        if (chrf_score(&counts) > chrf_score(&best))
            best = counts;
    }
    return best;
}

static void read_sentences(Scorer *scorer, Span prediction, const Span *references, int reference_count,
                           ScoreTokenizer tokenizer)
{
    read_sentence(scorer, &scorer->prediction, prediction, tokenizer);
    for (int i = 0; i < reference_count; i++)
        read_sentence(scorer, &scorer->references[i], references[i], tokenizer);
}

static void count_scripts(ScriptCounts *counts, Span text)
{
    static const CharacterRange han[] = {{0x3400, 0x4dbf}, {0x4e00, 0x9fff}, {0xf900, 0xfaff}, {0x20000, 0x3ffff}};
    static const CharacterRange others[] = {
        {0x0e00, 0x109f}, /* Thai, Lao, Tibetan, Myanmar */
        {0x1780, 0x17ff}, /* Khmer */
        {0x1950, 0x19ff}, /* Tai Le, New Tai Lue */
        {0x1a20, 0x1aaf}, /* Tai Tham */
        {0x1b00, 0x1b7f}, /* Balinese */
        {0x3040, 0x30ff}, /* kana */
        {0xa000, 0xa4cf}, /* Yi */
        {0xa980, 0xa9df}, /* Javanese */
        {0xff66, 0xff9f}, /* half-width kana */
    };
    for (Span word; text_next_word(&text, &word);) {
        const int64_t before = counts->han + counts->other_unspaced;
        while (word.size) {
            const int32_t c = text_next_character(&word);
            counts->han += character_is_in(c, han, COUNT_OF(han));
            counts->other_unspaced += character_is_in(c, others, COUNT_OF(others));
        }
        counts->spaced_words += counts->han + counts->other_unspaced == before;
    }
}

void scorer_add(Scorer *scorer, Span prediction, const Span *references, int reference_count)
{
    REQUIRE(reference_count > 0);
    RESERVE(scorer->references, scorer->reference_capacity, (size_t)reference_count);
    count_scripts(&scorer->scripts, references[0]);
    read_sentences(scorer, prediction, references, reference_count, SCORE_CHAR);
    const ChrfCounts chrf = count_best_chrf(scorer, reference_count);
    for (ScoreTokenizer tokenizer = 0; tokenizer < SCORE_AUTO; tokenizer++) {
        if (scorer->tokenizer == SCORE_AUTO ? tokenizer > SCORE_CHAR : tokenizer != scorer->tokenizer)
            continue;
        read_sentences(scorer, prediction, references, reference_count, tokenizer);
        const ScoreCounts counts = {count_bleu(scorer, reference_count), chrf};
        Tally *tally = &scorer->tallies[tokenizer];
        score_counts_add(&tally->sum, &counts);
        if (scorer->keeps_sentences) {
            RESERVE(tally->sentences, tally->capacity, tally->count + 1);
            tally->sentences[tally->count++] = counts;
        }
    }
}

ScoreTokenizer scorer_tokenizer(const Scorer *scorer)
{
    const ScriptCounts *counts = &scorer->scripts;
    if (scorer->tokenizer != SCORE_AUTO)
        return scorer->tokenizer;
    if (counts->han + counts->other_unspaced <= counts->spaced_words)
        return SCORE_13A;
    /* zh leaves runs of kana whole, so it does not suit Japanese. */
    return counts->han > 10 * counts->other_unspaced ? SCORE_ZH : SCORE_CHAR;
}

const char *scorer_tokenizer_name(const Scorer *scorer)
{
    static const char *const names[SCORE_AUTO] = {"13a", "zh", "char", "intl", "none"};
    return names[scorer_tokenizer(scorer)];
}

const BleuCounts *scorer_bleu_counts(const Scorer *scorer)
{
    return &scorer->tallies[scorer_tokenizer(scorer)].sum.bleu;
}

const ChrfCounts *scorer_chrf_counts(const Scorer *scorer)
{
    return &scorer->tallies[scorer_tokenizer(scorer)].sum.chrf;
}

const ScoreCounts *scorer_sentence_counts(const Scorer *scorer)
{
    return scorer->tallies[scorer_tokenizer(scorer)].sentences;
}
