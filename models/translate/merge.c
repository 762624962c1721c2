#include "models/translate/merge.h"

#include "core/base/memory.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

#include <stdlib.h>

typedef struct Ranked {
    Hypothesis hypothesis; /* the sentence's of this rank, without its pointers */
    size_t text_start, misses_start, first_mark, first_link;

    /* The combination of this rank among those of all the sentences up to this one. */
    double total;
    int own_rank, earlier_rank;
} Ranked;

static void store_clear(HypothesisStore *store)
{
    buffer_truncate(&store->text, 0);
    buffer_truncate(&store->misses, 0);
    store->mark_count = store->link_count = 0;
}

static void store_reserve(HypothesisStore *store, const Hypothesis *more)
{
    RESERVE(store->marks, store->mark_capacity, store->mark_count + more->mark_count);
    RESERVE(store->links, store->link_capacity, store->link_count + more->link_count);
}

static void store_free(HypothesisStore *store)
{
    buffer_free(&store->text);
    buffer_free(&store->misses);
    free(store->marks);
    free(store->links);
}

void merger_start(Merger *merger, int sentence_count, int n_best)
{
    merger->n_best = n_best;
    RESERVE(merger->ranked, merger->ranked_capacity, (size_t)sentence_count * n_best);
    RESERVE(merger->ranks, merger->rank_capacity, MAX(sentence_count, n_best));
    store_clear(&merger->added);
    store_clear(&merger->merged);
}

void merger_free(Merger *merger)
{
    free(merger->ranked);
    free(merger->ranks);
    store_free(&merger->added);
    store_free(&merger->merged);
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
    store_reserve(store, hypothesis);
    for (int i = 0; i < hypothesis->mark_count; i++)
        store->marks[store->mark_count++] = hypothesis->marks[i];
    for (int i = 0; i < hypothesis->link_count; i++)
        store->links[store->link_count++] = hypothesis->links[i];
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

/* In these two, `whole` is the last in the store, and `words` is how many it has. */
static void append_kept(Merger *merger, Span kept, Hypothesis *whole, int *words)
{
    const Span text = buffer_span(&merger->merged.text);
    *words += text_count_words(kept);
    if (kept.size > 0 && character_at(kept, 0).code != ' ' && whole->text.size > 0)
        *words -= character_before(text, text.size).code != ' ';
    buffer_append(&merger->merged.text, kept);
    whole->text.size += kept.size;
}

static void append_ranked(Merger *merger, const Ranked *ranked, const Sentence *sentence, Hypothesis *whole, int *words)
{
    const HypothesisStore *from = &merger->added;
    HypothesisStore *to = &merger->merged;
    const Hypothesis *more = &ranked->hypothesis;
    const size_t whole_start = to->text.size - whole->text.size;
    const Span text = {from->text.data + ranked->text_start, more->text.size};
    const Span before = text_between(buffer_span(&to->text), whole_start, to->text.size);
    if (text.size > 0 && character_before(before, before.size).code != ' ') {
        if (texts_abut(before, text))
            --*words;
        else
            buffer_append_byte(&to->text, ' ');
    }
    store_reserve(to, more);
    for (int i = 0; i < more->mark_count; i++) {
        Mark mark = from->marks[ranked->first_mark + i];
        mark.start += to->text.size - whole_start;
        mark.source += mark.source >= 0 ? sentence->first_word : 0;
        to->marks[to->mark_count++] = mark;
        whole->mark_count++;
    }
    for (int i = 0; i < more->link_count; i++) {
        const Link own = from->links[ranked->first_link + i],
                   link = {own.source + sentence->first_word, own.target + *words};
        if (whole->link_count > 0 && memcmp(&link, &to->links[to->link_count - 1], sizeof link) == 0)
            continue; /* two sentences that have no space between them, on either side */
        to->links[to->link_count++] = link;
        whole->link_count++;
    }
    buffer_append(&to->text, text);
    whole->text.size = to->text.size - whole_start;
    buffer_append(&to->misses, (Span){buffer_span(&from->misses).data + ranked->misses_start, more->misses.size});
    whole->misses.size += more->misses.size;
    whole->length += more->length;
    whole->log_prob += more->log_prob;
    /* Links count words even where the text is in pieces. */
    *words +=
        more->link_count ? from->links[ranked->first_link + more->link_count - 1].target + 1 : text_count_words(text);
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
        const Span kept = buffer_span(&split->kept);
        size_t done = 0;
        int words = 0;
        for (int index = 0; index < split->count; index++) {
            const Sentence *sentence = &split->items[index];
            append_kept(merger, text_between(kept, done, sentence->kept_end), &merged[rank], &words);
            append_ranked(merger, &ranked_of(merger, index)[merger->ranks[index]], sentence, &merged[rank], &words);
            done = sentence->kept_end;
        }
        append_kept(merger, text_between(kept, done, kept.size), &merged[rank], &words);
    }
    /* The store no longer moves, so the pointers can be set. */
    Cursor texts = {buffer_span(&merger->merged.text)}, misses = {buffer_span(&merger->merged.misses)};
    const Mark *marks = merger->merged.marks;
    const Link *links = merger->merged.links;
    for (Hypothesis *whole = merged; whole < merged + merger->n_best; whole++) {
        whole->text = cursor_take(&texts, whole->text.size);
        whole->misses = cursor_take(&misses, whole->misses.size);
        whole->marks = marks;
        whole->links = links;
        marks += whole->mark_count;
        links += whole->link_count;
    }
}
