#include "data/cleaning/cleaner.h"

#include "core/base/log.h"
#include "data/cleaning/classifier.h"
#include "data/cleaning/noise.h"
#include "data/cleaning/rules.h"

/* A model knows its own training pairs too well to judge them. So each pair belongs to a fold, by its hash, and is
 * judged by a model of the other folds. */
enum { FOLDS = 4, ROUNDS = 2, SPOILT_PER_FOLD = 2500 };

/* Shares of the sample, from which on something is the corpus's habit. */
static const float usual_markup = 0.05F, usual_tokenisation = 0.3F, close_languages = 0.5F;
/* How many times likelier the faults together must make a pair than the corpus does: for it to be left out of the next
 * round's learning, and in the end to be dropped. */
static const float suspect_ratio = 2, dropping_ratio = 30;
/* A sentence is suspect too if it is in both these shares of its side: by unusual characters, and by few links. */
static const float unusual_share = 0.03F, unlinked_share = 0.1F;

struct Cleaner {
    bool tokenised, has_markup, sides_are_close;
    Vocab *vocab; /* NULL if only the rules apply */
    CorpusModel models[FOLDS];
    Classifier classifier;
    Workspace *workspaces; /* one for each thread */
    int threads;
};

typedef struct PairList {
    TextPair *items;
    size_t capacity;
    int count;
} PairList;

typedef struct Learner {
    Cleaner *cleaner;
    PairList all[FOLDS];  /* the sample's pairs that pass the rules, each once */
    PairList kept[FOLDS]; /* those that are not suspect */
    bool *suspect;        /* for each of `all`, in the order of the folds */
    Examples examples[CLASS_COUNT];
    int first_example[CLASS_COUNT][FOLDS + 1];
} Learner;

static void add_pair(PairList *list, TextPair pair)
{
    RESERVE(list->items, list->capacity, (size_t)list->count + 1);
    list->items[list->count++] = pair;
}

static uint64_t hash_of(const Workspace *workspace)
{
    return random_derive(random_mix(workspace->pair[SOURCE].hash), workspace->pair[TARGET].hash);
}

static bool is_copy(const Sentence pair[SIDE_COUNT])
{
    return pair[SOURCE].letter_hash ? pair[SOURCE].letter_hash == pair[TARGET].letter_hash
                                    : pair[SOURCE].hash == pair[TARGET].hash;
}

static Verdict apply_rules(const Cleaner *cleaner, Workspace *workspace, TextPair pair)
{
    workspace_read(workspace, pair);
    if (!workspace->pair[SOURCE].token_count || !workspace->pair[TARGET].token_count)
        return VERDICT_EMPTY;
    if (rules_broken_encoding(pair))
        return VERDICT_ENCODING;
    const Markup markup = rules_markup(pair, cleaner->tokenised);
    if (markup == MARKUP_UNMATCHED || (markup == MARKUP_MATCHING && !cleaner->has_markup))
        return VERDICT_MARKUP;
    return is_copy(workspace->pair) && !cleaner->sides_are_close ? VERDICT_COPY : VERDICT_KEPT;
}

/* The share of the source's words that the target has too. */
static float shared_words(const Sentence pair[SIDE_COUNT])
{
    int words = 0, shared = 0;
    for (const Token *own = pair[SOURCE].tokens; own < pair[SOURCE].tokens + pair[SOURCE].token_count; own++) {
        bool found = false;
        for (int i = 0; i < pair[TARGET].token_count && !found && own->kind == TOKEN_WORD; i++) {
            const Token *other = &pair[TARGET].tokens[i];
            found = own->length == other->length &&
                    memcmp(pair[SOURCE].characters + own->start, pair[TARGET].characters + other->start,
                           own->length * sizeof(int32_t)) == 0;
        }
        words += own->kind == TOKEN_WORD;
        shared += found;
    }
    return (float)shared / (float)MAX(words, 1);
}

static void learn_habits(Cleaner *cleaner, const TextPair *sample, int count)
{
    int tokenised = 0, marked_up = 0, different = 0;
    float shared = 0;
    for (const TextPair *pair = sample; pair < sample + count; pair++) {
        tokenised += memmem(pair->side[SOURCE].data, pair->side[SOURCE].size, " .", 2) != NULL;
        marked_up += rules_markup(*pair, true) == MARKUP_MATCHING;
        workspace_read(cleaner->workspaces, *pair);
        if (is_copy(cleaner->workspaces->pair))
            continue;
        different++;
        shared += shared_words(cleaner->workspaces->pair);
    }
    cleaner->tokenised = (float)tokenised > usual_tokenisation * (float)count;
    cleaner->has_markup = marked_up > 1 && (float)marked_up > usual_markup * (float)count;
    cleaner->sides_are_close = shared > close_languages * (float)different;
    if (cleaner->sides_are_close)
        log_info(" * the sides share most of their words, so a pair whose sides are equal is kept.");
}

/* Returns whether there are enough pairs to learn from. */
static bool sort_into_folds(Learner *learner, const TextPair *sample, int count)
{
    Cleaner *cleaner = learner->cleaner;
    Workspace *workspace = cleaner->workspaces;
    AUTO_PTR(vocab_free) Vocab *seen = vocab_create();
    for (const TextPair *pair = sample; pair < sample + count; pair++) {
        if (apply_rules(cleaner, workspace, *pair) != VERDICT_KEPT)
            continue;
        const uint64_t hash = hash_of(workspace);
        const int32_t known = vocab_size(seen);
        if (vocab_add(seen, (Span){(const char *)&hash, sizeof hash}) < known)
            continue;
        add_pair(&learner->all[hash % FOLDS], *pair);
        add_pair(&learner->kept[hash % FOLDS], *pair);
        sentence_add_tokens(&workspace->pair[SOURCE], cleaner->vocab);
        sentence_add_tokens(&workspace->pair[TARGET], cleaner->vocab);
    }
    bool enough = vocab_size(seen) >= MIN_LEARNT_PAIRS;
    for (int fold = 0; fold < FOLDS; fold++)
        enough &= learner->all[fold].count > 1;
    return enough;
}

static void learn_model(void *context, int fold, int thread)
{
    (void)thread;
    const Learner *learner = context;
    PairList others = {0};
    for (int other = 0; other < FOLDS; other++)
        for (int i = 0; i < learner->kept[other].count && other != fold; i++)
            add_pair(&others, learner->kept[other].items[i]);
    corpus_model_free(&learner->cleaner->models[fold]);
    corpus_model_learn(&learner->cleaner->models[fold], learner->cleaner->vocab, others.items, others.count);
    free(others.items);
}

/* The examples of VERDICT_KEPT are all the pairs as they are, faults and all. */
static void make_examples(void *context, int task, int thread)
{
    const Learner *learner = context;
    const int fold = task / CLASS_COUNT, kind = task % CLASS_COUNT, *first = &learner->first_example[kind][fold];
    const PairList *kept = &learner->kept[fold];
    Workspace *workspace = &learner->cleaner->workspaces[thread];
    AUTO(buffer_free) Buffer scratch = {0};
    Random random = {random_mix(task + 1)};
    for (int i = 0, count = first[1] - first[0]; i < count; i++) {
        const int index = (int)((int64_t)i * kept->count / count);
        workspace_read(workspace, kind == VERDICT_KEPT
                                      ? learner->all[fold].items[i]
                                      : noise_spoil(kept->items, kept->count, index, kind, &random, &scratch));
        learner->examples[kind].items[first[0] + i] = features_of(&learner->cleaner->models[fold], workspace);
    }
}

static int descending(const void *a, const void *b)
{
    return (*(const float *)a < *(const float *)b) - (*(const float *)a > *(const float *)b);
}

/* The value of a feature that this share of the examples exceed. */
static float upper_quantile(const Examples *examples, int feature, float share)
{
    AUTO_FREE float *values = mem_alloc(examples->count, sizeof *values);
    for (int i = 0; i < examples->count; i++)
        values[i] = examples->items[i].values[feature];
    qsort(values, examples->count, sizeof *values, descending);
    return values[(int)(share * (float)examples->count)];
}

/* No spoilt example is quite like a real third language, so the classifier would learn to accept one. */
static void suspect_unusual(Learner *learner, Side side)
{
    const Examples *own = &learner->examples[VERDICT_KEPT];
    const int cost = side * SIDE_FEATURES + FEATURE_COST, gain = side * SIDE_FEATURES + FEATURE_GAIN;
    const float high_cost = upper_quantile(own, cost, unusual_share),
                low_gain = upper_quantile(own, gain, 1 - unlinked_share);
    for (int i = 0; i < own->count; i++)
        learner->suspect[i] |= own->items[i].values[cost] > high_cost && own->items[i].values[gain] <= low_gain;
}

static Verdict classify(const Cleaner *cleaner, const Features *features, float limit)
{
    float ratios[CLASS_COUNT], sum = 0;
    classifier_ratios(&cleaner->classifier, features, ratios);
    Verdict likeliest = VERDICT_SWAPPED;
    for (Verdict kind = VERDICT_SWAPPED; kind < CLASS_COUNT; kind++) {
        sum += ratios[kind];
        likeliest = ratios[kind] > ratios[likeliest] ? kind : likeliest;
    }
    return sum > limit ? likeliest : VERDICT_KEPT;
}

static void train_without_suspects(Learner *learner)
{
    const Examples *own = &learner->examples[VERDICT_KEPT];
    AUTO_FREE Features *trusted = mem_alloc(own->count, sizeof *trusted);
    Examples examples[CLASS_COUNT];
    memcpy(examples, learner->examples, sizeof examples);
    examples[VERDICT_KEPT] = (Examples){trusted};
    for (int i = 0; i < own->count; i++)
        if (!i || !learner->suspect[i])
            trusted[examples[VERDICT_KEPT].count++] = own->items[i];
    classifier_train(&learner->cleaner->classifier, examples);
}

static void learn_round(Learner *learner, bool is_last, ThreadPool *pool)
{
    pool_run(pool, FOLDS, learn_model, learner);
    pool_run(pool, FOLDS * CLASS_COUNT, make_examples, learner);
    suspect_unusual(learner, SOURCE);
    suspect_unusual(learner, TARGET);
    train_without_suspects(learner);
    for (int fold = 0, at = 0; fold < FOLDS && !is_last; fold++) {
        learner->kept[fold].count = 0;
        for (int i = 0; i < learner->all[fold].count; i++, at++) {
            const Features *features = &learner->examples[VERDICT_KEPT].items[at];
            learner->suspect[at] = classify(learner->cleaner, features, suspect_ratio) != VERDICT_KEPT;
            if (i < 2 || !learner->suspect[at]) /* spoiling takes two pairs */
                add_pair(&learner->kept[fold], learner->all[fold].items[i]);
        }
    }
}

static void allocate_examples(Learner *learner)
{
    for (int kind = 0; kind < CLASS_COUNT; kind++) {
        int *first = learner->first_example[kind];
        for (int fold = 0; fold < FOLDS; fold++) {
            const int count = learner->all[fold].count;
            first[fold + 1] = first[fold] + (kind == VERDICT_KEPT ? count : MIN(2 * count, SPOILT_PER_FOLD));
        }
        learner->examples[kind] = (Examples){mem_alloc(first[FOLDS], sizeof(Features)), first[FOLDS]};
    }
    learner->suspect = mem_alloc(learner->examples[VERDICT_KEPT].count, sizeof *learner->suspect);
}

Cleaner *cleaner_learn(const TextPair *sample, int count, ThreadPool *pool)
{
    Cleaner *cleaner = mem_alloc(1, sizeof *cleaner);
    cleaner->threads = pool_size(pool);
    cleaner->workspaces = mem_alloc(cleaner->threads, sizeof *cleaner->workspaces);
    cleaner->vocab = vocab_create();
    learn_habits(cleaner, sample, count);
    Learner learner = {cleaner};
    if (sort_into_folds(&learner, sample, count)) {
        allocate_examples(&learner);
        for (int round = 0; round < ROUNDS; round++)
            learn_round(&learner, round + 1 == ROUNDS, pool);
    } else {
        log_warning(
            "under %d different pairs are too few to learn from, so languages and translations are not checked.",
            MIN_LEARNT_PAIRS);
        vocab_free(cleaner->vocab);
        cleaner->vocab = NULL;
    }
    for (int fold = 0; fold < FOLDS; fold++) {
        free(learner.all[fold].items);
        free(learner.kept[fold].items);
    }
    for (int kind = 0; kind < CLASS_COUNT; kind++)
        free(learner.examples[kind].items);
    free(learner.suspect);
    return cleaner;
}

void cleaner_free(Cleaner *cleaner)
{
    if (!cleaner)
        return;
    for (int fold = 0; fold < FOLDS; fold++)
        corpus_model_free(&cleaner->models[fold]);
    for (int thread = 0; thread < cleaner->threads; thread++)
        workspace_free(&cleaner->workspaces[thread]);
    vocab_free(cleaner->vocab);
    free(cleaner->workspaces);
    free(cleaner);
}

Verdict cleaner_judge(Cleaner *cleaner, int thread, TextPair pair, uint64_t *hash)
{
    Workspace *workspace = &cleaner->workspaces[thread];
    const Verdict verdict = apply_rules(cleaner, workspace, pair);
    *hash = hash_of(workspace);
    if (verdict != VERDICT_KEPT || !cleaner->vocab)
        return verdict;
    const Features features = features_of(&cleaner->models[*hash % FOLDS], workspace);
    return classify(cleaner, &features, dropping_ratio);
}
