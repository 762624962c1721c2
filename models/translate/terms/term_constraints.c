#include "models/translate/terms/term_constraints.h"

#include "core/base/span.h"
#include "data/dictionary/spelling.h"
#include "data/dictionary/word_forms.h"
#include "tokenizers/sentencepiece.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

#include <limits.h>

/* So many words before a term may change with it, as its article and adjectives must. */
enum { FREE_WORDS = 3, NO_PLACE = -1 };

void term_constraints_free(TermConstraints *constraints)
{
    for (int i = 0; i < MAX_CONSTRAINTS; i++)
        encoded_line_free(&constraints->phrases[i]);
    free(constraints->prefix);
    buffer_free(&constraints->scratch);
}

static Span token_at(const FirstSearch *search, int at)
{
    return vocab_token(codec_vocab(search->codec, TARGET), search->best.ids[at]);
}

static int count_letters(Span token)
{
    int count = 0;
    if (text_valid_prefix(token) < token.size)
        return 1;
    for (Character next = character_at(token, 0); next.start < token.size; next = character_at(token, next.end))
        count += is_alphanumeric(next.code);
    return count;
}

static bool follows_space(const FirstSearch *search, int at)
{
    const Tokenizer *tokenizer = codec_tokenizer(search->codec, TARGET);
    return !tokenizer || at == 0 || tokenizer_separates(tokenizer, token_at(search, at - 1), token_at(search, at));
}

static bool is_unspaced_token(Span token)
{
    span_drop_prefix(&token, WORD_MARK);
    return text_valid_prefix(token) == token.size && word_forms_is_unspaced(character_at(token, 0).code);
}

/* A word may follow a quotation mark or a hyphen. Without spaces, any token may begin one. */
static bool begins_word(const FirstSearch *search, int at)
{
    if (follows_space(search, at) || is_unspaced_token(token_at(search, at)))
        return true;
    const Span before = token_at(search, at - 1);
    return !count_letters(before) && !span_equal(before, span_of(WORD_MARK));
}

static int count_hyphens(Span text)
{
    int count = 0;
    for (size_t at = 0; at < text.size; at++)
        count += text.data[at] == '-';
    return count;
}

/* Alignment is by whole source words, so it cannot tell the parts of "Thames-daughters" apart. If the target word at
 * `place` has as many parts, the term's is the one in the same position. */
static int matching_part(const FirstSearch *search, Span word, size_t term_offset, int place)
{
    const int wanted = count_hyphens((Span){word.data, MIN(term_offset, word.size)});
    int start = place, parts = 0, match = place;
    while (start > search->forced && !follows_space(search, start))
        start--;
    for (int at = start; at < search->best.length && (at == start || !follows_space(search, at)); at++)
        if ((at == start || span_ends_with(token_at(search, at - 1), "-")) && parts++ == wanted)
            match = at;
    return parts > 1 && parts == count_hyphens(word) + 1 ? match : place;
}

/* Where the model's own translation of the term begins: at the word with the most letters aligned to it or, for a term
 * of several words, at the run of such words. */
static int find_own_words(const FirstSearch *search, const Requirement *term)
{
    const Alignment *alignments = search->alignments;
    const EncodedLine *source = search->source;
    const int first = ranges_find(source->word_ranges, source->word_count, term->shown.start);
    const int last = ranges_find(source->word_ranges, source->word_count, term->shown.end - 1);
    if (last == source->word_count ||
        4 * (term->shown.end - term->shown.start) < source->word_ranges[last].end - source->word_ranges[first].start)
        return NO_PLACE; /* alignment is by words, and this one is a clause without spaces */
    int best = NO_PLACE, start = NO_PLACE;
    float most = 0, run = 0;
    for (int word = search->forced, end; word < search->best.length; word = end) {
        float own = 0;
        for (end = word; end < search->best.length && (end == word || !begins_word(search, end)); end++)
            if (alignments[end].word >= first && alignments[end].word <= last)
                own += alignments[end].probability * (float)count_letters(token_at(search, end));
        const bool goes_on = run > 0 && own > 0 && (last > first || is_unspaced_token(token_at(search, word)));
        start = goes_on ? start : word;
        run = goes_on ? run + own : own;
        if (run > most)
            best = start, most = run;
    }
    if (best == NO_PLACE || last > first)
        return best;
    return matching_part(search, source->words[first], term->shown.start - source->word_ranges[first].start, best);
}

/* It counts up to halfway to the token's other uses. */
static Rival rival_at(const BeamResult *best, int place)
{
    Rival rival = {best->ids[place], 0, INT_MAX};
    for (int at = 0; at < best->length && rival.end == INT_MAX; at++) {
        if (best->ids[at] == rival.token && at < place)
            rival.first = (at + place) / 2 + 1;
        else if (best->ids[at] == rival.token && at > place)
            rival.end = (at + place + 1) / 2;
    }
    return rival;
}

static bool begins_sentence(const FirstSearch *search, int place)
{
    for (int at = codec_prefix_length(search->codec, search->best.ids, search->best.length); at < place; at++)
        if (count_letters(token_at(search, at)))
            return false;
    return place != NO_PLACE;
}

/* The term as it would be spelled at that place. It is encoded after a bracket to get the pieces that follow no
 * space. False if the model cannot write it. */
static bool spell(TermConstraints *constraints, const FirstSearch *search, Span term, int place, Constraint *phrase)
{
    EncodedLine *encoded = &constraints->phrases[constraints->count];
    const bool is_attached = place != NO_PLACE ? !follows_space(search, place) : is_unspaced_token(term);
    const bool is_first = begins_sentence(search, place) && !spelling_has_capital(term) &&
                          spelling_capitals(search->source->words[0]) != CAPITALS_NONE;
    Buffer *text = &constraints->scratch;
    buffer_truncate(text, 0);
    buffer_append(text, span_of(is_attached ? "(" : ""));
    spelling_append_capitalized(text, term, is_first ? CAPITALS_FIRST : CAPITALS_NONE);
    REQUIRE(codec_encode(search->codec, TARGET, buffer_span(text), encoded, &(Error){0}));
    int start = encoded->prefix_count;
    while (is_attached && start < encoded->count && !count_letters(encoded->tokens[start]))
        start++;
    *phrase = (Constraint){encoded->ids + start, encoded->count - start};
    for (int at = start; at < encoded->count; at++)
        if (encoded->ids[at] == codec_special_ids(search->codec, TARGET).unknown)
            return false;
    return phrase->count > 0;
}

static void keep_prefix(TermConstraints *constraints, const FirstSearch *search, int place)
{
    for (int words = 0; place > 0 && words < FREE_WORDS;)
        words += begins_word(search, --place);
    constraints->prefix_length = MAX(place, 0);
    RESERVE(constraints->prefix, constraints->prefix_capacity, (size_t)constraints->prefix_length + 1);
    memcpy(constraints->prefix, search->best.ids, constraints->prefix_length * sizeof *constraints->prefix);
}

/* Keeps them in the order of their places. */
static void insert(TermConstraints *constraints, Constraint phrase, int place)
{
    int index = constraints->count++;
    for (; index > 0 && constraints->places[index - 1] > place; index--) {
        constraints->places[index] = constraints->places[index - 1];
        constraints->items[index] = constraints->items[index - 1];
    }
    constraints->places[index] = place;
    constraints->items[index] = phrase;
}

/* Where the first search has the phrase already, it translates another use of the term, and must not count for this. */
static void insert_earlier_uses(TermConstraints *constraints, const BeamResult *best, Constraint phrase)
{
    for (int at = 0; at + phrase.count <= best->length && constraints->count < MAX_CONSTRAINTS; at++) {
        bool is_new = memcmp(best->ids + at, phrase.ids, phrase.count * sizeof *phrase.ids) == 0;
        for (int i = 0; i < constraints->count; i++)
            is_new &= constraints->places[i] != at;
        if (is_new)
            insert(constraints, (Constraint){phrase.ids, phrase.count}, at);
    }
}

void term_constraints_make(TermConstraints *constraints, const FirstSearch *search)
{
    const Requirements *list = search->requirements;
    const EncodedLine *source = search->source;
    int earliest = INT_MAX;
    constraints->count = 0;
    for (int i = 0; i < list->count && search->best.length > 0; i++) {
        const Requirement *own = &list->items[i];
        if (!own->has_failed || own->treatment != TREAT_SHOWN)
            continue;
        if (!own->senses.size) /* it is to be masked, so the source changes */
            earliest = NO_PLACE;
        if (own->kind != REQUIRED_TERM || constraints->count == MAX_CONSTRAINTS)
            continue;
        const int place = find_own_words(search, own);
        Constraint phrase;
        if (!spell(constraints, search, own->target, place, &phrase))
            continue;
        earliest = MIN(earliest, place);
        if (place != NO_PLACE)
            phrase.rival = rival_at(&search->best, place);
        const int word = ranges_find(source->word_ranges, source->word_count, own->shown.start);
        insert(constraints, phrase, place != NO_PLACE ? place : word * search->best.length / source->word_count);
        insert_earlier_uses(constraints, &search->best, phrase);
    }
    if (constraints->count > 0)
        keep_prefix(constraints, search, earliest);
}
