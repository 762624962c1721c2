#include "data/corpus/formats.h"

#include "core/base/memory.h"
#include "core/base/span.h"
#include "core/io/path.h"
#include "tokenizers/bpe.h"
#include "tokenizers/sentencepiece.h"
#include "tokenizers/text.h"

#include <fnmatch.h>
#include <stdio.h>

enum { EXAMINED_LINES = 50, EXAMINED_BYTES = 200, WORDS_PER_JOINER = 50 };

#define CLOCK "[0-9]*:[0-9][0-9][,.][0-9][0-9][0-9]"

/* The first entry that matches names the format. A corpus may quote markup, so there are three shell patterns: the
 * first non-blank line must match `start`, one of the first few lines `some`, and all of them `every` if it is set. */
typedef struct DocumentFormat {
    const char *start, *some, *name, *every;
    bool is_corpus; /* -train_corpus reads it */
} DocumentFormat;

static const DocumentFormat formats[] = {
    {"<*", "*<tmx[ >]*", "a TMX translation memory", .is_corpus = true},
    {"<*", "*<xliff[ >]*", "an XLIFF file"},
    {"<*", "*<seg id=*", "an SGML or XML test set"},
    {"<[?]xml *", "*", "an XML file"},
    {"<!doctype html*", "*", "an HTML page"},
    {"<html[ >]*", "*", "an HTML page"},
    {"WEBVTT*", CLOCK " --> *", "a WebVTT subtitle file"},
    {"[0-9]*", CLOCK " --> [0-9]*", "an SRT subtitle file"},
    {"\\[Script Info]", "*", "an ASS subtitle file"},
    {"#*", "msgid \"*", "a gettext PO file", .is_corpus = true},
    {"msg*\"*", "msgid \"*", "a gettext PO file", .is_corpus = true},
    {"{\"*\":*", "*", "JSON or JSON Lines", "[][{}\"]*", true},
    {"\\[{\"*\":*", "*", "JSON", "[][{}\"]*"},
    {"[{[]", "[{\"]*\":*", "JSON"},
};

/* Whether the beginning of the line matches. */
static bool line_matches(Span line, const char *pattern)
{
    char text[EXAMINED_BYTES];
    snprintf(text, sizeof text, "%.*s", SPAN_ARGS(line));
    return fnmatch(pattern, text, FNM_CASEFOLD) == 0;
}

/* Gives up to EXAMINED_LINES lines that are not blank, and returns their number. */
static int peek_lines(LineReader *file, Span *lines)
{
    Span head = lines_peek(file);
    span_drop_prefix(&head, TEXT_BYTE_ORDER_MARK);
    const char *line_end = head.size && memchr(head.data, '\n', head.size) ? "\n" : "\r";
    int count = 0;
    while (head.size && count < EXAMINED_LINES) {
        lines[count] = span_trimmed(span_cut(&head, line_end));
        count += lines[count].size > 0;
    }
    return count;
}

static bool has_format(const Span *lines, int count, const DocumentFormat *format)
{
    bool some = false, every = true;
    for (int i = 0; i < count; i++) {
        some |= line_matches(lines[i], format->some);
        every &= !format->every || line_matches(lines[i], format->every);
    }
    return some && every && line_matches(lines[0], format->start);
}

static const DocumentFormat *find_format(LineReader *file)
{
    Span lines[EXAMINED_LINES];
    const int count = peek_lines(file, lines);
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (has_format(lines, count, &formats[i]))
            return &formats[i];
    return NULL;
}

bool formats_check_files(PairReader *reader, Error *err)
{
    const CorpusText *corpus = reader->corpus;
    LineReader *const *files = reader->file.lines;
    if (corpus->files || corpus->stored)
        return true;
    /* Markup on one side alone can be the task, as in generating text from JSON records. */
    const DocumentFormat *format = find_format(files[0]);
    if (format && find_format(files[reader->file.count - 1]))
        return fail(err, "%s: is %s, not plain text; %s" OR_SKIP_CHECKS, lines_name(files[0]), format->name,
                    format->is_corpus ? "give it to preprocess as -train_corpus"
                                      : "extract its sentences, one on each line");
    Span lines[EXAMINED_LINES];
    return corpus->one_file || !path_same_file(corpus->path[SOURCE], corpus->path[TARGET]) ||
           !peek_lines(files[0], lines) || !line_matches(lines[0], "*\t*") ||
           fail(err, "%s: has tabs, and is both the source and the target; give it as -%s_tsv" OR_SKIP_CHECKS,
                corpus->path[SOURCE], corpus->validation ? "valid" : "train");
}

bool formats_check_pieces(const CorpusText *corpus, const TextBlock *block, Side side, TokenizerKind kind, Error *err)
{
    int words = 0, marked = 0, joined = 0;
    for (Span rest = buffer_span(&block->text[side]), word; text_next_word(&rest, &word); words++) {
        marked += span_starts_with(word, WORD_MARK);
        joined += span_drop_suffix(&word, BPE_JOINER) && word.size;
    }
    if (kind == TOKENIZER_WORDS)
        return true;
    if (corpus->pretokenized)
        return kind == TOKENIZER_BPE || kind == TOKENIZER_ONMT || marked || !words ||
               fail(err,
                    "%s: is raw text, and the model reads pieces; give this corpus the sentencepiece "
                    "transform" OR_SKIP_CHECKS,
                    corpus->path[side]);
    const bool is_bpe = joined > 1 && WORDS_PER_JOINER * joined > words;
    return !(is_bpe || 10 * marked > words) ||
           fail(err,
                "%s: is already split into %s pieces, and would be split again; give the text as it was before "
                "that" OR_SKIP_CHECKS,
                corpus->path[side], is_bpe ? "BPE" : "SentencePiece");
}
