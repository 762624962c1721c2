#include "tokenizers/split/word_lists.h"

#include "tokenizers/split/characters.h"

#include <utf8proc.h>

enum { MAX_LISTED_BYTES = 32 };

/* A space stands before and after every word. */
static const char *const lists[] = {
    [WORDS_TITLE] = " mr mrs ms messrs dr prof rev fr sgt capt lt cpl maj cmdr adm gov hon supt insp mt vs cf viz www"
                    " hr hrn frl bzw vgl ggf evtl sog inkl zzgl bspw bzgl einschl ehem mme mmes mlle mgr sra srta dra "
                    "dña sig dott avv ing"
                    " np tzw tj ul inż проф акад доц тов гр св ул пр пер просп пл наб обл пос оз ср напр вул ",
    [WORDS_BEFORE_NUMBER] = " no nos nr núm pp pág art vol vols fig figs ch chap cap sec para ed op tel approx ca abs"
                            " min max avg est ref temp misc govt incl excl resp esp"
                            " abb bd kap jan feb mar apr jun jul aug sep sept oct okt nov dec dez"
                            " стр рис табл гл ст кв ок см тел ",
    [WORDS_ABBREVIATION] =
        " etc inc ltd co corp bros jr sr st ave blvd rd dept univ esq ft lb lbs oz al gen col sen rep"
        " approx ca usw str mio mrd jh ud uds ecc itd itp"
        " др гг вв руб коп тыс млн млрд грн см им англ лат нем франц ",
    [WORDS_BEFORE_ORDINAL] = " am im vom zum zur beim ins ab bis der die das den dem des ihr ihre ihrem ihren seine"
                             " seinem seinen jeden dnia ",
    [WORDS_OPENING] = " the this that these those there then he she it we they you his her its our their but however"
                      " what when where why how if after now yet der die das ein eine er sie es wir ich aber dann doch"
                      " le les il elle ils nous je mais el los las pero"
                      " он она оно они мы вы ты это этот эта но потом затем тогда там когда как что его её він вона ",
    [WORDS_OF_SPEECH] =
        " said says asked asks cried shouted yelled whispered replied answered exclaimed called muttered"
        " thought sagte fragte rief schrie dit demanda cria dijo preguntó gritó disse chiese"
        " сказал сказала спросил спросила крикнул крикнула закричал закричала воскликнул воскликнула"
        " ответил ответила прошептал прошептала подумал подумала ",
    [WORDS_CONJUNCTION] = " and but or because while although though which who when where whereas unless until"
                          " und aber oder weil dass während obwohl wenn denn sondern et mais ou que qui parce lorsque"
                          " pero porque aunque mientras cuando ma perché mas ale że który"
                          " и а но или что чтобы потому когда если хотя пока где который которая которое которые"
                          " і але що ",
    [WORDS_AFTER_HYPHEN] = " то либо нибудь таки ",
    [WORDS_AFTER_OMISSION] = " and und oder bzw sowie или ",
};

bool word_is_in(Span word, WordList list)
{
    /* No character grows by more than half in lower case. */
    uint8_t key[2 * MAX_LISTED_BYTES] = " ";
    if (word.size == 0 || word.size > MAX_LISTED_BYTES)
        return false;
    size_t size = 1;
    for (Character next = character_at(word, 0); next.start < word.size; next = character_at(word, next.end))
        size += utf8proc_encode_char(utf8proc_tolower(next.code), key + size);
    key[size++] = ' ';
    return memmem(lists[list], strlen(lists[list]), key, size) != NULL;
}
