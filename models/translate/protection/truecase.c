#include "models/translate/protection/truecase.h"

#include "core/base/span.h"
#include "tokenizers/byte_piece.h"
#include "tokenizers/capitals.h"
#include "tokenizers/fallback.h"
#include "tokenizers/nfc.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

#include <math.h>

enum { SHARP_S = 0xdf };
/* Titles leave words as long as "with" in small letters. */
enum { LONGEST_MINOR_WORD = 4, FEWEST_COMMON_WORDS = 2 };

/* A vocabulary has its commonest tokens first, so by Zipf's law a token costs the logarithm of its id, plus this. */
static const float token_cost = 1, unknown_cost = 100;
/* Taken off the cost of a word in small letters, since the counts of capitalised words include the beginnings of
 * sentences. These were fitted for t5-small on newstest2013. */
static const float lower_case_bonus = 0.5F, short_word_bonus = 2;
/* A word that costs this much less in small letters is no name. It is less than the cost of one more piece. */
static const float common_word_margin = 4;

static bool is_in_capitals(Span text, ByteRange within, const Requirements *requirements)
{
    bool has_word = false;
    for (int i = 0; i <= requirements->count; i++) {
        const Span gap = span_range(text, requirements_gap(requirements, i, within));
        bool after_capital = false;
        for (Character next = character_at(gap, 0); next.start < gap.size; next = character_at(gap, next.end)) {
            if (is_letter(next.code) && !is_capital(next.code) && next.code != SHARP_S) /* ß often stays */
                return false;
            has_word |= after_capital && is_capital(next.code);
            after_capital = is_capital(next.code);
        }
    }
    return has_word;
}

static float cost_of(const Codec *codec, Span word)
{
    AUTO(buffer_free) Buffer pieces = {0}, normal = {0};
    fallback_split(codec_tokenizer(codec, SOURCE), codec_vocab(codec, SOURCE), nfc_view(word, &normal), &pieces);
    float cost = 0;
    for (Span rest = buffer_span(&pieces), piece; tokenizer_next_piece(&rest, &piece);) {
        const int32_t id = codec_token_id(codec, SOURCE, piece);
        const bool is_unknown = id == codec_special_ids(codec, SOURCE).unknown || is_byte_piece(piece);
        cost += is_unknown ? unknown_cost : token_cost + logf((float)id + 1);
    }
    return cost;
}

/* With its apostrophes, so that the s of "DOG'S" is not taken for a word. */
static size_t word_end(Span text, size_t start)
{
    Character next = character_at(text, start);
    for (;; next = character_at(text, next.end)) {
        const bool is_apostrophe = next.code == '\'' || next.code == 0x2019;
        if (!is_alphanumeric(next.code) && !is_accent(next.code) &&
            !(is_apostrophe && is_letter(character_at(text, next.end).code)))
            return next.start;
    }
}

static bool has_inner_capital(Span word)
{
    for (text_next_character(&word); word.size;)
        if (is_capital(text_next_character(&word)))
            return true;
    return false;
}

/* Takes the next word off `rest`. */
static bool next_word(Span *rest, Span *word)
{
    Character next = character_at(*rest, 0);
    while (next.start < rest->size && !is_alphanumeric(next.code))
        next = character_at(*rest, next.end);
    const size_t end = word_end(*rest, next.start);
    *word = text_between(*rest, next.start, end);
    *rest = span_after(*rest, end);
    return word->size > 0;
}

/* The length of a word in small letters, or 0 for any other. */
static int small_word_length(Span word)
{
    if (!is_letter(character_at(word, 0).code))
        return 0;
    int length = 0;
    for (; word.size; length++)
        if (is_capital(text_next_character(&word)))
            return 0;
    return length;
}

static bool is_capitalised_common_word(const Codec *codec, CaseRules rules, Span word)
{
    if (!is_capital(character_at(word, 0).code) || has_inner_capital(word))
        return false;
    AUTO(buffer_free) Buffer lower = {0};
    append_lower_case(&lower, word, rules);
    const float lower_cost = cost_of(codec, buffer_span(&lower));
    return lower_cost < unknown_cost && lower_cost + common_word_margin < cost_of(codec, word);
}

static bool is_mostly_capitalised(Span text, ByteRange within, const Requirements *requirements)
{
    int capitalised = 0, small = 0;
    for (int i = 0; i <= requirements->count; i++) {
        for (Span rest = span_range(text, requirements_gap(requirements, i, within)), word; next_word(&rest, &word);) {
            const int length = small_word_length(word);
            if (length > LONGEST_MINOR_WORD)
                return false;
            small += length > 0;
            capitalised += is_capital(character_at(word, 0).code);
        }
    }
    return capitalised > MAX(small, 1);
}

/* Neighbours may be one name, as in "at the Golden Gate Bridge". So where there are small words, one of those must lie
 * between the two common ones. */
static bool capitalises_common_words(const Codec *codec, Span text, ByteRange within, const Requirements *requirements)
{
    const CaseRules rules = case_rules_of(codec, SOURCE);
    int words = 0, common = 0, runs = 0;
    bool has_small = false, is_run_counted = false;
    for (int i = 0; i <= requirements->count; i++) {
        for (Span rest = span_range(text, requirements_gap(requirements, i, within)), word; next_word(&rest, &word);) {
            if (small_word_length(word) > 0) {
                has_small = true;
                is_run_counted = false;
            } else if (words > 0 && is_capitalised_common_word(codec, rules, word)) {
                common++;
                runs += !is_run_counted;
                is_run_counted = true;
            }
            words++;
        }
    }
    return (has_small ? runs : common) >= FEWEST_COMMON_WORDS;
}

Casing casing_of(const Codec *codec, Span text, ByteRange within, const Requirements *requirements)
{
    if (is_in_capitals(text, within, requirements))
        return CASING_CAPITALS;
    const bool is_title = !codec_rules(codec, SOURCE).fold_case && is_mostly_capitalised(text, within, requirements) &&
                          capitalises_common_words(codec, text, within, requirements);
    return is_title ? CASING_TITLE : CASING_PLAIN;
}

/* A word that the model lacks in every form is most likely a name. */
static Span likeliest_case(const Codec *codec, CaseRules rules, Span word, bool is_first, Buffer *lower, Buffer *title)
{
    const size_t initial = character_at(word, 0).end;
    buffer_truncate(lower, 0);
    append_lower_case(lower, word, rules);
    buffer_truncate(title, 0);
    buffer_append(title, (Span){word.data, initial});
    append_lower_case(title, span_after(word, initial), rules);
    if (codec_rules(codec, SOURCE).fold_case)
        return buffer_span(title);
    const float title_cost = cost_of(codec, buffer_span(title));
    float lower_cost = cost_of(codec, buffer_span(lower));
    if (lower_cost < unknown_cost)
        lower_cost -= character_at(word, initial).end == word.size ? short_word_bonus : lower_case_bonus;
    if (cost_of(codec, word) < MIN(lower_cost, title_cost))
        return word;
    return buffer_span(title_cost <= lower_cost || (is_first && title_cost < unknown_cost) ? title : lower);
}

bool truecase_range(EditedText *edited, ByteRange range, const Codec *codec, Casing casing, bool *is_first)
{
    AUTO(buffer_free) Buffer lower = {0}, title = {0};
    const Span text = {edited->original.data, range.end};
    const CaseRules rules = case_rules_of(codec, SOURCE);
    bool has_changed = false;
    for (Character next = character_at(text, range.start); next.start < text.size;
         next = character_at(text, next.end)) {
        *is_first |= next.code == '"' && character_before(text, next.start).code == ' ';
        if (!is_alphanumeric(next.code))
            continue;
        next.end = word_end(text, next.start);
        const Span word = text_between(text, next.start, next.end);
        const bool stays = casing == CASING_TITLE && has_inner_capital(word);
        const Span best = stays ? word : likeliest_case(codec, rules, word, *is_first, &lower, &title);
        *is_first = false;
        if (span_equal(best, word))
            continue;
        edited_text_replace(edited, range_in(text, word), best);
        has_changed = true;
    }
    return has_changed;
}

void upper_case_range(EditedText *edited, ByteRange range, const Codec *codec)
{
    const CaseRules rules = case_rules_of(codec, TARGET);
    AUTO(buffer_free) Buffer upper = {0};
    const Span text = {edited->original.data, range.end};
    for (Character next = character_at(text, range.start); next.start < text.size;
         next = character_at(text, next.end)) {
        Span rest = span_after(text, next.start);
        if (span_starts_with(rest, UNK_TOKEN))
            next.end = next.start + strlen(UNK_TOKEN);
        text_next_character(&rest);
        const ByteRange letter = {next.start, text.size - rest.size};
        buffer_truncate(&upper, 0);
        append_capitals(&upper, span_range(text, letter), rules);
        if (!span_equal(buffer_span(&upper), span_range(text, letter)))
            edited_text_replace(edited, letter, buffer_span(&upper));
    }
}
