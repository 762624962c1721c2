#include "models/translate/protection/attempt.h"

#include "models/translate/protection/masking.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

void attempt_free(Attempt *attempt)
{
    free(attempt->requirements.items);
    free(attempt->numbers.items);
    word_forms_free(&attempt->forms);
    buffer_free(&attempt->rare.senses);
    buffer_free(&attempt->rare.misses);
    edited_text_free(&attempt->source);
    edited_text_free(&attempt->forced);
}

static void add_emoji(void *context, Span text, ByteRange gap, Requirements *found)
{
    (void)context;
    find_emoji(text, gap, found);
}

/* A sentence in capitals will be truecased, so a letter is known if its lower case is. In a title, a word with an
 * unknown capital is more likely a name. */
static void add_unknown(void *context, Span text, ByteRange gap, Requirements *found)
{
    const Attempt *attempt = context;
    Alphabet alphabet = attempt->protection->alphabet;
    alphabet.any_case |= attempt->casing == CASING_CAPITALS;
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
            has_letters(span_range(attempt->input.text, requirements_gap(&attempt->requirements, i, attempt->body))))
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
    attempt->casing = kinds & PROTECT_CAPITALS ? casing_of(attempt->protection->codec, input->text, attempt->body, list)
                                               : CASING_PLAIN;
    if (attempt->casing == CASING_CAPITALS && input->forced.size)
        attempt->casing = CASING_PLAIN;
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
 * A symbol or a tag is no part of the sentence's grammar, and a mask would make it one. */
static Treatment first_treatment(const Attempt *attempt, const Requirement *requirement)
{
    const Protection *protection = attempt->protection;
    switch (requirement->kind) {
    case REQUIRED_NUMBER:
        return TREAT_SHOWN;
    case REQUIRED_TAG:
    case REQUIRED_SYMBOL:
        return attempt->input.forced.size ? TREAT_MASKED : TREAT_HIDDEN;
    case REQUIRED_PLACEHOLDER:
        return can_read(&protection->alphabet, requirement->target) ? TREAT_SHOWN : TREAT_MASKED;
    case REQUIRED_TERM:
    case REQUIRED_SENSE:
    case REQUIRED_NAME: {
        Alphabet alphabet = protection->alphabet;
        alphabet.any_case |= attempt->casing == CASING_CAPITALS;
        return can_read(&alphabet, span_range(attempt->input.text, requirement->source)) ? TREAT_SHOWN : TREAT_MASKED;
    }
    default:
        return TREAT_MASKED;
    }
}

static void apply_treatments(Attempt *attempt)
{
    const MaskingInput input = {attempt->protection->codec, attempt->input.text,  attempt->body,
                                &attempt->numbers,          attempt->mask_letter, attempt->casing};
    /* A model that knows every word best in capitals was trained on them, and chooses the translation's case itself. */
    attempt->in_capitals =
        mask_source(&attempt->source, &input, &attempt->requirements) && attempt->casing == CASING_CAPITALS;
    mask_target_prefix(&attempt->forced, attempt->input.forced, attempt->mask_letter, &attempt->requirements);
}

void attempt_start(Attempt *attempt, const Protection *protection, const AttemptInput *input)
{
    const size_t tag = protection->alphabet.reads_tags ? language_tag_size(input->text) : 0;
    attempt->protection = protection;
    attempt->input = *input;
    attempt->body = (ByteRange){tag ? visible_at(input->text, tag).start : 0, input->text.size};
    attempt->is_retry = false;
    attempt->wrote_unknown = false;
    attempt->avoids_unknown = (protection->config.kinds & PROTECT_UNKNOWN) &&
                              codec_rules(protection->codec, TARGET).subwords.kind != TOKENIZER_WORDS &&
                              !find_unk_token(input->text, 0, &(ByteRange){0});
    find_requirements(attempt);
    const Requirements *list = &attempt->requirements;
    for (Requirement *own = list->items; own < list->items + list->count; own++)
        own->treatment = first_treatment(attempt, own);
    attempt->mask_letter =
        (char)(list->count ? choose_mask_letter(&protection->alphabet, input->text, input->forced) : 0);
    apply_treatments(attempt);
}

/* For a requirement that was shown and has failed. It is masked, with two exceptions. A number with an ending, as in
 * "1990s", stays, since a mask would separate the two. And a small model (taken to be one with alignment statistics)
 * cannot copy a mask, so it is given a single digit in place of a number. */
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
    if (attempt->is_retry)
        return false;
    for (int i = 0; i < list->count && spells_masks; i++) {
        if (list->items[i].has_failed && list->items[i].treatment == TREAT_SHOWN && !list->items[i].senses.size) {
            list->items[i].treatment = second_treatment(attempt, &list->items[i]);
            has_changed |= list->items[i].treatment != TREAT_SHOWN;
        }
    }
    if (!has_changed)
        return false;
    attempt->is_retry = true;
    apply_treatments(attempt);
    return true;
}
