/* Which translations a person is asked to read. */
#include "core/base/memory.h"
#include "models/translate/review.h"
#include "tests/support/support.h"

#include <math.h>

static const EncodedLine some_words = {.word_count = 1};

static Review review_of(const char *source, const char *target, float log_prob, ByteRange protected_span)
{
    const Hypothesis best = {span_of(target)};
    const TranslatedSentence sentence = {{{0, strlen(source)}, {0, strlen(target)}}, NO_ID, log_prob};
    return review_translation(&(Translation){&some_words, &best, 1, .text = span_of(source), .sentences = &sentence,
                                             .sentence_count = 1, .protected_spans = &protected_span,
                                             .protected_count = protected_span.end > 0});
}

static void each_fault_has_its_reason_and_sound_lines_have_none(void **state)
{
    (void)state;
    static const struct {
        const char *source, *target;
        float log_prob;
        unsigned reasons;
        ByteRange protected_span;
    } cases[] = {
        {"The dog runs along the beach.", "Der Hund läuft am Strand entlang.", -2},
        {"The dog runs along the beach.", "Der Hund läuft am Strand entlang.", -20, 1 << REVIEW_LOW_CONFIDENCE},
        {"The dog runs along the beach.", "Der Hund.", -1, 1 << REVIEW_LENGTH},
        {"Yes.", "", 0, 1 << REVIEW_LENGTH},
        {"Yes.", "Natürlich.", -1},
        {"The dog runs along the beach.", "Der Hund runs along the beach.", -2, 1 << REVIEW_UNTRANSLATED},
        {"The dog runs along the beach.", "Der Hund läuft am <unk> entlang.", -2, 1 << REVIEW_UNTRANSLATED},
        {"Type git add and then go now.", "Tippe git add and then go ein.", -2, 0, {5, 24}},
        {"See Johann Wolfgang von Goethe, 12 a.b c", "Siehe Johann Wolfgang von Goethe, 12 a.b c", -2},
        {"狗沿着海滩奔跑。", "The dog runs along the beach.", -2},
        {"狗沿着海滩奔跑着。", "狗沿着海滩奔跑着。", -2, 1 << REVIEW_UNTRANSLATED},
        {"Go.", "", -INFINITY, 1 << REVIEW_LENGTH | 1 << REVIEW_LOW_CONFIDENCE},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const Review review = review_of(cases[i].source, cases[i].target, cases[i].log_prob, cases[i].protected_span);
        expect(review.reasons == cases[i].reasons && isfinite(review.risk), "\"%s\" has the reasons %#x",
               cases[i].target, review.reasons);
    }
}

static void one_bad_sentence_is_not_hidden_by_good_ones(void **state)
{
    (void)state;
    const Hypothesis best = {span_of("Der Hund läuft. Die Katze schläft. Ja.")};
    const TranslatedSentence sentences[] = {
        {{{0, 13}, {0, 16}}, NO_ID, -1}, {{{14, 29}, {17, 36}}, NO_ID, -1}, {{{30, 34}, {37, 40}}, NO_ID, -4}};
    Translation translation = {
        &some_words,        &best, 1, .text = span_of("The dog runs. The cat sleeps. Yes."), .sentences = sentences,
        .sentence_count = 3};
    const Review review = review_translation(&translation);
    assert_int_equal(review.reasons, 1 << REVIEW_LOW_CONFIDENCE);
    assert_true(review.risk == review_of("Yes.", "Ja.", -4, (ByteRange){0}).risk);

    translation.looped = translation.capped = translation.copied = true;
    translation.fallbacks = FALLBACK_PLACED;
    const Review worse = review_translation(&translation);
    assert_int_equal(worse.reasons ^ review.reasons,
                     1 << REVIEW_UNREADABLE | 1 << REVIEW_FALLBACK | 1 << REVIEW_LOOP | 1 << REVIEW_CUT_OFF);
    assert_true(worse.risk > review.risk);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fault_has_its_reason_and_sound_lines_have_none),
        cmocka_unit_test(one_bad_sentence_is_not_hidden_by_good_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
