#include "models/translate/protection/numbers.h"

#include "core/base/span.h"
#include "core/base/words.h"
#include "tokenizers/plain.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

#include <uchar.h>
#include <utf8proc.h>

enum {
    GROUP = 3,
    HALF_DAY = 12,
    MONTHS = 12,
    DATE_PARTS = 3,
    MAX_DATE_PARTS = 32,
    CENTURY = 100,
    FIRST_YEAR = 1900,
    LAST_YEAR = 2099
};

/* Unicode keeps each script's digits together and in order. */
static int digit_value(int32_t code)
{
    int before = 0;
    while (is_digit(code - before - 1))
        before++;
    return before % 10;
}

/* A run of digits. */
typedef struct Digits {
    size_t end;
    int count;
    uint64_t value; /* wraps around, which leaves it a hash */
} Digits;

static Digits digits_at(Span text, size_t start)
{
    Digits digits = {start};
    for (Character next; is_digit((next = character_at(text, digits.end)).code); digits.count++) {
        digits.value = digits.value * 10 + digit_value(next.code);
        digits.end = next.end;
    }
    return digits;
}

static uint64_t without_last_zeros(uint64_t value)
{
    while (value && value % 10 == 0)
        value /= 10;
    return value;
}

static uint64_t power_of_ten(int exponent)
{
    uint64_t power = 1;
    while (exponent-- > 0)
        power *= 10;
    return power;
}

/* Adds the digits after a separator to a hash. Zeros at their end count for nothing: 2.50 is 2.5, and 9:00 is 9. */
static uint64_t hash_fraction(uint64_t hash, Digits digits)
{
    for (; digits.count > 0 && digits.value % 10 == 0; digits.count--)
        digits.value /= 10;
    return digits.count ? span_hash((Span){(const char *)&digits.value, sizeof digits.value}, hash + digits.count)
                        : hash;
}

static bool is_one_of(int32_t code, const char32_t *codes)
{
    while (*codes && *codes != (char32_t)code)
        codes++;
    return *codes != 0;
}

static Span lower_case(Span word, Buffer *scratch)
{
    buffer_truncate(scratch, 0);
    text_append_lower(scratch, word);
    return buffer_span(scratch);
}

static Number read_number(Span text, size_t start, Buffer *scratch)
{
    const Digits first = digits_at(text, start);
    Number number = {{start, first.end}, first.value};
    int32_t grouper = 0;
    for (bool may_group = first.count <= GROUP && first.value > 0; may_group;) {
        const Character mark = character_at(text, number.range.end);
        const Digits next = digits_at(text, mark.end);
        may_group = next.count == GROUP && (grouper ? mark.code == grouper : is_one_of(mark.code, U",. '’٬"));
        if (may_group) {
            grouper = mark.code;
            number.value = number.value * power_of_ten(GROUP) + next.value;
            number.range.end = next.end;
        }
    }
    const uint64_t whole = number.mantissa = number.value;
    number.later = (whole + HALF_DAY) % (2 * (uint64_t)HALF_DAY);
    number.later = whole <= HALF_DAY ? number.later : whole;
    int fractions = 0;
    for (;; fractions++) {
        const Character mark = character_at(text, number.range.end);
        const Digits next = digits_at(text, mark.end);
        if (!next.count || !is_one_of(mark.code, U",.:h٫"))
            break;
        /* 1,250,75 is malformed, and equal to no other spelling. */
        number.value = hash_fraction(number.value + fractions + (mark.code == grouper), next);
        number.later = hash_fraction(number.later + fractions, next);
        number.mantissa = number.mantissa * power_of_ten(next.count) + next.value;
        number.has_parts |= fractions > 0 || mark.code == ':' || character_at(text, next.end).code == '.';
        number.range.end = next.end;
    }
    if (first.count > 2 && digit_value(character_at(text, start).code) == 0) /* 007 is not 7 */
        number.value = span_hash((Span){(const char *)&number.value, sizeof number.value}, first.count);
    number.mantissa = without_last_zeros(number.mantissa);
    number.small = number.value == whole && whole <= MAX_SPELLED ? (int)whole : NO_NUMBER;
    number.is_grouped = grouper && grouper != ' ';
    number.has_parts = !number.is_grouped && (number.has_parts || grouper);
    const Span following = letters_at(text, visible_at(text, number.range.end).start);
    number.has_multiplier = begins_with_multiplier(lower_case(following, scratch));
    return number;
}

/* Joins a common fraction such as 1/2 into one number. A date such as 9/11 or 1/2/2020 is left as several. */
static void read_fraction(Number *number, Span text)
{
    enum { LARGEST_DENOMINATOR = 8 };
    const Character slash = character_at(text, number->range.end);
    const Digits below = digits_at(text, slash.end);
    if (slash.code != '/' || below.count != 1 || below.value > LARGEST_DENOMINATOR || number->value >= below.value ||
        character_before(text, number->range.start).code == '/' || character_at(text, below.end).code == '/')
        return;
    number->range.end = below.end;
    number->value = number->later = number->mantissa = hash_fraction(~number->value, below);
    number->small = below.value == 2 ? SOME_NUMBER : (int)below.value; /* "half", "third" */
    number->has_parts = true;
}

static void read_year(Number *number, Span text)
{
    const Character before = character_before(text, number->range.start);
    const bool is_year = number->value >= FIRST_YEAR && number->value <= LAST_YEAR;
    const bool is_decade = number->value % 10 == 0 && character_at(text, number->range.end).code == 's';
    number->short_year = is_year ? (int)(number->value % CENTURY) : NO_NUMBER;
    number->may_be_short_year = is_decade || is_one_of(before.code, U"'’") ||
                                (is_one_of(before.code, U"-–/") && is_digit(character_before(text, before.start).code));
    if (is_year && is_decade) /* "the nineties" */
        number->small = number->short_year;
}

/* Takes a minus sign into the number's range, with any currency sign after it. A dash after a word is a hyphen, and one
 * after a number makes a range. */
static void read_sign(Number *number, Span text, size_t gap_start)
{
    Character sign = character_before(text, number->range.start);
    if (utf8proc_category(sign.code) == UTF8PROC_CATEGORY_SC)
        sign = character_before(text, sign.start);
    const int32_t previous = visible_before(text, sign.start).code;
    number->follows_dash = is_one_of(sign.code == ' ' ? previous : sign.code, U"-−–－");
    number->is_negative = number->follows_dash && sign.code != ' ' && sign.start >= gap_start &&
                          is_one_of(character_before(text, sign.start).code, U" ([=") && !is_digit(previous) &&
                          previous != '%';
    if (number->is_negative)
        number->range.start = sign.start;
}

void numbers_find(Numbers *numbers, Span text, ByteRange gap)
{
    AUTO(buffer_free) Buffer scratch = {0};
    text.size = gap.end;
    int32_t before = ' ';
    for (Character next = character_at(text, gap.start); next.start < gap.end; next = character_at(text, next.end)) {
        if (is_digit(next.code)) {
            Number number = read_number(text, next.start, &scratch);
            number.in_word = (is_letter(before) && !is_unspaced(before) && !is_southeast_asian(before)) ||
                             span_ends_with((Span){text.data, next.start}, "&#");
            read_fraction(&number, text);
            read_year(&number, text);
            read_sign(&number, text, gap.start);
            RESERVE(numbers->items, numbers->capacity, (size_t)numbers->count + 1);
            numbers->items[numbers->count++] = number;
            next.end = number.range.end;
        }
        before = next.code;
    }
}

/* Takes the next run of letters off `rest`. */
static bool next_word(Span *rest, Span *word)
{
    Character next = character_at(*rest, 0);
    while (next.start < rest->size && !is_letter(next.code))
        next = character_at(*rest, next.end);
    const size_t start = next.start;
    while (is_letter(next.code))
        next = character_at(*rest, next.end);
    *word = text_between(*rest, start, next.start);
    *rest = span_after(*rest, next.start);
    return word->size > 0;
}

/* What a text says about numbers in words. */
typedef struct Wording {
    int spelled[SOME_NUMBER + 1]; /* how often it has each value */
    bool has_any, has_minus;
    bool has_half_day; /* such as "p.m." or "evening" */
} Wording;

static Wording wording_of(Span text, const NumberStyle *style)
{
    AUTO(buffer_free) Buffer scratch = {0};
    Wording wording = {0};
    for (Span rest = text, word; next_word(&rest, &word);) {
        const Span lower = lower_case(word, &scratch);
        const int value = number_word_value(style, lower);
        if (value != NO_NUMBER)
            wording.spelled[value]++;
        const bool is_roman = word.size > 1 && !is_lowercase(word.data[0]) && strspn(lower.data, "ivxlc") == lower.size;
        wording.has_any |= value != NO_NUMBER || is_roman;
        const bool is_dotted = span_starts_with(rest, ".m") || span_starts_with(rest, ".M");
        wording.has_minus |= means_minus(lower);
        wording.has_half_day |= means_second_half_of_day(lower);
        wording.has_half_day |= is_digit(visible_before(text, word.data - text.data).code) &&
                                words_contain(is_dotted ? "a p" : "am pm", lower);
    }
    return wording;
}

bool has_number_words(Span text, const NumberStyle *style)
{
    for (Span rest = text; rest.size;) {
        const utf8proc_category_t category = utf8proc_category(text_next_character(&rest));
        if (category == UTF8PROC_CATEGORY_NL || category == UTF8PROC_CATEGORY_NO)
            return true;
    }
    return wording_of(text, style).has_any;
}

typedef enum Likeness { SAME_VALUE, OTHER_CLOCK, OTHER_MULTIPLIER, OTHER_CENTURY, LOST_SIGN, GAINED_SIGN } Likeness;

static bool is_short_for(const Number *digits, const Number *year)
{
    return year->short_year != NO_NUMBER && digits->value == (uint64_t)year->short_year;
}

/* `a` is the source's. */
static bool are_alike(const Number *a, const Number *b, Likeness likeness)
{
    const Number *positive = a->is_negative ? b : a;
    if (a->is_negative != b->is_negative && !positive->follows_dash)
        return a->value == b->value && likeness == (a->is_negative ? LOST_SIGN : GAINED_SIGN);
    if (likeness == OTHER_CENTURY)
        return a->may_be_short_year && (is_short_for(a, b) || is_short_for(b, a));
    if (likeness == OTHER_CLOCK)
        return a->later == b->value || b->later == a->value;
    if (likeness == OTHER_MULTIPLIER)
        return a->mantissa == b->mantissa && (a->has_multiplier || b->has_multiplier);
    return a->value == b->value;
}

/* Those that stand alone choose first, on both sides. */
static void pair(Numbers *source, Numbers *target, Likeness likeness)
{
    for (int in_words = 0; in_words <= 1; in_words++)
        for (Number *a = source->items; a < source->items + source->count; a++)
            for (Number *b = target->items; b < target->items + target->count && !a->is_matched; b++)
                if (!b->is_matched && a->in_word + b->in_word == in_words && are_alike(a, b, likeness))
                    a->is_matched = b->is_matched = true;
}

static bool is_open(const Number *number)
{
    return !number->is_matched && !number->in_word;
}

static bool take_spelled(Wording *wording, uint64_t value)
{
    if (value > SOME_NUMBER || !wording->spelled[value])
        return false;
    wording->spelled[value]--;
    return true;
}

static bool take_month(Wording *wording, uint64_t value)
{
    return value <= MONTHS && take_spelled(wording, value);
}

/* The runs of digits in the open numbers that can be taken apart, and the values of the others. */
typedef struct Parts {
    uint64_t values[MAX_DATE_PARTS];
    int count;
} Parts;

static bool list_parts(NumberedText side, Parts *parts)
{
    for (const Number *number = side.numbers->items; number < side.numbers->items + side.numbers->count; number++) {
        for (size_t at = number->range.start; is_open(number) && at < number->range.end;) {
            if (parts->count == MAX_DATE_PARTS || number->is_negative)
                return false;
            const Digits digits = digits_at(side.text, at);
            parts->values[parts->count++] = number->has_parts ? digits.value : number->value;
            at = number->has_parts ? character_at(side.text, digits.end).end : number->range.end;
        }
    }
    return true;
}

/* As in 12/20/2012, 20.12.2012 and December 20, 2012. All that is open must agree, or nothing does. */
static bool parts_agree(NumberedText source, NumberedText target, Wording in_source, Wording in_target)
{
    Parts wanted = {0}, given = {0};
    if (!list_parts(source, &wanted) || !list_parts(target, &given))
        return false;
    for (int i = 0; i < wanted.count; i++) {
        int at = 0;
        while (at < given.count && given.values[at] != wanted.values[i])
            at++;
        if (at < given.count)
            given.values[at] = given.values[--given.count];
        else if ((wanted.count < DATE_PARTS && wanted.values[i] == 1 /* may be an article */) ||
                 !take_month(&in_target, wanted.values[i]))
            return false;
    }
    while (given.count > 0 && take_month(&in_source, given.values[given.count - 1]))
        given.count--;
    return given.count == 0;
}

static bool has_open(const Numbers *numbers)
{
    for (int i = 0; i < numbers->count; i++)
        if (is_open(&numbers->items[i]))
            return true;
    return false;
}

static void match_spelled(Numbers *numbers, Wording *wording, bool all_agree)
{
    for (Number *number = numbers->items; number < numbers->items + numbers->count; number++)
        if (is_open(number))
            number->is_matched =
                all_agree || (number->small != NO_NUMBER && (!number->is_negative || wording->has_minus) &&
                              take_spelled(wording, number->small));
}

void numbers_match(NumberedText source, NumberedText target)
{
    for (int i = 0; i < source.numbers->count; i++)
        source.numbers->items[i].is_matched = false;
    pair(source.numbers, target.numbers, SAME_VALUE);
    if (!has_open(source.numbers) && !has_open(target.numbers))
        return;
    Wording in_source = wording_of(source.text, source.style), in_target = wording_of(target.text, target.style);
    if (!target.style)
        memset(in_target.spelled, 0, sizeof in_target.spelled);
    if (in_source.has_half_day || in_target.has_half_day)
        pair(source.numbers, target.numbers, OTHER_CLOCK);
    pair(source.numbers, target.numbers, OTHER_MULTIPLIER);
    pair(source.numbers, target.numbers, OTHER_CENTURY);
    if (in_target.has_minus)
        pair(source.numbers, target.numbers, LOST_SIGN);
    if (in_source.has_minus || !source.style)
        pair(source.numbers, target.numbers, GAINED_SIGN);
    const bool all_agree = parts_agree(source, target, in_source, in_target);
    match_spelled(source.numbers, &in_target, all_agree);
    match_spelled(target.numbers, &in_source, all_agree);
}

void number_append(Buffer *text, Span number, const NumberStyle *from, const NumberStyle *to)
{
    AUTO(buffer_free) Buffer scratch = {0};
    while (!is_digit(character_at(number, 0).code))
        buffer_append(text, text_next_character_bytes(&number));
    const Character first_mark = character_at(number, digits_at(number, 0).end);
    const bool converts =
        from && to && read_number(number, 0, &scratch).is_grouped && first_mark.code == from->group_separator[0];
    for (; number.size; number = span_after(number, 1)) {
        if (converts && number.data[0] == from->group_separator[0])
            buffer_append(text, span_of(to->group_separator));
        else if (converts && number.data[0] == from->decimal_separator[0])
            buffer_append(text, span_of(to->decimal_separator));
        else
            buffer_append_byte(text, number.data[0]);
    }
}
