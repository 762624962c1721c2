#include "tokenizers/onmt/split.h"

#include "core/base/memory.h"
#include "core/base/span.h"
#include "tokenizers/bpe.h"
#include "tokenizers/text.h"

#include <utf8proc.h>

typedef enum CharacterClass { CLASS_LETTER, CLASS_NUMBER, CLASS_OTHER, CLASS_PLACEHOLDER } CharacterClass;
typedef enum Casing { CASING_NONE, CASING_LOWER, CASING_CAPITAL, CASING_UPPER, CASING_MIXED } Casing;

/* Of two neighbours in a word, one carries the joiner. */
typedef struct Marks {
    bool join_left, join_right;
    bool detached; /* its joiners or its spacer are tokens of their own */
} Marks;

typedef struct Segment {
    size_t start, end; /* in the word's text */
    CharacterClass class;
    Marks marks;
    Casing casing;
    int characters;
} Segment;

typedef struct Word {
    const OnmtOptions *options;
    Buffer text;
    Segment *segments;
    size_t count, capacity;
} Word;

static utf8proc_category_t first_category(Span text)
{
    return text.size ? utf8proc_category(text_next_character(&text)) : UTF8PROC_CATEGORY_CN;
}

static bool is_letter(utf8proc_category_t category)
{
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO;
}

static bool is_number(utf8proc_category_t category)
{
    return category >= UTF8PROC_CATEGORY_ND && category <= UTF8PROC_CATEGORY_NO;
}

/* The casing after one more character, which has `index` others before it. A character without case mixes with cased
 * ones too, unless it follows a single capital. */
static Casing next_casing(Casing casing, utf8proc_category_t category, int index)
{
    const Casing own = category == UTF8PROC_CATEGORY_LL   ? CASING_LOWER
                       : category == UTF8PROC_CATEGORY_LU ? CASING_UPPER
                                                          : CASING_NONE;
    if (index == 0)
        return own == CASING_UPPER ? CASING_CAPITAL : own;
    if (casing == CASING_CAPITAL && index == 1)
        return own == CASING_UPPER ? own : casing;
    return own == (casing == CASING_CAPITAL ? CASING_LOWER : casing) ? casing : CASING_MIXED;
}

/* Takes a placeholder off `rest`, or a character with its combining marks. */
static Span take_unit(Span *rest)
{
    const char *start = rest->data;
    if (span_starts_with(*rest, PLACEHOLDER_OPEN)) {
        span_cut(rest, PLACEHOLDER_CLOSE);
    } else {
        text_next_character(rest);
        while (text_starts_with_mark(*rest))
            text_next_character(rest);
    }
    return (Span){start, rest->data - start};
}

/* `last` is the segment before the unit, or NULL, and `rest` the text after it. */
static CharacterClass class_of(OnmtMode mode, const Segment *last, Span unit, Span rest)
{
    if (span_starts_with(unit, PLACEHOLDER_OPEN))
        return CLASS_PLACEHOLDER;
    if (mode == ONMT_CHAR)
        return CLASS_OTHER;
    const utf8proc_category_t category = first_category(unit);
    if (mode >= ONMT_SPACE || is_letter(category))
        return CLASS_LETTER;
    if (mode == ONMT_AGGRESSIVE)
        return is_number(category) ? CLASS_NUMBER : CLASS_OTHER;
    /* The conservative mode keeps "2,000.5", "soft-landing" and "a_b" whole. */
    const char c = unit.data[0];
    const bool in_word = last && last->class != CLASS_OTHER;
    const bool goes_on = is_letter(first_category(rest)) || is_number(first_category(rest));
    return is_number(category) || c == '_' || (in_word && (c == '-' || ((c == '.' || c == ',') && goes_on)))
               ? CLASS_LETTER
               : CLASS_OTHER;
}

/* Whether the unit begins a segment, which then has `next` for its marks. Sets those of `last` too. */
static bool cuts_before(const OnmtOptions *options, Segment *last, CharacterClass class, Span unit, Marks *next)
{
    const bool *flags = options->flags, by_class = options->mode < ONMT_SPACE;
    const bool continues = class == last->class && class <= CLASS_NUMBER;
    if (continues) {
        const bool changes_case = next_casing(last->casing, first_category(unit), last->characters) == CASING_MIXED;
        if (!(class == CLASS_NUMBER ? flags[ONMT_SEGMENT_NUMBERS]
                                    : by_class && flags[ONMT_SEGMENT_CASE] && changes_case))
            return false;
    }
    last->marks.detached |= flags[ONMT_PRESERVE_SEGMENTED] && (continues || !by_class);
    next->join_left = by_class && (class == CLASS_OTHER || (last->class <= CLASS_NUMBER && class > last->class));
    last->marks.join_right = !next->join_left;
    return true;
}

/* The characters that pyonmttok keeps for its own marks are replaced by similar ones. */
static void append_unit(Word *word, Segment *segment, Span unit)
{
    static const char *const substitutes[][2] = {{ONMT_SPACER, "_"}, {ONMT_JOINER, "\u25a0"}, {"\uffe8", "\u2502"},
                                                 {"\uff05", "%"},    {"\uff03", "#"},         {"\uff1a", ":"}};
    segment->casing = next_casing(segment->casing, first_category(unit), segment->characters);
    for (size_t i = 0; i < unit.size; i++)
        segment->characters += !text_is_continuation(unit.data[i]);
    for (size_t i = 0; i < COUNT_OF(substitutes) && !word->options->flags[ONMT_NO_SUBSTITUTION]; i++)
        if (span_drop_prefix(&unit, substitutes[i][0])) {
            buffer_append(&word->text, span_of(substitutes[i][1]));
            break;
        }
    buffer_append(&word->text, unit);
    segment->end = word->text.size;
}

static void find_segments(Word *word, Span rest)
{
    const OnmtOptions *options = word->options;
    while (rest.size) {
        if ((unsigned char)rest.data[0] < ' ' && options->mode < ONMT_SPACE) {
            text_next_character(&rest);
            continue;
        }
        const Span unit = take_unit(&rest);
        Segment *last = word->count ? &word->segments[word->count - 1] : NULL;
        Segment next = {word->text.size, .class = class_of(options->mode, last, unit, rest)};
        next.marks.detached = next.class == CLASS_PLACEHOLDER &&
                              (options->flags[ONMT_PRESERVE_PLACEHOLDERS] ||
                               (options->flags[ONMT_PRESERVE_SEGMENTED] && options->mode >= ONMT_SPACE));
        if (!last || cuts_before(options, last, next.class, unit, &next.marks)) {
            last = RESERVE(word->segments, word->capacity, word->count + 1) + word->count;
            word->count++;
            *last = next;
        }
        append_unit(word, last, unit);
    }
}

static Casing append_lower(Buffer *lower, Span text)
{
    Casing casing = CASING_NONE;
    for (int letters = 0; text.size;) {
        const int32_t character = text_next_character(&text);
        const utf8proc_category_t category = utf8proc_category(character);
        if (is_letter(category))
            casing = next_casing(casing, category, letters++);
        text_append_character(lower, category == UTF8PROC_CATEGORY_LU ? utf8proc_tolower(character) : character);
    }
    return casing;
}

static void write_token(const OnmtOptions *options, Span text, Marks marks, bool begins_word, Buffer *pieces)
{
    const bool *flags = options->flags, joiners = flags[ONMT_JOINER_ANNOTATE];
    const char *gap = marks.detached || flags[ONMT_JOINER_NEW] || flags[ONMT_SPACER_NEW] ? " " : "";
    if (joiners ? marks.join_left : flags[ONMT_SPACER_ANNOTATE] && begins_word)
        buffer_printf(pieces, "%s%s", joiners ? options->joiner : ONMT_SPACER, gap);
    buffer_append(pieces, text);
    if (joiners && marks.join_right)
        buffer_printf(pieces, "%s%s", gap, options->joiner);
    buffer_append_byte(pieces, ' ');
}

/* Replaces the subword model's marks with the options'. BPE's joiners go on the right, SentencePiece's on the left. */
static void write_subwords(const OnmtOptions *options, Span rest, Marks outer, bool begins_word, Buffer *pieces)
{
    const bool is_bpe = options->subwords == ONMT_BPE;
    for (bool first = true; rest.size; first = false) {
        const bool has_lone_spacer = !is_bpe && span_drop_prefix(&rest, WORD_MARK " ");
        Span piece = span_cut(&rest, " ");
        const bool last = !rest.size, has_spacer = has_lone_spacer || (!is_bpe && span_drop_prefix(&piece, WORD_MARK));
        if (is_bpe && !last)
            span_drop_suffix(&piece, BPE_JOINER);
        Marks marks = {first ? outer.join_left : !is_bpe && !has_spacer, last ? outer.join_right : is_bpe};
        marks.detached =
            has_lone_spacer || (outer.detached && ((first && outer.join_left) || (last && outer.join_right)));
        marks.detached &= !(has_spacer && options->flags[ONMT_JOINER_ANNOTATE]);
        if (piece.size)
            write_token(options, piece, marks, first ? begins_word : has_spacer, pieces);
    }
}

void onmt_split(const OnmtOptions *options, Span text, SplitSegment *split_segment, const void *context, Buffer *pieces)
{
    Word word = {options};
    AUTO(buffer_free) Buffer lower = {0}, subwords = {0};
    find_segments(&word, text);
    for (size_t i = 0; i < word.count; i++) {
        const Segment *segment = &word.segments[i];
        Span surface = {word.text.data + segment->start, segment->end - segment->start};
        Casing casing = CASING_NONE;
        buffer_truncate(&lower, 0);
        buffer_truncate(&subwords, 0);
        if (options->flags[ONMT_CASE_MARKUP] && segment->class != CLASS_PLACEHOLDER) {
            casing = append_lower(&lower, surface);
            surface = buffer_span(&lower);
        }
        if (options->subwords != ONMT_NO_SUBWORDS && segment->class != CLASS_PLACEHOLDER)
            split_segment(context, surface, &subwords);
        if (casing == CASING_CAPITAL || casing == CASING_UPPER)
            buffer_append(pieces, span_of(casing == CASING_UPPER ? CASE_REGION_BEGIN " " : CASE_MODIFIER " "));
        if (subwords.size)
            write_subwords(options, buffer_span(&subwords), segment->marks, i == 0, pieces);
        else
            write_token(options, surface, segment->marks, i == 0, pieces);
        if (casing == CASING_UPPER)
            buffer_append(pieces, span_of(CASE_REGION_END " "));
    }
    buffer_free(&word.text);
    free(word.segments);
}

void onmt_begin_line(const OnmtOptions *options, Buffer *pieces, size_t start)
{
    Span rest = span_after(buffer_span(pieces), start);
    if (!span_drop_prefix(&rest, CASE_MODIFIER " "))
        span_drop_prefix(&rest, CASE_REGION_BEGIN " ");
    const size_t at = pieces->size - rest.size;
    if (!options->flags[ONMT_SPACER_ANNOTATE] || !span_drop_prefix(&rest, ONMT_SPACER))
        return;
    span_drop_prefix(&rest, " ");
    if (options->subwords == ONMT_SENTENCEPIECE && !span_starts_with(rest, PLACEHOLDER_OPEN))
        return; /* this spacer is SentencePiece's own */
    memmove(pieces->data + at, rest.data, rest.size);
    buffer_truncate(pieces, at + rest.size);
}
