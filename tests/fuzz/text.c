#include "tests/fuzz/fuzz.h"

#include "core/base/memory.h"
#include "data/corpus/corpus.h"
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

static bool read_pairs(CorpusText corpus, const char *path, Error *err)
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        corpus.path[side] = path;
        corpus.reading[side].on_error = "skip";
    }
    corpus.one_file = true;
    AUTO(pairs_close) PairReader reader = {0};
    AUTO(text_block_free) TextBlock block = {0};
    if (!pairs_open(&reader, &corpus, 0, err))
        return false;
    reader.keeps_bad = true;
    if (!pairs_read(&reader, &block, err))
        return false;
    static Span pairs[BLOCK_PAIRS][SIDE_COUNT];
    text_block_split(&block, pairs);
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        size_t bytes = 0;
        for (int i = 0; i < block.count; i++) {
            const Span line = pairs[i][side];
            REQUIRE(text_valid_prefix(line) == line.size && (block.bad[i] || !memchr(line.data, '\n', line.size)));
            bytes += line.size + 1;
        }
        REQUIRE(bytes == block.text[side].size);
    }
    return true;
}

static bool run_tsv(Span input, Error *err)
{
    const CorpusText corpus = {.layout.quotes = input.size % 2 ? QUOTES_SPREADSHEET : QUOTES_AUTO};
    return read_pairs(corpus, fuzz_file("tsv", input), err);
}

const FuzzTarget fuzz_tsv = {"tsv", sow_tsv, run_tsv};

/* An input's first byte chooses the languages. */
static void sow_corpus(Seeds *seeds)
{
    add_seed(seeds, 0, BYTES("Title\n\nid;English;de\n1;\"a;\n\"\"b\"\"\"; '=c\n;;\n"));
    add_seed(seeds, 3, BYTES("sep=,\none,eins\n\"two, too\",zwei\n"));
    add_seed(seeds, 1,
             BYTES("{\"translation\": {\"de\": \"a\\u0000\\n\", \"en\": \"b\"}}\n{\"en\": null}\n[\n"
                   "{\"translation\": {\"language\": [\"en\", \"de\"], \"translation\": [\"a\", \"b\"]}}"));
    add_seed(seeds, 0,
             BYTES("<?xml version='1.0' encoding='cp1251'?><tmx><header srclang='en'/><tu><tuv lang='en'><seg>"
                   "a<ph>&lt;br><sub>b</sub></ph><hi>c</hi></seg></tuv><tuv xml:lang='ru'><seg>\xec</seg>"
                   "</tuv></tu><tu/></tmx>"));
    add_seed(seeds, 2,
             BYTES("msgid \"\"\nmsgstr \"Language: de\\n\"\n\nmsgid \"a\"\nmsgid_plural \"b\"\n"
                   "msgstr[0] \"c\\n\"\nmsgstr[1] \"d\"\n"));
}

static bool run_corpus(Span input, Error *err)
{
    Cursor cursor = {input};
    const uint64_t choice = cursor_uint(&cursor, 1);
    const char *path = fuzz_file("corpus", cursor.rest);
    const CorpusText corpus = {
        .files = &path, .file_count = 1, .language = {choice & 1 ? "en" : NULL, choice & 2 ? "de" : NULL}};
    return read_pairs(corpus, path, err);
}

const FuzzTarget fuzz_corpus = {"corpus", sow_corpus, run_corpus};
