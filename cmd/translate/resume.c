#include "cmd/translate/resume.h"

#include "cmd/options/arguments.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/base/words.h"

/* An option counts unless it is listed here, so a new one errs on the side of refusing. The input has its own hash. */
#define FREE_TO_CHANGE                                                                                                 \
    "src tgt part output batch_size batch_type threads fp32 verbose report_time overwrite save_every max_time "        \
    "report gpu gpu_ranks world_size spot_notice spot_url config save_config log_file log_file_level help "            \
    "format bilingual review encoding on_error"

enum { WORD = 8 };

static void append_sum(Buffer *bytes, ScoreSum sum)
{
    uint64_t score;
    memcpy(&score, &sum.score, sizeof score);
    buffer_append_uint(bytes, score, WORD);
    buffer_append_varint(bytes, sum.tokens);
}

static ScoreSum take_sum(Cursor *cursor)
{
    uint64_t score = cursor_uint(cursor, WORD);
    ScoreSum sum = {.tokens = (int64_t)cursor_varint(cursor)};
    memcpy(&sum.score, &score, sizeof score);
    return sum;
}

void resume_state_encode(const ResumeState *state, const WordCounts *misses, const ReviewList *review, Buffer *bytes)
{
    buffer_append_varint(bytes, state->counts.lines);
    append_sum(bytes, state->counts.predicted);
    append_sum(bytes, state->counts.gold);
    buffer_append_uint(bytes, state->input_hash, WORD);
    buffer_append_varint(bytes, state->seed);
    buffer_append_sized(bytes, state->option_hashes);
    /* Two optional sections. The second says whether the first is real, or only keeps its place. */
    AUTO(buffer_free) Buffer counts = {0}, rows = {0};
    if (misses)
        word_counts_encode(misses, &counts);
    if (misses || review)
        buffer_append_sized(bytes, buffer_span(&counts));
    if (!review)
        return;
    review_list_encode(review, &rows);
    buffer_append_varint(bytes, misses != NULL);
    buffer_append_sized(bytes, buffer_span(&rows));
}

bool resume_state_decode(Span bytes, ResumeState *state, Error *err)
{
    Cursor cursor = {bytes};
    state->counts.lines = (int64_t)cursor_varint(&cursor);
    state->counts.predicted = take_sum(&cursor);
    state->counts.gold = take_sum(&cursor);
    state->input_hash = cursor_uint(&cursor, WORD);
    state->seed = (int64_t)cursor_varint(&cursor);
    state->option_hashes = cursor_sized(&cursor);
    state->misses = cursor.rest.size ? cursor_sized(&cursor) : (Span){0};
    if (cursor.rest.size && !cursor_varint(&cursor))
        state->misses = (Span){0};
    state->review = cursor.rest.size ? cursor_sized(&cursor) : (Span){0};
    return !bytes.size || (!cursor.failed && state->counts.lines >= 0) || fail(err, "its resume state is damaged");
}

/* What cannot be read again, such as a pipe, gets a hash that never recurs. */
static uint64_t hash_file(const char *path)
{
    uint64_t hash = 0;
    return file_hash(path, &hash, &(Error){0}) ? hash : random_fresh_seed();
}

static uint64_t hash_bytes(const void *bytes, size_t size)
{
    return span_hash((Span){bytes, size}, 0);
}

static uint64_t hash_strings(const StringList *list)
{
    uint64_t hash = 0;
    for (int i = 0; i < list->count; i++)
        hash = span_hash(span_of(list->items[i]), hash);
    return hash;
}

static uint64_t hash_tree(const ConfigNode *node, uint64_t hash)
{
    if (!node)
        return hash;
    hash = span_hash(span_of(node->text ? node->text : ""), span_hash(span_of(node->key ? node->key : ""), hash));
    for (int i = 0; i < node->count; i++)
        hash = hash_tree(&node->children[i], hash);
    return hash;
}

/* The value in effect, so that typing out a default changes nothing. */
static uint64_t hash_value(const Option *option, const void *value)
{
    /* "stop" and "copy" write the same lines, and a run that the first refused goes on with the second. */
    if (strcmp(option->name, "on_unreadable") == 0)
        return *(const int *)value == UNREADABLE_TRANSLATE;
    switch (option->field.type) {
    case OPT_FLAG:
        return *(const bool *)value;
    case OPT_INT:
        return *(const int *)value;
    case OPT_INT64:
    case OPT_FLOAT:
        return hash_bytes(value, WORD);
    case OPT_INTS:
        return hash_bytes(((const IntList *)value)->items, ((const IntList *)value)->count * sizeof(int));
    case OPT_STRINGS:
        return hash_strings(value);
    case OPT_TREE:
        return hash_tree(*(const ConfigNode *const *)value, 0);
    default:
        REQUIRE(option->field.type == OPT_STRING);
        const char *text = *(const char *const *)value;
        if (text && option->path == READS)
            return hash_file(text);
        return text ? span_hash(span_of(text), 0) : 0;
    }
}

void option_hashes_write(const Arguments *arguments, uint64_t model_identity, Buffer *option_hashes)
{
    for (const Argument *argument = arguments->items; argument < arguments->items + arguments->count; argument++) {
        const Option *option = argument->option;
        if (option->field.use != OPTION_STORED || words_find(FREE_TO_CHANGE, span_of(option->name)) >= 0)
            continue;
        bool is_model = strcmp(option->name, "model") == 0;
        buffer_append_sized(option_hashes, span_of(option->name));
        buffer_append_uint(option_hashes, is_model ? model_identity : hash_value(option, argument->target), WORD);
    }
}

static bool has_other_hash(Span option_hashes, Span name, uint64_t hash)
{
    for (Cursor cursor = {option_hashes}; cursor.rest.size && !cursor.failed;) {
        bool named = span_equal(cursor_sized(&cursor), name);
        if (cursor_uint(&cursor, WORD) != hash && named)
            return true;
    }
    return false;
}

Span option_hashes_difference(Span first, Span second)
{
    for (Cursor cursor = {first}; cursor.rest.size && !cursor.failed;) {
        Span name = cursor_sized(&cursor);
        if (has_other_hash(second, name, cursor_uint(&cursor, WORD)))
            return name;
    }
    return span_of("");
}
