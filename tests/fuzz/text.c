#include "tests/fuzz/fuzz.h"

#include "core/base/memory.h"
#include "data/corpus/tsv.h"
#include "tokenizers/text.h"

#include <zlib.h>
#include <zstd.h>

/* An input's first byte chooses the options. */
enum { SKIP = 1, RAW = 2, ENCODING = 4 };
static const char *const encodings[] = {"utf-8", "cp1251", "SJIS", "utf-16le"};

/* A few packed bytes may stand for any number of lines, and that is no fault. */
enum { ENOUGH_BYTES = 1 << 16 };

#define BYTES(literal) ((Span){literal, sizeof(literal) - 1})

static void add_seed(Seeds *seeds, char options, Span file)
{
    seeds_add(seeds, (Span){&options, 1});
    buffer_append(&seeds->inputs[seeds->count - 1], file);
}

static void append_gzip(Buffer *file, Span text)
{
    Bytef packed[256];
    z_stream stream = {
        .next_in = (Bytef *)text.data, .avail_in = text.size, .next_out = packed, .avail_out = sizeof packed};
    REQUIRE(deflateInit2(&stream, Z_NO_COMPRESSION, Z_DEFLATED, 16 + MAX_WBITS, 1, Z_DEFAULT_STRATEGY) == Z_OK);
    REQUIRE(deflate(&stream, Z_FINISH) == Z_STREAM_END && deflateEnd(&stream) == Z_OK);
    buffer_append(file, (Span){(const char *)packed, stream.total_out});
}

static void append_zstd(Buffer *file, Span text)
{
    char packed[256];
    const size_t size = ZSTD_compress(packed, sizeof packed, text.data, text.size, 1);
    REQUIRE(!ZSTD_isError(size));
    buffer_append(file, (Span){packed, size});
}

static void sow(Seeds *seeds)
{
    const Span plain = BYTES("\xef\xbb\xbfone\r\nи\u0306 e\u0323\u0301 \u1112\u1161\u11ab\0\f\u2028\n\n\xef\xbb\xbf猫");
    const Span wide = BYTES("\xff\xfe"
                            "a\0\r\0\n\0\x3d\xd8\x00\xde\n\0");
    add_seed(seeds, 0, plain);
    add_seed(seeds, RAW, BYTES("old\rMac\r"));
    add_seed(seeds, 0, wide);
    add_seed(seeds, SKIP, BYTES("\xfe\xff\0a\xd8\x3d\0\n\0b"));
    add_seed(seeds, SKIP, BYTES("good\ncaf\xe9 cr\xe8me\n\xec\xe5\xeb\xfc\xed\xe8\xf6\xe0\n"));
    add_seed(seeds, 1 * ENCODING, BYTES("\xec\xe8\xf0\r\n"));
    add_seed(seeds, 2 * ENCODING + SKIP, BYTES("\x94\x4c\n\x94\n"));
    add_seed(seeds, 3 * ENCODING, BYTES("a\0\n\0"));
    for (int zstd = 0; zstd <= 1; zstd++) {
        Buffer file = {0};
        for (int member = 0; member < 2; member++)
            (zstd ? append_zstd : append_gzip)(&file, zstd ? wide : plain);
        add_seed(seeds, SKIP, buffer_span(&file));
        buffer_free(&file);
    }
}

static bool run(Span input, Error *err)
{
    Cursor cursor = {input};
    const uint64_t choice = cursor_uint(&cursor, 1);
    const ReadOptions options = {encodings[choice / ENCODING % COUNT_OF(encodings)], choice & SKIP ? "skip" : "stop",
                                 choice & RAW};
    LineReader *reader = lines_open_as(fuzz_file("text", cursor.rest), &options, err);
    LineStatus status = reader ? LINE_READ : LINE_FAILED;
    Span line;
    for (size_t bytes = 0; bytes < ENOUGH_BYTES && status == LINE_READ; bytes += line.size + 1) {
        if ((status = lines_next(reader, &line, err)) != LINE_READ)
            break;
        REQUIRE(!memchr(line.data, '\n', line.size) && !memchr(line.data, '\0', line.size));
        REQUIRE(lines_fault(reader) ? choice & SKIP : text_valid_prefix(line) == line.size);
    }
    lines_close(reader);
    return status != LINE_FAILED;
}

const FuzzTarget fuzz_text = {"text", sow, run};

static void sow_tsv(Seeds *seeds)
{
    seeds_add(seeds, BYTES("one\teins\r\n\"a \"\"b\"\"\tc\"\t\"ё\nж\"\t\r\n\"\n\n\"\t\"x, y\"\n\n"));
    seeds_add(seeds, BYTES("\"Hi,\" he said\tHallo\nno tab\na\t\"open\ncaf\xe9\nb\t\"\n"));
}

static bool run_tsv(Span input, Error *err)
{
    const ReadOptions options = {.on_error = "skip"};
    const char *path = fuzz_file("tsv", input);
    const bool forced = input.size % 2;
    const TsvLayout layout = {.quotes = (int)(forced ? QUOTES_SPREADSHEET : tsv_find_quotes(path, &options))};
    LineReader *reader = lines_open_as(path, &options, err);
    LineStatus status = reader ? LINE_READ : LINE_FAILED;
    Buffer joined = {0}, scratch[SIDE_COUNT] = {0};
    Span row, cells[SIDE_COUNT];
    for (size_t bytes = 0; bytes < ENOUGH_BYTES && status == LINE_READ; bytes += row.size + 1) {
        if ((status = tsv_next_row(reader, &layout, &joined, &row, err)) != LINE_READ)
            break;
        if (lines_fault(reader) || !tsv_split(row, &layout, cells, scratch, err))
            continue;
        for (const Span *cell = cells; cell < cells + SIDE_COUNT; cell++)
            REQUIRE(text_valid_prefix(*cell) == cell->size && !memchr(cell->data, '\n', cell->size));
    }
    lines_close(reader);
    buffer_free(&joined);
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        buffer_free(&scratch[side]);
    return status != LINE_FAILED;
}

const FuzzTarget fuzz_tsv = {"tsv", sow_tsv, run_tsv};
