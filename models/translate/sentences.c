#include "models/translate/sentences.h"

#include "core/base/memory.h"
#include "models/network/spec.h"
#include "models/translate/protection/tags.h"
#include "models/translate/protection/truecase.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/split/clauses.h"
#include "tokenizers/split/sentences.h"
#include "tokenizers/text.h"

typedef struct Splitter {
    SentenceSplit *split;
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
} Splitter;

static Span span_from(const char *start, const char *end)
{
    return (Span){start, end - start};
}

static const char *end_of(Span text)
{
    return text.data + text.size;
}

static bool fits(const Splitter *splitter, const EncodedLine *encoded)
{
    const TextRules rules = codec_rules(splitter->rules->codec, SOURCE);
    /* Truncation may have taken pieces off the last word, and nothing shows whether it did. */
    const bool truncated =
        rules.truncation > 0 && encoded->count - encoded->prefix_count == rules.truncation &&
        (rules.subwords.kind != TOKENIZER_WORDS || encoded->word_of[encoded->count - 1] < encoded->word_count - 1);
    return encoded->word_count <= splitter->most_words && encoded->count <= splitter->most_tokens && !truncated;
}

static const EncodedLine *encode(const Splitter *splitter, Span text)
{
    if (text.size == splitter->text.size)
        return splitter->encoded;
    Error err;
    REQUIRE(
        codec_encode(splitter->rules->codec, SOURCE, text, &splitter->split->scratch, &err)); /* the line was valid */
    return &splitter->split->scratch;
}

static bool protects(const Splitter *splitter, ProtectKind kind)
{
    return splitter->rules->protection && (splitter->rules->protection->config.kinds & kind);
}

/* The tokens by which a text's length and readability are judged. For one that is truecased, the model reads others. */
static const EncodedLine *as_read(const Splitter *splitter, Span text, const EncodedLine *encoded)
{
    SentenceSplit *split = splitter->split;
    const ByteRange all = {0, text.size};
    const Codec *codec = splitter->rules->codec;
    const Casing casing =
        protects(splitter, PROTECT_CAPITALS) ? casing_of(codec, text, all, &(Requirements){0}) : CASING_PLAIN;
    if (casing == CASING_PLAIN)
        return encoded;
    edited_text_start(&split->recased, text);
    truecase_range(&split->recased, all, codec, casing, &(bool){true});
    REQUIRE(codec_encode(codec, SOURCE, edited_text_finish(&split->recased), &split->recased_tokens, &(Error){0}));
    return &split->recased_tokens;
}

static void keep_copy(const Splitter *splitter, Span text, const EncodedLine *encoded)
{
    Buffer *kept = &splitter->split->kept;
    if (splitter->encoded->in_pieces) {
        for (int i = encoded->prefix_count; i < encoded->count; i++)
            buffer_printf(kept, "%s%.*s", i > encoded->prefix_count ? " " : "", SPAN_ARGS(encoded->tokens[i]));
        return;
    }
    buffer_append(kept, text_strip(text_between(text, splitter->has_tags ? language_tag_size(text) : 0, text.size)));
}

static void append_sentence(Splitter *splitter, Span text, const EncodedLine *encoded, bool is_copy)
{
    SentenceSplit *split = splitter->split;
    const Span gap = span_from(splitter->end, text.data);
    if (splitter->has_tags && encoded->word_count && language_tag_size(encoded->words[0]))
        splitter->tag = vocab_find(codec_vocab(splitter->rules->codec, SOURCE),
                                   (Span){encoded->words[0].data, language_tag_size(encoded->words[0])});
    if (is_copy || splitter->after_copy || has_line_break(gap) || memchr(gap.data, '\t', gap.size))
        buffer_append(&split->kept, gap);
    splitter->words -= gap.size == 0 && text.data > splitter->text.data;
    split->has_copy |= is_copy;
    if (is_copy && split->spans.count == 0) {
        keep_copy(splitter, text, encoded);
    } else if (encoded->count > 0) {
        RESERVE(split->items, split->capacity, (size_t)split->count + 1);
        split->items[split->count++] =
            (Sentence){text,          encoded->count,   MAX(splitter->words, 0), encoded == splitter->encoded,
                       splitter->tag, split->kept.size, .is_unreadable = is_copy};
    }
    splitter->words += encoded->word_count;
    splitter->end = end_of(text);
    splitter->after_copy = is_copy;
}

static void add_clauses(Splitter *splitter, Span text)
{
    /* Counting words is much cheaper than cutting them into pieces. */
    const EncodedLine *encoded = text_count_words(text) <= splitter->most_words ? encode(splitter, text) : NULL;
    Span halves[2];
    if (!(encoded && fits(splitter, as_read(splitter, text, encoded))) && clause_cut(text, halves)) {
        add_clauses(splitter, halves[0]);
        add_clauses(splitter, halves[1]);
    } else {
        append_sentence(splitter, text, encoded ? encoded : encode(splitter, text), false);
    }
}

/* Whether a word model knows none of a sentence's letters. With a dictionary it would be given the sentence all the
 * same, and invent a translation. Names and phrases of two words are still left to the dictionary. */
static bool is_in_unknown_script(const Splitter *splitter, Span text)
{
    if (splitter->rules->input_kind != INPUT_WORDS || !protects(splitter, PROTECT_UNKNOWN) ||
        alphabet_has_any_letter(&splitter->rules->protection->alphabet, text) || text_count_words(text) <= 2)
        return false;
    for (Span word; text_next_word(&text, &word);)
        if (is_letter(character_at(word, 0).code) && !is_capital(character_at(word, 0).code))
            return true;
    return false;
}

/* Unless it `stays_whole`, a sentence that is too long is cut into clauses. */
static void add_sentence(Splitter *splitter, Span text, bool stays_whole)
{
    const SplitRules *rules = splitter->rules;
    const EncodedLine *encoded = encode(splitter, text), *read = as_read(splitter, text, encoded);
    const bool is_unreadable = readability_add(&splitter->split->readability, read, rules->codec, rules->input_kind);
    const bool is_copy = rules->copy_unreadable && (is_unreadable || is_in_unknown_script(splitter, text));
    if (is_copy || stays_whole || fits(splitter, read) ||
        (protects(splitter, PROTECT_LETTERLESS) && !has_letters(text)))
        append_sentence(splitter, text, encoded, is_copy);
    else
        add_clauses(splitter, text);
}

/* Takes the words up to the next line break or language tag off `rest`. */
static bool next_run_of_words(const Splitter *splitter, Span *rest, Span *line)
{
    if (!text_next_word(rest, line))
        return false;
    for (Span ahead = *rest, word; text_next_word(&ahead, &word); *rest = ahead) {
        if (has_line_break(span_from(end_of(*line), word.data)) || (splitter->has_tags && language_tag_size(word)))
            break;
        *line = span_from(line->data, end_of(word));
    }
    return true;
}

static bool reads_whole(const Splitter *splitter, Span line)
{
    const LineKind trained_on = codec_training_stats(splitter->rules->codec, SOURCE).lines;
    return splitter->rules->mode == SPLIT_AUTO && (trained_on == LINES_PASSAGES || trained_on == LINES_NO_PROSE) &&
           fits(splitter, as_read(splitter, line, encode(splitter, line)));
}

static void add_joined_sentences(Splitter *splitter)
{
    Span head = splitter->text, sentence;
    SentenceFinder finder = sentence_finder_start(head);
    const int count = reads_whole(splitter, head) ? 0 : splitter->rules->joined_sentences;
    for (int i = 0; i < count && sentence_finder_next(&finder, &sentence); i++)
        head = span_from(head.data, end_of(sentence));
    add_sentence(splitter, head, true);
}

static void add_sentences(Splitter *splitter)
{
    if (splitter->rules->joined_sentences > 0)
        add_joined_sentences(splitter);
    for (Span rest = span_from(splitter->end, end_of(splitter->text)), line;
         next_run_of_words(splitter, &rest, &line);) {
        if (reads_whole(splitter, line)) {
            add_sentence(splitter, line, true);
            continue;
        }
        SentenceFinder finder = sentence_finder_start(line);
        for (Span sentence; sentence_finder_next(&finder, &sentence);)
            add_sentence(splitter, sentence, false);
    }
}

/* Sentence ends are found in words: in pieces, "run s ." would look like an initial. */
static Span spell_out(const Splitter *splitter)
{
    Buffer *spelled = &splitter->split->spelled;
    buffer_truncate(spelled, 0);
    const char *end = splitter->text.data;
    for (Span rest = splitter->text, line; next_run_of_words(splitter, &rest, &line); end = end_of(line)) {
        buffer_append(spelled, span_from(end, line.data));
        buffer_append(spelled, encoded_words(encode(splitter, line)));
    }
    return text_strip(buffer_span(spelled));
}

static bool keeps_margins(Span line, const EncodedLine *encoded, const SplitRules *rules)
{
    return rules->keep_margins || (rules->mode != SPLIT_NEVER && !encoded->in_pieces &&
                                   (rules->input_kind == INPUT_RAW || !line_is_tokenised(line)));
}

static Splitter splitter_for(SentenceSplit *split, Span line, const EncodedLine *encoded, const SplitRules *rules)
{
    Splitter splitter = {split, rules, text_strip(line), encoded, ASSUMED_WORDS, ASSUMED_TOKENS};
    splitter.tag = encoded->tagged ? encoded->ids[encoded->prefix_count - 1] : NO_ID;
    splitter.has_tags = codec_rules(rules->codec, SOURCE).subwords.kind == TOKENIZER_TAGGED;
    const int longest = MIN(codec_training_stats(rules->codec, SOURCE).longest, MAX_POSITIONS - rules->prompt_tokens);
    if (longest > encoded->prefix_count)
        splitter.most_words = splitter.most_tokens = longest;
    return splitter;
}

static void split_line(SentenceSplit *split, Span line, const EncodedLine *encoded, const SplitRules *rules)
{
    Splitter splitter = splitter_for(split, line, encoded, rules);
    const Span text = splitter.text;
    split->count = 0;
    split->has_copy = false;
    split->readability = (Readability){0};
    buffer_truncate(&split->kept, 0);

    const bool has_margins = text.size < line.size && keeps_margins(line, encoded, rules);
    if (has_margins)
        buffer_append(&split->kept, span_from(line.data, text.data));
    if (encoded->in_pieces && rules->mode != SPLIT_NEVER && split->spans.count == 0)
        splitter.text = spell_out(&splitter);
    splitter.end = splitter.text.data;
    if (rules->mode == SPLIT_NEVER)
        add_sentence(&splitter, text, true);
    else
        add_sentences(&splitter);
    if (has_margins)
        buffer_append(&split->kept, span_from(end_of(text), end_of(line)));
}

/* A span stands as a word, but a tag as a bracket, which may follow the stop of a sentence or begin the next. */
static Span outline_of(const Requirement *span, Span line)
{
    if (span->kind != REQUIRED_TAG)
        return span_of("0");
    if (is_end_tag(span->target) || character_at(line, span->source.end).code <= ' ')
        return span_of(")");
    return span_of(character_before(line, span->source.start).code > ' ' ? " (" : "(");
}

/* Splits the line's outline, in which nothing can cut a span or count its length, and maps the sentences back. */
static void split_around_spans(SentenceSplit *split, Span line, const EncodedLine *encoded, const SplitRules *rules)
{
    const Requirements *spans = &split->spans;
    edited_text_start(&split->outline, line);
    for (int i = 0; i < spans->count; i++)
        edited_text_replace(&split->outline, spans->items[i].source, outline_of(&spans->items[i], line));
    const Span outline = edited_text_finish(&split->outline);
    REQUIRE(codec_encode(rules->codec, SOURCE, outline, &split->outline_tokens, &(Error){0}));
    if (encoded->tagged) /* the tag that -tgt_lang chose is not in the text */
        encoded_line_add_tag(&split->outline_tokens, rules->codec, encoded->ids[encoded->prefix_count - 1]);
    split_line(split, outline, &split->outline_tokens, rules);

    REQUIRE(codec_encode(rules->codec, SOURCE, line, &split->scratch, &(Error){0}));
    int span = 0;
    for (Sentence *sentence = split->items; sentence < split->items + split->count; sentence++) {
        const ByteRange short_range = range_in(outline, sentence->text);
        const ByteRange range = {edited_text_original_offset(&split->outline, short_range.start),
                                 edited_text_original_offset(&split->outline, short_range.end)};
        sentence->text = span_range(line, range);
        sentence->is_whole = false;
        sentence->first_word = ranges_find(split->scratch.word_ranges, split->scratch.word_count, range.start);
        while (span < spans->count && spans->items[span].source.start < range.start)
            span++;
        sentence->first_span = span;
        for (; span < spans->count && spans->items[span].source.start < range.end; span++)
            sentence->span_count++;
    }
}

void split_sentences(SentenceSplit *split, Span line, const EncodedLine *encoded, const SplitRules *rules)
{
    Span words = line;
    if (rules->protection && encoded->in_pieces && split->spans.count == 0) {
        const Splitter splitter = splitter_for(split, line, encoded, rules);
        words = spell_out(&splitter);
    }
    if (rules->protection)
        protection_find_spans(rules->protection, words, &split->spans);
    if (split->spans.count > 0)
        split_around_spans(split, words, encoded, rules);
    else
        split_line(split, line, encoded, rules);
}

void sentence_split_free(SentenceSplit *split)
{
    free(split->spans.items);
    edited_text_free(&split->outline);
    edited_text_free(&split->recased);
    encoded_line_free(&split->recased_tokens);
    encoded_line_free(&split->outline_tokens);
    free(split->items);
    buffer_free(&split->kept);
    buffer_free(&split->spelled);
    encoded_line_free(&split->scratch);
}
