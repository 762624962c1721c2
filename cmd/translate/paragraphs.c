#include "cmd/translate/paragraphs.h"

#include "core/base/log.h"
#include "tokenizers/text.h"

#include <inttypes.h>

static Span fold(Passages *passages, Span word)
{
    buffer_truncate(&passages->folded, 0);
    text_append_lower(&passages->folded, word);
    return buffer_span(&passages->folded);
}

static bool is_known(void *context, Span word)
{
    Passages *passages = context;
    return vocab_find(passages->known, fold(passages, word)) != NO_ID;
}

/* A word of raw text was seen with its punctuation, which goes. */
static void learn_word(Passages *passages, Span word)
{
    while (word.size > 0 && word.data[word.size - 1] && strchr(".,;:!?\")", word.data[word.size - 1]))
        word.size--;
    if (text_valid_prefix(word) == word.size)
        vocab_add(passages->known, fold(passages, word));
}

void passages_open(Passages *passages, Feed *feed, bool paragraphs, const Codec *codec)
{
    *passages = (Passages){feed, paragraphs};
    if (!paragraphs || !codec)
        return;
    passages->paragraph = (Paragraph){is_known, passages};
    passages->known = vocab_create();
    for (Span rest = codec_training_stats(codec, SOURCE).words, word; text_next_word(&rest, &word);)
        learn_word(passages, word);
    for (int32_t id = 0; id < vocab_size(codec_vocab(codec, SOURCE)); id++)
        learn_word(passages, vocab_token(codec_vocab(codec, SOURCE), id));
}

void passages_close(Passages *passages)
{
    paragraph_free(&passages->paragraph);
    buffer_free(&passages->whole_text);
    buffer_free(&passages->folded);
    vocab_free(passages->known);
}

static void count_line(Passage *passage, const Feed *feed)
{
    if (passage->line_count++ == 0)
        passage->first_line = lines_number(feed->readers[SOURCE]);
    passage->is_bad = feed->fault != NULL;
    passage->done = feed_done(feed);
    passage->input_hash = feed->hash;
}

static const Passage *end_paragraph(Passages *passages)
{
    const Buffer spare = passages->whole_text;
    passages->whole_text = passages->paragraph.text;
    passages->paragraph.text = spare;
    paragraph_clear(&passages->paragraph);
    passages->whole = passages->gathering;
    passages->whole.text[SOURCE] = buffer_span(&passages->whole_text);
    passages->gathering = (Passage){0};
    return &passages->whole;
}

LineStatus passages_read(Passages *passages, const Passage **passage, Error *err)
{
    const Feed *feed = passages->feed;
    const LineStatus status = feed_next(passages->feed, err);
    *passage = NULL;
    if (status == LINE_READ && !passages->paragraphs) {
        passages->whole = (Passage){{feed->lines[SOURCE], feed->lines[TARGET]}};
        count_line(&passages->whole, feed);
        *passage = &passages->whole;
    }
    if (status == LINE_FAILED || !passages->paragraphs)
        return status;

    if (passages->gathering.line_count > 0 && (status == LINE_END || feed->fault || passages->gathering.is_bad ||
                                               !paragraph_takes(&passages->paragraph, feed->lines[SOURCE])))
        *passage = end_paragraph(passages);
    if (status == LINE_END)
        return status;
    if (feed->fault)
        buffer_append(&passages->paragraph.text, feed->lines[SOURCE]);
    else
        paragraph_add(&passages->paragraph, feed->lines[SOURCE]);
    count_line(&passages->gathering, feed);
    return status;
}

bool passages_align_part(Feed *feed, Error *err)
{
    Feed all = {feed->paths, feed->reading};
    Passages passages;
    passages_open(&passages, &all, true, NULL);
    LineStatus status = feed_open(&all, err) ? LINE_READ : LINE_FAILED;
    int64_t first = 0, end = 0;
    for (const Passage *passage; status == LINE_READ && end < feed->end;) {
        status = passages_read(&passages, &passage, err);
        if (passage && end < feed->first)
            first += passage->line_count;
        if (passage)
            end += passage->line_count;
    }
    passages_close(&passages);
    feed_close(&all);
    if (status != LINE_FAILED && (first != feed->first || end != feed->end))
        log_info("For whole paragraphs, it takes %" PRId64 " lines, from line %" PRId64 " on.", end - first, first + 1);
    feed->first = first;
    feed->end = end;
    return status != LINE_FAILED;
}
