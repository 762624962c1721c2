#include "data/dataset/text_edits.h"

#include "core/base/span.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

enum { WORDS_PER_TYPO = 10, FEWEST_TYPO_LETTERS = 4, MOST_TYPO_LETTERS = 32 };

static void replace_text(Buffer *text, Buffer *edited)
{
    buffer_free(text);
    *text = *edited;
}

void edit_to_capitals(Buffer *text, CaseRules rules)
{
    if (!is_cased(buffer_span(text)))
        return;
    Buffer edited = {0};
    append_capitals(&edited, buffer_span(text), rules);
    replace_text(text, &edited);
}

void edit_to_title_case(Buffer *text, CaseRules rules)
{
    if (!is_cased(buffer_span(text)))
        return;
    Buffer edited = {0};
    for (Span rest = buffer_span(text), word; text_next_word(&rest, &word);) {
        append_capitalized(&edited, word, rules);
        buffer_append(&edited, span_of(rest.size ? " " : ""));
    }
    replace_text(text, &edited);
}

static bool contains(Span text, Span part)
{
    return memmem(text.data, text.size, part.data, part.size) != NULL;
}

/* The size of the text without its stop, or 0 if it has none, or several, or one that Spanish has opened. */
static size_t size_without_stop(Span text)
{
    const Character stop = character_before(text, text.size), last = visible_before(text, stop.start);
    const bool is_opened = contains(text, span_of("¿")) || contains(text, span_of("¡"));
    return is_terminator(stop.code) && !is_terminator(last.code) && !is_opened ? last.end : 0;
}

void edit_drop_stops(Buffer texts[SIDE_COUNT])
{
    const size_t source = size_without_stop(buffer_span(&texts[SOURCE]));
    const size_t target = size_without_stop(buffer_span(&texts[TARGET]));
    if (source && target) {
        buffer_truncate(&texts[SOURCE], source);
        buffer_truncate(&texts[TARGET], target);
    }
}

void edit_join(Buffer texts[SIDE_COUNT], const Buffer next[SIDE_COUNT])
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        if (!is_terminator(character_before(buffer_span(&texts[side]), texts[side].size).code))
            return;
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        if (!texts_abut(buffer_span(&texts[side]), buffer_span(&next[side])))
            buffer_append_byte(&texts[side], ' ');
        buffer_append(&texts[side], buffer_span(&next[side]));
    }
}

/* Takes the letters that begin a word off it, and returns their number. In Chinese or Japanese a typo would be another
 * word, so those letters do not count. */
static int take_letters(Span *word, int32_t letters[MOST_TYPO_LETTERS])
{
    int count = 0;
    for (Span rest = *word; rest.size && count < MOST_TYPO_LETTERS; *word = rest) {
        const int32_t code = text_next_character(&rest);
        if (!is_letter(code) || is_unspaced(code))
            break;
        letters[count++] = code;
    }
    return count;
}

static bool may_mistype(Span word, Span translation)
{
    int32_t letters[MOST_TYPO_LETTERS];
    Span rest = word;
    return take_letters(&rest, letters) >= FEWEST_TYPO_LETTERS &&
           !contains(translation, (Span){word.data, word.size - rest.size});
}

/* The first letter stays, as it does in most real typos. A wrong letter is another of the word's, which suits any
 * script and keyboard. */
static void append_mistyped(Buffer *text, Span word, Random *random)
{
    enum { DROPPED, DOUBLED, SWAPPED, REPLACED, KINDS };
    int32_t letters[MOST_TYPO_LETTERS];
    const int count = take_letters(&word, letters), kind = (int)random_below(random, KINDS);
    const int at = 1 + (int)random_below(random, count - (kind == SWAPPED ? 2 : 1));
    const int32_t meant = letters[at];
    if (kind == SWAPPED) {
        letters[at] = letters[at + 1];
        letters[at + 1] = meant;
    } else if (kind == REPLACED) {
        letters[at] = letters[1 + random_below(random, count - 1)];
    }
    for (int i = 0; i < count; i++) {
        if (i != at || kind != DROPPED)
            text_append_character(text, letters[i]);
        if (i == at && kind == DOUBLED)
            text_append_character(text, meant);
    }
    buffer_append(text, word);
}

void edit_add_typos(Buffer *text, Span translation, Random *random)
{
    int words = 0, candidates = 0;
    for (Span rest = buffer_span(text), word; text_next_word(&rest, &word); words++)
        candidates += may_mistype(word, translation);
    int typos = MAX(words / WORDS_PER_TYPO, 1);
    Buffer edited = {0};
    for (Span rest = buffer_span(text), word; text_next_word(&rest, &word);) {
        if (typos && may_mistype(word, translation) && (int)random_below(random, candidates--) < typos) {
            append_mistyped(&edited, word, random);
            typos--;
        } else {
            buffer_append(&edited, word);
        }
        buffer_append(&edited, span_of(rest.size ? " " : ""));
    }
    replace_text(text, &edited);
}

void edit_put_span(Buffer *text, ByteRange range, Span span)
{
    Buffer edited = {0};
    buffer_append(&edited, (Span){text->data, range.start});
    buffer_append(&edited, span);
    buffer_append(&edited, span_of(range.start == range.end ? " " : ""));
    buffer_append(&edited, span_after(buffer_span(text), range.end));
    replace_text(text, &edited);
}

static void append_drawn(Buffer *span, const char *alphabet, int fewest, int most, Random *random)
{
    for (int left = fewest + (int)random_below(random, most - fewest + 1); left > 0; left--)
        buffer_append_byte(span, alphabet[random_below(random, strlen(alphabet))]);
}

#define DIGITS "0123456789"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* A number has no separators, since those differ between languages. */
void draw_copied_span(const CharacterRange *ranges, int range_count, Random *random, Buffer *span)
{
    /* The ends of each kind's share, in tenths. */
    enum { NUMBERS = 5, CODES = 6, MASKS = 8, PLACEHOLDERS = 9, CHARACTERS = 10 };
    const int drawn = (int)random_below(random, range_count ? CHARACTERS : PLACEHOLDERS);
    if (drawn < NUMBERS) {
        append_drawn(span, "123456789", 1, 1, random);
        append_drawn(span, DIGITS, 0, 7, random);
    } else if (drawn < CODES) {
        append_drawn(span, CAPITALS, 1, 3, random);
        append_drawn(span, "-", 0, 1, random);
        append_drawn(span, DIGITS, 1, 4, random);
    } else if (drawn < MASKS) {
        append_drawn(span, "XXXY", 1, 1, random);
        append_drawn(span, "1112234", 1, 1, random);
    } else if (drawn < PLACEHOLDERS && random_below(random, 2)) {
        append_drawn(span, "%", 1, 1, random);
        append_drawn(span, "ssd12", 1, 1, random);
    } else if (drawn < PLACEHOLDERS) {
        buffer_append_byte(span, '{');
        append_drawn(span, "abcdefghijklmnopqrstuvwxyz", 0, 6, random);
        buffer_append_byte(span, '}');
    } else {
        const CharacterRange range = ranges[random_below(random, range_count)];
        for (uint64_t left = 1 + random_below(random, 3); left > 0; left--)
            text_append_character(span, range.first + (int32_t)random_below(random, range.count));
    }
}
