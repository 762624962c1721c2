#include "models/translate/unk_replace.h"

#include "core/base/memory.h"
#include "core/base/span.h"
#include "models/translate/aligner.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

#include <utf8proc.h>

/* The text from `start` to the next one's comes from this source word. */
typedef struct TextRun {
    size_t start;
    int source;
} TextRun;

struct UnkReplacer {
    Aligner *aligner;
    const Codec *codec;
    const PhraseTable *phrases;
    int32_t unknown;

    /* The translation being written. */
    const EncodedLine *source;
    const int32_t *ids;
    int count;
    const Alignment *alignments;

    HypothesisStore result;
    Buffer scratch;
    EncodedLine encoded; /* in the target's pieces: a source word, or another system's line */
    TextRun *runs;
    int run_count;
    size_t run_capacity;
};

UnkReplacer *unk_replacer_create(Predictor *predictor, const Codec *codec, const PhraseTable *phrases)
{
    UnkReplacer *replacer = mem_alloc(1, sizeof *replacer);
    *replacer =
        (UnkReplacer){aligner_create(predictor, codec), codec, phrases, codec_special_ids(codec, TARGET).unknown};
    return replacer;
}

void unk_replacer_free(UnkReplacer *replacer)
{
    if (!replacer)
        return;
    aligner_free(replacer->aligner);
    hypothesis_store_free(&replacer->result);
    buffer_free(&replacer->scratch);
    encoded_line_free(&replacer->encoded);
    free(replacer->runs);
    free(replacer);
}

static bool begin(UnkReplacer *replacer, const EncodedLine *source, const int32_t *ids, int count, Error *err)
{
    hypothesis_store_clear(&replacer->result);
    replacer->run_count = 0;
    replacer->source = source;
    replacer->ids = ids;
    replacer->count = source->count > 0 ? count : 0;
    if (replacer->count == 0)
        return true;
    replacer->alignments = aligner_align(replacer->aligner, source, ids, count, err);
    return replacer->alignments != NULL;
}

static void begin_run(UnkReplacer *replacer, int source)
{
    RESERVE(replacer->runs, replacer->run_capacity, (size_t)replacer->run_count + 1);
    replacer->runs[replacer->run_count++] = (TextRun){replacer->result.text.size, source};
}

static void finish(UnkReplacer *replacer, Hypothesis *hypothesis)
{
    const Span text = buffer_span(&replacer->result.text);
    int links = 0, run = 0;
    for (Span rest = text, word; replacer->run_count > 0 && text_next_word(&rest, &word); links++) {
        while (run + 1 < replacer->run_count && text.data + replacer->runs[run + 1].start <= word.data)
            run++;
        hypothesis_store_add_link(&replacer->result, (Link){replacer->runs[run].source, links});
    }
    hypothesis_store_view(&replacer->result, hypothesis);
}

/* The tokens from `first` up to `end`. */
typedef struct TokenRange {
    int first, end;
} TokenRange;

static int likeliest_word(const UnkReplacer *replacer, TokenRange tokens)
{
    const Alignment *best = &replacer->alignments[tokens.first];
    for (const Alignment *other = best; other < replacer->alignments + tokens.end; other++)
        best = other->probability > best->probability ? other : best;
    return best->word;
}

/* All of `text` if it has no <unk>. */
static Span before_unknown(Span text)
{
    const char *found = memmem(text.data, text.size, UNK_TOKEN, strlen(UNK_TOKEN));
    return (Span){text.data, found ? (size_t)(found - text.data) : text.size};
}

/* Takes the text before the next <unk> off `rest`, and then that too. Returns whether there was one. */
static bool take_to_unknown(Span *rest, Span *before)
{
    *before = before_unknown(*rest);
    *rest = span_after(*rest, before->size);
    return span_drop_prefix(rest, UNK_TOKEN);
}

/* From the first character that is not punctuation to the last. It is empty if there is none. */
static Span without_punctuation(Span word)
{
    Span core = {word.data, 0};
    for (size_t at = 0, size; at < word.size; at += size) {
        int32_t character;
        size = MAX(utf8proc_iterate((const uint8_t *)word.data + at, (ssize_t)(word.size - at), &character), 1);
        const utf8proc_category_t category = utf8proc_category(character);
        if (category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO)
            continue;
        core.data = core.size ? core.data : word.data + at;
        core.size = word.data + at + size - core.data;
    }
    return core;
}

/* Whether the translation has text of its own directly against a copied word. On that side the source word's
 * punctuation is not copied. */
typedef struct Adjacency {
    bool before, after;
} Adjacency;

static bool ends_clause(int32_t character)
{
    return is_terminator(character) || is_clause_mark(character);
}

static Span without_last(Span word, bool (*is_unwanted)(int32_t))
{
    while (is_unwanted(character_before(word, word.size).code))
        word.size = character_before(word, word.size).start;
    return word;
}

/* A word of raw text includes its comma or full stop. That is dropped where the translation goes on after the source's
 * last word, or has punctuation of its own there. `next` is the translation's next word. */
static bool drops_punctuation(const EncodedLine *line, int source, Span next)
{
    return next.size &&
           (source + 1 == line->word_count ||
            (ends_clause(character_at(next, 0).code) && !ends_clause(character_at(line->words[source + 1], 0).code)));
}

static Span text_to_copy(const EncodedLine *line, int source, Adjacency adjacent, Span next)
{
    Span word = line->words[source];
    const Span core = without_punctuation(word);
    if (!core.size)
        return word;
    if (adjacent.before)
        word = text_between(word, core.data - word.data, word.size);
    if (adjacent.after && word.data == core.data) /* an opening mark that is copied needs its closing one */
        return core;
    const bool is_abbreviation = memchr(core.data, '.', core.size) != NULL;
    return adjacent.after || (!is_abbreviation && drops_punctuation(line, source, next))
               ? without_last(word, ends_clause)
               : word;
}

/* The full stop of the source's last word, for a copy of another word that would end the translation without one. */
static Span missing_stop(const EncodedLine *line, int source, Span next)
{
    const Span last = line->words[line->word_count - 1], bare = without_last(last, is_terminator),
               own = line->words[source];
    const bool lacks_one = !next.size && bare.size && !is_terminator(character_before(own, own.size).code);
    return text_between(last, lacks_one ? bare.size : last.size, last.size);
}

/* `following` is the translation after the copy, or its beginning. */
static void append_copy(UnkReplacer *replacer, int source, Adjacency adjacent, Span following)
{
    Span next, piece;
    if (!text_next_word(&following, &next))
        next = span_of("");
    const Span stop = missing_stop(replacer->source, source, next);
    Span word = text_to_copy(replacer->source, source, adjacent, next);
    if (stop.size)
        word = without_last(word, is_clause_mark);
    if (replacer->phrases)
        phrase_table_find(replacer->phrases, word, &word);
    begin_run(replacer, source);
    const size_t start = replacer->result.text.size;
    for (bool more = true; more; buffer_append(&replacer->result.text, piece))
        more = take_to_unknown(&word, &piece);
    if (replacer->result.text.size == start)
        return;
    hypothesis_store_add_mark(&replacer->result,
                              (Mark){start, replacer->result.text.size - start, MARK_COPIED, source});
    buffer_append(&replacer->result.text, stop);
}

/* An inline <unk> may be a letter of a word that the model translated, as in "<unk>rzte" for "doctors". It is a copy
 * only of a word that has an unknown character itself. */
static bool may_copy(const UnkReplacer *replacer, int word)
{
    if (!codec_has_inline_unknown(replacer->codec))
        return true;
    const EncodedLine *source = replacer->source;
    for (int at = source->prefix_count; at < source->count; at++)
        if (source->word_of[at] == word && source->ids[at] == codec_special_ids(replacer->codec, SOURCE).unknown)
            return true;
    return false;
}

/* The longest range within `bounds` that has the <unk> at `at` and also occurs in `spelling`, with any <unk> that comes
 * right after it. */
static TokenRange spelled_around(const int32_t *ids, int at, TokenRange bounds, const EncodedLine *spelling)
{
    TokenRange best = {at, at + 1};
    for (int piece = spelling->prefix_count; piece < spelling->count; piece++) {
        if (spelling->ids[piece] != ids[at])
            continue;
        const int shift = piece - at;
        TokenRange found = {at, at + 1};
        while (found.first > MAX(bounds.first, spelling->prefix_count - shift) &&
               ids[found.first - 1] == spelling->ids[found.first - 1 + shift])
            found.first--;
        while (found.end < MIN(bounds.end, spelling->count - shift) &&
               ids[found.end] == spelling->ids[found.end + shift])
            found.end++;
        if (found.end - found.first > best.end - best.first)
            best = found;
    }
    while (best.end < bounds.end && ids[best.end] == ids[at])
        best.end++;
    return best;
}

/* The tokens, from `first` on, that the copied word replaces for the <unk> at `at`. */
static TokenRange copied_tokens(UnkReplacer *replacer, int first, int at)
{
    const int word = replacer->alignments[at].word;
    if (codec_rules(replacer->codec, TARGET).subwords.kind == TOKENIZER_WORDS ||
        !codec_encode(replacer->codec, TARGET, replacer->source->words[word], &replacer->encoded, &(Error){0}))
        return (TokenRange){at, at + 1};
    int end = at + 1;
    while (end < replacer->count && (replacer->ids[end] != replacer->unknown || replacer->alignments[end].word == word))
        end++;
    return spelled_around(replacer->ids, at, (TokenRange){first, end}, &replacer->encoded);
}

static Span decode(UnkReplacer *replacer, TokenRange tokens)
{
    buffer_truncate(&replacer->scratch, 0);
    codec_decode(replacer->codec, replacer->ids + tokens.first, tokens.end - tokens.first, &replacer->scratch);
    return buffer_span(&replacer->scratch);
}

static bool is_punctuation(Span text)
{
    return text.size > 0 && without_punctuation(text).size == 0;
}

static Span token_at(const UnkReplacer *replacer, int at)
{
    return vocab_token(codec_vocab(replacer->codec, TARGET), replacer->ids[at]);
}

/* Whether the tokens before and at `at` are joined, and the one of them at `mark` is punctuation. */
static bool joins_punctuation(UnkReplacer *replacer, int at, int mark)
{
    return at > 0 && at < replacer->count &&
           !tokenizer_separates(codec_tokenizer(replacer->codec, TARGET), token_at(replacer, at - 1),
                                token_at(replacer, at)) &&
           is_punctuation(decode(replacer, (TokenRange){mark, mark + 1}));
}

/* OpenNMT's joiners show whether there is a space beside an <unk>, and so does SentencePiece: its mark for one is not
 * punctuation. */
static Adjacency adjacency_of(UnkReplacer *replacer, TokenRange copy)
{
    if (codec_rules(replacer->codec, TARGET).subwords.kind == TOKENIZER_ONMT)
        return (Adjacency){joins_punctuation(replacer, copy.first, copy.first - 1),
                           joins_punctuation(replacer, copy.end, copy.end)};
    if (codec_rules(replacer->codec, TARGET).subwords.kind != TOKENIZER_SENTENCEPIECE)
        return (Adjacency){0};
    return (Adjacency){
        copy.first > 0 && replacer->ids[copy.first] == replacer->unknown &&
            is_punctuation(decode(replacer, (TokenRange){copy.first - 1, copy.first})),
        copy.end < replacer->count && is_punctuation(token_at(replacer, copy.end)),
    };
}

/* Each word is followed by a space. The tokenizer alone knows where one ends, so it is asked at every token. */
static void append_words(UnkReplacer *replacer, TokenRange tokens)
{
    for (TokenRange word = {tokens.first, tokens.first}; word.end < tokens.end; word.first = word.end) {
        word.end++;
        while (word.end < tokens.end && text_count_words(decode(replacer, (TokenRange){word.first, word.end + 1})) <= 1)
            word.end++;
        while (word.end - 1 > word.first &&
               tokenizer_opens_word(codec_tokenizer(replacer->codec, TARGET), token_at(replacer, word.end - 1)))
            word.end--;
        begin_run(replacer, likeliest_word(replacer, word));
        tokenizer_split_text(NULL, decode(replacer, word), &replacer->result.text);
    }
}

static void drop_last_space(Buffer *text)
{
    buffer_truncate(text, text->size - (text->size > 0 && text->data[text->size - 1] == ' '));
}

bool unk_replacer_decode(UnkReplacer *replacer, const EncodedLine *source, const int32_t *ids, int count, bool copy,
                         Hypothesis *hypothesis, Error *err)
{
    if (!begin(replacer, source, ids, count, err))
        return false;
    int written = codec_prefix_length(replacer->codec, ids, replacer->count);
    for (int at = written; at < replacer->count && copy; at = MAX(at + 1, written)) {
        if (ids[at] != replacer->unknown || !may_copy(replacer, replacer->alignments[at].word))
            continue;
        const TokenRange copied = copied_tokens(replacer, written, at);
        const Adjacency adjacent = adjacency_of(replacer, copied);
        append_words(replacer, (TokenRange){written, copied.first});
        if (adjacent.before)
            drop_last_space(&replacer->result.text);
        append_copy(replacer, replacer->alignments[at].word, adjacent,
                    decode(replacer, (TokenRange){copied.end, MIN(copied.end + 2, replacer->count)}));
        drop_last_space(&replacer->result.text);
        if (!adjacent.after && replacer->result.text.size > 0)
            buffer_append_byte(&replacer->result.text, ' ');
        written = copied.end;
    }
    append_words(replacer, (TokenRange){written, replacer->count});
    drop_last_space(&replacer->result.text);
    finish(replacer, hypothesis);
    return true;
}

/* The source of the encoded line's next word. One that lost its tokens to truncation goes by its place in the line. */
static int next_source(const UnkReplacer *replacer, int *word, int *token)
{
    const EncodedLine *line = &replacer->encoded;
    TokenRange tokens = {*token, *token};
    while (tokens.end < replacer->count && line->word_of[tokens.end] == *word)
        tokens.end++;
    const int by_position = (int)((int64_t)(*word)++ * replacer->source->word_count / line->word_count);
    *token = tokens.end;
    return tokens.end > tokens.first ? likeliest_word(replacer, tokens) : by_position;
}

/* Whether `text` begins with a word, and whether it ends with one. */
static Adjacency ends_of(Span text)
{
    Adjacency ends = {0};
    for (Span rest = text, word; text_next_word(&rest, &word);) {
        ends.before |= word.data == text.data;
        ends.after = word.data + word.size == text.data + text.size;
    }
    return ends;
}

/* Encodes the line with each <unk> as a word of its own. */
static bool encode_apart(UnkReplacer *replacer, Span line, Error *err)
{
    buffer_truncate(&replacer->scratch, 0);
    Span kept;
    while (take_to_unknown(&line, &kept)) {
        buffer_append(&replacer->scratch, kept);
        buffer_append(&replacer->scratch, span_of(" " UNK_TOKEN " "));
    }
    buffer_append(&replacer->scratch, kept);
    return codec_encode(replacer->codec, TARGET, buffer_span(&replacer->scratch), &replacer->encoded, err);
}

bool unk_replacer_replace_line(UnkReplacer *replacer, const EncodedLine *source, Span line, Hypothesis *hypothesis,
                               Error *err)
{
    const EncodedLine *encoded = &replacer->encoded;
    const bool aligns = source->count > 0 && before_unknown(line).size < line.size;
    if (aligns && !encode_apart(replacer, line, err))
        return false;
    if (aligns)
        encoded_line_add_prompt(&replacer->encoded, replacer->codec, source->target_prompt);
    if (!begin(replacer, source, encoded->ids, aligns ? encoded->count : 0, err))
        return false;
    int word = 0, token = encoded->prefix_count;
    for (bool has_unknown = true; has_unknown;) {
        Span kept;
        has_unknown = take_to_unknown(&line, &kept);
        const char *unwritten = kept.data;
        for (Span rest = kept, own; aligns && text_next_word(&rest, &own); unwritten = own.data) {
            buffer_append(&replacer->result.text, (Span){unwritten, own.data - unwritten});
            begin_run(replacer, next_source(replacer, &word, &token));
        }
        buffer_append(&replacer->result.text, (Span){unwritten, kept.data + kept.size - unwritten});
        if (!has_unknown || !aligns)
            continue;
        const int copied = next_source(replacer, &word, &token);
        if (may_copy(replacer, copied))
            append_copy(replacer, copied, (Adjacency){ends_of(kept).after, ends_of(before_unknown(line)).before}, line);
        else
            buffer_append(&replacer->result.text, span_of(UNK_TOKEN));
    }
    finish(replacer, hypothesis);
    return true;
}

const Alignment *unk_replacer_alignments(const UnkReplacer *replacer)
{
    return replacer->alignments;
}
