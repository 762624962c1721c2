#include "data/documents/subtitles.h"

#include "core/base/span.h"
#include "data/documents/cues.h"
#include "data/documents/splice.h"
#include "data/documents/text_file.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/split/sentences.h"
#include "tokenizers/split/word_lists.h"
#include "tokenizers/text.h"

#include <ctype.h>
#include <math.h>
#include <utf8proc.h>

enum {
    MAX_PAUSE = 2000,       /* milliseconds between the cues of one sentence */
    MAX_NAME_PAUSE = 500,   /* the same, if the second begins with a capital */
    MAX_FRAGMENTS = 16,     /* in one sentence */
    MAX_SENTENCE = 500,     /* columns. If no stop comes by then, the captions are taken to have none, */
    UNPUNCTUATED = 120,     /* and are translated about this much at a time. */
    USUAL_LINE_WIDTH = 42,  /* a line may be this long even if the source's are shorter */
    PUNCTUATION_BONUS = 10, /* columns that a cut may move to fall after a comma */
};

/* What one turn has of one sentence. */
typedef struct Fragment {
    const Turn *turn;
    ByteRange text, tags; /* the indices of the tags that belong to some of its words; those around it all stay */
    size_t width;
    bool has_speaker;
    bool goes_on; /* in the next fragment */
} Fragment;

typedef struct Track {
    Document *document;
    Cues cues;
    Vocab *inner_words; /* those that follow a lower-case word, as they are spelled there */
    Fragment *fragments;
    size_t count, capacity;
    Paragraph paragraph;
    TaggedText result; /* the content of the cues, translated */
    size_t at, tag;    /* the content before these is in the result */
    bool *changed;     /* for each turn */
} Track;

/* The units of a text that cuts and line breaks go between. */
typedef struct Word {
    ByteRange range;
    size_t column, end_column;
} Word;

typedef struct Words {
    Word *items;
    size_t count, capacity;
} Words;

static void words_free(Words *words)
{
    free(words->items);
}

/* Punctuation stays with its word, so that no line begins with a dash, which would announce another speaker. */
static bool may_begin_word(int32_t code)
{
    return !is_dash(code) && !is_terminator(code) && !is_clause_mark(code) && !is_closing_bracket(code) &&
           code != U'»' && code != U'”' && code != U'」' && code != U'♪' && code != '>' &&
           utf8proc_charwidth(code) > 0 && utf8proc_category(code) != UTF8PROC_CATEGORY_ZS;
}

/* Cuts at spaces, and between Chinese and Japanese characters. Text that is not blank has at least one word. */
static void find_words(Span text, Words *words)
{
    words->count = 0;
    bool has_letter = false;
    int32_t last = ' ';
    size_t column = 0;
    for (Span rest = text; rest.size;) {
        const size_t start = text.size - rest.size;
        const int32_t code = text_next_character(&rest);
        const bool is_gap = last == ' ' || is_unspaced(code) || is_unspaced(last);
        if (code != ' ' && (!words->count || (is_gap && has_letter && may_begin_word(code)))) {
            RESERVE(words->items, words->capacity, words->count + 1);
            words->items[words->count++] = (Word){{start}, column};
            has_letter = false;
        }
        column += utf8proc_charwidth(code);
        if (code != ' ') {
            words->items[words->count - 1].range.end = text.size - rest.size;
            words->items[words->count - 1].end_column = column;
        }
        has_letter |= is_alphanumeric(code);
        last = code;
    }
}

static Span content_of(const Track *track, ByteRange range)
{
    return span_range(buffer_span(&track->cues.content.text), range);
}

static bool has_partner_in(const CueTag *tag, ByteRange tags)
{
    return tag->partner >= tags.start && tag->partner < tags.end;
}

/* `from` is no later than the first tag inside the text. */
static ByteRange find_tags(const TaggedText *content, ByteRange text, size_t from)
{
    const CueTag *tags = content->tags;
    while (from < content->tag_count && tags[from].at <= text.start)
        from++;
    ByteRange found = {from, from};
    while (found.end < content->tag_count && tags[found.end].at < text.end)
        found.end++;
    while (found.start && tags[found.start - 1].at == text.start && has_partner_in(&tags[found.start - 1], found))
        found.start--;
    while (found.end < content->tag_count && tags[found.end].at == text.end && has_partner_in(&tags[found.end], found))
        found.end++;
    return found;
}

/* Whether a sentence may go on from one turn to the next, whatever their words are. */
static bool are_adjacent(const Turn *a, const Turn *b)
{
    const bool is_in_time = a->cue == b->cue || (b->start > a->start && b->start - a->end <= MAX_PAUSE);
    return a != b && is_in_time && !a->stands_alone && !b->stands_alone && span_equal(a->voice, b->voice);
}

static bool ends_with_stop(Span text)
{
    Character last = character_before(text, text.size);
    while (is_quote(last.code) || is_closing_bracket(last.code))
        last = visible_before(text, last.start);
    return is_terminator(last.code);
}

static void find_inner_words(Span text, Vocab *words)
{
    for (const char *space = text.data; (space = strchr(space, ' ')); space++) {
        const Span word = letters_at(text, space + 1 - text.data);
        if (word.size && is_lowercase(character_before(text, space - text.data).code))
            vocab_add(words, word);
    }
}

static bool has_lowercase(Span text)
{
    while (text.size)
        if (is_lowercase(text_next_character(&text)))
            return true;
    return false;
}

/* After a text without a stop, a capital begins either a name or a new sentence. */
static bool begins_sentence(const Track *track, Span left, Span right, int64_t pause)
{
    const Span word = letters_at(right, 0);
    AUTO(buffer_free) Buffer lower = {0};
    text_append_lower(&lower, word);
    const bool is_common_word =
        vocab_find(track->inner_words, buffer_span(&lower)) != NO_ID && vocab_find(track->inner_words, word) == NO_ID;
    const bool follows_title = !has_lowercase(left) && has_lowercase(right);
    const bool has_case = has_lowercase(left) || has_lowercase(right);
    return word_is_in(word, WORDS_OPENING) || is_common_word || follows_title || (has_case && pause > MAX_NAME_PAUSE);
}

static bool sentence_goes_on(const Track *track, Span left, Span right, int64_t pause)
{
    if (!ends_with_stop(left))
        return is_clause_mark(character_before(left, left.size).code) || !is_capital(character_at(right, 0).code) ||
               !begins_sentence(track, left, right, pause);
    AUTO_FREE char *both = mem_format("%.*s %.*s", SPAN_ARGS(left), SPAN_ARGS(right));
    SentenceFinder finder = sentence_finder_start(span_of(both));
    Span first;
    return sentence_finder_next(&finder, &first) && first.size > left.size;
}

/* Subtitles often end a cue with an ellipsis where its sentence goes on. That stays, and the model does not see it. */
static void drop_ellipsis(Track *track, Fragment *fragment)
{
    Span words = content_of(track, fragment->text);
    if (!(span_drop_suffix(&words, "...") || span_drop_suffix(&words, "…")) || !has_letters(words))
        return;
    fragment->text.end = fragment->text.start + text_strip(words).size;
    fragment->width = cue_text_width(text_strip(words));
    fragment->tags = find_tags(&track->cues.content, fragment->text, fragment->tags.start);
    fragment->goes_on = true;
}

static void add_fragment(Track *track, const Turn *turn, Span words)
{
    const size_t speaker = cue_speaker_length(words);
    words = span_after(words, speaker);
    const bool is_sung = span_drop_prefix(&words, "♪");
    const bool resumes = span_drop_prefix(&words, "...") || span_drop_prefix(&words, "…");
    span_drop_suffix(&words, "♪");
    words = text_strip(words);
    if (!words.size)
        return;
    const size_t start = words.data - track->cues.content.text.data;
    Fragment fragment = {turn, {start, start + words.size}, {0}, cue_text_width(words), speaker || is_sung};
    Fragment *last = track->count ? &track->fragments[track->count - 1] : NULL;
    fragment.tags = find_tags(&track->cues.content, fragment.text, last ? last->tags.end : 0);
    if (last && !fragment.has_speaker && are_adjacent(last->turn, turn)) {
        last->goes_on = sentence_goes_on(track, content_of(track, last->text), words, turn->start - last->turn->end);
        if (last->goes_on || resumes)
            drop_ellipsis(track, last);
    }
    RESERVE(track->fragments, track->capacity, track->count + 1);
    track->fragments[track->count++] = fragment;
}

/* The number of fragments that are translated together. */
static size_t count_fragments(const Track *track, const Fragment *first)
{
    size_t count = 1, width = first->width;
    while (first[count - 1].goes_on && count < MAX_FRAGMENTS && (width += first[count].width) <= MAX_SENTENCE)
        count++;
    if (ends_with_stop(content_of(track, first[count - 1].text)))
        return count;
    /* Without stops, as in songs and automatic captions, a capital is the best sign of a new sentence. */
    size_t taken = 1;
    for (width = first->width; taken < count && width < UNPUNCTUATED; width += first[taken++].width)
        if (is_capital(character_at(content_of(track, first[taken].text), 0).code))
            break;
    return taken;
}

/* Copies the content up to an offset and a tag. */
static void copy_content(Track *track, size_t end, size_t end_tag)
{
    const CueTag *tags = track->cues.content.tags;
    for (; track->tag < end_tag; track->at = tags[track->tag++].at) {
        buffer_append(&track->result.text, content_of(track, (ByteRange){track->at, tags[track->tag].at}));
        tagged_text_add(&track->result, tags[track->tag].kind, tags[track->tag].markup);
    }
    buffer_append(&track->result.text, content_of(track, (ByteRange){track->at, end}));
    track->at = end;
}

/* Gives each fragment a range of the words. With too few of them, a word stays on the screen for several cues. */
static void share_words(Span text, const Words *words, const Fragment *fragments, size_t count, ByteRange *shares)
{
    const double length = (double)words->items[words->count - 1].end_column;
    double total = 0, done = 0;
    for (size_t i = 0; i < count; i++)
        total += (double)fragments[i].width + 1;
    for (size_t i = 0; i < count; i++) {
        done += (double)fragments[i].width + 1;
        const size_t first = words->count <= count ? i * words->count / count : i ? shares[i - 1].end : 0;
        shares[i] = (ByteRange){first, words->count <= count ? first + 1 : words->count};
        double best = INFINITY;
        for (size_t end = first + 1; words->count > count && i + 1 < count && end + count - i - 1 <= words->count;
             end++) {
            const Word *word = &words->items[end - 1];
            const int32_t last = character_before(text, word->range.end).code;
            const bool is_pause = is_clause_mark(last) || is_terminator(last) || is_dash(last);
            const double cost = fabs((double)word->end_column - length * done / total) - is_pause * PUNCTUATION_BONUS;
            if (cost < best) {
                best = cost;
                shares[i].end = end;
            }
        }
    }
}

/* Appends a range of the translation. A pair of tags that it cuts through is closed, or opened again. */
static void add_aligned(Track *track, ByteRange range, ByteRange owned)
{
    TaggedText *result = &track->result;
    size_t at = 0, starts[DOCUMENT_MAX_DEPTH + 1] = {0}, depth = 0;
    for (const Piece *piece = track->paragraph.pieces; piece < track->paragraph.pieces + track->paragraph.count;
         piece++) {
        if (piece->kind == PIECE_TEXT) {
            const size_t start = MAX(at, range.start), end = MIN(at + piece->text.size, range.end);
            if (start < end)
                buffer_append(&result->text, (Span){piece->text.data + start - at, end - start});
            at += piece->text.size;
            continue;
        }
        const size_t start = piece->kind == PIECE_OPEN ? (starts[depth++] = at) : starts[--depth];
        const bool is_outside =
            start == at ? at < owned.start || at >= owned.end : at <= range.start || start >= range.end;
        if (piece->kind == PIECE_CLOSE && is_outside && result->tags[result->tag_count - 1].kind == PIECE_OPEN)
            result->tag_count--;
        else
            tagged_text_add(result, piece->kind, track->cues.content.tags[piece->id].markup);
    }
}

/* Appends some words, with the fragment's tags as far through them as they were through the source. */
static void add_in_proportion(Track *track, const Fragment *fragment, Span text, const Word *words, size_t count)
{
    const TaggedText *content = &track->cues.content;
    Splice splice = {text, &track->result.text, words->range.start};
    const size_t size = fragment->text.end - fragment->text.start;
    for (size_t i = fragment->tags.start; i < fragment->tags.end; i++) {
        const CueTag *tag = &content->tags[i];
        const size_t before = ((tag->at - fragment->text.start) * count + size / 2) / size;
        const bool starts_word = tag->at == fragment->text.start || content->text.data[tag->at - 1] == ' ';
        const size_t at = starts_word ? words[MIN(before, count - 1)].range.start : words[MAX(before, 1) - 1].range.end;
        splice_insert(&splice, MAX(at, splice.at));
        tagged_text_add(&track->result, tag->kind, tag->markup);
    }
    splice_insert(&splice, words[count - 1].range.end);
}

/* Timestamps, and tags whose partners are elsewhere, must keep their cues and their order. Alignment cannot move them.
 */
static bool can_align(const Track *track, const Fragment *fragments, size_t count)
{
    for (const Fragment *fragment = fragments; fragment < fragments + count; fragment++)
        for (size_t i = fragment->tags.start; i < fragment->tags.end; i++)
            if (!has_partner_in(&track->cues.content.tags[i], fragment->tags))
                return false;
    return true;
}

static void add_to_paragraph(Track *track, const Fragment *fragment, bool with_tags)
{
    const CueTag *tags = track->cues.content.tags;
    size_t at = fragment->text.start;
    for (size_t i = fragment->tags.start; with_tags && i < fragment->tags.end; at = tags[i++].at) {
        paragraph_add(&track->paragraph, (Piece){PIECE_TEXT, content_of(track, (ByteRange){at, tags[i].at})});
        paragraph_add(&track->paragraph, (Piece){tags[i].kind, .id = (int64_t)i});
    }
    paragraph_add(&track->paragraph, (Piece){PIECE_TEXT, content_of(track, (ByteRange){at, fragment->text.end})});
}

static void translate_sentence(Track *track, const Fragment *fragments, size_t count)
{
    Paragraph *paragraph = &track->paragraph;
    const bool is_aligned = can_align(track, fragments, count);
    paragraph_clear(paragraph);
    for (size_t i = 0; i < count; i++) {
        if (i && !texts_abut(buffer_span(&paragraph->text), content_of(track, fragments[i].text)))
            paragraph_add(paragraph, (Piece){PIECE_TEXT, span_of(" ")});
        add_to_paragraph(track, &fragments[i], is_aligned);
    }
    if (!paragraph_translate(paragraph, track->document, (Place){"line", fragments->turn->line}))
        return;
    const Span text = buffer_span(&paragraph->translation);
    AUTO(words_free) Words words = {0};
    find_words(text, &words);
    REQUIRE(words.count);
    ByteRange shares[MAX_FRAGMENTS], owned = {0};
    share_words(text, &words, fragments, count, shares);
    for (size_t i = 0; i < count; i++) {
        const Word *first = &words.items[shares[i].start], *last = &words.items[shares[i].end - 1];
        copy_content(track, fragments[i].text.start, fragments[i].tags.start);
        owned = (ByteRange){owned.end, i + 1 < count ? words.items[shares[i + 1].start].range.start : SIZE_MAX};
        if (is_aligned)
            add_aligned(track, (ByteRange){first->range.start, last->range.end}, owned);
        else
            add_in_proportion(track, &fragments[i], text, first, last + 1 - first);
        track->at = fragments[i].text.end;
        track->tag = fragments[i].tags.end;
        track->changed[fragments[i].turn - track->cues.turns] = true;
    }
}

/* The index after the last word that fits on the line which begins with `first`. */
static size_t fill_line(const Words *words, size_t first, size_t width)
{
    size_t end = first + 1;
    while (end < words->count && words->items[end].end_column - words->items[first].column <= width)
        end++;
    return end;
}

static size_t count_lines(const Words *words, size_t width)
{
    size_t count = 0;
    for (size_t first = 0; first < words->count; first = fill_line(words, first, width))
        count++;
    return count;
}

/* The width that gives even lines: as many as the source has, or more if they would be longer than it allows. */
static size_t choose_width(const Words *words, const Turn *turn)
{
    size_t low = 0, high = MAX(turn->width, USUAL_LINE_WIDTH);
    const size_t lines = MAX(count_lines(words, high), turn->line_count);
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (count_lines(words, middle) <= lines)
            high = middle;
        else
            low = middle + 1;
    }
    return high;
}

typedef struct Writer {
    const Track *track;
    const char *newline;
    size_t at, tag; /* in the result */
    Buffer cue;
} Writer;

/* With the tags at `end`. */
static void write_until(Writer *writer, size_t end)
{
    const Track *track = writer->track;
    const Span text = buffer_span(&track->result.text);
    for (;; writer->tag++) {
        const CueTag *tag = writer->tag < track->result.tag_count ? &track->result.tags[writer->tag] : NULL;
        const size_t next = tag ? MAX(MIN(tag->at, end), writer->at) : end;
        cue_escape(&writer->cue, span_range(text, (ByteRange){writer->at, next}), track->cues.is_webvtt);
        writer->at = next;
        if (!tag || tag->at > end)
            return;
        /* A cue's timestamps must rise, so only the source has them when it stays. */
        if (!track->document->options.bilingual || !isdigit((uint8_t)tag->markup.data[1]))
            buffer_append(&writer->cue, tag->markup);
    }
}

static void write_turn(Writer *writer, const Turn *turn, Span file)
{
    const Track *track = writer->track;
    const size_t start = writer->at, size = strcspn(track->result.text.data + start, "\n"), written = writer->cue.size;
    AUTO(words_free) Words words = {0};
    find_words((Span){track->result.text.data + start, size}, &words);
    const size_t width = choose_width(&words, turn);
    for (size_t next = fill_line(&words, 0, width); next < words.count; next = fill_line(&words, next, width)) {
        write_until(writer, start + words.items[next - 1].range.end);
        buffer_append(&writer->cue, span_of(writer->newline));
        writer->at = start + words.items[next].range.start;
    }
    write_until(writer, start + size);
    writer->at++;
    if (!track->changed[turn - track->cues.turns]) {
        buffer_truncate(&writer->cue, written);
        buffer_append(&writer->cue, span_range(file, turn->source));
    }
}

static void write_cues(const Track *track, const TextFile *file, Splice *splice)
{
    Writer writer = {track, file->newline};
    const Turn *turns = track->cues.turns;
    for (size_t first = 0, end = 0; first < track->cues.count; first = end) {
        ByteRange range = {turns[first].source.start, turns[first].source.start};
        size_t size = 0; /* both leave out blank lines at the end */
        bool changed = false;
        buffer_truncate(&writer.cue, 0);
        for (; end < track->cues.count && turns[end].cue == turns[first].cue; end++) {
            if (end > first)
                buffer_append(&writer.cue,
                              span_range(file->text, (ByteRange){turns[end - 1].source.end, turns[end].source.start}));
            write_turn(&writer, &turns[end], file->text);
            changed |= track->changed[end];
            if (span_trimmed(span_range(file->text, turns[end].source)).size) {
                range.end = turns[end].source.end;
                size = writer.cue.size;
            }
        }
        if (changed && track->document->options.bilingual) {
            buffer_append(splice_insert(splice, range.end), span_of(file->newline));
            range.start = range.end;
        }
        if (changed)
            buffer_append(splice_replace(splice, range), (Span){writer.cue.data, size});
    }
    buffer_free(&writer.cue);
}

static void track_free(Track *track)
{
    cues_free(&track->cues);
    vocab_free(track->inner_words);
    paragraph_free(&track->paragraph);
    tagged_text_free(&track->result);
    free(track->fragments);
    free(track->changed);
}

static bool rewrite(Document *document, Span input, Buffer *output, Error *err)
{
    AUTO(text_file_free) TextFile file = {0};
    AUTO(track_free) Track track = {document, .inner_words = vocab_create()};
    const Cues *cues = &track.cues;
    if (!text_file_decode(&file, input, document->options.encoding, err) || !cues_read(&track.cues, file.text, err))
        return false;
    find_inner_words(buffer_span(&cues->content.text), track.inner_words);
    for (size_t i = 0; i < cues->count; i++) {
        SentenceFinder finder = sentence_finder_start(content_of(&track, cues->turns[i].text));
        for (Span sentence; sentence_finder_next(&finder, &sentence);)
            add_fragment(&track, &cues->turns[i], sentence);
    }
    track.changed = mem_alloc(cues->count + 1, sizeof(bool));
    for (size_t first = 0, count; first < track.count; first += count) {
        count = count_fragments(&track, &track.fragments[first]);
        translate_sentence(&track, &track.fragments[first], count);
    }
    if (!document->writing)
        return true;
    copy_content(&track, cues->content.text.size, cues->content.tag_count);
    AUTO(buffer_free) Buffer text = {0};
    Splice splice = {file.text, &text};
    if (cues->language.end && document->language[0])
        buffer_append(splice_replace(&splice, cues->language), span_of(document->language));
    write_cues(&track, &file, &splice);
    splice_finish(&splice);
    text_file_encode(&file, buffer_span(&text), false, output);
    return true;
}

const DocumentFormat srt_format = {"srt", "srt", "application/x-subrip", rewrite};
const DocumentFormat webvtt_format = {"vtt", "vtt webvtt", "text/vtt", rewrite};
