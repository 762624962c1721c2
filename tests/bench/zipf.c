/* usage: zipf LINES SEED
 * Prints lines of made-up words whose frequencies follow Zipf's law. The seed also picks the spelling, so two seeds
 * give two languages. */
#include "core/base/memory.h"
#include "core/base/random.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { TYPES = 500000, WORDS_PER_LINE = 20, LONGEST_WORD = 8 };
static const char consonants[] = "bdfghjklmnprstvz", vowels[] = "aeiou";
enum { VOWELS = sizeof vowels - 1, SYLLABLES = (sizeof consonants - 1) * VOWELS };

/* Rank k has probability 1 / (k H(TYPES)). The harmonic number H(k) is close to ln(k + 1/2) + gamma: invert that. */
static int draw_rank(Random *random)
{
    const double gamma = 0.5772156649015329, total = log(TYPES + 0.5) + gamma;
    double unit = (double)(random_next(random) >> 11) * 0x1p-53;
    return (int)(exp(unit * total - gamma) + 0.5);
}

/* The rank in bijective numeration, a syllable to a digit: all words differ, and the commonest are the shortest. */
static char *spell(char *out, int rank, const int *syllables)
{
    for (; rank > 0; rank = (rank - 1) / SYLLABLES) {
        int syllable = syllables[(rank - 1) % SYLLABLES];
        *out++ = consonants[syllable / VOWELS];
        *out++ = vowels[syllable % VOWELS];
    }
    return out;
}

static bool parse(const char *text, uint64_t *value)
{
    char *end;
    *value = strtoull(text, &end, 10);
    return end != text && !*end && *text != '-';
}

int main(int argc, char **argv)
{
    uint64_t lines;
    Random random = {0};
    if (argc != 3 || !parse(argv[1], &lines) || !parse(argv[2], &random.key)) {
        fputs("usage: zipf LINES SEED\n", stderr);
        return 2;
    }
    int syllables[SYLLABLES];
    for (int i = 0; i < SYLLABLES; i++)
        syllables[i] = i;
    random_shuffle(&random, syllables, SYLLABLES, sizeof *syllables);

    for (; lines > 0 && !ferror(stdout); lines--) {
        char line[WORDS_PER_LINE * (LONGEST_WORD + 1)], *end = line;
        for (int i = 1; i <= WORDS_PER_LINE; i++) {
            end = spell(end, draw_rank(&random), syllables);
            *end++ = i < WORDS_PER_LINE ? ' ' : '\n';
        }
        fwrite(line, 1, (size_t)(end - line), stdout);
    }
    if (ferror(stdout) || fclose(stdout) != 0) {
        perror("zipf");
        return 1;
    }
    return 0;
}
