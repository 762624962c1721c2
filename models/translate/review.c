/* The limits and weights were set on half of Multi30k's validation set and newstest2013. Lengths count characters, so
 * that they mean the same for every tokenizer. */
#include "models/translate/review.h"

#include "core/base/memory.h"
#include "tokenizers/ranges.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/split/words.h"
#include "tokenizers/text.h"

#include <math.h>

/* The model's cost, in nats for each character that it wrote. A cost above `most_cost` adds no more risk. */
static const float doubtful_cost = 0.35F, most_cost = 1;
/* The logarithm of the ratio of the two lengths. Human translations into German pass it in about one line of 70. */
static const float suspect_length_gap = 0.5F, risk_if_shorter = 3, risk_if_longer = 1.5F;
/* A word that the model cannot spell is often misspelt, or replaced by a wrong one. */
static const float risk_if_unspellable = 1;
/* Added to lengths, because a short sentence's figures vary more. */
enum { COST_PADDING = 4, LENGTH_PADDING = 10 };
/* In characters of an alphabet: a character of Chinese or Japanese, and a syllable of Korean. */
enum { UNSPACED_LENGTH = 3, HANGUL_LENGTH = 2 };
/* A stretch is untranslated if this many of its words are no names. Without spaces, so many bytes count as a word. */
enum { UNTRANSLATED_WORDS = 4, UNSPACED_WORD_BYTES = 6 };

/* Length and confidence add to the risk by degree, and the other reasons by a fixed amount. */
static const struct {
    const char *name;
    float risk;
} reasons[REVIEW_REASONS] = {
    [REVIEW_UNREADABLE] = {"unreadable", 3},
    [REVIEW_FALLBACK] = {"fallback", 0.2F},
    [REVIEW_LOOP] = {"loop", 0.2F},
    [REVIEW_CUT_OFF] = {"cut_off", 0.2F},
    [REVIEW_LENGTH] = {"length"},
    [REVIEW_UNTRANSLATED] = {"untranslated", 1},
    [REVIEW_LOW_CONFIDENCE] = {"low_confidence"},
};

const char *review_reason_name(ReviewReason reason)
{
    return reasons[reason].name;
}

static unsigned reason_if(bool holds, ReviewReason reason)
{
    return (unsigned)holds << reason;
}

static float length_of(Span text)
{
    size_t length = 0;
    while (text.size > 0) {
        const int32_t code = text_next_character(&text);
        length += is_unspaced(code) ? UNSPACED_LENGTH : code >= 0xac00 && code <= 0xd7a3 ? HANGUL_LENGTH : code != ' ';
    }
    return (float)length;
}

/* How many words that ought to be translated this one counts as. Names, numbers and addresses count as none. */
static int ordinary_words(Span word)
{
    const ByteRange bare = trim_to_words(word, (ByteRange){0, word.size});
    const int32_t first = character_at(word, bare.start).code;
    for (Span rest = span_range(word, bare); rest.size > 0;) {
        const int32_t code = text_next_character(&rest);
        if (!is_letter(code) && !is_accent(code) && !is_unspaced(code))
            return 0;
    }
    return is_unspaced(first) ? (int)(word.size / UNSPACED_WORD_BYTES) : bare.start < bare.end && !is_capital(first);
}

static bool is_protected(const Translation *translation, const char *byte)
{
    const size_t at = byte - translation->text.data;
    const int index = ranges_find(translation->protected_spans, translation->protected_count, at);
    return index < translation->protected_count && translation->protected_spans[index].start <= at;
}

/* Slides a window over the target's words, and keeps it to the longest run of them that the source has too. */
static bool has_untranslated_stretch(const Translation *translation, Span source, Span target)
{
    Span window = {target.data, 0};
    int ordinary = 0;
    for (Span word, first; text_next_word(&target, &word);) {
        window = text_strip((Span){window.data, target.data - window.data});
        ordinary += ordinary_words(word);
        const char *found;
        while (!(found = memmem(source.data, source.size, window.data, window.size)) &&
               text_next_word(&window, &first)) {
            ordinary -= ordinary_words(first);
            window = window.size > 0 ? text_strip(window) : window;
        }
        if (found && window.size > 0 && is_protected(translation, found + window.size - DIVIDE_UP(word.size, 2))) {
            window = (Span){target.data, 0};
            ordinary = 0;
        }
        if (ordinary >= UNTRANSLATED_WORDS)
            return true;
    }
    return false;
}

static Review review_sentence(const Translation *translation, const TranslatedSentence *sentence)
{
    const Hypothesis *best = &translation->hypotheses[0];
    const Span source = span_range(translation->text, sentence->ranges.source),
               target = span_range(best->text, sentence->ranges.target);
    const float length = length_of(target);
    const float cost = fmaxf(fminf(-sentence->log_prob / (length + COST_PADDING), most_cost), 0);
    const float gap = logf((length + LENGTH_PADDING) / (length_of(source) + LENGTH_PADDING));
    const bool is_untranslated = memmem(target.data, target.size, UNK_TOKEN, strlen(UNK_TOKEN)) ||
                                 has_untranslated_stretch(translation, source, target);
    return (Review){reason_if(fabsf(gap) > suspect_length_gap || target.size == 0, REVIEW_LENGTH) |
                        reason_if(is_untranslated, REVIEW_UNTRANSLATED) |
                        reason_if(cost > doubtful_cost, REVIEW_LOW_CONFIDENCE),
                    cost + (gap < 0 ? -risk_if_shorter : risk_if_longer) * gap};
}

/* A line that the translator refused comes back verbatim, with no source words. */
static bool was_refused(const Translation *translation)
{
    const Span text = translation->text;
    return translation->source->word_count == 0 &&
           (text_valid_prefix(text) < text.size || trim_to_words(text, (ByteRange){0, text.size}).end > 0);
}

Review review_translation(const Translation *translation)
{
    Review review = {reason_if(translation->copied || was_refused(translation), REVIEW_UNREADABLE) |
                     reason_if(translation->fallbacks != 0, REVIEW_FALLBACK) |
                     reason_if(translation->looped, REVIEW_LOOP) | reason_if(translation->capped, REVIEW_CUT_OFF)};
    for (int i = 0; i < translation->sentence_count; i++) {
        const Review own = review_sentence(translation, &translation->sentences[i]);
        review = (Review){review.reasons | own.reasons, MAX(review.risk, own.risk)};
    }
    for (ReviewReason reason = 0; reason < REVIEW_REASONS; reason++)
        review.risk += review.reasons >> reason & 1 ? reasons[reason].risk : 0;
    review.risk += translation->fallbacks & FALLBACK_SPELLING ? risk_if_unspellable : 0;
    review.risk = round(review.risk * 1000) / 1000;
    return review;
}
