#include "tokenizers/bpe.h"

#include "core/base/memory.h"
#include "core/base/span.h"
#include "tokenizers/text.h"

#define WORD_END "</w>"

/* Merging is quadratic in a word's length, so what is longer than any real word is merged in chunks. */
enum { MAX_SYMBOLS = 1024, NO_RANK = INT32_MAX };

typedef struct Merge {
    Span left, right; /* left.data is NULL in a vacant slot */
    int32_t rank;
} Merge;

struct Bpe {
    Buffer codes;
    Merge *slots;
    size_t mask;
    bool end_is_symbol; /* version 0.1; from 0.2, WORD_END is part of the last character */
};

static Merge *find_slot(const Bpe *bpe, Span left, Span right)
{
    for (size_t at = span_hash(right, span_hash(left, 0));; at++) {
        Merge *slot = &bpe->slots[at & bpe->mask];
        if (!slot->left.data || (span_equal(slot->left, left) && span_equal(slot->right, right)))
            return slot;
    }
}

static Span take_line(Span *rest)
{
    Span line = span_cut(rest, "\n");
    while (line.size && (line.data[line.size - 1] == '\r' || line.data[line.size - 1] == ' '))
        line.size--;
    while (span_drop_prefix(&line, " "))
        continue;
    return line;
}

static bool read_version(Bpe *bpe, Span version, Error *err)
{
    span_drop_prefix(&version, " ");
    bpe->end_is_symbol = span_equal(version, span_of("0.1"));
    return bpe->end_is_symbol || span_equal(version, span_of("0.2")) ||
           fail(err, "line 1: only BPE codes of versions 0.1 and 0.2 are supported");
}

static bool read_codes(Bpe *bpe, Error *err)
{
    Span rest = buffer_span(&bpe->codes);
    if (text_valid_prefix(rest) < rest.size)
        return fail(err, "the file is not UTF-8 text");
    span_drop_prefix(&rest, TEXT_BYTE_ORDER_MARK);
    int32_t merges = 0;
    for (int number = 1; rest.size; number++) {
        Span right = take_line(&rest);
        if (number == 1 && span_drop_prefix(&right, "#version:")) {
            if (!read_version(bpe, right, err))
                return false;
        } else if (right.size) {
            Span left = span_cut(&right, " ");
            if (!right.size || memchr(right.data, ' ', right.size))
                return fail(err, "line %d: expected two symbols with one space between them", number);
            Merge *slot = find_slot(bpe, left, right);
            if (!slot->left.data)
                *slot = (Merge){left, right, merges++};
        }
    }
    return merges > 0 || fail(err, "holds no BPE codes");
}

Bpe *bpe_load(Span codes, Error *err)
{
    size_t lines = 1, slots = 2;
    for (size_t i = 1; i < codes.size; i++)
        lines += codes.data[i] == '\n' && codes.data[i - 1] != '\n';
    while (slots < 2 * lines)
        slots *= 2;
    Bpe *bpe = mem_alloc(1, sizeof *bpe);
    *bpe =
        (Bpe){.slots = mem_try_alloc(slots, sizeof(Merge), "BPE codes", err), .mask = slots - 1, .end_is_symbol = true};
    buffer_append(&bpe->codes, codes);
    if (bpe->slots && read_codes(bpe, err))
        return bpe;
    bpe_free(bpe);
    return NULL;
}

void bpe_free(Bpe *bpe)
{
    if (!bpe)
        return;
    buffer_free(&bpe->codes);
    free(bpe->slots);
    free(bpe);
}

/* Neighbouring symbols are neighbours in memory too, so merging two only lengthens the first. */
typedef struct Symbol {
    Span text;
    int32_t rank; /* of merging with the next symbol */
    bool changed, dropped;
} Symbol;

/* Brings the ranks up to date and returns the best. */
static int32_t rank_pairs(const Bpe *bpe, BpeOptions options, Symbol *symbols, int count)
{
    int32_t best = NO_RANK;
    for (int i = 0; i + 1 < count; i++) {
        if (symbols[i].changed || symbols[i + 1].changed) {
            const Merge *merge = find_slot(bpe, symbols[i].text, symbols[i + 1].text);
            symbols[i].rank = merge->left.data ? merge->rank : NO_RANK;
        }
        symbols[i].dropped = options.dropout > 0 && random_unit(options.random) < options.dropout;
        best = symbols[i].dropped ? best : MIN(best, symbols[i].rank);
    }
    return best;
}

static int merge_symbols(const Bpe *bpe, BpeOptions options, Symbol *symbols, int count)
{
    for (int32_t best; (best = rank_pairs(bpe, options, symbols, count)) != NO_RANK;) {
        int kept = 0;
        for (int i = 0; i < count; i++) {
            Symbol symbol = symbols[i];
            symbol.changed = i + 1 < count && symbol.rank == best && !symbol.dropped;
            if (symbol.changed)
                symbol.text.size += symbols[++i].text.size;
            symbols[kept++] = symbol;
        }
        count = kept;
    }
    return count;
}

void bpe_split(const Bpe *bpe, Span word, BpeOptions options, Buffer *pieces)
{
    AUTO(buffer_free) Buffer marked = {0};
    buffer_append(&marked, word);
    buffer_append(&marked, span_of(WORD_END));
    const char *next = marked.data, *end = marked.data + word.size;
    while (next < end) {
        Symbol symbols[MAX_SYMBOLS + 1];
        int count = 0;
        do {
            const char *start = next++;
            while (text_is_continuation(*next) ||
                   (options.keeps_marks && text_starts_with_mark((Span){next, end - next})))
                next++;
            symbols[count++] = (Symbol){{start, next - start}, .changed = true};
        } while (count < MAX_SYMBOLS && next < end);
        if (next == end && bpe->end_is_symbol)
            symbols[count++] = (Symbol){{end, strlen(WORD_END)}, .changed = true};
        else if (next == end)
            symbols[count - 1].text.size += strlen(WORD_END);
        count = merge_symbols(bpe, options, symbols, count);
        for (int i = 0; i < count && symbols[i].text.data < end; i++) {
            Span text = symbols[i].text;
            size_t left = end - text.data;
            buffer_append(pieces, (Span){text.data, MIN(text.size, left)});
            buffer_append(pieces, span_of(text.size < left ? BPE_JOINER " " : " "));
        }
    }
}

void bpe_join(const Span *pieces, int count, Buffer *text)
{
    for (int i = 0; i < count; i++) {
        Span piece = pieces[i];
        const bool joins = span_drop_suffix(&piece, BPE_JOINER);
        buffer_append(text, piece);
        if (!joins)
            buffer_append_byte(text, ' ');
    }
}
