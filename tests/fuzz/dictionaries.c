#include "tests/fuzz/fuzz.h"

#include "core/base/memory.h"
#include "data/dictionary/csv_import.h"
#include "data/dictionary/dictd.h"
#include "data/dictionary/senses.h"
#include "data/dictionary/spelling.h"
#include "tokenizers/text.h"

#include <stdlib.h>

/* An entry goes on through what cleans a dictionary's cells. */
static bool clean_entry(void *context, Span source, Span target, Error *err)
{
    (void)context, (void)err;
    REQUIRE(text_valid_prefix(source) == source.size && text_valid_prefix(target) == target.size);
    Buffer senses = {0}, plain = {0}, folded = {0};
    senses_append_headwords(&senses, source);
    senses_append(&senses, target);
    REQUIRE(text_valid_prefix(buffer_span(&senses)) == senses.size);
    for (Span rest = source, word; spelling_next_word(&rest, &word);)
        spelling_append_plain(&plain, word);
    spelling_append_folded(&folded, buffer_span(&plain));
    buffer_free(&senses);
    buffer_free(&plain);
    buffer_free(&folded);
    return true;
}

static void sow_csv(Seeds *seeds)
{
    seeds_add(seeds,
              span_of("0ru,en\nме\u0301льница,\"1. mill (for grain); \"\"works\"\" [tech.]\nplant\"\nёж,hedgehog\n"));
    seeds_add(seeds, span_of("0sep=;\nen;note;ru\nwell, I never;;ну и ну\n"));
    seeds_add(seeds, span_of("5кот\tm.\tcat /kæt/, <i>tom</i>\n"));
    seeds_add(seeds, span_of("4белый дом ||| white house ||| 0.5 0.2\n"));
}

/* The first byte chooses the layout. The reader of text has vouched for the rest. */
static bool run_csv(Span input, Error *err)
{
    enum { DELIMITERS = DELIMITER_BARS + 1 };
    Cursor cursor = {input};
    const uint8_t choice = cursor_uint(&cursor, 1) - '0';
    const CsvLayout layouts[] = {{choice % DELIMITERS, {"ru", "en"}, true}, {choice % DELIMITERS, {"1", "3"}}};
    Buffer text = {0};
    buffer_append(&text, fuzz_valid_text(cursor.rest));
    if (text.size && text.data[text.size - 1] != '\n')
        buffer_append_byte(&text, '\n');
    char *exact = fuzz_copy(buffer_span(&text));
    bool ok = csv_import((Span){exact, text.size}, &layouts[choice / DELIMITERS % 2], (EntrySink){clean_entry}, err);
    free(exact);
    buffer_free(&text);
    return ok;
}

const FuzzTarget fuzz_csv = {"csv", sow_csv, run_csv};

/* A form feed divides the index from the articles. The numbers are in base 64. */
static void sow_dictd(Seeds *seeds)
{
    seeds_add(seeds, span_of("00databaseshort\tA\tF\nmill\tF\t/\nmills\tF\t/\nhen\tBE\tT\n\f"
                             "name\nmill /mil/ <n>\n1. Werk <neut> [tech.], Fabrik\n   see: {mills}\n\n"
                             "hen\nHenne (Vogel)\n\n"));
}

static bool run_dictd(Span input, Error *err)
{
    const char *divider = input.size ? memchr(input.data, '\f', input.size) : NULL;
    Cursor articles = {input};
    const Span index = cursor_take(&articles, divider ? (size_t)(divider - input.data) : input.size);
    cursor_take(&articles, divider != NULL);
    char *exact = fuzz_copy(index);
    bool ok = dictd_parse((Span){exact, index.size}, articles.rest, (EntrySink){clean_entry}, err);
    free(exact);
    return ok;
}

const FuzzTarget fuzz_dictd = {"dictd", sow_dictd, run_dictd};
