#include "core/io/stream.h"

#include "core/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

enum { BLOCK = 1 << 17, GZIP_WINDOW_BITS = 15 + 16, ZSTD_WINDOW_BITS = 30 };

typedef enum Compression { UNDECIDED, PLAIN, GZIP, ZSTD, UNSUPPORTED } Compression;

#define UNPACK_IT "; unpack it, or use gzip or zstd"
#define SAVE_AS_TEXT "save it as text (a spreadsheet as tab-separated text)"

static const struct {
    const char *magic;
    Compression compression;
    const char *refusal;
} signatures[] = {
    {"\x1f\x8b", GZIP},
    {"\x28\xb5\x2f\xfd", ZSTD},
    {"P*M\x18", ZSTD}, /* the skippable frame that pzstd writes first */
    {"\xfd\x37zXZ", UNSUPPORTED, "is packed with xz" UNPACK_IT},
    {"BZh91AY&SY", UNSUPPORTED, "is packed with bzip2" UNPACK_IT},
    {"7z\xbc\xaf\x27\x1c", UNSUPPORTED, "is packed with 7-Zip" UNPACK_IT},
    {"Rar!\x1a\x07", UNSUPPORTED, "is packed with RAR" UNPACK_IT},
    {"PK\x03\x04", UNSUPPORTED, "is packed with zip, as .xlsx, .docx and .epub are too; unpack it, or " SAVE_AS_TEXT},
    {"\xd0\xcf\x11\xe0", UNSUPPORTED, "is a Word or Excel file; " SAVE_AS_TEXT},
    {"PAR1\x15", UNSUPPORTED, "is a Parquet file; save it as JSON lines, as to_json of Hugging Face's datasets does"},
    {"%PDF-", UNSUPPORTED, "is a PDF file; extract its text, as pdftotext does"},
    {"{\\rtf1", UNSUPPORTED, "is an RTF file; save it as plain text"},
};

struct Stream {
    char *name;
    int descriptor;
    StreamSource source; /* if there is no descriptor */
    uint64_t offset, size;
    Compression compression;
    Buffer input; /* read from the file, and used up to `used` */
    size_t used;
    bool input_ended, is_binary;
    bool output_pending; /* the decoder filled its last block */
    bool inside_member;
    z_stream gzip;
    ZSTD_DCtx *zstd;
};

Stream *stream_open(const char *path, Error *err)
{
    bool is_stdin = strcmp(path, "-") == 0;
    Stream *stream = mem_alloc(1, sizeof *stream);
    stream->name = mem_strdup(is_stdin ? "standard input" : path);
    /* Without O_NONBLOCK, a named pipe would wait for its writer here, where no time limit reaches. */
    stream->descriptor =
        is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat info;
    if (stream->descriptor < 0 || fstat(stream->descriptor, &info) != 0) {
        error_set_errno(err, "%s", stream->name);
    } else if (S_ISDIR(info.st_mode)) {
        error_set(err, ERROR_FAILED, "%s: is a folder, not a file", stream->name);
    } else {
        stream->size = S_ISREG(info.st_mode) ? info.st_size : 0;
        return stream;
    }
    stream_close(stream);
    return NULL;
}

Stream *stream_open_source(const char *name, StreamSource source)
{
    Stream *stream = mem_alloc(1, sizeof *stream);
    *stream = (Stream){mem_strdup(name), -1, source, .size = source.size};
    return stream;
}

void stream_close(Stream *stream)
{
    if (!stream)
        return;
    if (stream->source.close)
        stream->source.close(stream->source.context);
    if (stream->descriptor >= 0)
        close(stream->descriptor);
    if (stream->compression == GZIP)
        inflateEnd(&stream->gzip);
    ZSTD_freeDCtx(stream->zstd);
    buffer_free(&stream->input);
    free(stream->name);
    free(stream);
}

void stream_allow_binary(Stream *stream)
{
    stream->is_binary = true;
}

static bool read_block(Stream *stream, Buffer *bytes, Error *err)
{
    if (!stream_ready(stream, -1)) /* a named pipe reads as ended until its writer comes */
        return true;
    size_t before = bytes->size;
    char *block = buffer_extend(bytes, BLOCK);
    const StreamSource *source = &stream->source;
    const int64_t got =
        source->read ? source->read(source->context, block, BLOCK, err) : read(stream->descriptor, block, BLOCK);
    const bool ok = got >= 0 || (source->read ? fail_within(err, "%s", stream->name)
                                              : errno == EINTR || errno == EAGAIN ||
                                                    fail_errno(err, "%s: cannot read", stream->name));
    buffer_truncate(bytes, before + MAX(got, 0));
    stream->offset += MAX(got, 0);
    stream->input_ended = got == 0;
    return ok;
}

static bool start_decoder(Stream *stream, Error *err)
{
    if (stream->compression == GZIP)
        return inflateInit2(&stream->gzip, GZIP_WINDOW_BITS) == Z_OK || fail(err, "%s: out of memory", stream->name);
    stream->zstd = ZSTD_createDCtx();
    if (!stream->zstd)
        return fail(err, "%s: out of memory", stream->name);
    ZSTD_DCtx_setParameter(stream->zstd, ZSTD_d_windowLogMax, ZSTD_WINDOW_BITS);
    return true;
}

/* Stays undecided only while the bytes so far could begin a signature, so a short line in a pipe is not held up. */
static bool detect_compression(Stream *stream, Buffer *bytes, Error *err)
{
    Span start = buffer_span(&stream->input);
    for (size_t i = 0; i < COUNT_OF(signatures); i++) {
        size_t size = strlen(signatures[i].magic);
        if (memcmp(start.data, signatures[i].magic, MIN(size, start.size)) != 0 ||
            (stream->is_binary && signatures[i].refusal))
            continue;
        if (start.size >= size) {
            stream->compression = signatures[i].compression;
            if (stream->compression != UNSUPPORTED)
                return start_decoder(stream, err);
            return fail(err, "%s: %s", stream->name, signatures[i].refusal);
        }
        if (!stream->input_ended)
            return true;
    }
    stream->compression = PLAIN;
    buffer_append(bytes, start);
    buffer_free(&stream->input);
    return true;
}

static bool decompress_gzip(Stream *stream, ZSTD_outBuffer *output, Error *err)
{
    /* As gzip does, pass over the zeros that pad a file to whole blocks. */
    while (!stream->inside_member && stream->used < stream->input.size && !stream->input.data[stream->used])
        stream->used++;
    if (!stream->inside_member && stream->used == stream->input.size)
        return true;
    z_stream *gzip = &stream->gzip;
    gzip->next_in = (Bytef *)stream->input.data + stream->used;
    gzip->avail_in = stream->input.size - stream->used;
    gzip->next_out = output->dst;
    gzip->avail_out = output->size;
    int status = inflate(gzip, Z_NO_FLUSH);
    stream->used = stream->input.size - gzip->avail_in;
    output->pos = output->size - gzip->avail_out;
    stream->inside_member = status != Z_STREAM_END;
    if (status == Z_STREAM_END)
        status = inflateReset(gzip);
    return status == Z_OK || status == Z_BUF_ERROR ||
           fail(err, "%s: damaged gzip data (%s)", stream->name, gzip->msg ? gzip->msg : zError(status));
}

static bool decompress_zstd(Stream *stream, ZSTD_outBuffer *output, Error *err)
{
    ZSTD_inBuffer input = {stream->input.data, stream->input.size, stream->used};
    size_t status = ZSTD_decompressStream(stream->zstd, output, &input);
    stream->used = input.pos;
    stream->inside_member = status != 0;
    return !ZSTD_isError(status) || fail(err, "%s: damaged zstd data (%s)", stream->name, ZSTD_getErrorName(status));
}

static bool can_decompress(const Stream *stream)
{
    return stream->compression != UNDECIDED && (stream->used < stream->input.size || stream->output_pending);
}

bool stream_read(Stream *stream, Buffer *bytes, Error *err)
{
    if (stream->compression == PLAIN)
        return read_block(stream, bytes, err);
    if (stream->compression == UNDECIDED)
        return read_block(stream, &stream->input, err) && detect_compression(stream, bytes, err);
    if (!can_decompress(stream)) {
        buffer_truncate(&stream->input, stream->used = 0);
        if (!read_block(stream, &stream->input, err))
            return false;
        return !(stream->input_ended && stream->inside_member) || fail(err, "%s: the file is cut short", stream->name);
    }
    size_t before = bytes->size;
    ZSTD_outBuffer output = {buffer_extend(bytes, BLOCK), BLOCK, 0};
    bool ok =
        stream->compression == GZIP ? decompress_gzip(stream, &output, err) : decompress_zstd(stream, &output, err);
    stream->output_pending = stream->inside_member && output.pos == output.size;
    buffer_truncate(bytes, before + output.pos);
    return ok;
}

bool stream_ended(const Stream *stream)
{
    return stream->input_ended;
}

bool stream_ready(const Stream *stream, int milliseconds)
{
    struct pollfd wanted = {.fd = stream->descriptor, .events = POLLIN};
    return stream->source.read || can_decompress(stream) || poll(&wanted, 1, milliseconds) > 0;
}

const char *stream_name(const Stream *stream)
{
    return stream->name;
}

uint64_t stream_offset(const Stream *stream, size_t unused)
{
    /* Text can grow as it is converted to UTF-8. */
    return stream->offset -
           (stream->compression == PLAIN ? MIN(unused, stream->offset) : stream->input.size - stream->used);
}

uint64_t stream_size(const Stream *stream)
{
    return stream->size;
}
