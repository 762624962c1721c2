#include "models/translate/protection/placement.h"

#include "core/base/span.h"
#include "models/translate/protection/tag_placement.h"
#include "models/translate/protection/tags.h"
#include "models/translate/segment.h"
#include "tokenizers/plain.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

/* The most words that a model is taken to have invented for one span. */
enum { MOST_REPLACED_WORDS = 2 };
/* How far from a source word the link of its copy may point. */
enum { NEAR_WORDS = 3 };

enum { LONGEST_UNSPACED_BYTES = 12, LONGEST_PARTICLE_BYTES = 3 };

typedef struct Placing {
    Placer *placer;
    const Draft *draft;
    Verifier *verifier;
    Span text;
    const Requirements *requirements;
    ByteRange core;    /* of the whole text */
    size_t opened_end; /* of the word before which the last opening bracket was put */
} Placing;

void placer_free(Placer *placer)
{
    free(placer->placements);
    free(placer->words);
}

/* From the first letter or digit to the last, with the brackets of an <unk>. */
static ByteRange core_of(Span text, ByteRange word)
{
    ByteRange core = {word.start, word.start};
    text.size = word.end;
    for (Character next = character_at(text, word.start); next.start < word.end; next = character_at(text, next.end)) {
        if (span_starts_with(span_after(text, next.start), UNK_TOKEN))
            next.end = next.start + strlen(UNK_TOKEN);
        else if (!is_alphanumeric(next.code) && !is_accent(next.code))
            continue;
        core = (ByteRange){core.start < core.end ? core.start : next.start, next.end};
    }
    return core;
}

static void list_words(Placer *placer, const Hypothesis *hypothesis)
{
    int link = 0;
    placer->word_count = 0;
    for (Span rest = hypothesis->text, word; text_next_word(&rest, &word); placer->word_count++) {
        while (link < hypothesis->link_count && hypothesis->links[link].target < placer->word_count)
            link++;
        const bool is_linked = link < hypothesis->link_count && hypothesis->links[link].target == placer->word_count;
        const ByteRange range = range_in(hypothesis->text, word);
        RESERVE(placer->words, placer->word_capacity, (size_t)placer->word_count + 1);
        placer->words[placer->word_count] = (TargetWord){range, core_of(hypothesis->text, range), link,
                                                         is_linked ? hypothesis->links[link].source : -1};
    }
}

static void add(Placing *placing, Placement placement)
{
    Placer *placer = placing->placer;
    RESERVE(placer->placements, placer->capacity, (size_t)placer->count + 1);
    placer->placements[placer->count++] = placement;
    verifier_take(placing->verifier, placement.range);
}

/* The source word that has the requirement. For a hidden one that stood alone, the word before. */
static int source_word_of(const Placing *placing, const Requirement *requirement)
{
    const EncodedLine *source = placing->draft->source;
    const size_t start = requirement->shown.start;
    const int word = ranges_find(source->word_ranges, source->word_count, start);
    const bool is_before = word == source->word_count || source->word_ranges[word].start > start;
    return is_before && range_is_empty(requirement->shown) ? word - 1 : word;
}

static int source_word_at(const Placer *placer, size_t offset)
{
    for (const TargetWord *word = placer->words; word < placer->words + placer->word_count; word++)
        if (offset < word->range.end)
            return word->source;
    return -1;
}

/* The range of a stray, and of those that follow it closely from the same source word, as in "1, 5502". It empties
 * those, so that each is used once. */
static ByteRange take_fragments(const Placing *placing, Stray *first)
{
    const Verifier *verifier = placing->verifier;
    const int word = source_word_at(placing->placer, first->range.start);
    ByteRange range = first->range;
    for (Stray *next = first + 1; next < verifier->strays + verifier->stray_count; next++) {
        const ByteRange gap = {range.end, next->range.start};
        if (range_is_empty(next->range) || gap.end < gap.start || gap.end - gap.start > strlen(", ") ||
            !verifier_is_free(verifier, gap) || has_letters(span_range(placing->text, gap)) ||
            source_word_at(placing->placer, gap.end) != word)
            break;
        range.end = next->range.end;
        next->range.end = next->range.start;
    }
    return range;
}

/* Lets the requirement replace a stray: one that came from its source word, or else any number for a number and any
 * other stray for the rest. */
static bool replace_stray(Placing *placing, int index, bool must_be_linked)
{
    const Requirement *requirement = &placing->requirements->items[index];
    const int word = source_word_of(placing, requirement);
    Verifier *verifier = placing->verifier;
    for (Stray *stray = verifier->strays; stray < verifier->strays + verifier->stray_count; stray++) {
        if (range_is_empty(stray->range) || (stray->is_number && stray->range.start < placing->draft->forced_size) ||
            (must_be_linked ? source_word_at(placing->placer, stray->range.start) != word
                            : stray->is_number !=
                                  (requirement->kind == REQUIRED_NUMBER && requirement->treatment != TREAT_MASKED)))
            continue;
        add(placing, (Placement){take_fragments(placing, stray), index});
        placing->placer->fallbacks |= stray->is_number ? FALLBACK_CORRECTED : FALLBACK_PLACED;
        stray->range.end = stray->range.start;
        return true;
    }
    return false;
}

/* Whether the model wrote this word in place of the requirement, so that it should be replaced. A large model just
 * drops a span, and the word that the alignment links to it translates something else. A small model (taken to be one
 * with alignment statistics) cannot copy, and invents a word. Any model may spell a number out; where the target
 * language is unknown the verifier cannot recognise that, so the linked word is taken to be the number. */
static bool is_stand_in(const Placing *placing, const Requirement *requirement, const TargetWord *word)
{
    const Attempt *attempt = placing->draft->attempt;
    const Span core = span_range(placing->text, word->core);
    const int32_t first = character_at(core, 0).code;
    const bool is_unknown = span_equal(core, span_of(UNK_TOKEN));
    if (!core.size || (word->core.start < placing->draft->forced_size && !is_unknown) ||
        !verifier_is_free(placing->verifier, word->range) || is_unspaced(first) || is_southeast_asian(first))
        return false;
    return is_unknown || codec_statistics(attempt->protection->codec).size > 0 ||
           (requirement->kind == REQUIRED_NUMBER && !attempt->input.styles[TARGET]);
}

/* Whether the word can be what the model wrote for a term or a rare word. In a script without spaces a long one is a
 * clause, and beside a rare word a short one is a preposition or the like. */
static bool may_be_translation(const Placing *placing, const Requirement *requirement, const TargetWord *word)
{
    const Span core = span_range(placing->text, word->core);
    const int32_t first = character_at(core, 0).code;
    return core.size && word->core.start >= placing->draft->forced_size &&
           verifier_is_free(placing->verifier, word->core) &&
           !(word_forms_is_unspaced(first) && core.size > LONGEST_UNSPACED_BYTES) &&
           !(requirement->kind != REQUIRED_TERM && is_lowercase(first) && core.size <= LONGEST_PARTICLE_BYTES);
}

/* For a term or a rare word, the model has written its own translation: the longest word that is linked to it, and for
 * a term of several words the linked ones around that. */
static bool replace_translation(Placing *placing, int index)
{
    const Requirement *requirement = &placing->requirements->items[index];
    const EncodedLine *source = placing->draft->source;
    const int first_own = source_word_of(placing, requirement);
    const int last_own = ranges_find(source->word_ranges, source->word_count, requirement->shown.end - 1);
    const TargetWord *words = placing->placer->words, *first = NULL, *last = NULL, *run = NULL;
    for (const TargetWord *word = words; word < words + placing->placer->word_count; word++) {
        if (word->source < first_own || word->source > last_own || !may_be_translation(placing, requirement, word)) {
            run = NULL;
            continue;
        }
        if (!run || last_own == first_own || word[-1].core.end < word[-1].range.end)
            run = word;
        if (!first || word->core.end - run->core.start > last->core.end - first->core.start)
            first = run, last = word;
    }
    if (!first)
        return false;
    const ByteRange range = {first->core.start, last->core.end};
    RareWords *rare = placing->draft->attempt->input.rare_words;
    if (!requirement->may_be_known || rare_words_is_made_up(rare, span_range(placing->text, range)))
        add(placing, (Placement){range, index});
    return true;
}

/* Lets the requirement replace the words that the model wrote for it, if it is all of its source word. */
static bool replace_words(Placing *placing, int index)
{
    const Requirement *requirement = &placing->requirements->items[index];
    const EncodedLine *source = placing->draft->source;
    const int own = source_word_of(placing, requirement);
    if (own < 0 || own == source->word_count)
        return false;
    const Span shown = buffer_span(&placing->draft->attempt->source.text);
    const ByteRange around = source->word_ranges[own];
    Span after = text_between(shown, requirement->shown.end, MAX(around.end, requirement->shown.end));
    if (!span_drop_prefix(&after, "'s"))
        span_drop_prefix(&after, "’s");
    if (has_letters(text_between(shown, MIN(around.start, requirement->shown.start), requirement->shown.start)) ||
        has_letters(after))
        return false;
    if (requirement->senses.size)
        return replace_translation(placing, index);
    const TargetWord *words = placing->placer->words, *end = words + placing->placer->word_count, *first = words;
    while (first < end && !(first->source == own && is_stand_in(placing, requirement, first)))
        first++;
    if (first == end)
        return false;
    const TargetWord *last = first;
    while (last + 1 < MIN(end, first + MOST_REPLACED_WORDS) && last->core.end == last->range.end &&
           last[1].source == own && is_stand_in(placing, requirement, last + 1))
        last++;
    add(placing, (Placement){{first->core.start, last->core.end}, index});
    return true;
}

/* The translation of a source word: a copy of it, or else the longest word that is linked to it, or to the nearest
 * source word that has a link. NULL if none has. */
static const TargetWord *translation_of(const Placing *placing, int own)
{
    const EncodedLine *source = placing->draft->source;
    const Span word = own >= 0 && own < source->word_count ? source->words[own] : span_of("");
    const Span spelling = span_range(word, core_of(word, (ByteRange){0, word.size}));
    const TargetWord *words = placing->placer->words, *best = NULL;
    int least = INT32_MAX;
    for (const TargetWord *other = words; other < words + placing->placer->word_count; other++) {
        const Span core = span_range(placing->text, other->core);
        int distance = 2 * abs(other->source - own) + (other->source > own); /* an earlier one wins a tie */
        if (span_equal(core, spelling) && abs(other->source - own) <= NEAR_WORDS)
            distance -= 4 * NEAR_WORDS;
        if (other->source >= 0 && core.size &&
            (!best || distance < least || (distance == least && core.size >= best->core.end - best->core.start))) {
            best = other;
            least = distance;
        }
    }
    return best;
}

/* What lies between a requirement and one end of its sentence, hidden requirements apart. */
typedef enum Margin { MARGIN_BLANK, MARGIN_PUNCTUATION, MARGIN_WORDS } Margin;

static Margin margin_of(Span text)
{
    Margin margin = MARGIN_BLANK;
    for (Character next = visible_at(text, 0); next.start < text.size; next = visible_at(text, next.end)) {
        if (is_alphanumeric(next.code))
            return MARGIN_WORDS;
        margin = MARGIN_PUNCTUATION;
    }
    return margin;
}

/* Moves an insertion out of a mask, a number or an earlier placement. */
static size_t move_out_of_taken(const Placing *placing, size_t at, bool to_left)
{
    const char *is_taken = placing->verifier->is_taken.data;
    while (at > 0 && at < placing->text.size && is_taken[at - 1] && is_taken[at])
        at = to_left ? at - 1 : at + 1;
    return at;
}

/* Whether a hidden requirement belongs to the word after it, as an opening bracket does. */
static bool opens_word(const Placing *placing, const Requirement *requirement)
{
    const Span shown = buffer_span(&placing->draft->attempt->source.text);
    const int32_t next = character_at(shown, requirement->shown.end).code;
    return requirement->treatment == TREAT_HIDDEN && next != ' ' && !is_clause_mark(next) && !is_terminator(next) &&
           !is_alphanumeric(character_before(shown, requirement->shown.start).code);
}

typedef struct Gap {
    size_t at;
    bool leads; /* what goes in belongs to the text after it, and not to the text before */
} Gap;

/* A requirement that began or ended the source does the same in the translation. Any other goes beside the translation
 * of its neighbour. */
static Gap choose_gap(const Placing *placing, const Requirement *requirement)
{
    const Attempt *attempt = placing->draft->attempt;
    const Span shown = buffer_span(&attempt->source.text), text = placing->text;
    const size_t body = MIN(attempt->body.start, requirement->shown.start);
    const Margin before = margin_of(text_between(shown, body, requirement->shown.start));
    const Margin after = margin_of(span_after(shown, requirement->shown.end));
    const ByteRange all = placing->core;
    if (before != MARGIN_WORDS && after == MARGIN_WORDS)
        return (Gap){before == MARGIN_BLANK ? 0 : all.start, true};
    const int own = source_word_of(placing, requirement);
    const TargetWord *anchor = after == MARGIN_WORDS ? translation_of(placing, own) : NULL;
    if (!anchor)
        return (Gap){after == MARGIN_BLANK || range_is_empty(all) ? text.size : all.end};
    const bool leads = requirement->treatment == TREAT_HIDDEN ? opens_word(placing, requirement) : anchor->source > own;
    return (Gap){leads ? anchor->core.start : anchor->core.end, leads};
}

static bool is_closing(Span symbol)
{
    const int32_t first = character_at(symbol, 0).code;
    return first == '>' || is_closing_bracket(first);
}

/* Inserts a requirement that replaces nothing. A symbol gets the spacing that it had in the source, and a closing
 * bracket never goes before its opening one. A symbol that ended the sentence replaces the model's own full stop. */
static void insert(Placing *placing, int index)
{
    const Requirement *requirement = &placing->requirements->items[index];
    const Span source = placing->draft->attempt->input.text, text = placing->text;
    const bool is_hidden = requirement->treatment == TREAT_HIDDEN;
    Gap gap = choose_gap(placing, requirement);
    if (gap.at < placing->draft->forced_size)
        gap = (Gap){placing->draft->forced_size};
    if (is_hidden && is_closing(requirement->target) && gap.at < placing->opened_end)
        gap = (Gap){placing->opened_end};
    if (is_hidden && gap.leads)
        placing->opened_end = gap.at + letters_at(text, gap.at).size;
    gap.at = move_out_of_taken(placing, gap.at, gap.leads);
    const int32_t before = character_before(source, requirement->source.start).code;
    const int32_t neighbour = gap.leads ? character_at(source, requirement->source.end).code : before;
    const bool is_spaced = !is_hidden || neighbour == ' ';
    Placement placement = {{gap.at, gap.at}, index, is_spaced && !gap.leads, is_spaced && gap.leads};
    const Character last = character_before(text, gap.at);
    if (is_hidden && gap.at == text.size && is_terminator(character_at(requirement->target, 0).code) &&
        is_terminator(last.code) && !is_terminator(before))
        placement.range.start = visible_before(text, last.start).end;
    add(placing, placement);
}

/* Moves a tag out of what is taken, and out of an <unk>. A start tag goes to the left. */
static size_t free_place_for_tag(const Placing *placing, size_t at, Span tag)
{
    const size_t size = strlen(UNK_TOKEN);
    for (size_t back = 1; back < size && back <= at; back++)
        if (span_starts_with(span_after(placing->text, at - back), UNK_TOKEN))
            return at - back + (is_end_tag(tag) ? size : 0);
    return move_out_of_taken(placing, at, !is_end_tag(tag));
}

/* Each tag keeps the spaces that were hidden with it. */
static void insert_tags(Placing *placing)
{
    const Requirements *list = placing->requirements;
    const Span source = placing->draft->attempt->input.text;
    size_t *places = placing->draft->tag_places;
    for (int i = 0; i < list->count; i++)
        if (is_hidden_tag(&list->items[i]))
            places[i] = free_place_for_tag(placing, places[i], list->items[i].target);
    tags_keep_nesting(list, places);
    for (int i = 0; i < list->count; i++) {
        const Requirement *own = &list->items[i];
        if (!is_hidden_tag(own))
            continue;
        const bool space_before =
            places[i] > 0 && character_before(source, own->source.start).code == ' ' && !opens_word(placing, own);
        const bool space_after = places[i] == 0 && character_at(source, own->source.end).code == ' ';
        add(placing, (Placement){{places[i], places[i]}, i, space_before, space_after});
        placing->verifier->is_missing[i] = false;
    }
}

static bool is_linked_to_requirement(const Placing *placing, ByteRange range)
{
    const int word = source_word_at(placing->placer, range.start);
    for (int i = 0; i < placing->requirements->count; i++)
        if (placing->requirements->items[i].treatment != TREAT_HIDDEN &&
            source_word_of(placing, &placing->requirements->items[i]) == word)
            return true;
    return false;
}

/* A number that the source lacks in digits may be there in words. It is known to be invented only if it came from a
 * requirement, or if the source's language is known and has no such words. 1 may be an article. */
static void remove_strays(Placing *placing, bool has_words)
{
    const Verifier *verifier = placing->verifier;
    const bool knows_source = placing->draft->attempt->input.styles[SOURCE] != NULL;
    for (const Stray *stray = verifier->strays; stray < verifier->strays + verifier->stray_count; stray++) {
        const bool is_invented =
            knows_source && !has_words && !span_equal(span_range(placing->text, stray->range), span_of("1"));
        if (range_is_empty(stray->range) ||
            (stray->is_number && (stray->range.start < placing->draft->forced_size ||
                                  !(is_invented || (!has_words && is_linked_to_requirement(placing, stray->range))))))
            continue;
        add(placing, (Placement){stray->range, NO_REQUIREMENT});
        placing->placer->fallbacks |= stray->is_number ? FALLBACK_CORRECTED : FALLBACK_PLACED;
    }
}

/* An insertion goes before a replacement that begins at the same place. */
static int compare_placements(const void *left, const void *right)
{
    const Placement *a = left, *b = right;
    if (a->range.start != b->range.start)
        return a->range.start < b->range.start ? -1 : 1;
    return a->range.end != b->range.end ? (a->range.end < b->range.end ? -1 : 1) : a->requirement - b->requirement;
}

/* Reassigns the positional placeholders to their places, so that they come in the source's order. */
static void restore_order(Placer *placer, const Requirements *list)
{
    int next = 0;
    for (Placement *own = placer->placements; own < placer->placements + placer->count; own++) {
        if (own->requirement == NO_REQUIREMENT || !list->items[own->requirement].is_positional)
            continue;
        while (!list->items[next].is_positional)
            next++;
        placer->fallbacks |= own->requirement != next ? FALLBACK_PLACED : 0;
        own->requirement = next++;
    }
}

/* Whether the model has written a term itself. After a forced one it may have made up an ending. */
static bool is_written_well(const Placing *placing, int index)
{
    const Requirement *own = &placing->requirements->items[index];
    const Verifier *verifier = placing->verifier;
    return own->senses.size && own->treatment == TREAT_SHOWN &&
           !word_forms_has_wrong_ending(&verifier->forms, span_range(placing->text, verifier->found[index]),
                                        own->target);
}

void placer_place(Placer *placer, const Draft *draft, Verifier *verifier)
{
    const Attempt *attempt = draft->attempt;
    const Requirements *list = &attempt->requirements;
    Placing placing = {placer, draft, verifier, draft->hypothesis->text, list};
    placer->count = 0;
    placer->fallbacks = 0;
    placing.core = core_of(placing.text, (ByteRange){0, placing.text.size});
    list_words(placer, draft->hypothesis);
    const bool has_words =
        verifier->stray_count > 0 && has_number_words(attempt->input.text, attempt->input.styles[SOURCE]);
    for (int i = 0; i < list->count; i++) {
        if (!verifier->is_missing[i] && !range_is_empty(verifier->found[i]))
            add(&placing, (Placement){verifier->found[i], i, .is_written = is_written_well(&placing, i)});
        else if (verifier->is_missing[i] && list->items[i].treatment != TREAT_HIDDEN)
            verifier->is_missing[i] = !replace_stray(&placing, i, true);
    }
    for (int i = 0; i < list->count; i++) {
        if (!verifier->is_missing[i] || list->items[i].treatment == TREAT_HIDDEN)
            continue;
        const bool may_be_any = !list->items[i].senses.size && (!has_words || list->items[i].kind != REQUIRED_NUMBER);
        verifier->is_missing[i] = !(may_be_any && replace_stray(&placing, i, false));
        if (verifier->is_missing[i]) {
            const int count = placer->count;
            const bool is_optional = list->items[i].may_be_known;
            verifier->is_missing[i] = !replace_words(&placing, i) && !is_optional;
            placer->fallbacks |= !is_optional || placer->count > count ? FALLBACK_PLACED : 0;
        }
    }
    remove_strays(&placing, has_words);
    if (draft->tag_places)
        insert_tags(&placing);
    for (int i = 0; i < list->count; i++)
        if (verifier->is_missing[i])
            insert(&placing, i);
    if (placer->count > 0)
        qsort(placer->placements, placer->count, sizeof *placer->placements, compare_placements);
    restore_order(placer, list);
}
