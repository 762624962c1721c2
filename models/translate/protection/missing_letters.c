#include "models/translate/protection/missing_letters.h"

#include "core/base/span.h"
#include "models/translate/protection/alphabet.h"
#include "models/translate/rescorer.h"
#include "tokenizers/sentencepiece.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

#include <math.h>
#include <utf8proc.h>

/* The model reads the whole translation once for each letter that it scores, so these bound the time. */
enum { MAX_CANDIDATES = 16, MAX_UNKNOWNS = 8, MAX_SCORED_TOKENS = 256 };

/* The lead in log-probability below which a choice is reported as unsure. */
static const float sure_margin = 2;

struct MissingLetters {
    const Codec *codec;
    Rescorer rescorer;
    EditedText edited;
    HypothesisStore marks;
    bool is_unsure; /* of a letter in the current hypothesis */
};

static Span capital_of(Span letter, uint8_t bytes[static 4])
{
    return (Span){(char *)bytes, utf8proc_encode_char(utf8proc_toupper(character_at(letter, 0).code), bytes)};
}

MissingLetters *missing_letters_create(Predictor *predictor, const Codec *codec)
{
    if (!codec_has_inline_unknown(codec))
        return NULL;
    MissingLetters *letters = mem_alloc(1, sizeof *letters);
    *letters = (MissingLetters){codec, {predictor, codec}};
    return letters;
}

void missing_letters_free(MissingLetters *letters)
{
    if (!letters)
        return;
    rescorer_free(&letters->rescorer);
    edited_text_free(&letters->edited);
    hypothesis_store_free(&letters->marks);
    free(letters);
}

/* The letters of a word on the two sides of an <unk>. */
typedef struct WordParts {
    Span before, after;
} WordParts;

/* The letter that the target vocabulary lacks and the source has between the same letters, or nothing. */
static Span letter_in_source(const MissingLetters *letters, Span source, WordParts word)
{
    for (Character next = character_at(source, 0); next.start < source.size; next = character_at(source, next.end)) {
        const Span letter = text_between(source, next.start, next.end);
        if (is_letter(next.code) && span_equal(letters_before(source, next.start), word.before) &&
            span_equal(letters_at(source, next.end), word.after) &&
            vocab_find(codec_vocab(letters->codec, TARGET), letter) == NO_ID)
            return letter;
    }
    return span_of("");
}

/* Small letters whose capitals the vocabulary lacks, each with the most bytes of the word that follow it in any piece.
 */
typedef struct Candidates {
    Span letters[MAX_CANDIDATES + 1];
    size_t matches[MAX_CANDIDATES], longest;
    int pieces[MAX_CANDIDATES + 1]; /* how many have it before the word's next letter */
    int count;
} Candidates;

static void add_candidate(Candidates *list, const Vocab *vocab, Span letter, size_t match)
{
    /* No word begins with ß. */
    if (!is_lowercase(character_at(letter, 0).code) || span_equal(letter, span_of("ß")) ||
        vocab_find(vocab, capital_of(letter, (uint8_t[4]){0})) != NO_ID)
        return;
    int at = 0;
    while (at < list->count && !span_equal(list->letters[at], letter))
        at++;
    if (at == MAX_CANDIDATES)
        return;
    list->count = MAX(list->count, at + 1);
    list->letters[at] = letter;
    list->pieces[at]++;
    list->matches[at] = MAX(list->matches[at], match);
    list->longest = MAX(list->longest, match);
}

/* The letters that some piece has before the same text, as "ärzt" has "ä" before "rzte", or before nearly as much of it
 * as any. The model's score alone would favour a letter that is a common word, such as "à". Where no text follows,
 * the commonest such letter is the only candidate. */
static Candidates find_candidates(const Vocab *vocab, Span after)
{
    Candidates list = {0};
    for (int32_t id = 0; id < vocab_size(vocab); id++) {
        Span piece = vocab_token(vocab, id);
        span_drop_prefix(&piece, WORD_MARK);
        piece.size = text_valid_prefix(piece);
        for (bool is_first = true; piece.size; is_first = false) {
            const Span letter = text_next_character_bytes(&piece);
            const size_t match = text_shorten(after, span_common_prefix(piece, after)).size;
            if (letter.size > 1 && (after.size ? match > 0 : is_first && !piece.size && !list.count))
                add_candidate(&list, vocab, letter, match);
        }
    }
    int kept = 0;
    for (int i = 0; i < list.count; i++) {
        if (list.matches[i] + 1 < list.longest)
            continue;
        list.pieces[kept] = list.pieces[i];
        list.letters[kept++] = list.letters[i];
    }
    list.count = kept;
    return list;
}

/* Sets `best` to the small letter with which the model scores the translation highest, allowing for how common it is.
 * An <unk> that stands alone may be a symbol, so there it stays empty if the translation scores higher with no letter.
 */
static bool choose_letter(MissingLetters *letters, const RescoreContext *line, WordParts word, Span *best, Error *err)
{
    Candidates list = find_candidates(codec_vocab(letters->codec, TARGET), word.after);
    Span *candidates = list.letters;
    int count = list.count;
    if (!word.after.size)
        candidates[count++] = span_of("");
    if (count == 1)
        *best = candidates[0];
    if (count <= 1)
        return true;
    rescorer_clear(&letters->rescorer);
    for (int i = 0; i < count; i++) {
        EncodedLine *target = &letters->rescorer.target;
        if (!rescorer_encode(&letters->rescorer, line, candidates[i]) || target->count == 0 ||
            target->count > MAX_SCORED_TOKENS)
            return true;
        encoded_line_add_prompt(target, letters->codec, line->source->target_prompt);
        rescorer_add(&letters->rescorer, line->source);
    }
    float scores[MAX_CANDIDATES + 1];
    if (!rescorer_score(&letters->rescorer, scores, err))
        return false;
    int winner = 0;
    for (int i = 0; i < count; i++) {
        scores[i] += logf((float)MAX(list.pieces[i], 1));
        winner = scores[i] > scores[winner] ? i : winner;
    }
    for (int i = 0; i < count; i++)
        letters->is_unsure |= i != winner && scores[winner] - scores[i] < sure_margin;
    *best = candidates[winner];
    return true;
}

bool missing_letters_restore(MissingLetters *letters, const EncodedLine *source, Hypothesis *hypothesis,
                             bool *is_unsure, Error *err)
{
    letters->is_unsure = false;
    const Span text = hypothesis->text;
    EditedText *edited = &letters->edited;
    edited_text_start(edited, text);
    ByteRange unknown = {0};
    for (int i = 0; i < MAX_UNKNOWNS && find_unk_token(text, unknown.end, &unknown); i++) {
        const RescoreContext line = {source, {text.data, unknown.start}, span_after(text, unknown.end)};
        const WordParts word = {letters_before(text, unknown.start), letters_at(text, unknown.end)};
        Span letter = letter_in_source(letters, encoded_words(source), word), small = span_of("");
        const bool may_be_initial = !word.before.size && !is_capital(character_at(word.after, 0).code);
        if (!letter.size && may_be_initial && !choose_letter(letters, &line, word, &small, err))
            return false;
        uint8_t capital[4];
        if (small.size)
            letter = capital_of(small, capital);
        if (letter.size)
            edited_text_replace(edited, unknown, letter);
    }
    *is_unsure = letters->is_unsure;
    if (edited->count == 0)
        return true;
    hypothesis_store_clear(&letters->marks);
    for (int i = 0; i < hypothesis->mark_count; i++) {
        Mark mark = hypothesis->marks[i];
        mark.start = edited_text_new_offset(edited, mark.start);
        hypothesis_store_add_mark(&letters->marks, mark);
    }
    hypothesis->marks = letters->marks.marks;
    hypothesis->text = edited_text_finish(edited);
    return true;
}
