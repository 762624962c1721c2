#include "models/translate/attempt.h"

#include "models/translate/capitals.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

#include <ctype.h>
#include <stdio.h>

void attempt_free(Attempt *attempt)
{
    free(attempt->requirements.items);
    free(attempt->numbers.items);
    word_forms_free(&attempt->forms);
    buffer_free(&attempt->rare.senses);
    buffer_free(&attempt->rare.misses);
    rewriter_free(&attempt->source);
    rewriter_free(&attempt->forced);
}

static void add_emoji(void *context, Span text, ByteRange gap, Requirements *found)
{
    (void)context;
    find_emoji(text, gap, found);
}

/* The model is to read a sentence in capitals in small letters. */
static void add_unknown(void *context, Span text, ByteRange gap, Requirements *found)
{
    const Attempt *attempt = context;
    Alphabet alphabet = attempt->protection->alphabet;
    alphabet.any_case |= attempt->in_capitals;
    find_unknown(&alphabet, text, gap, found);
}

/* Chinese, Japanese and Korean put multipliers inside a number, as in 1万2000. Its translation has other digits. */
static bool is_east_asian_compound(Span text, const Number *number)
{
    enum { FIRST_IDEOGRAPH = 0x3400 };
    const Character next = character_at(text, number->range.end);
    return number->has_multiplier && next.code >= FIRST_IDEOGRAPH && is_digit(visible_at(text, next.end).code);
}

static void add_numbers(void *context, Span text, ByteRange gap, Requirements *found)
{
    Numbers *numbers = context;
    const int first = numbers->count;
    numbers_find(numbers, text, gap);
    for (int i = first; i < numbers->count; i++) {
        Number *number = &numbers->items[i];
        number->in_word |=
            is_east_asian_compound(text, number) || (i > first && is_east_asian_compound(text, number - 1));
        if (!number->in_word)
            requirements_add(found, REQUIRED_NUMBER, text, number->range);
    }
}

static bool has_letters_to_translate(const Attempt *attempt)
{
    for (int i = 0; i <= attempt->requirements.count; i++)
        if ((i > 0 && attempt->requirements.items[i - 1].senses.size) ||
            has_letters(text_in(attempt->input.text, requirements_gap(&attempt->requirements, i, attempt->body))))
            return true;
    return false;
}

static void limit_requirements(Attempt *attempt)
{
    Requirements *list = &attempt->requirements;
    Numbers *numbers = &attempt->numbers;
    size_t end = SIZE_MAX;
    if (list->count > MAX_REQUIREMENTS) {
        const ByteRange rest = {list->items[MAX_REQUIREMENTS - 1].source.start,
                                list->items[list->count - 1].source.end};
        list->count = MAX_REQUIREMENTS - 1;
        end = requirements_add(list, REQUIRED_VERBATIM, attempt->input.text, rest)->source.start;
    }
    int kept = 0;
    for (int i = 0; i < numbers->count && numbers->items[i].range.start < end; i++)
        if (!numbers->items[i].in_word || kept < MAX_REQUIREMENTS)
            numbers->items[kept++] = numbers->items[i];
    numbers->count = kept;
}

static void find_requirements(Attempt *attempt)
{
    const AttemptInput *input = &attempt->input;
    const unsigned kinds = attempt->protection->config.kinds;
    Requirements *list = &attempt->requirements;
    list->count = attempt->numbers.count = 0;
    for (int i = 0; i < input->span_count; i++) {
        const Requirement *span = &input->spans[i];
        Requirement *own = requirements_add(list, span->kind, input->text, range_in(input->text, span->target));
        own->is_positional = span->is_positional;
        attempt->body.start = MIN(attempt->body.start, own->source.start);
    }
    if (kinds & PROTECT_EMOJI)
        requirements_find(list, input->text, attempt->body, add_emoji, NULL);
    attempt->in_capitals =
        (kinds & PROTECT_CAPITALS) && !input->forced.size && is_in_capitals(input->text, attempt->body, list);
    for (size_t i = 0; i < COUNT_OF(input->glossaries) && !input->is_unreadable; i++)
        if (input->glossaries[i])
            terms_find(input->glossaries[i], &attempt->forms, input->text, attempt->body, list);
    if (kinds & PROTECT_NUMBERS)
        requirements_find(list, input->text, attempt->body, add_numbers, &attempt->numbers);
    buffer_truncate(&attempt->rare.misses, 0);
    if (input->rare_words && !input->is_unreadable)
        rare_words_find(input->rare_words, input->text, attempt->body, list, &attempt->rare);
    if (kinds & PROTECT_UNKNOWN)
        requirements_find(list, input->text, attempt->body, add_unknown, attempt);
    limit_requirements(attempt);
    bool may_copy = (kinds & PROTECT_LETTERLESS) != 0;
    for (int i = 0; i < list->count; i++)
        may_copy |= list->items[i].kind != REQUIRED_NUMBER;
    attempt->is_copy = input->is_unreadable || (may_copy && !input->forced.size && !has_letters_to_translate(attempt));
}

static bool can_read(const Alphabet *alphabet, Span text)
{
    while (text.size)
        if (!alphabet_has(alphabet, text_next_character(&text)))
            return false;
    return true;
}

/* A model that can spell a placeholder has usually seen its like, and translates better around it than around a mask.
 * A symbol is no part of the sentence's grammar, and a mask would make it one. */
static Treatment first_treatment(const Attempt *attempt, const Requirement *requirement)
{
    const Protection *protection = attempt->protection;
    switch (requirement->kind) {
    case REQUIRED_NUMBER:
        return TREAT_SHOWN;
    case REQUIRED_SYMBOL:
        return attempt->input.forced.size ? TREAT_MASKED : TREAT_HIDDEN;
    case REQUIRED_PLACEHOLDER:
        return can_read(&protection->alphabet, requirement->target) ? TREAT_SHOWN : TREAT_MASKED;
    case REQUIRED_TERM:
    case REQUIRED_SENSE:
    case REQUIRED_NAME: {
        Alphabet alphabet = protection->alphabet;
        alphabet.any_case |= attempt->in_capitals;
        return can_read(&alphabet, text_in(attempt->input.text, requirement->source)) ? TREAT_SHOWN : TREAT_MASKED;
    }
    default:
        return TREAT_MASKED;
    }
}

static bool precedes_digit(Span text, char letter)
{
    for (size_t at = 0; at < text.size; at++)
        if (toupper((uint8_t)text.data[at]) == letter && is_digit(visible_at(text, at + 1).code))
            return true;
    return false;
}

/* One that nothing in the sentence could be taken for, and if possible one that the model knows. */
static char choose_mask_letter(const Attempt *attempt)
{
    char unknown = 0;
    for (const char *letter = "XYZQWVKJUBCDFGHLMNPRST"; *letter; letter++) {
        if (precedes_digit(attempt->input.text, *letter) || precedes_digit(attempt->input.forced, *letter))
            continue;
        if (alphabet_has(&attempt->protection->alphabet, *letter))
            return *letter;
        if (!unknown)
            unknown = *letter;
    }
    return (char)(unknown ? unknown : 'X');
}

/* Spaces part a mask from a word or a number that it would run into. */
static ByteRange write_mask(const Attempt *attempt, Rewriter *rewriter, ByteRange range, int index)
{
    const bool touches_last = rewriter->count > 0 && rewriter->done == range.start;
    const Span done = touches_last ? buffer_span(&rewriter->text) : (Span){rewriter->original.data, range.start};
    const bool before = is_alphanumeric(character_before(done, done.size).code);
    const bool after = is_alphanumeric(character_at(rewriter->original, range.end).code);
    char mask[16];
    snprintf(mask, sizeof mask, "%s%c%d%s", before ? " " : "", attempt->mask_letter, index + 1, after ? " " : "");
    const ByteRange written = rewriter_replace(rewriter, range, span_of(mask));
    return (ByteRange){written.start + before, written.end - after};
}

/* The next digit after `last` that is none of the sentence's own numbers, if there is one. 1 would make a singular. */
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

/* Leaves neither two words joined nor a space before punctuation. */
static ByteRange hide(Rewriter *rewriter, ByteRange range, size_t gap_start)
{
    const Span text = rewriter->original;
    const int32_t next = character_at(text, range.end).code;
    const bool joins = is_alphanumeric(character_before(text, range.start).code) && is_alphanumeric(next);
    if (next == ' ' || is_terminator(next) || is_clause_mark(next) || is_closing_bracket(next))
        range.start = MAX(visible_before(text, range.start).end, gap_start);
    const size_t start = rewriter_replace(rewriter, range, span_of(joins ? " " : "")).start;
    return (ByteRange){start, start};
}

static void write_source(Attempt *attempt)
{
    Rewriter *source = &attempt->source;
    Requirements *list = &attempt->requirements;
    bool is_first = true, has_recased = false;
    char digit = '1';
    rewriter_start(source, attempt->input.text);
    for (int i = 0; i <= list->count; i++) {
        const ByteRange gap = requirements_gap(list, i, attempt->body);
        if (attempt->in_capitals)
            has_recased |= capitals_restore_case(source, gap, attempt->protection->codec, &is_first);
        if (i == list->count)
            break;
        Requirement *own = &list->items[i];
        if (own->treatment == TREAT_MASKED) {
            own->shown = write_mask(attempt, source, own->source, i);
        } else if (own->treatment == TREAT_SIMPLIFIED) {
            digit = next_free_digit(&attempt->numbers, digit);
            own->shown = rewriter_replace(source, own->source, (Span){&digit, 1});
        } else if (own->treatment == TREAT_HIDDEN) {
            own->shown = hide(source, own->source, MAX(gap.start, source->done));
        } else {
            const size_t start = rewriter_new_offset(source, own->source.start);
            const size_t size = own->source.end - own->source.start;
            if (attempt->in_capitals && own->senses.size)
                has_recased |= capitals_restore_case(source, own->source, attempt->protection->codec, &is_first);
            own->shown = (ByteRange){
                start, source->done > own->source.start ? rewriter_new_offset(source, own->source.end) : start + size};
        }
        is_first &= own->treatment == TREAT_HIDDEN;
    }
    rewriter_finish(source);
    /* A model that knows every word best in capitals was trained on them, and chooses the translation's case itself. */
    attempt->in_capitals = has_recased;
}

/* The forced beginning gets the source's masks. */
static void write_forced(Attempt *attempt)
{
    const Span text = attempt->input.forced;
    const Requirements *list = &attempt->requirements;
    Rewriter *forced = &attempt->forced;
    rewriter_start(forced, text);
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
        write_mask(attempt, forced, (ByteRange){at, at + list->items[best].target.size}, best);
        is_used[best] = true;
    }
    rewriter_finish(forced);
}

void attempt_start(Attempt *attempt, const Protection *protection, const AttemptInput *input)
{
    const size_t tag = protection->alphabet.reads_tags ? language_tag_size(input->text) : 0;
    attempt->protection = protection;
    attempt->input = *input;
    attempt->body = (ByteRange){tag ? visible_at(input->text, tag).start : 0, input->text.size};
    attempt->round = 0;
    attempt->wrote_unknown = false;
    attempt->avoids_unknown = (protection->config.kinds & PROTECT_UNKNOWN) &&
                              codec_rules(protection->codec, TARGET).subwords.kind != TOKENIZER_WORDS &&
                              !find_unk_token(input->text, 0, &(ByteRange){0});
    find_requirements(attempt);
    const Requirements *list = &attempt->requirements;
    for (Requirement *own = list->items; own < list->items + list->count; own++)
        own->treatment = first_treatment(attempt, own);
    attempt->mask_letter = (char)(list->count ? choose_mask_letter(attempt) : 0);
    write_source(attempt);
    write_forced(attempt);
}

/* For one that was shown and has failed. A small model, which is one with alignment statistics, copies no mask but
 * reads a common digit. A mask would part a number from its ending, as in "1990s". */
static Treatment second_treatment(const Attempt *attempt, const Requirement *own)
{
    if (own->kind != REQUIRED_NUMBER)
        return TREAT_MASKED;
    if (is_letter(character_at(attempt->input.text, own->source.end).code))
        return TREAT_SHOWN;
    if (!codec_statistics(attempt->protection->codec).size)
        return TREAT_MASKED;
    const bool is_common = own->target.size == 1 && own->target.data[0] <= '4';
    return !is_common && !attempt->input.forced.size ? TREAT_SIMPLIFIED : TREAT_SHOWN;
}

bool attempt_next(Attempt *attempt, bool has_constraints)
{
    const Requirements *list = &attempt->requirements;
    const Codec *codec = attempt->protection->codec;
    const bool spells_masks = codec_rules(codec, SOURCE).subwords.kind != TOKENIZER_WORDS;
    bool has_changed = has_constraints || attempt->wrote_unknown;
    if (attempt->round > 0)
        return false;
    for (int i = 0; i < list->count && spells_masks; i++) {
        if (list->items[i].has_failed && list->items[i].treatment == TREAT_SHOWN && !list->items[i].senses.size) {
            list->items[i].treatment = second_treatment(attempt, &list->items[i]);
            has_changed |= list->items[i].treatment != TREAT_SHOWN;
        }
    }
    if (!has_changed)
        return false;
    attempt->round++;
    write_source(attempt);
    write_forced(attempt);
    return true;
}
