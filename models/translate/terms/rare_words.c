#include "models/translate/terms/rare_words.h"

#include "core/base/span.h"
#include "data/dictionary/senses.h"
#include "data/dictionary/translit.h"
#include "data/dictionary/verbatim.h"
#include "models/translate/terms/sense_choice.h"
#include "tokenizers/text.h"

enum { LONG_PIECE_BYTES = 7, SHORTEST_HEAD_BYTES = 4, LONGEST_WORD_BYTES = 100 };

struct RareWords {
    const Dictionary *dictionary;
    PostEditConfig config;
    Matcher *matcher;
    SenseChooser chooser;
    HashMap seen; /* the source's words in training, folded; empty without a record */
    Buffer pieces;
    WordList list;
    RareText *store;
};

static void mark_pieces(const Codec *codec, Side side, bool *is_used)
{
    AUTO(buffer_free) Buffer pieces = {0};
    const Span words = codec_training_stats(codec, side).words;
    tokenizer_split_text(codec_tokenizer(codec, SOURCE), (Span){words.data, text_valid_prefix(words)}, &pieces);
    for (Span rest = buffer_span(&pieces), piece; tokenizer_next_piece(&rest, &piece);)
        is_used[codec_token_id(codec, SOURCE, piece)] = true;
}

/* The record of a published model that was fine-tuned has only the new text's words. Those leave many of the longer
 * pieces unused, as the text that they were learnt from does not. */
static bool has_whole_record(const Codec *codec)
{
    const Vocab *vocab = codec_vocab(codec, SOURCE);
    AUTO_FREE bool *is_used = mem_alloc(vocab_size(vocab), sizeof *is_used);
    mark_pieces(codec, SOURCE, is_used);
    if (vocab_equal(vocab, codec_vocab(codec, TARGET)))
        mark_pieces(codec, TARGET, is_used);
    int all = 0, used = 0;
    for (int32_t id = 0; id < vocab_size(vocab); id++) {
        const Span piece = vocab_token(vocab, id);
        const bool counts = piece.size >= LONG_PIECE_BYTES && piece.data[0] != '<';
        all += counts;
        used += counts && is_used[id];
    }
    return 3 * used >= 2 * all;
}

static uint64_t key_of(RareWords *rare, Span word)
{
    return span_hash(matcher_fold(rare->matcher, word), 0);
}

RareWords *rare_words_create(const Dictionary *dictionary, const PostEditConfig *config, const Codec *codec)
{
    Span words = codec_training_stats(codec, SOURCE).words;
    if (!codec_tokenizer(codec, SOURCE))
        return NULL;
    words.size = words.size && has_whole_record(codec) ? text_valid_prefix(words) : 0;
    if (!words.size && !dictionary_needs_source(dictionary)) /* the target column is not indexed */
        return NULL;
    RareWords *rare = mem_alloc(1, sizeof *rare);
    *rare = (RareWords){dictionary, *config, matcher_create(dictionary)};
    sense_chooser_init(&rare->chooser, NULL, codec);
    for (Span word; spelling_next_word(&words, &word);)
        hash_map_add(&rare->seen, key_of(rare, word));
    return rare;
}

void rare_words_free(RareWords *rare)
{
    if (!rare)
        return;
    matcher_free(rare->matcher);
    sense_chooser_free(&rare->chooser);
    hash_map_free(&rare->seen);
    buffer_free(&rare->pieces);
    word_list_free(&rare->list);
    free(rare);
}

static bool is_one_piece(RareWords *rare, Side side, Span word)
{
    buffer_truncate(&rare->pieces, 0);
    tokenizer_split(codec_tokenizer(rare->chooser.rescorer.codec, side), word, &rare->pieces);
    return text_count_words(buffer_span(&rare->pieces)) <= 1;
}

bool rare_words_is_made_up(RareWords *rare, Span word)
{
    if (word.size > LONGEST_WORD_BYTES || is_one_piece(rare, TARGET, word) ||
        matcher_has_target_stem(rare->matcher, word))
        return false;
    for (size_t at = SHORTEST_HEAD_BYTES; at + SHORTEST_HEAD_BYTES <= word.size; at++)
        if (!text_is_continuation(word.data[at]) && matcher_has_target_stem(rare->matcher, span_after(word, at)))
            return false;
    return true;
}

/* A model can join words that it knows with a hyphen. */
static bool is_seen(RareWords *rare, Span word)
{
    if (!rare->seen.size)
        return is_one_piece(rare, SOURCE, word);
    if (hash_map_find(&rare->seen, key_of(rare, word)))
        return true;
    while (word.size)
        if (!hash_map_find(&rare->seen, key_of(rare, span_cut(&word, "-"))))
            return false;
    return true;
}

/* In one script, a name needs an entry of its own: "Baker" is not "baker". */
static bool has_entry(RareWords *rare, Span word, bool is_name, Match *match)
{
    return matcher_find(rare->matcher, (Phrase){&word, 1}, 1, true, match) &&
           !(is_name && (spelling_capitals(match->headword) < spelling_capitals(word) ||
                         (match->kind == MATCH_STEM && matcher_source_script(rare->matcher) <= SCRIPT_LATIN)));
}

static void append_line(RareWords *rare, Span text)
{
    if (rare->chooser.lower_case)
        text_append_lower(&rare->store->senses, text);
    else
        buffer_append(&rare->store->senses, text);
    buffer_append_byte(&rare->store->senses, '\n');
}

/* False for a name in another script than the target's, where the model's own spelling is better than a copy. */
static bool append_name(RareWords *rare, Span word)
{
    Buffer *senses = &rare->store->senses;
    const size_t start = senses->size;
    AUTO(buffer_free) Buffer plain = {0};
    if (rare->config.transliterate && spelling_script(word) == SCRIPT_CYRILLIC)
        translit_append(senses, spelling_plain(word, &plain), dictionary_language(rare->dictionary));
    else if (spelling_script(word) != matcher_source_script(rare->matcher))
        buffer_append(senses, word);
    if (senses->size > start)
        buffer_append_byte(senses, '\n');
    return senses->size > start;
}

static bool capitalises_nouns(const RareWords *rare)
{
    return strcmp(dictionary_language(rare->dictionary), "de") == 0;
}

/* In German only a row of capitalised words is a name. One alone may be a compound that the model can translate. */
static NameKind name_kind(const RareWords *rare, Span text, int index)
{
    const NameKind kind = spelling_capitals(text) == CAPITALS_ALL ? NAME_NONE : verbatim_name(&rare->list, index, 1);
    return kind == NAME_WHOLE && capitalises_nouns(rare) ? NAME_NONE : kind;
}

/* The requirement's senses get their size here, and their address once the store has stopped growing. */
static void add_word(RareWords *rare, Span text, int index, Requirements *found)
{
    Span word = rare->list.words[index];
    if (!span_drop_suffix(&word, "'s"))
        span_drop_suffix(&word, "’s");
    if (is_seen(rare, word))
        return;
    const NameKind name = name_kind(rare, text, index);
    const bool may_be_name = capitalises_nouns(rare) ? name != NAME_NONE : spelling_has_capital(word);
    const size_t start = rare->store->senses.size;
    Match match;
    const bool is_listed = has_entry(rare, word, name != NAME_NONE, &match);
    if (!is_listed && !rare->seen.size)
        return;
    if (is_listed) {
        append_line(rare, sense_chooser_guess(&rare->chooser, match.senses));
        buffer_append(&rare->store->senses, match.senses);
    } else if (rare->config.list_misses) {
        buffer_printf(&rare->store->misses, "%.*s ", SPAN_ARGS(word));
    }
    if (!is_listed && !(may_be_name && append_name(rare, word)))
        return;
    Requirement *own = requirements_add(found, is_listed ? REQUIRED_SENSE : REQUIRED_NAME, text, range_in(text, word));
    own->senses.size = rare->store->senses.size - start;
    own->language = dictionary_target_language(rare->dictionary);
    own->is_name = !is_listed || name != NAME_NONE;
    own->may_be_known = !rare->seen.size;
    own->is_bracketed = rare->config.bracket && (is_listed || spelling_script(word) == SCRIPT_CYRILLIC);
}

static void add_words(void *context, Span text, ByteRange gap, Requirements *found)
{
    RareWords *rare = context;
    const WordList *list = &rare->list;
    for (int i = 0; i < list->count; i++) {
        const ByteRange range = range_in(text, list->words[i]);
        if (range.start >= gap.start && range.end <= gap.end && list->statuses[i] == WORD_COPIED &&
            spelling_script(list->words[i]) != SCRIPT_NONE)
            add_word(rare, text, i, found);
    }
}

void rare_words_find(RareWords *rare, Span text, ByteRange within, Requirements *list, RareText *store)
{
    rare->store = store;
    buffer_truncate(&store->senses, 0);
    buffer_truncate(&store->misses, 0);
    word_list_read(&rare->list, text);
    for (int i = 0; i < rare->list.count; i++) /* so that a quotation is not taken for a foreign one */
        rare->list.statuses[i] = WORD_COPIED;
    verbatim_protect(&rare->list);
    requirements_find(list, text, within, add_words, rare);
    const char *next = store->senses.data;
    for (Requirement *own = list->items; own < list->items + list->count; own++) {
        if (own->kind != REQUIRED_SENSE && own->kind != REQUIRED_NAME)
            continue;
        Span senses = own->senses = (Span){next, own->senses.size};
        senses_next(&senses, &own->target);
        next += own->senses.size;
    }
}
