#include "data/documents/cues.h"

#include "core/base/span.h"
#include "data/documents/html_tree.h"
#include "data/documents/splice.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>
#include <utf8proc.h>

#define DIGITS "0123456789"
#define ARROW "-->"

enum { MAX_SPEAKER_BYTES = 32, MAX_ENTITY_BYTES = 32, MAX_FIELD_DIGITS = 9 };

typedef struct Line {
    Span text; /* without its line break */
    size_t start, next;
    int64_t number;
} Line;

typedef struct Reader {
    Cues *cues;
    Span file;
    Turn cue;                        /* what the turns of the current cue share */
    size_t open[DOCUMENT_MAX_DEPTH]; /* its tags that await their partners */
    int depth;
    ByteRange last_line; /* the last one with words, in the content */
} Reader;

void tagged_text_add(TaggedText *text, PieceKind kind, Span markup)
{
    RESERVE(text->tags, text->tag_capacity, text->tag_count + 1);
    text->tags[text->tag_count++] = (CueTag){kind, markup, text->text.size, SIZE_MAX};
}

void tagged_text_free(TaggedText *text)
{
    buffer_free(&text->text);
    free(text->tags);
    *text = (TaggedText){0};
}

void cues_free(Cues *cues)
{
    tagged_text_free(&cues->content);
    free(cues->turns);
    *cues = (Cues){0};
}

size_t cue_text_width(Span text)
{
    size_t width = 0;
    while (text.size)
        width += utf8proc_charwidth(text_next_character(&text));
    return width;
}

static size_t name_length(Span text)
{
    int capitals = 0;
    Character next = character_at(text, 0);
    for (; next.start < MIN(text.size, MAX_SPEAKER_BYTES); next = character_at(text, next.end)) {
        capitals += is_capital(next.code);
        if (!is_capital(next.code) && !is_digit(next.code) && next.code != ' ' && next.code != '.')
            break;
    }
    return next.code == ':' && capitals > 1 && character_at(text, next.end).code == ' ' ? next.end : 0;
}

size_t cue_speaker_length(Span text)
{
    const Character first = visible_at(text, 0);
    size_t end = 0;
    if (is_dash(first.code) && !is_digit(character_at(text, first.end).code))
        end = visible_at(text, first.end).start;
    else if (span_starts_with(span_after(text, first.start), ">>"))
        end = visible_at(text, first.start + 2).start;
    const size_t name = name_length(span_after(text, end));
    return name ? visible_at(text, end + name).start : end;
}

void cue_escape(Buffer *output, Span text, bool is_webvtt)
{
    if (is_webvtt) {
        xml_escape(output, text);
        return;
    }
    /* SRT has no escapes, so signs that would be read as markup give way to others that look like them. */
    for (size_t i = 0; i < text.size; i++) {
        const char byte = text.data[i], next = (char)(i + 1 < text.size ? text.data[i + 1] : 0);
        const char last = (char)(output->size ? output->data[output->size - 1] : '\n');
        if (byte == '<' && next != ' ' && !isdigit((uint8_t)next))
            buffer_append(output, span_of("‹"));
        else if (byte == '>' && (isalnum((uint8_t)last) || strchr("-/\"", last)))
            buffer_append(output, span_of("›"));
        else if (byte == '\\' && last == '{')
            buffer_append(output, span_of("∖"));
        else
            buffer_append_byte(output, byte);
    }
}

/* Without the angle bracket, the slash, and any class or attribute. */
static Span tag_name(Span markup)
{
    const char *name = markup.data + 1 + (markup.data[1] == '/');
    return (Span){name, strcspn(name, ". \t>/")};
}

/* Of the tag at the start of a line's `rest`, or 0. SRT files borrow codes such as {\an8} from SubStation. */
static size_t tag_length(Span rest, bool is_webvtt)
{
    const bool is_code = span_starts_with(rest, "{\\");
    if (!is_code && rest.data[0] != '<')
        return 0;
    const size_t last = 1 + strcspn(rest.data + 1, is_code ? "{}\r\n" : "<>\r\n");
    if (rest.data[last] != (is_code ? '}' : '>'))
        return 0;
    const Span name = is_code ? rest : tag_name(rest);
    return is_code || (is_webvtt ? name.size : html_is_listed(name, "b i u s font br em strong ")) ? last + 1 : 0;
}

static void add_tag(Reader *reader, Span markup)
{
    TaggedText *content = &reader->cues->content;
    const bool is_point = markup.data[0] == '{' || isdigit((uint8_t)markup.data[1]);
    const PieceKind kind = is_point ? PIECE_POINT : markup.data[1] == '/' ? PIECE_CLOSE : PIECE_OPEN;
    const size_t index = content->tag_count;
    tagged_text_add(content, kind, markup);
    if (kind == PIECE_OPEN && reader->depth < DOCUMENT_MAX_DEPTH)
        reader->open[reader->depth++] = index;
    if (kind != PIECE_CLOSE || !reader->depth)
        return;
    CueTag *open = &content->tags[reader->open[reader->depth - 1]];
    const Span name = tag_name(markup);
    if (name.size == tag_name(open->markup).size && strncasecmp(name.data, open->markup.data + 1, name.size) == 0) {
        open->partner = index;
        content->tags[index].partner = reader->open[--reader->depth];
    }
}

/* Returns the line's voice tag, if it has one. */
static Span add_content(Reader *reader, Span rest)
{
    const bool is_webvtt = reader->cues->is_webvtt;
    Buffer *text = &reader->cues->content.text;
    const size_t start = text->size;
    Span voice = span_of("");
    for (size_t length; rest.size; rest = span_after(rest, length)) {
        const char *end =
            is_webvtt && rest.data[0] == '&' ? memchr(rest.data, ';', MIN(rest.size, MAX_ENTITY_BYTES)) : NULL;
        length = tag_length(rest, is_webvtt);
        if (length) {
            add_tag(reader, (Span){rest.data, length});
            if (!voice.size && (span_starts_with(rest, "<v ") || span_starts_with(rest, "<v.")))
                voice = (Span){rest.data, length};
        } else if (end && strcspn(rest.data, "<{;") == (size_t)(end - rest.data)) {
            length = end + 1 - rest.data;
            html_decode(text, (Span){rest.data, length});
        } else {
            length = 1;
            buffer_append_byte(text, rest.data[0]);
        }
    }
    for (size_t i = start; i < text->size; i++)
        if ((uint8_t)text->data[i] < ' ')
            text->data[i] = ' ';
    buffer_append_byte(text, '\n');
    return voice;
}

static bool is_sound(Span words)
{
    return (span_starts_with(words, "[") && span_ends_with(words, "]")) ||
           (span_starts_with(words, "(") && span_ends_with(words, ")"));
}

/* Automatic captions show each line again in the next cue. Their lines are translated one by one, so that the copies
 * agree. */
static void notice_scrolling(Reader *reader, Span words)
{
    Cues *cues = reader->cues;
    const Span text = buffer_span(&cues->content.text);
    const Turn *last = cues->count ? &cues->turns[cues->count - 1] : NULL;
    if (last && reader->cue.start <= last->end && span_equal(words, span_range(text, reader->last_line))) {
        reader->cue.stands_alone = true;
        for (size_t i = cues->count; i-- && cues->turns[i].cue >= reader->cue.cue - 1 && !cues->turns[i].stands_alone;)
            cues->turns[i].stands_alone = true;
    }
    reader->last_line = (ByteRange){words.data - text.data, words.data + words.size - text.data};
}

static void add_line(Reader *reader, Line line)
{
    Cues *cues = reader->cues;
    Buffer *text = &cues->content.text;
    Turn turn = reader->cue;
    turn.text.start = text->size;
    turn.voice = add_content(reader, line.text);
    turn.text.end = text->size - 1;
    const Span words = text_strip(span_range(buffer_span(text), turn.text));
    if (words.size)
        notice_scrolling(reader, words);
    turn.source = (ByteRange){line.start, line.start + line.text.size};
    turn.line = line.number;
    turn.line_count = words.size > 0;
    turn.width = cue_text_width(words);
    turn.stands_alone = reader->cue.stands_alone || is_sound(words);
    Turn *last = cues->count ? &cues->turns[cues->count - 1] : NULL;
    if (last && last->cue == turn.cue && last->line_count && turn.line_count && !last->stands_alone &&
        !turn.stands_alone && !turn.voice.size && !cue_speaker_length(words)) {
        text->data[last->text.end] = ' ';
        last->text.end = turn.text.end;
        last->source.end = turn.source.end;
        last->line_count++;
        last->width = MAX(last->width, turn.width);
    } else {
        RESERVE(cues->turns, cues->capacity, cues->count + 1);
        cues->turns[cues->count++] = turn;
    }
}

/* Starts from a zeroed line. Two carriage returns are left by a file that was converted to CRLF twice. */
static bool next_line(Span file, Line *line)
{
    const Span rest = span_after(file, line->next);
    const size_t size = strcspn(rest.data, "\r\n");
    const Span end = span_after(rest, size);
    const size_t skipped = span_starts_with(end, "\r\r\n") ? 3 : span_starts_with(end, "\r\n") ? 2 : end.size > 0;
    *line = (Line){{rest.data, size}, line->next, line->next + size + skipped, line->number + 1};
    return rest.size > 0;
}

/* [hours:]minutes:seconds[.fraction], with the liberties that people take. */
static bool take_time(const char **at, int64_t *milliseconds)
{
    *at += strspn(*at, " \t");
    int fields = 0;
    *milliseconds = 0;
    do {
        *at += fields > 0;
        const size_t digits = strspn(*at, DIGITS);
        if (!digits || digits > MAX_FIELD_DIGITS)
            return false;
        *milliseconds = *milliseconds * 60 + 1000 * strtoll(*at, NULL, 10);
        *at += digits;
    } while (++fields < 3 && **at == ':');
    if (**at && strchr(",.:", **at))
        for (int scale = 100; isdigit((uint8_t) * ++*at); scale /= 10)
            *milliseconds += (int64_t)scale * (**at - '0');
    *at += strspn(*at, " \t");
    return fields > 1;
}

static bool read_times(Span line, int64_t *start, int64_t *end)
{
    const char *at = line.data;
    if (!take_time(&at, start) || strncmp(at, ARROW, strlen(ARROW)) != 0)
        return false;
    at += strlen(ARROW);
    return take_time(&at, end);
}

static bool is_number(Span line)
{
    Span number = span_trimmed(line);
    span_drop_prefix(&number, TEXT_BYTE_ORDER_MARK); /* of files that were joined */
    return number.size && strspn(number.data, DIGITS) == number.size;
}

/* Whether the line was meant to give a cue's times. */
static bool looks_like_times(Span line)
{
    line = span_trimmed(line);
    return line.size && isdigit((uint8_t)line.data[0]) && line.data[strspn(line.data, DIGITS)] == ':' &&
           (memmem(line.data, line.size, "->", 2) || memmem(line.data, line.size, "- >", 3));
}

static bool precedes_times(Span file, Line line)
{
    while (next_line(file, &line) && !span_trimmed(line.text).size)
        continue;
    return looks_like_times(line.text);
}

/* In WebVTT an empty line ends a cue. In SRT only the next cue does, as people put empty lines in their text. */
static bool read_lines(Reader *reader, Error *err)
{
    Cues *cues = reader->cues;
    bool in_cue = false, after_blank = false;
    for (Line line = {0}; next_line(reader->file, &line); after_blank = !span_trimmed(line.text).size) {
        Span value = line.text;
        if (looks_like_times(line.text)) {
            reader->cue = (Turn){.cue = reader->cue.cue + 1};
            reader->depth = 0;
            in_cue = read_times(line.text, &reader->cue.start, &reader->cue.end);
            if (!in_cue)
                return fail(err, "line %" PRId64 ": a cue's times should look like 00:01:02%c500 --> 00:01:04%c000",
                            line.number, cues->is_webvtt ? '.' : ',', cues->is_webvtt ? '.' : ',');
        } else if ((is_number(line.text) && precedes_times(reader->file, line)) ||
                   (cues->is_webvtt && !line.text.size)) {
            in_cue = false;
        } else if (is_number(line.text) && after_blank && !cues->is_webvtt) {
            return fail(err, "line %" PRId64 ": the cue has no times, so the file is damaged or cut short",
                        line.number);
        } else if (in_cue) {
            add_line(reader, line);
        } else if (cues->is_webvtt && !reader->cue.cue && span_drop_prefix(&value, "Language: ")) {
            cues->language = (ByteRange){value.data - reader->file.data, line.start + line.text.size};
        }
        if (cues->count + cues->content.tag_count > DOCUMENT_MAX_NODES)
            return fail(err, "line %" PRId64 ": past the limit of 4 million lines and tags", line.number);
    }
    return true;
}

bool cues_read(Cues *cues, Span file, Error *err)
{
    *cues = (Cues){.is_webvtt = span_starts_with(span_trimmed(file), "WEBVTT")};
    Reader reader = {cues, file};
    if ((cues->is_webvtt && memchr(file.data, '&', file.size) && !html_load(err)) || !read_lines(&reader, err))
        return false;
    return reader.cue.cue || cues->is_webvtt || !span_trimmed(file).size ||
           fail(err, "is not SRT or WebVTT: no line gives times, as in 00:01:02,500 --> 00:01:04,000");
}
