/* A sense's score is the log-probability of the whole translation with it, plus what the dictionary suggests. A word
 * model reads most senses as <unk>. That token's probability is then shared out by how common each word was in
 * training, which Zipf's law gives from its rank. */
#include "models/translate/terms/sense_choice.h"

#include "core/base/memory.h"
#include "data/dictionary/senses.h"
#include "data/dictionary/spelling.h"
#include "tokenizers/text.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_CANDIDATES = 64, MAX_SCORED = 8 };
/* The model reads the whole translation for each word to replace, so it is asked only about those of a sentence's
 * length. */
enum { MAX_SCORED_TOKENS = 256, MAX_SCORED_BYTES = 16 * MAX_SCORED_TOKENS };

/* These three were chosen on Multi30k's validation set, where BLEU depends on them only slightly. */
static const float order_weight = 0.5F;
/* A word that training never had counts as this many times rarer than the rarest that it had. */
static const float unseen_rarity = 20;
/* The sum of 1 / rank over all the words that <unk> stands for. */
static const float unknown_mass = 10;

typedef struct Candidate {
    Span text;
    int votes, place;
    float prior;    /* the log-odds that the dictionary gives it */
    float estimate; /* of its score, for choosing which senses the model scores */
} Candidate;

static Span fold(SenseChooser *chooser, Span word)
{
    buffer_truncate(&chooser->text, 0);
    spelling_append_folded(&chooser->text, word);
    return buffer_span(&chooser->text);
}

/* Text that is not UTF-8 is skipped. */
static void add_seen(SenseChooser *chooser, Span text)
{
    if (text_valid_prefix(text) < text.size)
        return;
    for (Span word; spelling_next_word(&text, &word);) {
        chooser->lower_case &= spelling_capitals(word) == CAPITALS_NONE;
        vocab_add(chooser->seen, fold(chooser, word));
    }
}

void sense_chooser_init(SenseChooser *chooser, Predictor *predictor, const Codec *codec)
{
    *chooser = (SenseChooser){{predictor, codec}, vocab_create(), .lower_case = true};
    const Span record = codec_training_stats(codec, TARGET).words;
    const Vocab *vocab = codec_vocab(codec, TARGET);
    const bool shared = vocab_equal(vocab, codec_vocab(codec, SOURCE));
    add_seen(chooser, record);
    if (!record.size || (!shared && codec_rules(codec, TARGET).subwords.kind == TOKENIZER_WORDS))
        for (int32_t id = 0; id < vocab_size(vocab); id++)
            add_seen(chooser, vocab_token(vocab, id));
    chooser->mixes_sides = shared && !record.size;
    chooser->lower_case |= codec_rules(codec, TARGET).fold_case;
}

void sense_chooser_free(SenseChooser *chooser)
{
    vocab_free(chooser->seen);
    buffer_free(&chooser->text);
    rescorer_free(&chooser->rescorer);
}

/* The logarithm of the frequency of the first word in `text`, but for a constant. */
static float log_frequency(SenseChooser *chooser, Span text)
{
    Span word = text;
    spelling_next_word(&text, &word);
    const int32_t rank = vocab_find(chooser->seen, fold(chooser, word));
    return -logf(rank == NO_ID ? unseen_rarity * (float)(vocab_size(chooser->seen) + 1) : (float)rank + 1);
}

static int best_estimate_first(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    return a->estimate != b->estimate ? (a->estimate < b->estimate ? 1 : -1) : a->place - b->place;
}

/* A sense that several rows give is likelier, and so is an early one. */
static int gather(SenseChooser *chooser, Span senses, Candidate *candidates)
{
    int count = 0;
    for (Span sense; senses_next(&senses, &sense);) {
        int i = 0;
        while (i < count && !span_equal(candidates[i].text, sense))
            i++;
        if (i == count && count < MAX_CANDIDATES)
            candidates[count++] = (Candidate){sense, .place = i};
        if (i < count)
            candidates[i].votes++;
    }
    for (Candidate *candidate = candidates; candidate < candidates + count; candidate++) {
        candidate->prior = logf((float)candidate->votes) - order_weight * logf((float)candidate->place + 1);
        candidate->estimate = candidate->prior;
        for (Span rest = candidate->text, word; text_next_word(&rest, &word);)
            candidate->estimate += log_frequency(chooser, word) - logf(unknown_mass);
    }
    qsort(candidates, count, sizeof *candidates, best_estimate_first);
    return count;
}

/* The row that holds the target just encoded, which is a new one only if the model can tell it from the others. */
static int find_row(SenseChooser *chooser, const EncodedLine *source)
{
    const PackedIds *targets = &chooser->rescorer.rows[TARGET];
    const EncodedLine *target = &chooser->rescorer.target;
    for (int row = 0; row < targets->count; row++)
        if (targets->offsets[row + 1] - targets->offsets[row] == target->count &&
            memcmp(targets->ids + targets->offsets[row], target->ids, target->count * sizeof *target->ids) == 0)
            return row;
    return rescorer_add(&chooser->rescorer, source);
}

/* The share of each <unk> that is this text's. The rest of the line counts too, but equally for every sense. */
static float log_share_of_unknown(SenseChooser *chooser)
{
    const EncodedLine *target = &chooser->rescorer.target;
    const int32_t unknown = codec_special_ids(chooser->rescorer.codec, TARGET).unknown;
    float share = 0;
    for (int i = target->prefix_count; i < target->count; i++)
        if (target->ids[i] == unknown)
            share += log_frequency(chooser, target->words[target->word_of[i]]) - logf(unknown_mass);
    return share;
}

/* False for a line that the model cannot read, such as a very long one. */
static bool encode_with(Rescorer *rescorer, const RescoreContext *context, Span sense)
{
    if (!rescorer_encode(rescorer, context, sense))
        return false;
    encoded_line_add_prompt(&rescorer->target, rescorer->codec, context->source->target_prompt);
    return rescorer->target.count > 0 && rescorer->target.count <= MAX_SCORED_TOKENS;
}

bool sense_chooser_choose(SenseChooser *chooser, const RescoreContext *context, Span senses, Span *best, Error *err)
{
    Candidate candidates[MAX_CANDIDATES];
    const int gathered = gather(chooser, senses, candidates), count = MIN(gathered, MAX_SCORED);
    REQUIRE(count > 0);
    *best = candidates[0].text;
    if (count == 1 || context->source->count == 0 || context->source->count > MAX_SCORED_TOKENS ||
        context->before.size + context->after.size > MAX_SCORED_BYTES)
        return true;

    float scores[MAX_SCORED], log_probs[MAX_SCORED] = {0};
    int row_of[MAX_SCORED];
    rescorer_clear(&chooser->rescorer);
    for (int i = 0; i < count; i++) {
        if (!encode_with(&chooser->rescorer, context, candidates[i].text))
            return true;
        row_of[i] = find_row(chooser, context->source);
        scores[i] = candidates[i].prior + log_share_of_unknown(chooser);
    }
    if (chooser->rescorer.rows[TARGET].count > 1 && !rescorer_score(&chooser->rescorer, log_probs, err))
        return false;
    int winner = 0;
    for (int i = 0; i < count; i++) {
        scores[i] += log_probs[row_of[i]];
        winner = scores[i] > scores[winner] ? i : winner;
    }
    *best = candidates[winner].text;
    return true;
}

Span sense_chooser_guess(SenseChooser *chooser, Span senses)
{
    Candidate candidates[MAX_CANDIDATES];
    const int count = gather(chooser, senses, candidates);
    REQUIRE(count > 0);
    return candidates[0].text;
}
