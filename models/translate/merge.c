#include "models/translate/merge.h"

#include "core/base/memory.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

typedef struct Ranked {
    Hypothesis hypothesis; /* the sentence's of this rank, without its pointers */
    size_t text_start, misses_start, first_mark, first_link;

    /* The combination of this rank among those of all the sentences up to this one. */
    double total;
    int own_rank, earlier_rank;
} Ranked;

void merger_start(Merger *merger, int sentence_count, int n_best)
{
    merger->n_best = n_best;
    RESERVE(merger->ranked, merger->ranked_capacity, (size_t)sentence_count * n_best);
    RESERVE(merger->ranks, merger->rank_capacity, MAX(sentence_count, n_best));
    RESERVE(merger->merged, merger->merged_capacity, n_best);
    RESERVE(merger->places, merger->place_capacity, sentence_count);
    hypothesis_store_clear(&merger->added);
}

void merger_free(Merger *merger)
{
    free(merger->ranked);
    free(merger->ranks);
    free(merger->places);
    hypothesis_store_free(&merger->added);
    for (size_t i = 0; i < merger->merged_capacity; i++)
        hypothesis_store_free(&merger->merged[i]);
    free(merger->merged);
}

static Ranked *ranked_of(const Merger *merger, int sentence)
{
    return merger->ranked + (size_t)sentence * merger->n_best;
}

void merger_add(Merger *merger, int sentence, int rank, const Hypothesis *hypothesis)
{
    HypothesisStore *store = &merger->added;
    ranked_of(merger, sentence)[rank] = (Ranked){
        *hypothesis, store->text.size, store->misses.size, store->mark_count, store->link_count, hypothesis->score,
        rank};
    buffer_append(&store->text, hypothesis->text);
    buffer_append(&store->misses, hypothesis->misses);
    for (int i = 0; i < hypothesis->mark_count; i++)
        hypothesis_store_add_mark(store, hypothesis->marks[i]);
    for (int i = 0; i < hypothesis->link_count; i++)
        hypothesis_store_add_link(store, hypothesis->links[i]);
}

/* Both lists are sorted, so each earlier combination has one next candidate: the first own rank that it has not had. */
static void extend_combinations(Merger *merger, const Ranked *earlier, Ranked *own)
{
    int *next = memset(merger->ranks, 0, merger->n_best * sizeof *next);
    for (int rank = 0; rank < merger->n_best; rank++) {
        int best = 0;
        for (int i = 1; i <= rank; i++)
            if (earlier[i].total + own[next[i]].hypothesis.score >
                earlier[best].total + own[next[best]].hypothesis.score)
                best = i;
        own[rank].total = earlier[best].total + own[next[best]].hypothesis.score;
        own[rank].earlier_rank = best;
        own[rank].own_rank = next[best]++;
    }
}

/* In these two, `words` is how many words the text in `to` has. */
static void append_kept(HypothesisStore *to, Span kept, int *words)
{
    *words += text_count_words(kept);
    if (kept.size > 0 && character_at(kept, 0).code != ' ')
        *words -= character_before(buffer_span(&to->text), to->text.size).code != ' ';
    buffer_append(&to->text, kept);
}

static void append_ranked(HypothesisStore *to, const HypothesisStore *from, const Ranked *ranked, int first_word,
                          int *words)
{
    const Hypothesis *more = &ranked->hypothesis;
    const Span before = buffer_span(&to->text), text = {from->text.data + ranked->text_start, more->text.size};
    if (text.size > 0 && character_before(before, before.size).code != ' ') {
        if (texts_abut(before, text))
            --*words;
        else
            buffer_append_byte(&to->text, ' ');
    }
    for (int i = 0; i < more->mark_count; i++) {
        Mark mark = from->marks[ranked->first_mark + i];
        mark.start += to->text.size;
        mark.source += mark.source >= 0 ? first_word : 0;
        hypothesis_store_add_mark(to, mark);
    }
    for (int i = 0; i < more->link_count; i++) {
        const Link own = from->links[ranked->first_link + i], link = {own.source + first_word, own.target + *words};
        /* Two sentences that have no space between them, on either side, would give the same link twice. */
        if (to->link_count == 0 || memcmp(&link, &to->links[to->link_count - 1], sizeof link) != 0)
            hypothesis_store_add_link(to, link);
    }
    buffer_append(&to->text, text);
    buffer_append(&to->misses, (Span){from->misses.data + ranked->misses_start, more->misses.size});
    /* Links count words even where the text is in pieces. */
    *words +=
        more->link_count ? from->links[ranked->first_link + more->link_count - 1].target + 1 : text_count_words(text);
}

/* Joins the hypotheses that merger->ranks chooses. */
static void join(const Merger *merger, const SentenceSplit *split, HypothesisStore *store, Hypothesis *whole)
{
    const Span kept = buffer_span(&split->kept);
    size_t done = 0;
    int words = 0;
    hypothesis_store_clear(store);
    for (int index = 0; index < split->count; index++) {
        const Sentence *sentence = &split->items[index];
        const Ranked *ranked = &ranked_of(merger, index)[merger->ranks[index]];
        append_kept(store, text_between(kept, done, sentence->kept_end), &words);
        append_ranked(store, &merger->added, ranked, sentence->first_word, &words);
        if (store == merger->merged)
            merger->places[index] = (ByteRange){store->text.size - ranked->hypothesis.text.size, store->text.size};
        whole->length += ranked->hypothesis.length;
        whole->log_prob += ranked->hypothesis.log_prob;
        done = sentence->kept_end;
    }
    append_kept(store, text_between(kept, done, kept.size), &words);
    hypothesis_store_view(store, whole);
}

void merger_merge(Merger *merger, const SentenceSplit *split, Hypothesis *merged)
{
    for (int sentence = 1; sentence < split->count; sentence++)
        extend_combinations(merger, ranked_of(merger, sentence - 1), ranked_of(merger, sentence));
    for (int rank = 0; rank < merger->n_best; rank++) {
        for (int sentence = split->count - 1, choice = rank; sentence >= 0; sentence--) {
            merger->ranks[sentence] = ranked_of(merger, sentence)[choice].own_rank;
            choice = ranked_of(merger, sentence)[choice].earlier_rank;
        }
        merged[rank] = (Hypothesis){.score = (float)ranked_of(merger, split->count - 1)[rank].total};
        join(merger, split, &merger->merged[rank], &merged[rank]);
    }
}

float merger_log_prob(const Merger *merger, int sentence)
{
    return ranked_of(merger, sentence)->hypothesis.log_prob;
}
