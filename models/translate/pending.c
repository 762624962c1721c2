#include "models/translate/pending.h"

#include "core/base/memory.h"
#include "models/network/spec.h"
#include "models/translate/spans.h"
#include "tokenizers/split/sentences.h"
#include "tokenizers/text.h"

void pending_free(PendingSegment *pending)
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        encoded_line_free(&pending->lines[side]);
    buffer_free(&pending->text);
    buffer_free(&pending->prompt);
    buffer_free(&pending->gold_text);
    sentence_split_free(&pending->split);
    merger_free(&pending->merger);
    free(pending->hypotheses);
    free(pending->spans);
    free(pending->sentences);
    free(pending);
}

/* For a line that the model would have to read whole. `message` is TOO_LONG and a cure. */
#define TOO_LONG "the %s has %d tokens, and a model reads at most %d; "
static bool check_length(const PendingSegment *pending, Side side, const char *message, Error *err)
{
    const int count = pending->lines[side].count;
    /* A source follows its prompt, and a target <s>. */
    const int limit = MAX_POSITIONS - (side == SOURCE ? text_count_words(buffer_span(&pending->prompt)) : 1);
    return count <= limit || fail(err, message, side_name(side), count, limit);
}

static bool read_protected_spans(PendingSegment *pending, const Segment *segment, Error *err)
{
    const Span text = buffer_span(&pending->text);
    pending->split.spans.count = 0;
    for (int i = 0; i < segment->protected_count && !segment->verbatim; i++) {
        const ByteRange span = segment->protected_spans[i];
        if (span.start > span.end || span.end > text.size || span_cuts_character(text, span) ||
            (i > 0 && span.start < segment->protected_spans[i - 1].end))
            return fail(err, "protected span %d, from byte %zu to %zu, is out of order or not within the text", i,
                        span.start, span.end);
        if (span.start < span.end)
            requirements_add(&pending->split.spans, REQUIRED_VERBATIM, text, span);
    }
    pending->answers_in_pieces = pending->lines[SOURCE].in_pieces && pending->split.spans.count == 0;
    return true;
}

static bool read_spans(PendingSegment *pending, const Segment *segment, Error *err)
{
    pending->span_count = segment->span_count;
    pending->translation.protected_count = segment->protected_count;
    pending->translation.spans =
        RESERVE(pending->spans, pending->span_capacity, (size_t)segment->span_count + segment->protected_count);
    for (int i = 0; i < segment->span_count; i++)
        pending->spans[i] = segment->spans[i];
    for (int i = 0; i < segment->protected_count; i++)
        pending->spans[segment->span_count + i] = segment->protected_spans[i];
    pending->translation.protected_spans = segment->protected_count ? pending->spans + segment->span_count : NULL;
    return spans_check(segment->spans, segment->span_count, segment->text, err);
}

static bool read_target(PendingSegment *pending, Span text, const Codec *codec, Error *err)
{
    static const char message[] = TOO_LONG "with -tgt, put each sentence on a line of its own";
    EncodedLine *target = &pending->lines[TARGET];
    if (!codec_encode(codec, TARGET, text, target, err))
        return false;
    encoded_line_add_prompt(target, codec, pending->lines[SOURCE].target_prompt);
    pending->force_target &= target->count > 0;
    if (pending->score_target) {
        buffer_truncate(&pending->gold_text, 0);
        (target->in_pieces ? codec_decode_pieces : codec_decode)(codec, target->ids, target->count,
                                                                 &pending->gold_text);
        pending->translation.gold = (Hypothesis){.text = buffer_span(&pending->gold_text), .length = target->count};
    }
    return !(pending->score_target || pending->force_target) ||
           (check_length(pending, SOURCE, message, err) && check_length(pending, TARGET, message, err));
}

static int count_sentences(Span text)
{
    int count = 0;
    SentenceFinder finder = sentence_finder_start(text);
    for (Span sentence; sentence_finder_next(&finder, &sentence);)
        count++;
    return count;
}

/* Sentences of a line that came in pieces point into its spelled-out words, and are found by counting those. */
static ByteRange sentence_range(const PendingSegment *pending, const Sentence *sentence)
{
    const EncodedLine *line = &pending->lines[SOURCE];
    if (!pending->answers_in_pieces) {
        const size_t start = sentence->text.data - pending->text.data;
        return (ByteRange){start, start + sentence->text.size};
    }
    const bool is_last = sentence + 1 == pending->split.items + pending->split.count;
    const int end = MIN(sentence->first_word + text_count_words(sentence->text),
                        is_last ? line->word_count : sentence[1].first_word);
    const size_t start = line->word_ranges[MIN(sentence->first_word, line->word_count - 1)].start;
    return (ByteRange){start, end > sentence->first_word ? line->word_ranges[end - 1].end : start};
}

static void list_sentences(PendingSegment *pending)
{
    const SentenceSplit *split = &pending->split;
    pending->translation.sentences = RESERVE(pending->sentences, pending->sentence_capacity, split->count);
    pending->translation.sentence_count = split->count;
    for (int i = 0; i < split->count; i++) {
        const RangePair ranges = {sentence_range(pending, &split->items[i]), pending->merger.places[i]};
        pending->sentences[i] = (TranslatedSentence){ranges, split->items[i].tag, merger_log_prob(&pending->merger, i)};
    }
}

static bool project_spans(PendingSegment *pending, Aligner *aligner, const Codec *codec, Error *err)
{
    if (pending->span_count == 0)
        return true;
    const SegmentPair pair = {
        .source = buffer_span(&pending->text),
        .target = pending->hypotheses[0].text,
        .prompt = buffer_span(&pending->prompt),
        .target_prompt = pending->lines[SOURCE].target_prompt,
        .sentences = pending->sentences,
        .sentence_count = pending->split.count,
        .protected_spans = pending->translation.protected_spans,
        .protected_count = pending->translation.protected_count,
        .marks = pending->hypotheses[0].marks,
        .mark_count = pending->hypotheses[0].mark_count,
    };
    return spans_project(aligner, codec, &pair, pending->spans, pending->span_count, err);
}

bool pending_read(PendingSegment *pending, const Segment *segment, SplitRules rules, const Languages *languages,
                  PromptPair prompt, Error *err)
{
    const Codec *codec = rules.codec;
    pending->score_target = segment->score_target && !segment->verbatim;
    pending->force_target = segment->force_target && !segment->verbatim;
    pending->number = segment->number;
    pending->started = pending->finished = 0;
    buffer_truncate(&pending->text, 0);
    buffer_append(&pending->text, segment->text);

    const Hypothesis blank = {.text = span_of("")};
    const Span source = segment->verbatim ? blank.text : buffer_span(&pending->text);
    RESERVE(pending->hypotheses, pending->hypothesis_capacity, segment->n_best);
    pending->translation = (Translation){&pending->lines[SOURCE], pending->hypotheses, segment->n_best, blank};
    pending->translation.text = buffer_span(&pending->text);
    if (!codec_encode(codec, SOURCE, source, &pending->lines[SOURCE], err) ||
        !read_protected_spans(pending, segment, err) || !read_spans(pending, segment, err) ||
        !languages_apply(languages, prompt, &pending->lines[SOURCE], &pending->prompt, err) ||
        ((pending->score_target || pending->force_target) && !read_target(pending, segment->target, codec, err)) ||
        (rules.mode == SPLIT_NEVER && !check_length(pending, SOURCE, TOO_LONG "use -split auto", err)))
        return false;

    /* A forced beginning of n sentences is taken to be for the source's first n. */
    rules.joined_sentences = pending->force_target ? count_sentences(encoded_words(&pending->lines[TARGET])) : 0;
    rules.copy_unreadable &= !pending->score_target && !pending->force_target;
    rules.prompt_tokens = text_count_words(buffer_span(&pending->prompt));
    split_sentences(&pending->split, source, &pending->lines[SOURCE], &rules);
    encoded_line_add_prompt(&pending->lines[SOURCE], codec, buffer_span(&pending->prompt));
    pending->translation.readability = pending->split.readability;
    pending->translation.copied = pending->split.has_copy;
    merger_start(&pending->merger, pending->split.count, segment->n_best);
    for (int rank = 0; rank < segment->n_best; rank++)
        pending->hypotheses[rank] =
            (Hypothesis){buffer_span(segment->verbatim ? &pending->text : &pending->split.kept)};
    return pending->split.count > 0 || project_spans(pending, NULL, codec, err);
}

bool pending_finish(PendingSegment *pending, Aligner *aligner, const Codec *codec, Error *err)
{
    merger_merge(&pending->merger, &pending->split, pending->hypotheses);
    list_sentences(pending);
    return project_spans(pending, aligner, codec, err);
}
