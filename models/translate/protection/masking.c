#include "models/translate/protection/masking.h"

#include "tokenizers/split/characters.h"

#include <ctype.h>
#include <stdio.h>

static bool precedes_digit(Span text, char letter)
{
    for (size_t at = 0; at < text.size; at++)
        if (toupper((uint8_t)text.data[at]) == letter && is_digit(visible_at(text, at + 1).code))
            return true;
    return false;
}

char choose_mask_letter(const Alphabet *alphabet, Span sentence, Span prefix)
{
    char unknown = 0;
    for (const char *letter = "XYZQWVKJUBCDFGHLMNPRST"; *letter; letter++) {
        if (precedes_digit(sentence, *letter) || precedes_digit(prefix, *letter))
            continue;
        if (alphabet_has(alphabet, *letter))
            return *letter;
        if (!unknown)
            unknown = *letter;
    }
    return (char)(unknown ? unknown : 'X');
}

/* The character that the model will read before this offset of the original. */
static int32_t shown_before(const EditedText *edited, size_t at)
{
    const bool touches_last = edited->count > 0 && edited->done == at;
    const Span done = touches_last ? buffer_span(&edited->text) : (Span){edited->original.data, at};
    return character_before(done, done.size).code;
}

/* Adds a space on each side where the mask would touch a word or a number. */
static ByteRange write_mask(EditedText *edited, ByteRange range, char letter, int index)
{
    const bool before = is_alphanumeric(shown_before(edited, range.start));
    const bool after = is_alphanumeric(character_at(edited->original, range.end).code);
    char mask[16];
    snprintf(mask, sizeof mask, "%s%c%d%s", before ? " " : "", letter, index + 1, after ? " " : "");
    const ByteRange written = edited_text_replace(edited, range, span_of(mask));
    return (ByteRange){written.start + before, written.end - after};
}

/* The next digit after `last` that is none of the sentence's own numbers, if there is one. It is never 1, after which
 * the model would write a singular noun. */
static char next_free_digit(const Numbers *numbers, char last)
{
    for (int tries = 0; tries < '9' - '1'; tries++) {
        last = (char)(last == '9' ? '2' : last + 1);
        int at = 0;
        while (at < numbers->count && numbers->items[at].small != last - '0')
            at++;
        if (at == numbers->count)
            break;
    }
    return last;
}

/* Deletes the range, without joining two words or leaving a space before punctuation. */
static ByteRange hide(EditedText *edited, ByteRange range, size_t gap_start)
{
    const Span text = edited->original;
    const int32_t next = character_at(text, range.end).code;
    const int32_t last = shown_before(edited, range.start);
    const bool joins = (is_alphanumeric(last) || is_terminator(last) || is_clause_mark(last)) && is_alphanumeric(next);
    if (next == ' ' || is_terminator(next) || is_clause_mark(next) || is_closing_bracket(next))
        range.start = MAX(visible_before(text, range.start).end, gap_start);
    const size_t start = edited_text_replace(edited, range, span_of(joins ? " " : "")).start;
    return (ByteRange){start, start};
}

bool mask_source(EditedText *source, const MaskingInput *input, Requirements *list)
{
    bool is_first = true, has_recased = false;
    char digit = '1';
    edited_text_start(source, input->text);
    for (int i = 0; i <= list->count; i++) {
        const ByteRange gap = requirements_gap(list, i, input->body);
        if (input->casing != CASING_PLAIN)
            has_recased |= truecase_range(source, gap, input->codec, input->casing, &is_first);
        if (i == list->count)
            break;
        Requirement *own = &list->items[i];
        if (own->treatment == TREAT_MASKED) {
            own->shown = write_mask(source, own->source, input->letter, i);
        } else if (own->treatment == TREAT_SIMPLIFIED) {
            digit = next_free_digit(input->numbers, digit);
            own->shown = edited_text_replace(source, own->source, (Span){&digit, 1});
        } else if (own->treatment == TREAT_HIDDEN) {
            own->shown = hide(source, own->source, MAX(gap.start, source->done));
        } else {
            const size_t start = edited_text_new_offset(source, own->source.start);
            const size_t size = own->source.end - own->source.start;
            if (input->casing != CASING_PLAIN && own->senses.size)
                has_recased |= truecase_range(source, own->source, input->codec, input->casing, &is_first);
            own->shown =
                (ByteRange){start, source->done > own->source.start ? edited_text_new_offset(source, own->source.end)
                                                                    : start + size};
        }
        is_first &= own->treatment == TREAT_HIDDEN;
    }
    edited_text_finish(source);
    return has_recased;
}

void mask_target_prefix(EditedText *forced, Span text, char letter, const Requirements *list)
{
    edited_text_start(forced, text);
    AUTO_FREE bool *is_used = text.size ? mem_alloc(list->count + 1, sizeof *is_used) : NULL;
    for (size_t at = 0; at < text.size; at = MAX(at + 1, forced->done)) {
        int best = -1;
        for (int i = 0; i < list->count; i++) {
            const Span target = list->items[i].target;
            if (!is_used[i] && list->items[i].treatment == TREAT_MASKED && target.size <= text.size - at &&
                (best < 0 || target.size > list->items[best].target.size) &&
                memcmp(target.data, text.data + at, target.size) == 0)
                best = i;
        }
        if (best < 0)
            continue;
        write_mask(forced, (ByteRange){at, at + list->items[best].target.size}, letter, best);
        is_used[best] = true;
    }
    edited_text_finish(forced);
}
