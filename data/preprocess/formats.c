#include "data/preprocess/formats.h"

#include "core/memory.h"
#include "core/span.h"
#include "data/path.h"
#include "tokenizers/bpe.h"
#include "tokenizers/sentencepiece.h"
#include "tokenizers/text.h"

#include <fnmatch.h>
#include <stdio.h>

enum { EXAMINED_LINES = 50, EXAMINED_BYTES = 200, WORDS_PER_JOINER = 50 };

#define CLOCK "[0-9]*:[0-9][0-9][,.][0-9][0-9][0-9]"

/* The first entry that matches names the format. A corpus may well quote markup, so `start` matches only the first
 * line that is not blank, and `later` only the lines just after it. Both are shell patterns. */
static const struct {
    const char *start, *later, *name;
} formats[] = {
    {"<*", "*<tmx[ >]*", "a TMX translation memory"},
    {"<*", "*<xliff[ >]*", "an XLIFF file"},
    {"<*", "*<seg id=*", "an SGML or XML test set"},
    {"<[?]xml *", "*", "an XML file"},
    {"<!doctype html*", "*", "an HTML page"},
    {"<html[ >]*", "*", "an HTML page"},
    {"WEBVTT*", CLOCK " --> *", "a WebVTT subtitle file"},
    {"[0-9]*", CLOCK " --> [0-9]*", "an SRT subtitle file"},
    {"\\[Script Info]", "*", "an ASS subtitle file"},
    {"#*", "msgid \"*", "a gettext PO file"},
    {"msg*\"*", "msgid \"*", "a gettext PO file"},
    {"{\"*\":*", "*", "JSON or JSON Lines"},
    {"\\[{\"*\":*", "*", "JSON"},
    {"[{[]", "*\"*\":*", "JSON"},
};

/* Takes the next line that is not blank, and matches its beginning. */
static bool next_line_matches(Span *head, const char *pattern)
{
    Span line = {0};
    while (head->size && !line.size)
        line = span_trimmed(span_cut(head, memchr(head->data, '\n', head->size) ? "\n" : "\r"));
    char text[EXAMINED_BYTES];
    snprintf(text, sizeof text, "%.*s", SPAN_ARGS(line));
    return fnmatch(pattern, text, FNM_CASEFOLD) == 0;
}

static const char *find_format(Span head)
{
    span_drop_prefix(&head, TEXT_BYTE_ORDER_MARK);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        Span rest = head;
        if (!next_line_matches(&rest, formats[i].start))
            continue;
        rest = head;
        for (int line = 0; line < EXAMINED_LINES; line++)
            if (next_line_matches(&rest, formats[i].later))
                return formats[i].name;
    }
    return NULL;
}

bool formats_check_files(PairReader *reader, Error *err)
{
    for (int i = 0; i < reader->file_count; i++) {
        const char *format = find_format(lines_peek(reader->files[i]));
        if (format)
            return fail(err, "%s: is %s, not plain text; extract its sentences, one on each line" OR_SKIP_CHECKS,
                        lines_name(reader->files[i]), format);
    }
    const CorpusText *corpus = reader->corpus;
    Span head = lines_peek(reader->files[0]);
    return corpus->is_tsv || !path_same_file(corpus->path[SOURCE], corpus->path[TARGET]) ||
           !next_line_matches(&head, "*\t*") ||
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
    if (corpus->already_cut)
        return kind == TOKENIZER_BPE || marked || !words ||
               fail(err,
                    "%s: is raw text, and the model reads pieces; give this corpus the sentencepiece "
                    "transform" OR_SKIP_CHECKS,
                    corpus->path[side]);
    const bool is_bpe = joined > 1 && WORDS_PER_JOINER * joined > words;
    return !(is_bpe || 10 * marked > words) ||
           fail(err,
                "%s: is already cut into %s pieces, and would be cut again; give the text as it was before "
                "that" OR_SKIP_CHECKS,
                corpus->path[side], is_bpe ? "BPE" : "SentencePiece");
}
