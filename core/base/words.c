#include "core/base/words.h"

#include "core/base/memory.h"

#include <ctype.h>

enum { LONGEST_WORD = 64 };

bool words_next(const char **list, Span *word)
{
    if (!*list)
        return false;
    const char *start = *list + strspn(*list, " ");
    *word = (Span){start, strcspn(start, " ")};
    *list = start + word->size;
    return word->size > 0;
}

int words_find(const char *list, Span word)
{
    Span candidate;
    for (int index = 0; words_next(&list, &candidate); index++)
        if (span_equal(candidate, word))
            return index;
    return -1;
}

bool words_contain(const char *list, Span word)
{
    return words_find(list, word) >= 0;
}

Span words_at(const char *list, int index)
{
    for (Span word; words_next(&list, &word); index--)
        if (index == 0)
            return word;
    return span_of("");
}

void words_enumerate(const char *list, Buffer *text)
{
    Span word;
    for (bool first = true; words_next(&list, &word); first = false) {
        bool last = words_at(list, 0).size == 0;
        buffer_printf(text, "%s%.*s", first ? "" : last ? " or " : ", ", SPAN_ARGS(word));
    }
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b) || (a == '-' && b == '_') || (a == '_' && b == '-');
}

/* Damerau-Levenshtein distance. */
size_t words_distance(Span a, Span b)
{
    REQUIRE(a.size <= LONGEST_WORD && b.size <= LONGEST_WORD);
    uint8_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a.size; i++)
        for (size_t j = 0; j <= b.size; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int change = cost[i - 1][j - 1] + !same_letter(a.data[i - 1], b.data[j - 1]);
            cost[i][j] = MIN(change, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    return cost[a.size][b.size];
}

Span words_nearest(const char *list, Span typed)
{
    Span nearest = span_of("");
    size_t best_distance = typed.size / 3 + 2;
    for (Span word; typed.size <= LONGEST_WORD && words_next(&list, &word);) {
        if (word.size > LONGEST_WORD)
            continue;
        bool completes = typed.size >= 3 && word.size > typed.size && memcmp(word.data, typed.data, typed.size) == 0;
        size_t distance = words_distance(typed, word);
        if (completes)
            distance = MIN(distance, 2);
        if (distance < best_distance) {
            best_distance = distance;
            nearest = word;
        }
    }
    return nearest;
}
