#include "data/corpus/pair_file.h"

#include "core/base/span.h"
#include "core/io/path.h"
#include "data/corpus/json_pairs.h"
#include "data/corpus/po_pairs.h"
#include "data/corpus/sides.h"
#include "data/corpus/table_pairs.h"
#include "data/corpus/tmx_pairs.h"
#include "data/corpus/zip_members.h"
#include "data/text/parallel.h"
#include "tokenizers/text.h"

#include <fnmatch.h>

enum { EXAMINED_BYTES = 1 << 14 };

/* A file's extension decides. Otherwise its beginning does, as a shell pattern, unless the first line has a tab. */
static const struct {
    const PairFormat *format;
    const char *name, *start;
} formats[] = {
    {&table_pairs, "*.[ct]sv?(.gz|.zst)", ""},
    {&tmx_pairs, "*.tmx?(.gz|.zst)", "<@([?]xml|tmx|!DOCTYPE)*"},
    {&json_pairs, "*.?(nd)json?(l)?(.gz|.zst)", "{*([ ])\"*"},
    {&po_pairs, "*.po?(t)?(.gz|.zst)", "@(msgid |msgctxt |#*\nmsgid )*"},
};

static bool name_matches(const char *pattern, const char *path)
{
    return fnmatch(pattern, path_name(path), FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

bool pair_file_name_excludes_table(const char *path)
{
    bool excludes = name_matches("*.@(gz|zst|zip)", path);
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        excludes |= formats[i].format != &table_pairs && name_matches(formats[i].name, path);
    return excludes;
}

static const PairFormat *find_format(const char *name, LineReader *reader)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (name_matches(formats[i].name, name))
            return formats[i].format;
    Span head = lines_peek(reader);
    span_drop_prefix(&head, TEXT_BYTE_ORDER_MARK);
    AUTO_FREE char *start =
        mem_format("%.*s", SPAN_ARGS(span_trimmed((Span){head.data, MIN(head.size, EXAMINED_BYTES)})));
    for (size_t i = 0; i < COUNT_OF(formats) && start[strcspn(start, "\t\r\n")] != '\t'; i++)
        if (fnmatch(formats[i].start, start, FNM_EXTMATCH) == 0)
            return formats[i].format;
    return &table_pairs;
}

typedef struct Parallel {
    bool aligned; /* the last pair was not blank on just one side, which suggests misalignment */
    Side only_side;
} Parallel;

static bool has_word(Span line)
{
    Span word;
    return text_next_word(&line, &word);
}

static LineStatus next_lines(PairFile *file, Span pair[SIDE_COUNT], Error *err)
{
    Parallel *parallel = file->state;
    file->line = lines_number(file->lines[0]) + 1;
    if (file->count == 1)
        return lines_next(file->lines[0], &pair[parallel->only_side], err);
    const LineStatus status = lines_next_pair(file->lines, pair, parallel->aligned, err);
    parallel->aligned = status == LINE_READ && has_word(pair[SOURCE]) == has_word(pair[TARGET]);
    return status;
}

static const PairFormat parallel_pairs = {sizeof(Parallel), .next = next_lines};

static bool add_text(PairFile *file, Side side, Error *err)
{
    file->lines[file->count] = pair_file_open_text(file, side, err);
    return file->lines[file->count++] != NULL;
}

static bool begin(PairFile *file, const PairFormat *format, Error *err)
{
    file->format = format;
    file->state = mem_alloc(1, format->state_size);
    return !format->open || format->open(file, err);
}

bool pair_file_open_parallel(PairFile *file, Error *err)
{
    return add_text(file, SOURCE, err) && add_text(file, TARGET, err) && begin(file, &parallel_pairs, err);
}

bool pair_file_open_side(PairFile *file, Side side, Error *err)
{
    if (!add_text(file, side, err) || !begin(file, &parallel_pairs, err))
        return false;
    ((Parallel *)file->state)->only_side = side;
    return true;
}

bool pair_file_open_tsv(PairFile *file, Error *err)
{
    return add_text(file, SOURCE, err) && begin(file, &tsv_pairs, err);
}

/* Archives also hold notes, and OPUS's say where each pair came from. */
static bool may_hold_text(const char *member)
{
    return name_matches("[!._]*.!(ids|xml|rels|scores|md|pdf|*.*)", member) &&
           !span_starts_with(span_of(member), "xl/") && /* a spreadsheet's pictures and printer settings */
           !name_matches("@(readme|license|licence|citation|copying)*", member);
}

/* Chooses the only text, or the two whose extensions are the languages, as in Books.de-en.en. */
static bool choose_members(PairFile *file, Span names, Error *err)
{
    const char *members[MAX_FIELDS];
    Span extensions[MAX_FIELDS];
    int count = 0, chosen[SIDE_COUNT];
    for (const char *name = names.data; name < names.data + names.size && count < MAX_FIELDS;
         name += strlen(name) + 1) {
        if (!may_hold_text(name))
            continue;
        members[count] = name;
        extensions[count] = span_of(strrchr(name, '.') + 1);
        for (int i = 0; i < count; i++)
            if (span_equal(extensions[i], extensions[count]))
                return fail(err, "has both %s and %s; unpack it, and name the files to read", members[i], name);
        count++;
    }
    if (!count)
        return fail(err, "is a zip archive without a corpus in it; save a spreadsheet as CSV");
    if (count == 1) {
        file->member[SOURCE] = mem_strdup(members[0]);
        return true;
    }
    AUTO(side_choice_free)
    SideChoice choice = {{file->language[SOURCE], file->language[TARGET]}, &file->found, .all_languages = true};
    if (!sides_choose(&choice, extensions, count, chosen, err) || !sides_check_found(&choice, err))
        return false;
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        file->member[side] = mem_strdup(members[chosen[side]]);
    return true;
}

bool pair_file_open_any(PairFile *file, Error *err)
{
    const char *path = file->path[SOURCE];
    AUTO(buffer_free) Buffer names = {0};
    if (zip_is_archive(path) && (!zip_list_members(path, &names, err) ||
                                 (!choose_members(file, buffer_span(&names), err) && !fail_within(err, "%s", path))))
        return false;
    if (file->member[TARGET])
        return pair_file_open_parallel(file, err);
    return add_text(file, SOURCE, err) &&
           begin(file, find_format(file->member[SOURCE] ? file->member[SOURCE] : path, file->lines[0]), err);
}

void pair_file_close(PairFile *file)
{
    if (file->format && file->format->close)
        file->format->close(file);
    free(file->state);
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        lines_close(file->lines[side]);
        free(file->member[side]);
        buffer_free(&file->sentences[side]);
    }
    *file = (PairFile){0};
}
