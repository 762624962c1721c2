#include "tests/models/search/scripted.h"

#include "core/base/memory.h"
#include "core/base/random.h"
#include "models/network/spec.h"
#include "tests/support/support.h"

#include <math.h>

enum { MAX_ROWS = 4096, MAX_HISTORIES = 4 * MAX_ROWS, HEADS = 3 };

typedef struct Entry {
    bool live;
    uint64_t context;
    int length;
} Entry;

/* It allocates nothing, so that a test can count the translator's allocations. */
struct Predictor {
    Script *script;
    Entry entries[MAX_HISTORIES];
    int next_entry; /* goes round, so that a stale history is seldom a live one */
    History histories[MAX_ROWS];
    int32_t ids[MAX_ROWS * MAX_VOCAB];
    float log_probs[MAX_ROWS * MAX_VOCAB], wanted[MAX_ROWS], attention[HEADS * MAX_SCRIPT_TOKENS * MAX_SCRIPT_TOKENS];
};

static Predictor only_predictor;

Predictor *scripted_predictor(Script *script)
{
    only_predictor.script = script;
    memset(only_predictor.entries, 0, sizeof only_predictor.entries);
    return &only_predictor;
}

/* A translator gets the predictor that scripted_predictor last set up. */
Predictor *predictor_create(Model *const *models, int count, bool average_probabilities)
{
    (void)models, (void)count, (void)average_probabilities;
    return &only_predictor;
}

void predictor_free(Predictor *predictor)
{
    (void)predictor;
}

size_t predictor_bytes_per_token(const Model *model, int beam_size)
{
    (void)model;
    return (size_t)beam_size;
}

Codec *scripted_codec(int vocab_size)
{
    static const char *const specials[] = {UNK_TOKEN, PAD_TOKEN, BOS_TOKEN, EOS_TOKEN};
    Vocab *vocab = vocab_create();
    for (int id = 0; id < vocab_size; id++) {
        char letter = (char)('a' + id - FIRST_LETTER);
        vocab_add(vocab, id < FIRST_LETTER ? span_of(specials[id]) : (Span){&letter, 1});
    }
    Error err;
    Codec *codec = codec_create(vocab, vocab, &err);
    expect_ok(codec, &err);
    return codec;
}

uint64_t script_begin(const Script *script, const int32_t *source, int length)
{
    return span_hash((Span){(const char *)source, length * sizeof *source}, script->seed);
}

uint64_t script_follow(uint64_t context, int32_t token)
{
    return random_derive(~context, token);
}

void script_log_probs(const Script *script, uint64_t context, float *log_probs)
{
    Random random = {context};
    double total = 0;
    for (int id = 0; id < script->vocab_size; id++) {
        log_probs[id] = 5 * random_unit(&random) + (id == END ? script->end_bias : 0);
        total += expf(log_probs[id]);
    }
    for (int id = 0; id < script->vocab_size; id++)
        log_probs[id] = script->diverged ? NAN : log_probs[id] - (float)log(total);
}

float script_score(const Script *script, uint64_t context, const int32_t *target, int length)
{
    float total = 0, log_probs[MAX_VOCAB] = {0};
    for (int i = 0; i <= length; i++) {
        int32_t token = i < length ? target[i] : END;
        script_log_probs(script, context, log_probs);
        total += log_probs[token];
        context = script_follow(context, token);
    }
    return total;
}

static bool scripted_failure(Error *err)
{
    error_set(err, ERROR_FAILED, "scripted failure");
    return false;
}

static History give_out(Predictor *predictor, Entry entry)
{
    expect(++predictor->script->live_histories < MAX_HISTORIES, "histories leak");
    do
        predictor->next_entry = (predictor->next_entry + 1) % MAX_HISTORIES;
    while (predictor->entries[predictor->next_entry].live);
    entry.live = true;
    predictor->entries[predictor->next_entry] = entry;
    return predictor->next_entry;
}

static Entry *live_entry(Predictor *predictor, History history)
{
    expect(history >= 0 && history < MAX_HISTORIES && predictor->entries[history].live, "history %d is not live",
           history);
    return &predictor->entries[history];
}

void predictor_release(Predictor *predictor, History history)
{
    live_entry(predictor, history)->live = false;
    predictor->script->live_histories--;
}

static uint64_t begin_sentence(const Script *script, const Sentences *sources, int index)
{
    int length = sentence_length(sources, index);
    expect(length >= 1 && length <= MAX_POSITIONS, "a source of %d tokens", length);
    return script_begin(script, sources->ids + sources->offsets[index], length);
}

bool predictor_start(Predictor *predictor, const Sentences *sources, History *histories, Error *err)
{
    Script *script = predictor->script;
    if (script->failing)
        return scripted_failure(err);
    script->starts++;
    script->widest_start = MAX(script->widest_start, sources->count);
    for (int i = 0; i < sources->count; i++)
        histories[i] = give_out(predictor, (Entry){.context = begin_sentence(script, sources, i)});
    return true;
}

static void rank_ids(const float *log_probs, int count, int32_t *order)
{
    for (int id = 0; id < count; id++) {
        int place = id;
        for (; place > 0 && log_probs[id] > log_probs[order[place - 1]]; place--)
            order[place] = order[place - 1];
        order[place] = id;
    }
}

/* Cuts by top_k only; the real predictor's tests cover the rest. */
static int32_t draw(const Sampling *sampling, int row, const float *log_probs, const int32_t *order, int count)
{
    expect(sampling->temperature > 0 && sampling->top_k >= 0, "bad sampling");
    expect(sampling->draws[row] >= 0 && sampling->draws[row] < 1, "bad draw");
    bool forbidden[MAX_VOCAB] = {0};
    for (int i = sampling->forbidden.offsets[row]; i < sampling->forbidden.offsets[row + 1]; i++)
        forbidden[sampling->forbidden.ids[i]] = true;
    int32_t kept[MAX_VOCAB];
    double sums[MAX_VOCAB], total = 0;
    int size = 0;
    for (int i = 0; i < count && (sampling->top_k == 0 || size < sampling->top_k); i++)
        if (!forbidden[order[i]]) {
            total += expf(log_probs[order[i]] / sampling->temperature);
            sums[size] = total;
            kept[size++] = order[i];
        }
    expect(size > 0, "everything is forbidden");
    int chosen = 0;
    while (chosen < size - 1 && sums[chosen] <= sampling->draws[row] * total)
        chosen++;
    return kept[chosen];
}

static void predict_row(Predictor *predictor, const Query *query, int row)
{
    int count = predictor->script->vocab_size - query->excluded;
    Entry entry = *live_entry(predictor, query->histories[row]);
    expect(entry.length < MAX_POSITIONS, "a history of %d tokens", entry.length);
    if (entry.length++ > 0)
        entry.context = script_follow(entry.context, query->tokens[row]);
    predictor->histories[row] = give_out(predictor, entry);

    float log_probs[MAX_VOCAB] = {0};
    int32_t order[MAX_VOCAB] = {0};
    script_log_probs(predictor->script, entry.context, log_probs);
    rank_ids(log_probs, count, order);
    if (query->sampling)
        order[0] = draw(query->sampling, row, log_probs, order, count);
    for (int i = 0; i < query->best; i++) {
        predictor->ids[row * query->best + i] = order[i];
        predictor->log_probs[row * query->best + i] = log_probs[order[i]];
    }
    predictor->wanted[row] = query->wanted && query->wanted[row] >= 0 ? log_probs[query->wanted[row]] : NAN;
}

bool predictor_step(Predictor *predictor, const Query *query, Prediction *prediction, Error *err)
{
    Script *script = predictor->script;
    if (script->failing)
        return scripted_failure(err);
    expect(query->count > 0 && query->count <= MAX_ROWS, "%d rows", query->count);
    expect(query->best >= 1 && query->best <= (query->sampling ? 1 : script->vocab_size - query->excluded),
           "best is %d", query->best);
    script->widest_step = MAX(script->widest_step, query->count);
    for (int row = 0; row < query->count; row++)
        predict_row(predictor, query, row);
    *prediction = (Prediction){
        .histories = predictor->histories,
        .ids = predictor->ids,
        .log_probs = predictor->log_probs,
        .wanted_log_probs = query->wanted ? predictor->wanted : NULL,
    };
    return true;
}

bool predictor_score(Predictor *predictor, const Batch *batch, float *log_probs, Error *err)
{
    const Script *script = predictor->script;
    const Sentences *targets = &batch->side[TARGET];
    if (script->failing)
        return scripted_failure(err);
    for (int i = 0; i < targets->count; i++)
        log_probs[i] = script_score(script, begin_sentence(script, &batch->side[SOURCE], i),
                                    targets->ids + targets->offsets[i], sentence_length(targets, i));
    return true;
}

int predictor_heads(const Predictor *predictor)
{
    (void)predictor;
    return HEADS;
}

/* The first head stares at the last token and the last is spread evenly. Only the one between can know anything. */
bool predictor_attend(Predictor *predictor, const Batch *pair, Attended *attended, Error *err)
{
    static const float depths[HEADS] = {1, 0.5F, 1};
    Script *script = predictor->script;
    if (script->failing)
        return scripted_failure(err);
    script->attends++;
    const int keys = sentences_tokens(&pair->side[SOURCE]), length = sentences_tokens(&pair->side[TARGET]);
    expect((size_t)(length + 1) * HEADS * keys <= COUNT_OF(predictor->attention), "too long a pair to attend to");
    for (int t = 0; t <= length; t++) {
        float *row = predictor->attention + t * HEADS * keys;
        for (int k = 0; k < keys; k++) {
            row[k] = k == keys - 1;
            row[2 * keys + k] = 1 / (float)keys;
            row[keys + k] = script->looks && t < length ? (float)(k == script->looks[t] - '0') : row[2 * keys + k];
        }
    }
    *attended = (Attended){predictor->attention, depths};
    return true;
}
