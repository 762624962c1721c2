#include "data/corpus/vocab_rules.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "data/text/lines.h"
#include "tokenizers/nfc.h"
#include "tokenizers/text.h"
#include "tokenizers/tokenizer.h"

#include <inttypes.h>

#define PADDING_TOKEN "averyunlikelytoken"

enum { LISTED_DEFECTS = 10 };

static const char *const specials[] = {UNK_TOKEN, PAD_TOKEN, BOS_TOKEN, EOS_TOKEN};

static bool parse_count(Span word, int64_t *count)
{
    *count = 0;
    for (size_t i = 0; i < word.size; i++) {
        if (word.data[i] < '0' || word.data[i] > '9')
            return false;
        *count = MIN(*count * 10 + (word.data[i] - '0'), INT32_MAX);
    }
    return true;
}

/* Leaves `token` empty for a line to skip, and sets `defect` if that deserves a warning. */
static bool parse_line(const VocabRules *rules, Side side, Span line, Span *token, const char **defect)
{
    *token = (Span){0};
    *defect = NULL;
    Span rest = line, last;
    if (!text_next_word(&rest, token) || rules->style == STYLE_V1)
        return true;
    int words = 1;
    for (last = *token; text_next_word(&rest, &last);)
        words++;
    int64_t count;
    bool has_count = parse_count(last, &count) && (words > 1 || line.data[0] == '\t');
    /* OpenNMT-py's build_vocab writes such rows, so they are no error; but ferry never produces their tokens. */
    if (has_count && words != 2)
        *defect = words == 1 ? "a count and no token" : "a token with white space in it";
    if (*defect || (has_count && count < rules->min_frequency[side]))
        *token = (Span){0};
    return has_count || words == 1;
}

bool vocab_file_read(const VocabRules *rules, Side side, Counter *counter, Error *err)
{
    const ReadOptions reading = {rules->encoding[side], .raw = true};
    AUTO_PTR(lines_close) LineReader *reader = lines_open_as(rules->path[side], &reading, err);
    if (!reader)
        return false;
    LineStatus status;
    int64_t listed = 0, defects = 0;
    for (Span line, token; (status = lines_next(reader, &line, err)) == LINE_READ;) {
        const char *defect;
        if (!parse_line(rules, side, line, &token, &defect))
            return fail(err, "%s: line %" PRId64 ": expected a token and a whole count, as build_vocab writes",
                        lines_name(reader), lines_number(reader));
        if (defect && ++defects <= LISTED_DEFECTS)
            log_warning("%s: line %" PRId64 ": has %s, and is left out.", lines_name(reader), lines_number(reader),
                        defect);
        if (!token.size)
            continue;
        /* For now the count is the token's position in the file. For a repeated token, 1.2 takes the later one. */
        int32_t id = counter_intern(counter, token);
        listed++;
        if (!counter->counts[id] || rules->style == STYLE_V1)
            counter_add(counter, id, listed - counter->counts[id]);
    }
    if (defects > LISTED_DEFECTS)
        log_warning("%s: %" PRId64 " more such lines are left out.", lines_name(reader), defects - LISTED_DEFECTS);
    for (int32_t id = 0; id < counter->counted; id++)
        counter->counts[id] = listed + 1 - counter->counts[id] + rules->min_frequency[side];
    return status == LINE_END && (listed > 0 || fail(err, "%s: lists no usable token", rules->path[side]));
}

void vocab_list_normalize(Counter *counter)
{
    Counter normal = counter_create();
    AUTO(buffer_free) Buffer scratch = {0};
    for (int32_t i = 0; i < counter->counted; i++) {
        Span token = nfc_view(vocab_token(counter->tokens, i), &scratch);
        int32_t id = token.size ? counter_intern(&normal, token) : NO_ID;
        if (id != NO_ID && counter->counts[i] > normal.counts[id])
            counter_add(&normal, id, counter->counts[i] - normal.counts[id]);
    }
    counter_free(counter);
    *counter = normal;
}

bool vocab_file_write(const Counter *counter, OutputFile *file, Error *err)
{
    AUTO_FREE int32_t *ids = counter_rank(counter, TIES_AS_SEEN, counter->counted);
    AUTO(buffer_free) Buffer line = {0};
    bool ok = true;
    for (int32_t i = 0; i < counter->counted && ok; i++) {
        buffer_truncate(&line, 0);
        buffer_printf(&line, "%.*s\t%" PRId64 "\n", SPAN_ARGS(vocab_token(counter->tokens, ids[i])),
                      counter->counts[ids[i]]);
        ok = output_write(file, buffer_span(&line), err);
    }
    return ok;
}

/* A special token that 3.5's vocabulary file lists keeps its position there. */
static void add_special(Vocab *vocab, const VocabRules *rules, Span token, const Counter *counter, const int32_t *ids,
                        int32_t count)
{
    int32_t id = rules->style == STYLE_V3 ? vocab_find(counter->tokens, token) : NO_ID;
    for (int32_t i = 0; i < count && id != NO_ID; i++)
        if (ids[i] == id)
            return;
    vocab_add(vocab, token);
}

static Vocab *build(const VocabRules *rules, Side side, size_t special_count, const Counter *counter, Span required)
{
    bool v3 = rules->style == STYLE_V3;
    int64_t size = !v3 ? rules->size[side] + (int64_t)special_count : rules->size[side] ? rules->size[side] : INT32_MAX;
    AUTO_FREE int32_t *ids = counter_rank(counter, v3 ? TIES_AS_SEEN : TIES_BY_SPELLING, size);
    int32_t count = 0;
    while (count < MIN(counter->counted, size) && counter->counts[ids[count]] >= rules->min_frequency[side])
        count++;
    /* This many tokens are within the size limit, however many special ones precede them. */
    int32_t safe = (int32_t)MIN(count, size - (int64_t)special_count - text_count_words(required));

    Vocab *vocab = vocab_create();
    for (size_t i = 0; i < special_count; i++)
        add_special(vocab, rules, span_of(specials[i]), counter, ids, safe);
    for (Span token; tokenizer_next_piece(&required, &token);)
        add_special(vocab, rules, token, counter, ids, safe);
    for (int32_t i = 0; i < count && vocab_size(vocab) < size; i++)
        vocab_add(vocab, vocab_token(counter->tokens, ids[i]));
    for (int i = 0; vocab_size(vocab) % MAX(rules->multiple, 1) != 0; i++) {
        AUTO_FREE char *padding = mem_format(PADDING_TOKEN "%d", i);
        vocab_add(vocab, span_of(padding));
    }
    return vocab;
}

Vocab *vocab_build(const VocabRules *rules, Side side, const Counter *counter, Span required)
{
    return build(rules, side, side == SOURCE && rules->style == STYLE_V1 ? 2 : COUNT_OF(specials), counter, required);
}

Vocab *vocab_build_shared(const VocabRules *rules, const Counter *source, const Counter *target, Span required)
{
    AUTO(counter_free) Counter merged = counter_create();
    counter_merge(&merged, source);
    if (rules->style == STYLE_V1 || !rules->path[SOURCE])
        counter_merge(&merged, target);
    return build(rules, SOURCE, COUNT_OF(specials), &merged, required);
}
