#include "data/dictionary/verbatim.h"

#include "core/base/memory.h"

#include <ctype.h>

enum { LONGEST_UNIT = 2, LONGEST_TITLE = 4 };

static void keep(WordList *list, int first, int end)
{
    for (int i = first; i < end; i++)
        list->statuses[i] = WORD_KEPT;
}

static bool is_one_of(char byte, const char *bytes)
{
    return byte && strchr(bytes, byte);
}

static bool holds_any(Span text, const char *bytes)
{
    for (size_t i = 0; i < text.size; i++)
        if (is_one_of(text.data[i], bytes))
            return true;
    return false;
}

/* White space and tags end a token. */
static const char token_ends[] = " \t<>";

/* The punctuation that is attached to the front of the word after `gap`. */
static Span attached_prefix(Span gap)
{
    size_t start = gap.size;
    while (start > 0 && !is_one_of(gap.data[start - 1], token_ends))
        start--;
    return span_after(gap, start);
}

/* Whether the words from `first` up to `end`, which have no space between them, are a path, an address or code. */
static bool is_code(const WordList *list, int first, int end)
{
    const Span prefix = attached_prefix(word_list_gap(list, first)), after = word_list_gap(list, end);
    /* Subtitles begin a speaker's line with a hyphen. */
    const bool is_option = span_ends_with(prefix, "-") && islower((unsigned char)list->words[first].data[0]);
    if (holds_any(prefix, "/\\$%#@=") || is_option || span_equal(prefix, span_of(".")) ||
        (after.size && is_one_of(after.data[0], "\\=(")))
        return true;
    int slashes = 0;
    bool has_dot = false;
    for (int i = first; i < end; i++) {
        const Span gap = i > first ? word_list_gap(list, i) : span_of("");
        if (holds_any(list->words[i], "@_") || holds_any(gap, "\\=$@_(") || span_equal(gap, span_of("::")))
            return true;
        slashes += holds_any(gap, "/");
        has_dot |= holds_any(list->words[i], ".");
    }
    return slashes > 1 || (slashes && has_dot);
}

static void protect_code(WordList *list)
{
    for (int first = 0, end; first < list->count; first = end) {
        bool is_open = list->statuses[first] != WORD_KEPT;
        for (end = first + 1; end < list->count && !holds_any(word_list_gap(list, end), token_ends); end++)
            is_open |= list->statuses[end] != WORD_KEPT;
        if (is_open && is_code(list, first, end))
            keep(list, first, end);
    }
}

/* Such as "3D", the "x" of a formula, or the "mm" of "5 mm". */
static bool is_symbol(const WordList *list, int at)
{
    const Span word = list->words[at];
    const bool follows_number =
        at > 0 && isdigit((unsigned char)list->words[at - 1].data[0]) && word_list_adjoins(list, at);
    return (word.size <= (follows_number ? LONGEST_UNIT : 1) || holds_any(word, "0123456789")) &&
           spelling_script(word) <= SCRIPT_LATIN;
}

typedef struct Enclosure {
    const char *open, *close;
    bool is_code;
} Enclosure;

static const Enclosure enclosures[] = {
    {"`", "`", true},
    {"{", "}", true},
    {"<code", "</code>", true},
    {"<pre", "</pre>", true},
    {"<kbd", "</kbd>", true},
    {"\"", "\""},
    {"&quot;", "&quot;"},
    {"“", "”"},
    {"„", "“"},
    {"„", "”"},
    {"«", "»"},
    {"»", "«"},
    {"‘", "’"},
};

/* Several quoted foreign words in a row are taken as deliberate, unless one was copied for an <unk>. */
static bool is_foreign_quotation(const WordList *list, int first, int end)
{
    int foreign_words = 0;
    for (int i = first; i < end; i++) {
        if (list->statuses[i] == WORD_KEPT || list->statuses[i] == WORD_COPIED)
            return false;
        foreign_words += list->statuses[i] == WORD_FOREIGN;
    }
    return foreign_words > 0 && end - first > 1;
}

static void protect_enclosed(WordList *list)
{
    const Enclosure *open = NULL;
    for (int word = 0, first = 0; word <= list->count; word++) {
        for (Span gap = word_list_gap(list, word); gap.size; gap = span_after(gap, 1)) {
            if (gap.data[0] == ' ')
                continue;
            const Enclosure *opened = NULL, *closed = NULL;
            for (const Enclosure *kind = enclosures; kind < enclosures + COUNT_OF(enclosures); kind++) {
                if (open && strcmp(kind->open, open->open) == 0 && span_starts_with(gap, kind->close))
                    closed = kind;
                else if (span_starts_with(gap, kind->open) && !(open && open->is_code))
                    opened = kind;
            }
            if (closed && (closed->is_code || is_foreign_quotation(list, first, word)))
                keep(list, first, word);
            if (closed || opened) {
                open = closed ? NULL : opened;
                first = word;
            }
        }
    }
}

void verbatim_protect(WordList *list)
{
    protect_enclosed(list);
    protect_code(list);
    for (int i = 0; i < list->count; i++)
        if (list->statuses[i] >= WORD_FOREIGN && is_symbol(list, i))
            list->statuses[i] = WORD_AMBIGUOUS;
}

static bool is_capitalised(const WordList *list, int word)
{
    return word >= 0 && word < list->count && spelling_capitals(list->words[word]) != CAPITALS_NONE;
}

/* As after "Mr." or an initial. */
static bool follows_title(const WordList *list, int word)
{
    return is_capitalised(list, word - 1) && list->words[word - 1].size <= LONGEST_TITLE &&
           span_equal(span_trimmed(word_list_gap(list, word)), span_of("."));
}

NameKind verbatim_name(const WordList *list, int first, int count)
{
    const int end = first + count;
    if (!is_capitalised(list, first))
        return NAME_NONE;
    if (follows_title(list, first) || (is_capitalised(list, end) && word_list_adjoins(list, end)) ||
        (is_capitalised(list, first - 1) && word_list_adjoins(list, first) &&
         !word_list_begins_sentence(list, first - 1)))
        return NAME_PART;
    const bool is_acronym = spelling_capitals(list->words[first]) == CAPITALS_ALL;
    const bool begins = word_list_begins_sentence(list, first) && !(count > 1 && is_capitalised(list, end - 1));
    return begins && !is_acronym ? NAME_NONE : NAME_WHOLE;
}
