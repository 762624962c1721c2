#include "models/translate/phrase_table.h"

#include "core/base/memory.h"
#include "core/base/span.h"
#include "data/text/lines.h"
#include "tokenizers/text.h"
#include "tokenizers/vocab.h"

#include <inttypes.h>

#define SEPARATOR "|||"

struct PhraseTable {
    Vocab *sources, *targets;
    int32_t *target_of; /* by source id */
    size_t capacity;
};

static bool has_separator(Span text)
{
    return memmem(text.data, text.size, SEPARATOR, strlen(SEPARATOR)) != NULL;
}

static bool add_entry(PhraseTable *table, Span line)
{
    if (!has_separator(line))
        return false;
    const Span source = text_strip(span_cut(&line, SEPARATOR)), target = text_strip(line);
    if (source.size == 0 || has_separator(target))
        return false;
    int32_t id = vocab_add(table->sources, source);
    RESERVE(table->target_of, table->capacity, (size_t)id + 1);
    table->target_of[id] = vocab_add(table->targets, target);
    return true;
}

static bool read_entries(PhraseTable *table, LineReader *reader, Error *err)
{
    Span line;
    LineStatus status;
    while ((status = lines_next(reader, &line, err)) == LINE_READ)
        if (text_strip(line).size > 0 && !add_entry(table, line))
            return fail(err, "%s: line %" PRId64 ": expected a word, one " SEPARATOR " and its translation",
                        lines_name(reader), lines_number(reader));
    return status == LINE_END;
}

PhraseTable *phrase_table_load(const char *path, const char *encoding, Error *err)
{
    AUTO_PTR(lines_close) LineReader *reader = lines_open_as(path, &(ReadOptions){encoding}, err);
    if (!reader)
        return NULL;
    PhraseTable *table = mem_alloc(1, sizeof *table);
    table->sources = vocab_create();
    table->targets = vocab_create();
    if (read_entries(table, reader, err))
        return table;
    phrase_table_free(table);
    return NULL;
}

void phrase_table_free(PhraseTable *table)
{
    if (!table)
        return;
    vocab_free(table->sources);
    vocab_free(table->targets);
    free(table->target_of);
    free(table);
}

bool phrase_table_find(const PhraseTable *table, Span word, Span *target)
{
    int32_t id = vocab_find(table->sources, word);
    if (id != NO_ID)
        *target = vocab_token(table->targets, table->target_of[id]);
    return id != NO_ID;
}
