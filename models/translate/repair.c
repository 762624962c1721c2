#include "models/translate/repair.h"

#include "data/dictionary/spelling.h"
#include "models/translate/capitals.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

#include <utf8proc.h>

void repairer_free(Repairer *repairer)
{
    placer_free(&repairer->placer);
    rewriter_free(&repairer->rewriter);
    encoded_line_free(&repairer->sentence);
    encoded_line_free(&repairer->shown);
    hypothesis_store_free(&repairer->result);
    buffer_free(&repairer->scratch);
}

static void begin(Repairer *repairer, const Attempt *attempt)
{
    hypothesis_store_clear(&repairer->result);
    REQUIRE(codec_encode(attempt->protection->codec, SOURCE, attempt->input.text, &repairer->sentence, &(Error){0}));
}

static int user_word_at(const Repairer *repairer, size_t offset)
{
    const EncodedLine *sentence = &repairer->sentence;
    return MAX(MIN(ranges_find(sentence->word_ranges, sentence->word_count, offset), sentence->word_count - 1), 0);
}

/* For a word of the text that the model read. */
static int user_word_of(const Repairer *repairer, const Draft *draft, int word)
{
    if (word < 0 || word >= draft->source->word_count)
        return word;
    const size_t start = draft->source->word_ranges[word].start;
    return user_word_at(repairer, rewriter_original_offset(&draft->attempt->source, start));
}

static void mark_copy(Repairer *repairer, const Requirement *requirement, ByteRange range)
{
    hypothesis_store_add_mark(&repairer->result, (Mark){range.start, range.end - range.start, MARK_COPIED,
                                                        user_word_at(repairer, requirement->source.start)});
}

/* Takes one of the spaces around it along. */
static void write_removal(Rewriter *rewriter, ByteRange range, size_t limit)
{
    const Character before = character_before(rewriter->original, range.start);
    const Character after = character_at(rewriter->original, range.end);
    if (before.code == ' ' && before.start >= rewriter->done && range.start > 0 && !is_alphanumeric(after.code))
        range.start = before.start;
    else if (before.code == ' ' && after.code == ' ' && after.end <= limit)
        range.end = after.end;
    rewriter_replace(rewriter, range, span_of(""));
}

/* Whether the text that touches a requirement on one side would change what it is, as a hyphen would a URL. */
static bool runs_into(const Requirement *requirement, int32_t own, int32_t neighbour)
{
    if (requirement->kind == REQUIRED_ADDRESS)
        return (is_alphanumeric(neighbour) && !is_unspaced(neighbour)) || neighbour == '-';
    return requirement->treatment != TREAT_SHOWN && is_alphanumeric(own) && !is_unspaced(own) &&
           (is_digit(neighbour) || (requirement->kind == REQUIRED_PLACEHOLDER && is_letter(neighbour)));
}

/* A masked or hidden span was parted from the word that it touched, and is joined to it again if the word came
 * through. */
static ByteRange rejoined(const Rewriter *rewriter, const Attempt *attempt, const Requirement *own, ByteRange range,
                          size_t limit)
{
    const Span source = attempt->input.text, text = rewriter->original;
    const Span before = letters_before(source, own->source.start), after = letters_at(source, own->source.end);
    if (before.size && range.start > rewriter->done && text.data[range.start - 1] == ' ' &&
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
                    spelling_capitals(text_in(attempt->input.text, own->source)) != CAPITALS_NONE;
    is_first = is_first && !spelling_has_capital(own->target) && !spelling_next_word(&before, &(Span){0});
    buffer_append(text, span_of(own->is_bracketed ? "[" : ""));
    spelling_append_capitalized(text, own->target,
                                attempt->in_capitals ? CAPITALS_ALL
                                : is_first           ? CAPITALS_FIRST
                                                     : CAPITALS_NONE);
    buffer_append(text, span_of(own->is_bracketed ? "]" : ""));
}

static void mark_target(Repairer *repairer, const Attempt *attempt, const Requirement *own, ByteRange range)
{
    mark_copy(repairer, own, range);
    Mark *mark = &repairer->result.marks[repairer->result.mark_count - 1];
    if (own->kind == REQUIRED_SENSE)
        mark->kind = MARK_DICTIONARY;
    if (own->kind != REQUIRED_TERM)
        return;
    mark->kind = MARK_GLOSSARY;
    mark->term_start = attempt->input.offset + own->source.start;
    mark->term_size = own->source.end - own->source.start;
}

/* For a term that the model wrote itself. */
static void keep_written(Repairer *repairer, const Attempt *attempt, Placement placement)
{
    const Requirement *own = &attempt->requirements.items[placement.requirement];
    Buffer *scratch = &repairer->scratch;
    buffer_truncate(scratch, 0);
    spelling_append_capitalized(scratch, text_in(repairer->rewriter.original, placement.range),
                                attempt->in_capitals ? CAPITALS_ALL : CAPITALS_NONE);
    mark_target(repairer, attempt, own, rewriter_replace(&repairer->rewriter, placement.range, buffer_span(scratch)));
}

/* A model that learnt from web pages may put a space between a link's bracket and the full stop. */
static void close_up_stop(Rewriter *rewriter, const Attempt *attempt, size_t limit)
{
    const Span rest = span_after(rewriter->original, rewriter->done);
    if (limit == rewriter->original.size && span_equal(rest, span_of(") .")) &&
        !span_ends_with(attempt->input.text, " ."))
        rewriter_replace(rewriter, (ByteRange){rewriter->done + 1, rewriter->done + 2}, span_of(""));
}

/* `limit` is where the next placement begins. */
static void write_target(Repairer *repairer, const Attempt *attempt, Placement placement, size_t limit)
{
    const Requirement *own = &attempt->requirements.items[placement.requirement];
    Rewriter *rewriter = &repairer->rewriter;
    const Span text = rewriter->original, target = own->target;
    ByteRange range = placement.range;
    const Span written = range.start > rewriter->done ? (Span){text.data, range.start} : buffer_span(&rewriter->text);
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
        range = rejoined(rewriter, attempt, own, range, limit);

    Buffer *scratch = &repairer->scratch;
    buffer_truncate(scratch, 0);
    buffer_append(scratch, span_of(space_before ? " " : ""));
    if (own->senses.size)
        append_sense(scratch, attempt, own, range.start > 0 ? (Span){text.data, range.start} : written);
    else
        append_target(scratch, attempt, own, text);
    buffer_append(scratch, span_of(space_after ? " " : ""));
    range = rewriter_replace(rewriter, range, buffer_span(scratch));
    mark_target(repairer, attempt, own, (ByteRange){range.start + space_before, range.end - space_after});
    close_up_stop(rewriter, attempt, limit);
}

static void write_text(Repairer *repairer, const Draft *draft)
{
    const Placer *placer = &repairer->placer;
    const Span text = draft->hypothesis->text;
    Rewriter *rewriter = &repairer->rewriter;
    rewriter_start(rewriter, text);
    for (int i = 0; i <= placer->count; i++) {
        const size_t start = i < placer->count ? MAX(placer->placements[i].range.start, rewriter->done) : text.size;
        if (draft->attempt->in_capitals)
            capitals_raise(rewriter, (ByteRange){rewriter->done, start});
        if (i == placer->count)
            break;
        Placement placement = placer->placements[i];
        placement.range = (ByteRange){start, MAX(placement.range.end, start)};
        const size_t limit = i + 1 < placer->count ? placer->placements[i + 1].range.start : text.size;
        if (placement.requirement == NO_REQUIREMENT)
            write_removal(rewriter, placement.range, limit);
        else if (placement.is_written)
            keep_written(repairer, draft->attempt, placement);
        else
            write_target(repairer, draft->attempt, placement, limit);
    }
    buffer_append(&repairer->result.text, rewriter_finish(rewriter));
}

/* A word that has a requirement's target is linked to its source, and any other keeps its links. The store's marks are
 * those of the requirements so far. */
static void write_links(Repairer *repairer, const Draft *draft)
{
    HypothesisStore *result = &repairer->result;
    const Hypothesis *old = draft->hypothesis;
    const Placer *placer = &repairer->placer;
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
        const size_t start = rewriter_original_offset(&repairer->rewriter, range.start);
        while (origin + 1 < placer->word_count && placer->words[origin].range.end <= start)
            origin++;
        for (int i = placer->words[origin].first_link; i < old->link_count && old->links[i].target == origin; i++)
            hypothesis_store_add_link(result, (Link){user_word_of(repairer, draft, old->links[i].source), target});
    }
}

static int compare_marks(const void *left, const void *right)
{
    const Mark *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* Keeps those of the hypothesis's own marks that no placement touches. */
static void move_marks(Repairer *repairer, const Draft *draft)
{
    const Placer *placer = &repairer->placer;
    HypothesisStore *result = &repairer->result;
    int next = 0;
    for (int i = 0; i < draft->hypothesis->mark_count; i++) {
        Mark mark = draft->hypothesis->marks[i];
        const ByteRange old = {mark.start, mark.start + mark.size};
        while (next < placer->count && placer->placements[next].range.end <= old.start)
            next++;
        if (next < placer->count && placer->placements[next].range.start < old.end)
            continue;
        const Span last = text_between(draft->hypothesis->text, old.start, old.end);
        mark.start = rewriter_new_offset(&repairer->rewriter, old.start);
        mark.size =
            character_at(buffer_span(&result->text),
                         rewriter_new_offset(&repairer->rewriter, old.start + character_before(last, last.size).start))
                .end -
            mark.start;
        mark.source = user_word_of(repairer, draft, mark.source);
        hypothesis_store_add_mark(result, mark);
    }
    if (result->mark_count > 0)
        qsort(result->marks, result->mark_count, sizeof *result->marks, compare_marks);
}

Hypothesis repair(Repairer *repairer, Draft *draft, Check *check, bool align, unsigned *fallbacks)
{
    const Attempt *attempt = draft->attempt;
    Hypothesis hypothesis = *draft->hypothesis;
    if (attempt->requirements.count == 0 && check->stray_count == 0 && !attempt->in_capitals)
        return hypothesis;
    REQUIRE(codec_encode(attempt->protection->codec, SOURCE, buffer_span(&attempt->source.text), &repairer->shown,
                         &(Error){0}));
    draft->source = &repairer->shown;
    placer_place(&repairer->placer, draft, check);
    *fallbacks |= repairer->placer.fallbacks;
    if (repairer->placer.count == 0 && attempt->source.count == 0)
        return hypothesis;
    begin(repairer, attempt);
    write_text(repairer, draft);
    if (align || hypothesis.link_count > 0)
        write_links(repairer, draft);
    move_marks(repairer, draft);
    buffer_append(&repairer->result.misses, hypothesis.misses);
    hypothesis_store_view(&repairer->result, &hypothesis);
    return hypothesis;
}

Hypothesis repair_copy(Repairer *repairer, const Attempt *attempt, bool align)
{
    const Requirements *list = &attempt->requirements;
    const Span text = text_in(attempt->input.text, attempt->body);
    const size_t tag = attempt->body.start;
    begin(repairer, attempt);
    buffer_append(&repairer->result.text, text);
    for (const Requirement *own = list->items; own < list->items + list->count; own++)
        if (own->kind != REQUIRED_NUMBER)
            mark_copy(repairer, own, (ByteRange){own->source.start - tag, own->source.end - tag});
    int target = 0;
    for (Span rest = text, word; align && text_next_word(&rest, &word); target++)
        hypothesis_store_add_link(&repairer->result,
                                  (Link){user_word_at(repairer, tag + range_in(text, word).start), target});
    Hypothesis hypothesis = {0};
    hypothesis_store_view(&repairer->result, &hypothesis);
    return hypothesis;
}
