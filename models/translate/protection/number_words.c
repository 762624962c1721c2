#include "models/translate/protection/number_words.h"

#include "core/base/span.h"
#include "core/base/words.h"
#include "data/text/languages.h"

static const NumberStyle styles[] = {
    {"en", ",", ".",
     "0 zero 1 one first once single jan 2 two second twice both double feb 3 three third triple mar 4 four apr "
     "5 five fifth may 6 six jun 7 seven jul 8 eight aug 9 nine ninth sep 10 ten oct 11 eleven nov 12 twel dec "
     "13 thirteen 14 fourteen 15 fifteen 16 sixteen 17 seventeen 18 eighteen 19 nineteen 20 twent 30 thirt 40 fort "
     "50 fift 60 sixt 70 sevent 80 eighty eighti 90 ninet 100 hundred "
     "101 thousand million billion trillion dozen half quarter noon midday midnight centur millenni clock couple pair"},
    {"de", ".", ",",
     "0 null 1 ein erst jan 2 zwei beide doppel feb 3 drei dritt märz 4 vier apr 5 fünf mai 6 sechs juni 7 sieb juli "
     "8 acht aug 9 neun sep 10 zehn okt 11 elf nov 12 zwölf dez 13 dreizehn 14 vierzehn 15 fünfzehn 16 sechzehn "
     "17 siebzehn 18 achtzehn 19 neunzehn 20 zwanzig 30 dreißig dreissig 40 vierzig 50 fünfzig 60 sechzig 70 siebzig "
     "80 achtzig 90 neunzig 100 hundert einhundert "
     "101 tausend million milliard billion dutzend halb anderthalb hälfte mittag mitternacht jahrhundert jahrzehnt"},
    {"fr", "\u00a0", ",",
     "0 zéro 1 un premi janv 2 deux second doubl févr 3 trois tiers mars 4 quatr avr 5 cinq mai 6 six juin 7 sept "
     "juil 8 huit août 9 neuf neuvi septembre 10 dix oct 11 onz nov 12 douz décembre 13 treiz 14 quatorz 15 quinz "
     "16 seiz 20 vingt 30 trent 40 quarant 50 cinquant 60 soixant 100 cent 101 mill demi moitié quart midi minuit "
     "siècle décennie"},
    {"es", ".", ",",
     "0 cero 1 un primer enero 2 dos segund ambos doble febrero 3 tres terc marzo 4 cuatro cuart abril 5 cinco quint "
     "mayo 6 seis sext junio 7 siete séptim julio 8 ocho octav agosto 9 nueve noven septiembre 10 diez décim octubre "
     "11 once noviembre 12 doce diciembre 13 trece 14 catorce 15 quince 20 veint 30 treinta 40 cuarenta 50 cincuenta "
     "60 sesenta 70 setenta 80 ochenta 90 noventa 100 cien 101 dieci mil billón medi mitad siglo década"},
    {"ru", "\u00a0", ",",
     "0 нол нул 1 один одн перв январ 2 два две дву двое втор оба обе феврал 3 три трё тре трое март 4 четыр четв "
     "апрел 5 пят май мая мае 6 шест июн 7 семь семи седьм июл 8 восем восьм август 9 девят сентябр 10 десят октябр "
     "11 одиннадцат ноябр 12 двенадцат декабр 13 тринадцат 14 четырнадцат 15 пятнадцат 16 шестнадцат 17 семнадцат "
     "18 восемнадцат 19 девятнадцат 20 двадцат 30 тридцат 40 сорок 50 пятьдесят пятидесят 60 шестьдесят шестидесят "
     "70 семьдесят семидесят 80 восемьдесят восьмидесят 90 девяност 100 сто ста сот "
     "101 тысяч миллион миллиард пол дюжин век сутк"},
};

const NumberStyle *number_style_of(Span language)
{
    const char *code = language.size ? language_code(language) : NULL;
    for (size_t i = 0; code && i < COUNT_OF(styles); i++)
        if (strcmp(code, styles[i].language) == 0)
            return &styles[i];
    return NULL;
}

/* The value of the longest entry that begins the text. */
static int look_up(const char *entries, Span text)
{
    int best = NO_NUMBER;
    size_t longest = 0;
    long value = SOME_NUMBER;
    for (Span rest = span_of(entries); rest.size;) {
        const Span entry = span_cut(&rest, " ");
        if (entry.data[0] >= '0' && entry.data[0] <= '9') {
            value = strtol(entry.data, NULL, 10);
        } else if (entry.size > longest && entry.size <= text.size && memcmp(entry.data, text.data, entry.size) == 0) {
            best = (int)value;
            longest = entry.size;
        }
    }
    return best;
}

int number_word_value(const NumberStyle *style, Span word)
{
    int value = style ? look_up(style->words, word) : NO_NUMBER;
    for (size_t i = 0; !style && i < COUNT_OF(styles) && value == NO_NUMBER; i++)
        value = look_up(styles[i].words, word);
    return value;
}

bool means_minus(Span word)
{
    return words_contain("minus moins menos минус negative negativ négatif negativo below zero null zéro cero "
                         "нуля минуса мороза minusgrade",
                         word);
}

bool means_second_half_of_day(Span word)
{
    return words_contain("afternoon evening night tonight nachmittag nachmittags abend abends nacht nachts "
                         "soir midi tarde noche вечера вечером",
                         word);
}

bool begins_with_multiplier(Span text)
{
    static const char multipliers[] =
        "hundred thousand mil mio mrd mln bil bn tril lakh crore tausend tys tisíc duizend "
        "tusen тыс мил мільйон млн млрд ألف مليون مليار हज़ार लाख करोड़ 百 千 万 萬 亿 億 "
        "兆 천 만 억 조";
    return span_equal(text, span_of("k")) || span_equal(text, span_of("m")) || span_equal(text, span_of("b")) ||
           (look_up(multipliers, text) != NO_NUMBER && !span_starts_with(text, "mile"));
}
