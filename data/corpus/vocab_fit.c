#include "data/corpus/vocab_fit.h"

#include "core/base/log.h"
#include "core/base/progress.h"
#include "core/base/words.h"
#include "data/corpus/formats.h"
#include "data/corpus/new_pieces.h"
#include "tokenizers/byte_piece.h"
#include "tokenizers/codec_edit.h"
#include "tokenizers/fallback.h"
#include "tokenizers/nfc.h"
#include "tokenizers/plain.h"
#include "tokenizers/text.h"

typedef struct Fitting {
    const PreprocessJob *job;
    const VocabFit *fit;
    Counter words[SIDE_COUNT];      /* of the training text, as they reach the tokenizer */
    Counter normalized[SIDE_COUNT]; /* the same as SentencePiece sees them; all are the source's if it is shared */
} Fitting;

static void count_words(Span text, int64_t times, Counter *words)
{
    for (Span word; text_next_word(&text, &word);)
        counter_add(words, counter_intern(words, word), times);
}

static bool count_corpus(const PreprocessJob *job, const CorpusText *corpus, Counter typed[SIDE_COUNT], Error *err)
{
    if (!corpus_can_reopen(corpus)) {
        error_set(err, ERROR_FAILED, "a pipe cannot be read twice, as changing a vocabulary needs; give files");
        return fail_within_corpus(corpus, err);
    }
    AUTO(pairs_close) PairReader reader = {0};
    AUTO(text_block_free) TextBlock block = {0};
    bool ok = pairs_open(&reader, corpus, 0, err) && (job->filters.skip_checks || formats_check_files(&reader, err));
    Progress progress = progress_start("Counting words", 0, pairs_total(&reader));
    while (ok && !reader.ended) {
        ok = pairs_read(&reader, &block, err);
        for (Side side = SOURCE; side < SIDE_COUNT && ok; side++)
            count_words(buffer_span(&block.text[side]), 1, &typed[side]);
        progress_update(&progress, pairs_done(&reader));
    }
    progress_finish(&progress);
    return ok;
}

static void apply_text_rules(Fitting *fitting, Side side, const Counter *typed)
{
    AUTO(buffer_free) Buffer visible = {0}, normal = {0}, lower = {0};
    for (int32_t id = 0; id < typed->counted; id++) {
        Span word = vocab_token(typed->tokens, id);
        word = nfc_view(fitting->job->filters.keep_characters ? word : plain_visible_text(word, &visible), &normal);
        if (fitting->job->rules[side].fold_case) {
            buffer_truncate(&lower, 0);
            text_append_lower(&lower, word);
            word = buffer_span(&lower);
        }
        count_words(word, typed->counts[id], &fitting->words[side]);
    }
}

static bool read_words(Fitting *fitting, Error *err)
{
    const PreprocessJob *job = fitting->job;
    Counter typed[SIDE_COUNT] = {counter_create(), counter_create()};
    bool ok = true;
    for (int i = 0; i < job->corpus_count && ok; i++)
        ok = job->corpora[i].validation || count_corpus(job, &job->corpora[i], typed, err);
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        apply_text_rules(fitting, side, &typed[side]);
        counter_free(&typed[side]);
    }
    return ok;
}

static bool has_sentencepiece(const Codec *codec, Side side)
{
    const TokenizerKind kind = codec_rules(codec, side).subwords.kind;
    return kind == TOKENIZER_SENTENCEPIECE || kind == TOKENIZER_TAGGED;
}

/* Replaces `pieces` with those of the word. */
static void cut_word(const Fitting *fitting, const Codec *codec, Side side, Span word, Buffer *pieces)
{
    buffer_truncate(pieces, 0);
    if (fitting->job->filters.keep_characters)
        tokenizer_split(codec_tokenizer(codec, side), word, pieces);
    else
        fallback_split(codec_tokenizer(codec, side), codec_vocab(codec, side), word, pieces);
}

/* A word's pieces, end to end, are its normalised form. */
static void count_normalized(const Fitting *fitting, Side side, Span word, int64_t times, Counter *normalized)
{
    AUTO(buffer_free) Buffer pieces = {0}, joined = {0};
    const Codec *codec = fitting->job->given;
    cut_word(fitting, codec, side, word, &pieces);
    for (Span rest = buffer_span(&pieces), piece; tokenizer_next_piece(&rest, &piece);) {
        if (is_byte_piece(piece))
            buffer_append_byte(&joined, byte_piece_value(piece));
        else if (!span_equal(piece, span_of(UNK_TOKEN)) && !language_tag_size(piece))
            buffer_append(&joined, piece);
    }
    count_words((Span){joined.data, text_valid_prefix(buffer_span(&joined))}, times, normalized);
}

static void normalize_words(Fitting *fitting)
{
    const Codec *codec = fitting->job->given;
    const bool is_shared =
        subword_model_equal(codec_rules(codec, SOURCE).subwords, codec_rules(codec, TARGET).subwords);
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        const Counter *words = &fitting->words[side];
        for (int32_t id = 0; id < words->counted && has_sentencepiece(codec, side); id++)
            count_normalized(fitting, side, vocab_token(words->tokens, id), words->counts[id],
                             &fitting->normalized[is_shared ? SOURCE : side]);
    }
    /* A prompt that was made from the form may have new letters too. */
    const Prompts *prompts = codec_prompts(codec, SOURCE);
    if (prompts->form && prompts_tuned(prompts) && has_sentencepiece(codec, SOURCE))
        for (Span rest = span_of(prompts_tuned(prompts)->text), word; text_next_word(&rest, &word);)
            count_normalized(fitting, SOURCE, word, 1, &fitting->normalized[SOURCE]);
}

static bool is_droppable(const Codec *codec, Piece piece)
{
    Span rest = piece.text;
    rest.size = text_valid_prefix(rest);
    if (rest.size)
        text_next_character(&rest);
    return (piece.type == PIECE_NORMAL || piece.type == PIECE_UNUSED) && rest.size && !language_tag_size(piece.text) &&
           !codec_is_past_limit(codec, piece.text);
}

/* Counts each of `pieces` that lies within the text. BPE passes through such pieces on its way to longer ones. */
static void count_parts(Span text, size_t longest, Counter *pieces)
{
    for (; text.size; text_next_character(&text)) {
        for (Span rest = text; rest.size && text.size - rest.size < longest;) {
            text_next_character(&rest);
            const int32_t id = vocab_find(pieces->tokens, (Span){text.data, text.size - rest.size});
            if (id != NO_ID)
                counter_add(pieces, id, 1);
        }
    }
}

static Vocab *list_dropped(const Fitting *fitting, const PieceList lists[SIDE_COUNT])
{
    const Codec *codec = fitting->job->given;
    AUTO(counter_free) Counter pieces = counter_create();
    size_t longest = 0;
    for (const PieceList *list = lists; list < lists + SIDE_COUNT; list++) {
        for (int32_t id = 0; id < vocab_size(list->texts); id++) {
            const Piece piece = piece_list_at(list, id);
            if (is_droppable(codec, piece)) {
                counter_intern(&pieces, piece.text);
                longest = MAX(longest, piece.text.size);
            }
        }
    }
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        const Counter *words = &fitting->normalized[side];
        for (int32_t id = 0; id < words->counted; id++)
            count_parts(vocab_token(words->tokens, id), longest, &pieces);
        count_parts(codec_rules(codec, side).prefix, longest, &pieces);
    }
    const Prompts *prompts = codec_prompts(codec, SOURCE);
    AUTO(buffer_free) Buffer cut = {0};
    for (int i = 0; i < prompts->count; i++)
        tokenizer_split_text(codec_tokenizer(codec, SOURCE), span_of(prompts->items[i].text), &cut);
    count_parts(buffer_span(&cut), longest, &pieces);
    Vocab *dropped = vocab_create();
    for (int32_t id = 0; id < vocab_size(pieces.tokens); id++)
        if (!pieces.counts[id])
            vocab_add(dropped, vocab_token(pieces.tokens, id));
    return dropped;
}

static Codec *fit_tokenizers(const Fitting *fitting, Error *err)
{
    const Codec *codec = fitting->job->given;
    PieceList lists[SIDE_COUNT], added[SIDE_COUNT];
    bool ok = true;
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        lists[side] = codec_pieces(codec, side);
        added[side] = piece_list_read(span_of(""));
        ok = ok && (!fitting->fit->update ||
                    new_pieces_find(&lists[side], &fitting->normalized[side], fitting->fit->most_learnt,
                                    fitting->job->seed, &added[side], err));
    }
    AUTO_PTR(vocab_free) Vocab *dropped = ok && fitting->fit->trim ? list_dropped(fitting, lists) : NULL;
    Codec *fitted = ok ? codec_edit(codec, &(CodecEdit){dropped, {&added[SOURCE], &added[TARGET]}}, err) : NULL;
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        piece_list_free(&lists[side]);
        piece_list_free(&added[side]);
    }
    return fitted;
}

static bool may_add(const Codec *codec, Side side, Span token)
{
    const bool is_tag = codec_rules(codec, side).subwords.kind == TOKENIZER_TAGGED && language_tag_size(token);
    return codec_token_id(codec, side, token) == codec_special_ids(codec, side).unknown && !is_tag &&
           !tokenizer_lacks(codec_tokenizer(codec, side), token) &&
           !words_contain(UNK_TOKEN " " PAD_TOKEN " " BOS_TOKEN " " EOS_TOKEN, token);
}

/* The commonest tokens that the side's tokenizer gives and its vocabulary lacks. */
static Vocab *list_unknown(const Fitting *fitting, const Codec *codec, Side side)
{
    const Counter *words = &fitting->words[side];
    AUTO(counter_free) Counter unknown = counter_create();
    AUTO(buffer_free) Buffer pieces = {0};
    for (int32_t id = 0; id < words->counted; id++) {
        cut_word(fitting, codec, side, vocab_token(words->tokens, id), &pieces);
        for (Span rest = buffer_span(&pieces), piece; tokenizer_next_piece(&rest, &piece);)
            if (may_add(codec, side, piece))
                counter_add(&unknown, counter_intern(&unknown, piece), words->counts[id]);
    }
    AUTO_FREE int32_t *ids = counter_rank(&unknown, TIES_BY_SPELLING, unknown.counted);
    const VocabFit *fit = fitting->fit;
    Vocab *listed = vocab_create();
    for (int32_t i = 0; i < unknown.counted; i++)
        if (has_sentencepiece(codec, side) ||
            (i < fit->most_words[side] && unknown.counts[ids[i]] >= fit->min_frequency[side]))
            vocab_add(listed, vocab_token(unknown.tokens, ids[i]));
    return listed;
}

static Codec *add_unknown(const Fitting *fitting, const Codec *codec, Error *err)
{
    AUTO_PTR(vocab_free) Vocab *source = list_unknown(fitting, codec, SOURCE);
    AUTO_PTR(vocab_free) Vocab *target = list_unknown(fitting, codec, TARGET);
    return codec_edit(codec, &(CodecEdit){.tokens = {source, target}}, err);
}

static void log_change(const Vocab *old, const Vocab *vocab, Side side)
{
    int kept = 0;
    for (int32_t id = 0; id < vocab_size(vocab); id++)
        kept += vocab_find(old, vocab_token(vocab, id)) != NO_ID;
    log_info(" * the %s vocabulary keeps %d of the model's %d tokens, and gains %d.", side_name(side), kept,
             vocab_size(old), vocab_size(vocab) - kept);
}

Codec *vocab_fit(const PreprocessJob *job, const VocabFit *fit, Error *err)
{
    if (fit->trim && !has_sentencepiece(job->given, SOURCE) && !has_sentencepiece(job->given, TARGET)) {
        error_set(err, ERROR_USAGE,
                  "-trim_vocab needs a model with SentencePiece; this one could not spell the words that it dropped");
        return NULL;
    }
    log_info("Fitting the model's vocabulary to the training text...");
    Fitting fitting = {job, fit, {counter_create(), counter_create()}, {counter_create(), counter_create()}};
    Codec *codec = NULL;
    if (read_words(&fitting, err)) {
        normalize_words(&fitting);
        codec = fit_tokenizers(&fitting, err);
    }
    if (codec && fit->update) {
        AUTO_PTR(codec_free) Codec *with_pieces = codec;
        codec = add_unknown(&fitting, with_pieces, err);
    }
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        if (codec)
            log_change(codec_vocab(job->given, side), codec_vocab(codec, side), side);
        counter_free(&fitting.words[side]);
        counter_free(&fitting.normalized[side]);
    }
    return codec;
}
