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

void passages_open(Passages *passages, LineInput *input, bool paragraphs, const Codec *codec)
{
    *passages = (Passages){input, paragraphs};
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

static void count_line(InputSegment *segment, const LineInput *input)
{
    if (segment->line_count++ == 0)
        segment->first_line = lines_number(input->readers[SOURCE]);
    segment->is_bad = input->fault != NULL;
    segment->done = line_input_done(input);
    segment->input_hash = input->hash;
}

static const InputSegment *end_paragraph(Passages *passages)
{
    const Buffer spare = passages->whole_text;
    passages->whole_text = passages->paragraph.text;
    passages->paragraph.text = spare;
    paragraph_clear(&passages->paragraph);
    passages->whole = passages->gathering;
    passages->whole.text[SOURCE] = buffer_span(&passages->whole_text);
    passages->gathering = (InputSegment){0};
    return &passages->whole;
}

LineStatus passages_read(Passages *passages, const InputSegment **segment, Error *err)
{
    const LineInput *input = passages->input;
    const LineStatus status = line_input_next(passages->input, err);
    *segment = NULL;
    if (status == LINE_READ && !passages->paragraphs) {
        passages->whole = (InputSegment){{input->lines[SOURCE], input->lines[TARGET]}};
        count_line(&passages->whole, input);
        *segment = &passages->whole;
    }
    if (status == LINE_FAILED || !passages->paragraphs)
        return status;

    if (passages->gathering.line_count > 0 && (status == LINE_END || input->fault || passages->gathering.is_bad ||
                                               !paragraph_takes(&passages->paragraph, input->lines[SOURCE])))
        *segment = end_paragraph(passages);
    if (status == LINE_END)
        return status;
    if (input->fault)
        buffer_append(&passages->paragraph.text, input->lines[SOURCE]);
    else
        paragraph_add(&passages->paragraph, input->lines[SOURCE]);
    count_line(&passages->gathering, input);
    return status;
}

bool line_input_align_part(LineInput *input, Error *err)
{
    LineInput all = {input->paths, input->reading};
    Passages passages;
    passages_open(&passages, &all, true, NULL);
    LineStatus status = line_input_open(&all, err) ? LINE_READ : LINE_FAILED;
    int64_t first = 0, end = 0;
    for (const InputSegment *segment; status == LINE_READ && end < input->end;) {
        status = passages_read(&passages, &segment, err);
        if (segment && end < input->first)
            first += segment->line_count;
        if (segment)
            end += segment->line_count;
    }
    passages_close(&passages);
    line_input_close(&all);
    if (status != LINE_FAILED && (first != input->first || end != input->end))
        log_info("For whole paragraphs, it takes %" PRId64 " lines, from line %" PRId64 " on.", end - first, first + 1);
    input->first = first;
    input->end = end;
    return status != LINE_FAILED;
}
