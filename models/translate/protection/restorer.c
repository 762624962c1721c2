#include "models/translate/protection/restorer.h"

#include "data/dictionary/spelling.h"
#include "models/translate/protection/truecase.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

#include <utf8proc.h>

void restorer_free(Restorer *restorer)
{
    placer_free(&restorer->placer);
    edited_text_free(&restorer->edited);
    encoded_line_free(&restorer->sentence);
    encoded_line_free(&restorer->shown);
    hypothesis_store_free(&restorer->result);
    buffer_free(&restorer->scratch);
}

static void start_result(Restorer *restorer, const Attempt *attempt)
{
    hypothesis_store_clear(&restorer->result);
    REQUIRE(codec_encode(attempt->protection->codec, SOURCE, attempt->input.text, &restorer->sentence, &(Error){0}));
}

static int user_word_at(const Restorer *restorer, size_t offset)
{
    const EncodedLine *sentence = &restorer->sentence;
    return MAX(MIN(ranges_find(sentence->word_ranges, sentence->word_count, offset), sentence->word_count - 1), 0);
}

/* For a word of the text that the model read. */
static int user_word_of(const Restorer *restorer, const Draft *draft, int word)
{
    if (word < 0 || word >= draft->source->word_count)
        return word;
    const size_t start = draft->source->word_ranges[word].start;
    return user_word_at(restorer, edited_text_original_offset(&draft->attempt->source, start));
}

static void mark_copy(Restorer *restorer, const Requirement *requirement, ByteRange range)
{
    hypothesis_store_add_mark(&restorer->result, (Mark){range.start, range.end - range.start, MARK_COPIED,
                                                        user_word_at(restorer, requirement->source.start)});
}

/* Deletes the range, and one of the spaces around it. */
static void write_removal(EditedText *edited, ByteRange range, size_t limit)
{
    const Character before = character_before(edited->original, range.start);
    const Character after = character_at(edited->original, range.end);
    if (before.code == ' ' && before.start >= edited->done && range.start > 0 && !is_alphanumeric(after.code))
        range.start = before.start;
    else if (before.code == ' ' && after.code == ' ' && after.end <= limit)
        range.end = after.end;
    edited_text_replace(edited, range, span_of(""));
}

/* Whether the text that touches a requirement on one side would change what it is, as a hyphen would a URL. */
static bool runs_into(const Requirement *requirement, int32_t own, int32_t neighbour)
{
    if (requirement->kind == REQUIRED_ADDRESS)
        return (is_alphanumeric(neighbour) && !is_unspaced(neighbour)) || neighbour == '-';
    return requirement->treatment != TREAT_SHOWN && is_alphanumeric(own) && !is_unspaced(own) &&
           (is_digit(neighbour) || (requirement->kind == REQUIRED_PLACEHOLDER && is_letter(neighbour)));
}

/* A masked or hidden span was separated from the word that it touched, and is joined to it again if the word came
 * through. */
static ByteRange rejoined(const EditedText *edited, const Attempt *attempt, const Requirement *own, ByteRange range,
                          size_t limit)
{
    const Span source = attempt->input.text, text = edited->original;
    const Span before = letters_before(source, own->source.start), after = letters_at(source, own->source.end);
    if (before.size && range.start > edited->done && text.data[range.start - 1] == ' ' &&
        span_equal(before, letters_before(text, range.start - 1)))
        range.start--;
    if (after.size && range.end < limit && text.data[range.end] == ' ' &&
        span_equal(after, letters_at(text, range.end + 1)))
        range.end++;
    return range;
}

/* A currency or percent sign beside a number that is written in goes with it, unless the translation has one. */
static void append_lost_sign(Buffer *to, const Attempt *attempt, Character sign, Span translation)
{
    const Span own = text_between(attempt->input.text, sign.start, sign.end);
    const Requirements *list = &attempt->requirements;
    bool is_lost = (sign.code == '%' || utf8proc_category(sign.code) == UTF8PROC_CATEGORY_SC) &&
                   !memmem(translation.data, translation.size, own.data, own.size);
    for (int i = 0; i < list->count && is_lost; i++)
        is_lost = !ranges_overlap(list->items[i].source, (ByteRange){sign.start, sign.end});
    if (is_lost)
        buffer_append(to, own);
}

static void append_target(Buffer *to, const Attempt *attempt, const Requirement *own, Span translation)
{
    if (own->kind != REQUIRED_NUMBER) {
        buffer_append(to, own->target);
        return;
    }
    append_lost_sign(to, attempt, character_before(attempt->input.text, own->source.start), translation);
    number_append(to, own->target, attempt->input.styles[SOURCE], attempt->input.styles[TARGET]);
    append_lost_sign(to, attempt, character_at(attempt->input.text, own->source.end), translation);
}

/* A sense takes the capitals of its sentence, and of a sentence's first word. */
static void append_sense(Buffer *text, const Attempt *attempt, const Requirement *own, Span before)
{
    bool is_first = spelling_capitals(letters_at(attempt->input.text, attempt->body.start)) != CAPITALS_NONE ||
                    spelling_capitals(span_range(attempt->input.text, own->source)) != CAPITALS_NONE;
    is_first = is_first && !spelling_has_capital(own->target) && !spelling_next_word(&before, &(Span){0});
    buffer_append(text, span_of(own->is_bracketed ? "[" : ""));
    spelling_append_capitalized(text, own->target,
                                attempt->in_capitals ? CAPITALS_ALL
                                : is_first           ? CAPITALS_FIRST
                                                     : CAPITALS_NONE);
    buffer_append(text, span_of(own->is_bracketed ? "]" : ""));
}

static void mark_target(Restorer *restorer, const Attempt *attempt, const Requirement *own, ByteRange range)
{
    mark_copy(restorer, own, range);
    Mark *mark = &restorer->result.marks[restorer->result.mark_count - 1];
    if (own->kind == REQUIRED_SENSE)
        mark->kind = MARK_DICTIONARY;
    if (own->kind != REQUIRED_TERM)
        return;
    mark->kind = MARK_GLOSSARY;
    mark->term_start = attempt->input.offset + own->source.start;
    mark->term_size = own->source.end - own->source.start;
}

/* For a term that the model wrote itself. */
static void keep_written(Restorer *restorer, const Attempt *attempt, Placement placement)
{
    const Requirement *own = &attempt->requirements.items[placement.requirement];
    Buffer *scratch = &restorer->scratch;
    buffer_truncate(scratch, 0);
    spelling_append_capitalized(scratch, span_range(restorer->edited.original, placement.range),
                                attempt->in_capitals ? CAPITALS_ALL : CAPITALS_NONE);
    mark_target(restorer, attempt, own, edited_text_replace(&restorer->edited, placement.range, buffer_span(scratch)));
}

/* A model that learnt from web pages may put a space between a link's bracket and the full stop. */
static void remove_space_before_stop(EditedText *edited, const Attempt *attempt, size_t limit)
{
    const Span rest = span_after(edited->original, edited->done);
    if (limit == edited->original.size && span_equal(rest, span_of(") .")) &&
        !span_ends_with(attempt->input.text, " ."))
        edited_text_replace(edited, (ByteRange){edited->done + 1, edited->done + 2}, span_of(""));
}

/* `limit` is where the next placement begins. */
static void write_target(Restorer *restorer, const Attempt *attempt, Placement placement, size_t limit)
{
    const Requirement *own = &attempt->requirements.items[placement.requirement];
    EditedText *edited = &restorer->edited;
    const Span text = edited->original, target = own->target;
    ByteRange range = placement.range;
    const Span written = range.start > edited->done ? (Span){text.data, range.start} : buffer_span(&edited->text);
    const int32_t before = character_before(written, written.size).code, after = character_at(text, range.end).code;
    const bool space_before =
        before != ' ' &&
        (placement.space_before ||
         (before != '-' && runs_into(own, character_at(target, 0).code, before) && own->kind != REQUIRED_PLACEHOLDER));
    const bool space_after =
        after != ' ' && (placement.space_after || runs_into(own, character_before(target, target.size).code, after));
    if (space_after && after == '-' && range.end < limit)
        range.end++;
    if (own->treatment == TREAT_MASKED || own->treatment == TREAT_HIDDEN)
        range = rejoined(edited, attempt, own, range, limit);

    Buffer *scratch = &restorer->scratch;
    buffer_truncate(scratch, 0);
    buffer_append(scratch, span_of(space_before ? " " : ""));
    if (own->senses.size)
        append_sense(scratch, attempt, own, range.start > 0 ? (Span){text.data, range.start} : written);
    else
        append_target(scratch, attempt, own, text);
    buffer_append(scratch, span_of(space_after ? " " : ""));
    range = edited_text_replace(edited, range, buffer_span(scratch));
    mark_target(restorer, attempt, own, (ByteRange){range.start + space_before, range.end - space_after});
    remove_space_before_stop(edited, attempt, limit);
}

static void write_text(Restorer *restorer, const Draft *draft)
{
    const Placer *placer = &restorer->placer;
    const Span text = draft->hypothesis->text;
    EditedText *edited = &restorer->edited;
    edited_text_start(edited, text);
    for (int i = 0; i <= placer->count; i++) {
        const size_t start = i < placer->count ? MAX(placer->placements[i].range.start, edited->done) : text.size;
        if (draft->attempt->in_capitals)
            upper_case_range(edited, (ByteRange){edited->done, start}, draft->attempt->protection->codec);
        if (i == placer->count)
            break;
        Placement placement = placer->placements[i];
        placement.range = (ByteRange){start, MAX(placement.range.end, start)};
        const size_t limit = i + 1 < placer->count ? placer->placements[i + 1].range.start : text.size;
        if (placement.requirement == NO_REQUIREMENT)
            write_removal(edited, placement.range, limit);
        else if (placement.is_written)
            keep_written(restorer, draft->attempt, placement);
        else
            write_target(restorer, draft->attempt, placement, limit);
    }
    buffer_append(&restorer->result.text, edited_text_finish(edited));
}

/* A word that has a requirement's target is linked to its source, and any other keeps its links. The store's marks are
 * those of the requirements so far. */
static void write_links(Restorer *restorer, const Draft *draft)
{
    HypothesisStore *result = &restorer->result;
    const Hypothesis *old = draft->hypothesis;
    const Placer *placer = &restorer->placer;
    const Span text = buffer_span(&result->text);
    size_t mark = 0;
    int target = 0, origin = 0;
    for (Span rest = text, word; text_next_word(&rest, &word); target++) {
        const ByteRange range = range_in(text, word);
        while (mark < result->mark_count && result->marks[mark].start + result->marks[mark].size <= range.start)
            mark++;
        if (mark < result->mark_count && result->marks[mark].start < range.end) {
            hypothesis_store_add_link(result, (Link){result->marks[mark].source, target});
            continue;
        }
        const size_t start = edited_text_original_offset(&restorer->edited, range.start);
        while (origin + 1 < placer->word_count && placer->words[origin].range.end <= start)
            origin++;
        for (int i = placer->words[origin].first_link; i < old->link_count && old->links[i].target == origin; i++)
            hypothesis_store_add_link(result, (Link){user_word_of(restorer, draft, old->links[i].source), target});
    }
}

static int compare_marks(const void *left, const void *right)
{
    const Mark *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* Keeps those of the hypothesis's own marks that no placement touches. */
static void move_marks(Restorer *restorer, const Draft *draft)
{
    const Placer *placer = &restorer->placer;
    HypothesisStore *result = &restorer->result;
    int next = 0;
    for (int i = 0; i < draft->hypothesis->mark_count; i++) {
        Mark mark = draft->hypothesis->marks[i];
        const ByteRange old = {mark.start, mark.start + mark.size};
        while (next < placer->count && placer->placements[next].range.end <= old.start)
            next++;
        if (next < placer->count && placer->placements[next].range.start < old.end)
            continue;
        const Span last = text_between(draft->hypothesis->text, old.start, old.end);
        mark.start = edited_text_new_offset(&restorer->edited, old.start);
        mark.size =
            character_at(buffer_span(&result->text),
                         edited_text_new_offset(&restorer->edited, old.start + character_before(last, last.size).start))
                .end -
            mark.start;
        mark.source = user_word_of(restorer, draft, mark.source);
        hypothesis_store_add_mark(result, mark);
    }
    if (result->mark_count > 0)
        qsort(result->marks, result->mark_count, sizeof *result->marks, compare_marks);
}

Hypothesis restorer_apply(Restorer *restorer, Draft *draft, Verifier *verifier, bool align, unsigned *fallbacks)
{
    const Attempt *attempt = draft->attempt;
    Hypothesis hypothesis = *draft->hypothesis;
    if (attempt->requirements.count == 0 && verifier->stray_count == 0 && !attempt->in_capitals)
        return hypothesis;
    REQUIRE(codec_encode(attempt->protection->codec, SOURCE, buffer_span(&attempt->source.text), &restorer->shown,
                         &(Error){0}));
    draft->source = &restorer->shown;
    placer_place(&restorer->placer, draft, verifier);
    *fallbacks |= restorer->placer.fallbacks;
    if (restorer->placer.count == 0 && attempt->source.count == 0)
        return hypothesis;
    start_result(restorer, attempt);
    write_text(restorer, draft);
    if (align || hypothesis.link_count > 0)
        write_links(restorer, draft);
    move_marks(restorer, draft);
    buffer_append(&restorer->result.misses, hypothesis.misses);
    hypothesis_store_view(&restorer->result, &hypothesis);
    return hypothesis;
}

Hypothesis restorer_copy(Restorer *restorer, const Attempt *attempt, bool align)
{
    const Requirements *list = &attempt->requirements;
    const Span text = span_range(attempt->input.text, attempt->body);
    const size_t tag = attempt->body.start;
    start_result(restorer, attempt);
    buffer_append(&restorer->result.text, text);
    for (const Requirement *own = list->items; own < list->items + list->count; own++)
        if (own->kind != REQUIRED_NUMBER)
            mark_copy(restorer, own, (ByteRange){own->source.start - tag, own->source.end - tag});
    int target = 0;
    for (Span rest = text, word; align && text_next_word(&rest, &word); target++)
        hypothesis_store_add_link(&restorer->result,
                                  (Link){user_word_at(restorer, tag + range_in(text, word).start), target});
    Hypothesis hypothesis = {0};
    hypothesis_store_view(&restorer->result, &hypothesis);
    return hypothesis;
}
