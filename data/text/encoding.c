#include "data/text/encoding.h"

#include "core/base/memory.h"
#include "tokenizers/text.h"

#include <errno.h>
#include <iconv.h>
#include <strings.h>

enum { MAX_CHARACTER_BYTES = 4, CHUNK = 1 << 14 };

typedef enum DecoderState {
    AT_START,   /* a byte order mark may come */
    IN_ASCII,   /* the bytes so far are the same in UTF-8 and in the named encoding */
    COPYING,    /* UTF-8 */
    CONVERTING, /* anything else */
} DecoderState;

struct Decoder {
    DecoderState state;
    char *encoding; /* NULL for UTF-8 */
    iconv_t converter;
    size_t unit; /* the size of a code unit, which is skipped after an error */
    Buffer input;
};

/* Byte order marks. Where one is a prefix of another, the longer goes first. */
static const struct {
    Span bytes;
    const char *encoding;
} boms[] = {
    {{"\xff\xfe\0\0", 4}, "UTF-32LE"}, {{"\0\0\xfe\xff", 4}, "UTF-32BE"}, {{"\xff\xfe", 2}, "UTF-16LE"},
    {{"\xfe\xff", 2}, "UTF-16BE"},     {{TEXT_BYTE_ORDER_MARK, 3}, NULL},
};

static bool open_converter(const char *encoding, iconv_t *converter)
{
    *converter = iconv_open("UTF-8", encoding);
    return (intptr_t)*converter != -1;
}

/* Returns the bytes used, which leaves out an unfinished character at the end. */
static size_t convert(iconv_t converter, size_t unit, Span bytes, Buffer *text)
{
    char *in = (char *)bytes.data, chunk[CHUNK];
    size_t in_left = bytes.size;
    for (int cause = 0; in_left && cause != EINVAL;) {
        char *out = chunk;
        size_t out_left = sizeof chunk;
        cause = iconv(converter, &in, &in_left, &out, &out_left) == (size_t)-1 ? errno : 0;
        buffer_append(text, (Span){chunk, out - chunk});
        if (cause == EILSEQ) {
            buffer_append_byte(text, UNDECODABLE);
            in += MIN(unit, in_left);
            in_left -= MIN(unit, in_left);
        }
    }
    return bytes.size - in_left;
}

/* Hebrew and Vietnamese converters hold a letter back, in case an accent follows. */
static void flush(iconv_t converter, Buffer *text)
{
    char held[4 * MAX_CHARACTER_BYTES], *out = held;
    size_t left = sizeof held;
    iconv(converter, NULL, NULL, &out, &left);
    buffer_append(text, (Span){held, out - held});
}

static void close_converter(Decoder *decoder)
{
    if (decoder->encoding)
        iconv_close(decoder->converter);
    free(decoder->encoding);
    decoder->encoding = NULL;
}

static bool use_encoding(Decoder *decoder, const char *encoding)
{
    close_converter(decoder);
    iconv_t probe;
    if (!open_converter(encoding, &probe))
        return false;
    AUTO(buffer_free) Buffer zeros = {0};
    convert(probe, 1, (Span){"\0\0\0\0", MAX_CHARACTER_BYTES}, &zeros);
    decoder->unit = MAX_CHARACTER_BYTES / MAX(MIN(zeros.size, MAX_CHARACTER_BYTES), 1);
    iconv_close(probe);
    decoder->encoding = open_converter(encoding, &decoder->converter) ? mem_strdup(encoding) : NULL;
    return decoder->encoding != NULL;
}

Decoder *decoder_create(const char *encoding, Error *err)
{
    Decoder *decoder = mem_alloc(1, sizeof *decoder);
    if (!encoding || strcasecmp(encoding, "UTF-8") == 0 || strcasecmp(encoding, "UTF8") == 0)
        return decoder;
    /* To iconv, an empty name is the locale's encoding, and a suffix such as //IGNORE drops text silently. */
    if (encoding[0] && !strchr(encoding, '/') && use_encoding(decoder, encoding))
        return decoder;
    error_set(err, ERROR_USAGE, "'%s' is not an encoding, such as WINDOWS-1251; `iconv -l` lists them", encoding);
    decoder_free(decoder);
    return NULL;
}

void decoder_free(Decoder *decoder)
{
    if (!decoder)
        return;
    close_converter(decoder);
    buffer_free(&decoder->input);
    free(decoder);
}

/* Waits for more input only while the bytes so far could begin a byte order mark, so a short line in a pipe is not
 * delayed. */
static bool read_bom(Decoder *decoder, bool ended, Error *err)
{
    Span start = buffer_span(&decoder->input);
    for (size_t i = 0; i < COUNT_OF(boms); i++) {
        Span bom = boms[i].bytes;
        if (memcmp(start.data, bom.data, MIN(bom.size, start.size)) != 0)
            continue;
        if (start.size >= bom.size) {
            decoder->state = boms[i].encoding ? CONVERTING : COPYING;
            return !boms[i].encoding || use_encoding(decoder, boms[i].encoding) ||
                   fail_errno(err, "cannot convert from %s", boms[i].encoding);
        }
        if (!ended)
            return true;
    }
    decoder->state = !decoder->encoding ? COPYING : decoder->unit > 1 ? CONVERTING : IN_ASCII;
    return true;
}

static size_t count_high_bytes(Span bytes)
{
    size_t count = 0;
    for (size_t i = 0; i < bytes.size; i++)
        count += (uint8_t)bytes.data[i] >> 7;
    return count;
}

/* Chooses between UTF-8 and the named encoding. One character is not enough evidence: "Её" in WINDOWS-1251 is valid
 * UTF-8 by chance. */
static DecoderState detect_state(Span input)
{
    enum { ESCAPE = 0x1b, MIN_EVIDENCE_BYTES = 3 };
    if (!count_high_bytes(input))
        return memchr(input.data, ESCAPE, input.size) ? CONVERTING : IN_ASCII; /* ISO 2022 has seven bits */
    size_t valid = text_valid_prefix(input);
    bool cut_short = input.size - valid < MAX_CHARACTER_BYTES && !memchr(input.data + valid, '\n', input.size - valid);
    return cut_short && count_high_bytes((Span){input.data, valid}) >= MIN_EVIDENCE_BYTES ? COPYING : CONVERTING;
}

static bool decode_input(Decoder *decoder, bool ended, Buffer *text, Error *err)
{
    Buffer *input = &decoder->input;
    if (decoder->state == AT_START && !read_bom(decoder, ended, err))
        return false;
    if (decoder->state == AT_START)
        return true;
    if (decoder->state == IN_ASCII)
        decoder->state = detect_state(buffer_span(input));
    if (decoder->state != CONVERTING) {
        buffer_append(text, buffer_span(input));
        buffer_truncate(input, 0);
        return true;
    }
    size_t used = convert(decoder->converter, decoder->unit, buffer_span(input), text);
    memmove(input->data, input->data + used, input->size - used);
    buffer_truncate(input, input->size - used);
    if (ended) {
        flush(decoder->converter, text);
        if (input->size)
            buffer_append_byte(text, UNDECODABLE);
    }
    return true;
}

bool decoder_read(Decoder *decoder, Stream *stream, Buffer *text, Error *err)
{
    if (decoder->state == COPYING)
        return stream_read(stream, text, err);
    return stream_read(stream, &decoder->input, err) &&
           (decode_input(decoder, stream_ended(stream), text, err) || fail_within(err, "%s", stream_name(stream)));
}

bool decoder_convert(Decoder *decoder, Span bytes, Buffer *text, Error *err)
{
    buffer_append(&decoder->input, bytes);
    const bool ok = decode_input(decoder, true, text, err);
    if (decoder->state == IN_ASCII) /* nothing has contradicted the name */
        decoder->state = CONVERTING;
    return ok;
}

const char *decoder_encoding(const Decoder *decoder)
{
    return decoder->state == CONVERTING ? decoder->encoding : NULL;
}

const char *encoding_detect_utf16(Span start)
{
    enum { PAIRS = 32, LAST_ALPHABET_ROW = 0x06 }; /* from Latin to Arabic */
    size_t pairs = MIN(start.size / 2, PAIRS), low[2] = {0};
    for (size_t i = 0; i < 2 * pairs; i++)
        low[i % 2] += (uint8_t)start.data[i] <= LAST_ALPHABET_ROW;
    for (int half = 0; half < 2 && pairs >= 2; half++)
        if (4 * low[half] > 3 * pairs && 2 * low[!half] < pairs)
            return half ? "UTF-16LE" : "UTF-16BE";
    return NULL;
}
