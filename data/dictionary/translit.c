#include "data/dictionary/translit.h"

#include "core/base/memory.h"
#include "data/dictionary/spelling.h"
#include "tokenizers/text.h"

#include <utf8proc.h>

/* Each lower-case letter is followed by its spelling and a space. */
static const char common[] = "аa бb вv гg дd еe ёyo жzh зz иi йy кk лl мm нn оo пp рr сs тt уu фf хkh цts чch шsh "
                             "щshch ъ ыy ь эe юyu яya іi їyi єye ґg ўw јj љlj њnj ћc ђdj џdz ѓgj ќkj ѕdz ѣe ѳf ѵi ";

static const struct {
    const char *language, *letters;
} exceptions[] = {
    {"be", "гh "}, {"bg", "хh щsht ъa ьy "}, {"mk", "хh цc "}, {"sr", "жž хh цc чč шš ћć ђđ џdž "}, {"uk", "гh иy "},
};

static bool find_spelling(const char *letters, int32_t letter, Span *spelling)
{
    for (Span rest = span_of(letters); rest.size;) {
        *spelling = span_cut(&rest, " ");
        if (text_next_character(spelling) == letter)
            return true;
    }
    return false;
}

void translit_append(Buffer *latin, Span word, const char *language)
{
    const char *own = "";
    for (size_t i = 0; i < COUNT_OF(exceptions); i++)
        if (strcmp(language, exceptions[i].language) == 0)
            own = exceptions[i].letters;
    const Capitals capitals = spelling_capitals(word) == CAPITALS_ALL ? CAPITALS_ALL : CAPITALS_FIRST;
    while (word.size) {
        const int32_t letter = text_next_character(&word), lower = utf8proc_tolower(letter);
        Span spelling;
        if (find_spelling(own, lower, &spelling) || find_spelling(common, lower, &spelling))
            spelling_append_capitalized(latin, spelling, letter == lower ? CAPITALS_NONE : capitals);
        else
            text_append_character(latin, letter);
    }
}
