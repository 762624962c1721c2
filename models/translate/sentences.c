#include "models/translate/sentences.h"

#include "core/base/memory.h"
#include "models/network/spec.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/split/clauses.h"
#include "tokenizers/split/sentences.h"
#include "tokenizers/text.h"

#include <stdlib.h>

typedef struct Cutter {
    Parts *parts;
    const SplitRules *rules;
    Span text;                  /* without its margins */
    const EncodedLine *encoded; /* all of it */
    int most_words, most_tokens;
    bool has_tags;

    /* So far. */
    int words;
    const char *end;
    int32_t tag;
    bool after_copy;
} Cutter;

static Span span_from(const char *start, const char *end)
{
    return (Span){start, end - start};
}

static const char *end_of(Span text)
{
    return text.data + text.size;
}

static bool fits(const Cutter *cutter, const EncodedLine *encoded)
{
    const TextRules rules = codec_rules(cutter->rules->codec, SOURCE);
    /* Truncation may have taken pieces off the last word, and nothing shows whether it did. */
    const bool truncated =
        rules.truncation > 0 && encoded->count - encoded->prefix_count == rules.truncation &&
        (rules.subwords.kind != TOKENIZER_WORDS || encoded->word_of[encoded->count - 1] < encoded->word_count - 1);
    return encoded->word_count <= cutter->most_words && encoded->count <= cutter->most_tokens && !truncated;
}

static const EncodedLine *encode(const Cutter *cutter, Span text)
{
    if (text.size == cutter->text.size)
        return cutter->encoded;
    Error err;
    REQUIRE(codec_encode(cutter->rules->codec, SOURCE, text, &cutter->parts->trial, &err)); /* the line was valid */
    return &cutter->parts->trial;
}

static void keep_copy(const Cutter *cutter, Span text, const EncodedLine *encoded)
{
    Buffer *kept = &cutter->parts->kept;
    cutter->parts->has_copy = true;
    if (cutter->encoded->in_pieces) {
        for (int i = encoded->prefix_count; i < encoded->count; i++)
            buffer_printf(kept, "%s%.*s", i > encoded->prefix_count ? " " : "", SPAN_ARGS(encoded->tokens[i]));
        return;
    }
    buffer_append(kept, text_strip(text_between(text, cutter->has_tags ? language_tag_size(text) : 0, text.size)));
}

static void add_part(Cutter *cutter, Span text, const EncodedLine *encoded, bool is_copy)
{
    Parts *parts = cutter->parts;
    const Span gap = span_from(cutter->end, text.data);
    if (cutter->has_tags && encoded->word_count && language_tag_size(encoded->words[0]))
        cutter->tag = vocab_find(codec_vocab(cutter->rules->codec, SOURCE),
                                 (Span){encoded->words[0].data, language_tag_size(encoded->words[0])});
    if (is_copy || cutter->after_copy || has_line_break(gap) || memchr(gap.data, '\t', gap.size))
        buffer_append(&parts->kept, gap);
    cutter->words -= gap.size == 0 && text.data > cutter->text.data;
    if (is_copy) {
        keep_copy(cutter, text, encoded);
    } else if (encoded->count > 0) {
        RESERVE(parts->items, parts->capacity, (size_t)parts->count + 1);
        parts->items[parts->count++] = (Part){
            text, encoded->count, MAX(cutter->words, 0), encoded == cutter->encoded, cutter->tag, parts->kept.size};
    }
    cutter->words += encoded->word_count;
    cutter->end = end_of(text);
    cutter->after_copy = is_copy;
}

static void add_clauses(Cutter *cutter, Span text)
{
    /* Counting words is much cheaper than cutting them into pieces. */
    const EncodedLine *encoded = text_count_words(text) <= cutter->most_words ? encode(cutter, text) : NULL;
    Span halves[2];
    if (!(encoded && fits(cutter, encoded)) && clause_cut(text, halves)) {
        add_clauses(cutter, halves[0]);
        add_clauses(cutter, halves[1]);
    } else {
        add_part(cutter, text, encoded ? encoded : encode(cutter, text), false);
    }
}

/* Unless it `stays_whole`, a sentence that is too long is cut into clauses. */
static void add_sentence(Cutter *cutter, Span text, bool stays_whole)
{
    const SplitRules *rules = cutter->rules;
    const EncodedLine *encoded = encode(cutter, text);
    const bool is_copy = readability_add(&cutter->parts->readability, encoded, rules->codec, rules->input_kind) &&
                         rules->copy_unreadable;
    if (is_copy || stays_whole || fits(cutter, encoded))
        add_part(cutter, text, encoded, is_copy);
    else
        add_clauses(cutter, text);
}

/* Takes the words up to the next line break or language tag off `rest`. */
static bool next_line(const Cutter *cutter, Span *rest, Span *line)
{
    if (!text_next_word(rest, line))
        return false;
    for (Span ahead = *rest, word; text_next_word(&ahead, &word); *rest = ahead) {
        if (has_line_break(span_from(end_of(*line), word.data)) || (cutter->has_tags && language_tag_size(word)))
            break;
        *line = span_from(line->data, end_of(word));
    }
    return true;
}

static bool reads_whole(const Cutter *cutter, Span line)
{
    const LineKind trained_on = codec_training_stats(cutter->rules->codec, SOURCE).lines;
    return cutter->rules->mode == SPLIT_AUTO && (trained_on == LINES_PASSAGES || trained_on == LINES_NO_PROSE) &&
           fits(cutter, encode(cutter, line));
}

static void add_joined_sentences(Cutter *cutter)
{
    Span head = cutter->text, sentence;
    Sentencer sentencer = sentencer_start(head);
    const int count = reads_whole(cutter, head) ? 0 : cutter->rules->joined_sentences;
    for (int i = 0; i < count && sentencer_next(&sentencer, &sentence); i++)
        head = span_from(head.data, end_of(sentence));
    add_sentence(cutter, head, true);
}

static void add_sentences(Cutter *cutter)
{
    if (cutter->rules->joined_sentences > 0)
        add_joined_sentences(cutter);
    for (Span rest = span_from(cutter->end, end_of(cutter->text)), line; next_line(cutter, &rest, &line);) {
        if (reads_whole(cutter, line)) {
            add_sentence(cutter, line, true);
            continue;
        }
        Sentencer sentencer = sentencer_start(line);
        for (Span sentence; sentencer_next(&sentencer, &sentence);)
            add_sentence(cutter, sentence, false);
    }
}

/* Sentence ends are found in words: in pieces, "run s ." would look like an initial. */
static Span spell_out(const Cutter *cutter)
{
    Buffer *spelled = &cutter->parts->spelled;
    buffer_truncate(spelled, 0);
    const char *end = cutter->text.data;
    for (Span rest = cutter->text, line; next_line(cutter, &rest, &line); end = end_of(line)) {
        buffer_append(spelled, span_from(end, line.data));
        buffer_append(spelled, encoded_words(encode(cutter, line)));
    }
    return text_strip(buffer_span(spelled));
}

static bool keeps_margins(Span line, const EncodedLine *encoded, const SplitRules *rules)
{
    return rules->keep_margins || (rules->mode != SPLIT_NEVER && !encoded->in_pieces &&
                                   (rules->input_kind == INPUT_RAW || !line_is_tokenised(line)));
}

void parts_find(Parts *parts, Span line, const EncodedLine *encoded, const SplitRules *rules)
{
    const Span text = text_strip(line);
    Cutter cutter = {parts, rules, text, encoded, ASSUMED_WORDS, ASSUMED_TOKENS};
    cutter.tag = encoded->tagged ? encoded->ids[encoded->prefix_count - 1] : NO_ID;
    cutter.has_tags = codec_rules(rules->codec, SOURCE).subwords.kind == TOKENIZER_TAGGED;
    const int longest = MIN(codec_training_stats(rules->codec, SOURCE).longest, MAX_POSITIONS);
    if (longest > encoded->prefix_count)
        cutter.most_words = cutter.most_tokens = longest;
    parts->count = 0;
    parts->has_copy = false;
    parts->readability = (Readability){0};
    buffer_truncate(&parts->kept, 0);

    const bool has_margins = text.size < line.size && keeps_margins(line, encoded, rules);
    if (has_margins)
        buffer_append(&parts->kept, span_from(line.data, text.data));
    if (encoded->in_pieces && rules->mode != SPLIT_NEVER)
        cutter.text = spell_out(&cutter);
    cutter.end = cutter.text.data;
    if (rules->mode == SPLIT_NEVER)
        add_sentence(&cutter, text, true);
    else
        add_sentences(&cutter);
    if (has_margins)
        buffer_append(&parts->kept, span_from(end_of(text), end_of(line)));
}

void parts_free(Parts *parts)
{
    free(parts->items);
    buffer_free(&parts->kept);
    buffer_free(&parts->spelled);
    encoded_line_free(&parts->trial);
}
