#include "models/translate/check.h"

#include "tokenizers/split/characters.h"

#include <ctype.h>

void check_free(Check *check)
{
    free(check->is_missing);
    free(check->found);
    free(check->strays);
    buffer_free(&check->is_taken);
    word_forms_free(&check->forms);
    free(check->placeholders.items);
    free(check->numbers.items);
    free(check->source_numbers.items);
}

/* `index` is that of a requirement, or negative for a stray. */
static void add_find(Check *check, int index, ByteRange range, bool is_number)
{
    check_take(check, range);
    if (index >= 0) {
        check->found[index] = range;
        check->is_missing[index] = false;
        return;
    }
    RESERVE(check->strays, check->stray_capacity, (size_t)check->stray_count + 1);
    check->strays[check->stray_count++] = (Stray){range, is_number};
}

/* A model may change a mask's case, put a space into it, or join it to a word. */
static void find_masks(Check *check, const Attempt *attempt, Span text)
{
    const Requirements *list = &attempt->requirements;
    for (size_t at = 0; at + 1 < text.size; at++) {
        if (toupper((uint8_t)text.data[at]) != attempt->mask_letter)
            continue;
        const bool is_apart = text.data[at + 1] == ' ';
        if ((is_apart || islower((uint8_t)text.data[at])) && is_letter(character_before(text, at).code))
            continue;
        size_t end = at + 1 + is_apart;
        int number = 0;
        for (; end < text.size && isdigit((uint8_t)text.data[end]); end++)
            number = MIN(number * 10 + (text.data[end] - '0'), list->count + 1);
        const bool is_mask = number > 0 && number <= list->count && list->items[number - 1].treatment == TREAT_MASKED;
        if (is_mask || (number > 0 && !is_apart))
            add_find(check, is_mask && check->is_missing[number - 1] ? number - 1 : -1, (ByteRange){at, end}, false);
    }
}

static void find_shown_placeholders(Check *check, const Attempt *attempt, Span text)
{
    const Requirements *list = &attempt->requirements;
    Requirements *written = &check->placeholders;
    written->count = 0;
    find_placeholders(text, (ByteRange){0, text.size}, written);
    for (const Requirement *own = written->items; own < written->items + written->count; own++) {
        if (!check_is_free(check, own->source))
            continue;
        int index = 0;
        while (index < list->count && !(check->is_missing[index] && list->items[index].treatment == TREAT_SHOWN &&
                                        span_equal(list->items[index].target, own->target)))
            index++;
        add_find(check, index < list->count ? index : -1, own->source, false);
    }
}

/* The longest first, so that "bank" does not take the place of "central bank". */
static void find_senses(Check *check, const Requirements *list, Span text)
{
    for (size_t size = SIZE_MAX, next = 0; size > 0; size = next, next = 0) {
        for (int i = 0; i < list->count; i++) {
            const Requirement *own = &list->items[i];
            if (!own->senses.size || own->treatment != TREAT_SHOWN || own->target.size > size)
                continue;
            if (own->target.size < size) {
                next = MAX(next, own->target.size);
                continue;
            }
            const ByteRange found = terms_locate(own, &check->forms, text, check->is_taken.data);
            if (found.end > 0)
                add_find(check, i, found, false);
            if (own->kind != REQUIRED_TERM)
                check->found[i] = (ByteRange){0};
        }
    }
}

/* Lists the source's numbers that the model was shown. */
static void list_shown_numbers(Numbers *shown, const Attempt *attempt)
{
    const Requirement *own = attempt->requirements.items;
    shown->count = 0;
    RESERVE(shown->items, shown->capacity, attempt->numbers.count);
    for (const Number *number = attempt->numbers.items; number < attempt->numbers.items + attempt->numbers.count;
         number++) {
        while (!number->in_word && own->source.start != number->range.start)
            own++;
        if (number->in_word || own->treatment == TREAT_SHOWN)
            shown->items[shown->count++] = *number;
    }
}

static void find_numbers(Check *check, const Attempt *attempt, Span text)
{
    Numbers *written = &check->numbers, *shown = &check->source_numbers;
    written->count = 0;
    for (ByteRange gap = {0}; gap.start < text.size; gap.start = gap.end + 1) {
        const char *taken = memchr(check->is_taken.data + gap.start, true, text.size - gap.start);
        gap.end = taken ? (size_t)(taken - check->is_taken.data) : text.size;
        if (gap.start < gap.end)
            numbers_find(written, text, gap);
    }
    list_shown_numbers(shown, attempt);
    numbers_match((NumberedText){attempt->input.text, shown, attempt->input.styles[SOURCE]},
                  (NumberedText){text, written, attempt->input.styles[TARGET]});
    int index = 0;
    for (const Number *number = shown->items; number < shown->items + shown->count; number++) {
        if (number->in_word)
            continue;
        while (attempt->requirements.items[index].source.start != number->range.start)
            index++;
        check->is_missing[index] = !number->is_matched;
    }
    for (const Number *number = written->items; number < written->items + written->count; number++) {
        if (number->is_matched)
            check_take(check, number->range);
        else if (!number->in_word)
            add_find(check, -1, number->range, true);
    }
}

/* A placeholder that was shown and is missing counts twice, since the model has probably left a damaged one. */
static void count_faults(Check *check, const Requirements *list)
{
    size_t last = 0;
    check->faults = 0;
    check->is_reordered = false;
    for (int i = 0; i < list->count; i++) {
        const Requirement *own = &list->items[i];
        if (check->is_missing[i] && own->treatment != TREAT_HIDDEN && own->treatment != TREAT_SIMPLIFIED &&
            own->kind < REQUIRED_SENSE)
            check->faults += 1 + (own->kind == REQUIRED_PLACEHOLDER && own->treatment == TREAT_SHOWN);
        if (check->is_missing[i] || !own->is_positional)
            continue;
        check->is_reordered |= check->found[i].start < last;
        last = check->found[i].start;
    }
    check->faults += check->is_reordered + check->has_unknown;
}

void check_translation(Check *check, const Attempt *attempt, Span text)
{
    const Requirements *list = &attempt->requirements;
    RESERVE(check->is_missing, check->missing_capacity, list->count);
    RESERVE(check->found, check->found_capacity, list->count);
    bool has_masks = false, has_placeholders = false;
    for (int i = 0; i < list->count; i++) {
        check->is_missing[i] = true;
        check->found[i] = (ByteRange){0};
        has_masks |= list->items[i].treatment == TREAT_MASKED;
        has_placeholders |= list->items[i].kind == REQUIRED_PLACEHOLDER;
    }
    check->stray_count = 0;
    buffer_truncate(&check->is_taken, 0);
    memset(buffer_extend(&check->is_taken, text.size), false, text.size);
    for (ByteRange unknown = {0}; attempt->avoids_unknown && find_unk_token(text, unknown.end, &unknown);)
        add_find(check, -1, unknown, false);
    check->has_unknown = check->stray_count > 0;
    if (has_masks)
        find_masks(check, attempt, text);
    if (has_placeholders)
        find_shown_placeholders(check, attempt, text);
    find_senses(check, list, text);
    if (attempt->protection->config.kinds & PROTECT_NUMBERS)
        find_numbers(check, attempt, text);
    count_faults(check, list);
}

bool check_needs_links(const Check *check, const Attempt *attempt)
{
    for (int i = 0; i < attempt->requirements.count; i++)
        if (check->is_missing[i])
            return true;
    return check->stray_count > 0 && attempt->requirements.count > 0;
}

void check_record(const Check *check, Attempt *attempt)
{
    attempt->wrote_unknown |= check->has_unknown && attempt->round == 0;
    for (int i = 0; i < attempt->requirements.count; i++) {
        Requirement *own = &attempt->requirements.items[i];
        own->has_failed = check->is_missing[i] || (check->is_reordered && own->is_positional);
    }
}
