#include "models/translate/protection/verifier.h"

#include "models/translate/protection/patterns.h"
#include "tokenizers/split/characters.h"

#include <ctype.h>

void verifier_free(Verifier *verifier)
{
    free(verifier->is_missing);
    free(verifier->found);
    free(verifier->strays);
    buffer_free(&verifier->is_taken);
    word_forms_free(&verifier->forms);
    free(verifier->placeholders.items);
    free(verifier->numbers.items);
    free(verifier->source_numbers.items);
}

/* `index` is that of a requirement, or negative for a stray. */
static void add_find(Verifier *verifier, int index, ByteRange range, bool is_number)
{
    verifier_take(verifier, range);
    if (index >= 0) {
        verifier->found[index] = range;
        verifier->is_missing[index] = false;
        return;
    }
    RESERVE(verifier->strays, verifier->stray_capacity, (size_t)verifier->stray_count + 1);
    verifier->strays[verifier->stray_count++] = (Stray){range, is_number};
}

/* A model may change a mask's case, put a space into it, or join it to a word. */
static void find_masks(Verifier *verifier, const Attempt *attempt, Span text)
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
            add_find(verifier, is_mask && verifier->is_missing[number - 1] ? number - 1 : -1, (ByteRange){at, end},
                     false);
    }
}

static void find_shown_placeholders(Verifier *verifier, const Attempt *attempt, Span text)
{
    const Requirements *list = &attempt->requirements;
    Requirements *written = &verifier->placeholders;
    written->count = 0;
    find_placeholders(text, (ByteRange){0, text.size}, written);
    for (const Requirement *own = written->items; own < written->items + written->count; own++) {
        if (!verifier_is_free(verifier, own->source))
            continue;
        int index = 0;
        while (index < list->count && !(verifier->is_missing[index] && list->items[index].treatment == TREAT_SHOWN &&
                                        span_equal(list->items[index].target, own->target)))
            index++;
        add_find(verifier, index < list->count ? index : -1, own->source, false);
    }
}

/* The longest first, so that "bank" does not take the place of "central bank". */
static void find_senses(Verifier *verifier, const Requirements *list, Span text)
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
            const ByteRange found = terms_locate(own, &verifier->forms, text, verifier->is_taken.data);
            if (found.end > 0)
                add_find(verifier, i, found, false);
            if (own->kind != REQUIRED_TERM)
                verifier->found[i] = (ByteRange){0};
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

static void find_numbers(Verifier *verifier, const Attempt *attempt, Span text)
{
    Numbers *written = &verifier->numbers, *shown = &verifier->source_numbers;
    written->count = 0;
    for (ByteRange gap = {0}; gap.start < text.size; gap.start = gap.end + 1) {
        const char *taken = memchr(verifier->is_taken.data + gap.start, true, text.size - gap.start);
        gap.end = taken ? (size_t)(taken - verifier->is_taken.data) : text.size;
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
        verifier->is_missing[index] = !number->is_matched;
    }
    for (const Number *number = written->items; number < written->items + written->count; number++) {
        if (number->is_matched)
            verifier_take(verifier, number->range);
        else if (!number->in_word)
            add_find(verifier, -1, number->range, true);
    }
}

/* A placeholder that was shown and is missing counts twice, since the model has probably left a damaged one. */
static void count_faults(Verifier *verifier, const Requirements *list)
{
    size_t last = 0;
    verifier->faults = 0;
    verifier->is_reordered = false;
    for (int i = 0; i < list->count; i++) {
        const Requirement *own = &list->items[i];
        if (verifier->is_missing[i] && own->treatment != TREAT_HIDDEN && own->treatment != TREAT_SIMPLIFIED &&
            own->kind < REQUIRED_SENSE)
            verifier->faults += 1 + (own->kind == REQUIRED_PLACEHOLDER && own->treatment == TREAT_SHOWN);
        if (verifier->is_missing[i] || !own->is_positional)
            continue;
        verifier->is_reordered |= verifier->found[i].start < last;
        last = verifier->found[i].start;
    }
    verifier->faults += verifier->is_reordered + verifier->has_unknown;
}

void verifier_scan(Verifier *verifier, const Attempt *attempt, Span text)
{
    const Requirements *list = &attempt->requirements;
    RESERVE(verifier->is_missing, verifier->missing_capacity, list->count);
    RESERVE(verifier->found, verifier->found_capacity, list->count);
    bool has_masks = false, has_placeholders = false;
    for (int i = 0; i < list->count; i++) {
        verifier->is_missing[i] = true;
        verifier->found[i] = (ByteRange){0};
        has_masks |= list->items[i].treatment == TREAT_MASKED;
        has_placeholders |= list->items[i].kind == REQUIRED_PLACEHOLDER;
    }
    verifier->stray_count = 0;
    buffer_truncate(&verifier->is_taken, 0);
    memset(buffer_extend(&verifier->is_taken, text.size), false, text.size);
    for (ByteRange unknown = {0}; attempt->avoids_unknown && find_unk_token(text, unknown.end, &unknown);)
        add_find(verifier, -1, unknown, false);
    verifier->has_unknown = verifier->stray_count > 0;
    if (has_masks)
        find_masks(verifier, attempt, text);
    if (has_placeholders)
        find_shown_placeholders(verifier, attempt, text);
    find_senses(verifier, list, text);
    if (attempt->protection->config.kinds & PROTECT_NUMBERS)
        find_numbers(verifier, attempt, text);
    count_faults(verifier, list);
}

bool verifier_needs_links(const Verifier *verifier, const Attempt *attempt)
{
    for (int i = 0; i < attempt->requirements.count; i++)
        if (verifier->is_missing[i])
            return true;
    return verifier->stray_count > 0 && attempt->requirements.count > 0;
}

void verifier_record(const Verifier *verifier, Attempt *attempt)
{
    attempt->wrote_unknown |= verifier->has_unknown && !attempt->is_retry;
    for (int i = 0; i < attempt->requirements.count; i++) {
        Requirement *own = &attempt->requirements.items[i];
        own->has_failed = verifier->is_missing[i] || (verifier->is_reordered && own->is_positional);
    }
}
