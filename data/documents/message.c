#include "data/documents/message.h"

#include "core/base/span.h"
#include "data/documents/paragraph.h"
#include "data/documents/splice.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

#include <ctype.h>
#include <utf8proc.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define NAME LETTERS DIGITS "_"

enum { MAX_LABEL_BYTES = 80, MAX_LABEL_WORDS = 5, MAX_PAIR_BYTES = 1000 };

/* A piece's id is the number of its argument, from 1, if it takes the next one in turn. Otherwise it is one of these.
 */
enum { ID_PLAIN = 0, ID_LINE_BREAK = -1 };

typedef struct Argument {
    size_t at; /* in the output */
    int64_t number;
} Argument;

typedef struct Message {
    const MessageSyntax *syntax;
    Paragraph paragraph;
    Buffer output;
    Argument *arguments; /* in the order of the output */
    size_t count, capacity;
    int64_t numbered;
    bool can_number;
    char mark;   /* of its accelerator, or 0 */
    int32_t key; /* in lower case */
} Message;

/* Here and below, `text` is the rest of a string, and the result is 0 if no such thing begins there. */
static size_t printf_length(const char *text, bool is_certain, bool *is_in_turn)
{
    const char *at = text + 1;
    const size_t digits = strspn(at, DIGITS), name = strspn(at + (*at != 0), NAME ".-");
    *is_in_turn = false;
    if (*at == '{' && at[1 + name] == '}')
        return name + 3;
    const bool is_macro = strncmp(at, "<PRI", strlen("<PRI")) == 0;
    if ((*at == '(' && at[1 + name] == ')') || (*at == '<' && at[1 + name] == '>' && !is_macro))
        at += name + 2;
    else if (digits && at[digits] == '$')
        at += digits + 1;
    else
        *is_in_turn = true;
    at += strspn(at, is_certain ? "-+ #0'" : "-+#0");
    at += strspn(at, DIGITS "*$.");
    const size_t macro = *at == '<' ? strspn(at + 1, NAME) : 0; /* as in %<PRIu64> */
    if (macro && at[1 + macro] == '>')
        return at + macro + 2 - text;
    const size_t size = strspn(at, "hlLqjzt");
    if (at[size] && strchr(is_certain ? LETTERS "@" : "sdiuxXfgcr@", at[size]) &&
        (is_certain || !isalpha((uint8_t)at[size + 1])))
        return at + size + 1 - text;
    *is_in_turn = false;
    const size_t start = text[1] == 'L' ? 2 : 1, position = strspn(text + start, DIGITS); /* Qt's %1, %L1 and %n */
    return position ? start + position : text[start] == 'n' && !isalpha((uint8_t)text[start + 1]) ? start + 1 : 0;
}

static size_t braces_length(const char *text)
{
    const size_t braces = text[1] == '{' ? 2 : 1, end = braces + strcspn(text + braces, "{}\n");
    return strspn(text + end, "}") >= braces && (braces == 2 || text[1] != ' ') ? end + braces : 0;
}

static size_t tag_length(const char *text)
{
    const size_t end = 1 + strcspn(text + 1, "<>");
    return isalpha((uint8_t)text[1 + (text[1] == '/')]) && text[end] == '>' ? end + 1 : 0;
}

static size_t entity_length(const char *text)
{
    const size_t end = 1 + strspn(text + 1, NAME "#");
    return end > 2 && text[end] == ';' ? end + 1 : 0;
}

static size_t placeholder_length(const MessageSyntax *syntax, const char *text, bool starts_word, bool *is_in_turn)
{
    *is_in_turn = text[0] == '{' && (text[1] == '}' || text[1] == ':' || text[1] == '!');
    const size_t name = strspn(text + 1, text[0] == '$' && syntax->has_variables ? NAME : "");
    switch (text[0]) {
    case '%':
        return printf_length(text, syntax->is_printf, is_in_turn);
    case '{':
        return braces_length(text);
    case '<':
        return tag_length(text);
    case '&':
        return entity_length(text);
    case '$':
        return text[1] == '{' && braces_length(text + 1) ? 1 + braces_length(text + 1) : name ? 1 + name : 0;
    case '-':
        return starts_word && isalpha((uint8_t)text[1 + (text[1] == '-')]) ? strspn(text, NAME "-") : 0;
    case '~':
        return (*is_in_turn = syntax->has_tildes && isalpha((uint8_t)text[1])) ? 2 : 0;
    default:
        return 0;
    }
}

static bool is_doubled(const Message *message, char byte)
{
    const MessageSyntax *syntax = message->syntax;
    return byte == message->mark || (byte == '%' && syntax->is_printf) || (byte == '\'' && syntax->doubles_quotes) ||
           ((byte == '{' || byte == '}') && syntax->doubles_braces);
}

/* A tag without a partner, such as <file>, may be a word of the sentence. */
static PieceKind kind_of_tag(Span rest)
{
    if (rest.data[1] == '/')
        return PIECE_CLOSE;
    AUTO_FREE char *end = mem_format("</%.*s>", (int)strspn(rest.data + 1, NAME), rest.data + 1);
    return memmem(rest.data, MIN(rest.size, MAX_PAIR_BYTES), end, strlen(end)) ? PIECE_OPEN : PIECE_LITERAL;
}

/* The length of the white space that begins `text`, if it parts two texts: a line break, a tab or a gap between
 * columns. */
static size_t gap_length(const char *text)
{
    size_t length = 0;
    while (text[length] && (uint8_t)text[length] <= ' ')
        length++;
    return length > 1 || text[0] != ' ' ? length : 0;
}

/* Adds text to the paragraph up to the next gap, unless the sentence goes on after a line break. Returns the rest. */
static Span add_passage(Message *message, Span rest)
{
    Paragraph *paragraph = &message->paragraph;
    paragraph_clear(paragraph);
    for (size_t length; rest.size; rest = span_after(rest, length)) {
        const char *at = rest.data;
        const Span before = buffer_span(&paragraph->text);
        bool is_in_turn;
        if ((length = gap_length(at))) {
            const char *line_break = memchr(at, '\n', length);
            if (!line_break || line_break != memrchr(at, '\n', length) || !before.size ||
                is_terminator(character_before(before, before.size).code) || span_ends_with(before, ":") ||
                !is_lowercase(character_at(rest, length).code))
                break;
            paragraph_add(paragraph, (Piece){PIECE_POINT, .markup = {at, length}, .id = ID_LINE_BREAK});
            paragraph_add(paragraph, (Piece){PIECE_TEXT, span_of(" ")});
        } else if (is_doubled(message, at[0]) && at[1] == at[0]) {
            paragraph_add(paragraph, (Piece){PIECE_TEXT, {at, 1}});
            length = 2;
        } else if ((length = placeholder_length(message->syntax, at, !before.size || span_ends_with(before, " "),
                                                &is_in_turn))) {
            const PieceKind kind = at[0] == '<' ? kind_of_tag(rest) : PIECE_LITERAL;
            const bool holds_argument =
                at[0] == '<' && memchr(at, '%', length) && !memchr(at, '(', length) && !memchr(at, '$', length);
            is_in_turn = (is_in_turn && !span_starts_with(rest, "%m")) || holds_argument;
            message->can_number &= !is_in_turn || (at[0] == '%' && !memchr(at, '*', length));
            paragraph_add(paragraph,
                          (Piece){kind, {at, length}, {at, length}, is_in_turn ? ++message->numbered : ID_PLAIN});
        } else {
            length = 1;
            if (at[0] != message->mark)
                paragraph_add(paragraph, (Piece){PIECE_TEXT, {at, 1}});
        }
    }
    return rest;
}

/* The same key if the translation has it, and best at the start of a word; otherwise the first letter that a keyboard
 * has. NULL if there is none. */
static const char *place_accelerator(const Message *message)
{
    const Paragraph *paragraph = &message->paragraph;
    const char *best = NULL;
    int best_score = 0;
    for (const Piece *piece = paragraph->pieces; piece < paragraph->pieces + paragraph->count; piece++) {
        for (Span rest = piece->text; piece->kind == PIECE_TEXT && rest.size;) {
            const char *at = rest.data;
            const int32_t code = text_next_character(&rest);
            const bool starts_word = at == piece->text.data || at[-1] == ' ';
            const int score =
                utf8proc_tolower(code) == message->key ? 2 + starts_word : is_letter(code) && !is_unspaced(code);
            if (score > best_score) {
                best = at;
                best_score = score;
            }
        }
    }
    return best;
}

static void write_passage(Message *message)
{
    const Paragraph *paragraph = &message->paragraph;
    Buffer *output = &message->output;
    const char *accelerator = message->key ? place_accelerator(message) : NULL;
    bool after_break = false;
    for (const Piece *piece = paragraph->pieces; piece < paragraph->pieces + paragraph->count; piece++) {
        for (const char *at = piece->text.data; piece->kind == PIECE_TEXT && at < piece->text.data + piece->text.size;
             at++) {
            if (accelerator && at == accelerator)
                buffer_append_byte(output, message->mark);
            after_break &= *at == ' ';
            if (*at == '<' && tag_length(at)) /* the model's own, as the source's tags are markup */
                buffer_append(output, span_of("‹"));
            else
                buffer_append(output, (Span){(char[]){*at, *at}, after_break ? 0 : 1 + is_doubled(message, *at)});
        }
        if (piece->kind == PIECE_TEXT)
            continue;
        if (piece->id > 0 && piece->kind != PIECE_CLOSE) {
            RESERVE(message->arguments, message->capacity, message->count + 1);
            message->arguments[message->count++] = (Argument){output->size, piece->id};
        }
        after_break = piece->id == ID_LINE_BREAK;
        const bool is_inner = piece != paragraph->pieces && piece + 1 < paragraph->pieces + paragraph->count;
        if (after_break && span_ends_with(buffer_span(output), " "))
            buffer_truncate(output, output->size - 1);
        if (!after_break || is_inner) /* a message must begin and end with a line break just as its source does */
            buffer_append(output, piece->markup);
    }
    if (message->key && !accelerator && message->key < 0x80) /* the custom in Chinese and Japanese */
        buffer_printf(output, "(%c%c)", message->mark, toupper(message->key));
    message->key = 0;
}

/* The only such mark in a label, if a letter follows it; or else NULL. */
static const char *find_mark(Span text, char mark)
{
    const char *found = NULL;
    for (const char *at = text.data; text.size <= MAX_LABEL_BYTES && (at = strchr(at, mark)); at++) {
        if (at[1] == mark || (mark == '&' && entity_length(at)))
            at++;
        else if (found)
            return NULL;
        else
            found = at;
    }
    return found && !strchr(text.data, '\n') && is_letter(character_at(text, found + 1 - text.data).code) ? found
                                                                                                          : NULL;
}

bool message_shows_accelerator(Span text, char mark)
{
    const char *at = find_mark(text, mark);
    return at && (at == text.data || at[-1] == ' ') && is_capital(character_at(text, at + 1 - text.data).code);
}

/* Inside a word, it must be told from names such as AT&T, LC_ALL and user_id. */
static void find_accelerator(Message *message, Span text)
{
    for (const char *mark = message->syntax->accelerators; *mark && !message->mark; mark++) {
        const char *at = find_mark(text, *mark);
        if (!at)
            continue;
        const size_t offset = at - text.data;
        const Span before = letters_before(text, offset), after = letters_at(text, offset + 1);
        const int32_t key = character_at(after, 0).code, outside = character_before(text, offset - before.size).code;
        const bool is_in_label =
            text_count_words(text) <= MAX_LABEL_WORDS && is_capital(character_at(text, 0).code) && is_lowercase(key);
        if ((outside == ' ' || outside == '-') && (!before.size || is_in_label)) {
            message->mark = *mark;
            message->key = utf8proc_tolower(key);
        }
    }
}

static MessageResult finish(const Message *message, Buffer *output)
{
    bool is_in_order = true;
    for (size_t i = 1; i < message->count; i++)
        is_in_order &= message->arguments[i - 1].number < message->arguments[i].number;
    Splice splice = {buffer_span(&message->output), output};
    for (size_t i = 0; i < message->count && !is_in_order && message->can_number; i++)
        buffer_printf(splice_insert(&splice, message->arguments[i].at + 1), "%d$", (int)message->arguments[i].number);
    splice_finish(&splice);
    return is_in_order || message->can_number ? MESSAGE_TRANSLATED : MESSAGE_REORDERED;
}

MessageResult message_translate(Document *document, const char *source, const MessageSyntax *syntax, Place place,
                                Buffer *output)
{
    const Span text = span_of(source);
    Message message = {syntax, .can_number = syntax->can_number};
    Span rest = text_valid_prefix(text) == text.size ? text : span_of(""); /* escapes can give any bytes */
    find_accelerator(&message, rest);
    bool changed = false;
    while (rest.size) {
        const size_t gap = gap_length(rest.data);
        buffer_append(&message.output, (Span){rest.data, gap});
        rest = add_passage(&message, span_after(rest, gap));
        changed |= paragraph_translate(&message.paragraph, document, place);
        write_passage(&message);
    }
    const MessageResult result = changed ? finish(&message, output) : MESSAGE_SAME;
    if (!changed)
        buffer_append(output, text);
    paragraph_free(&message.paragraph);
    buffer_free(&message.output);
    free(message.arguments);
    return result;
}
