/* The languages of ISO 639-1. Only languages.c includes this. */
#pragma once

typedef struct Language {
    const char *code, *name;
    const char *aliases; /* in lower case, each before a space. The first is the code of ISO 639-3. */
} Language;

/* clang-format off */
/* Those that Snowball stems, and those of FreeDict's larger dictionaries. */
static const Language common_languages[] = {
    {"af", "Afrikaans", "afr "}, {"ar", "Arabic", "ara arb "}, {"be", "Belarusian", "bel "},
    {"bg", "Bulgarian", "bul "}, {"ca", "Catalan", "cat "}, {"cs", "Czech", "ces cze "}, {"cy", "Welsh", "cym "},
    {"da", "Danish", "dan "}, {"de", "German", "deu ger deutsch немецкий "}, {"el", "Greek", "ell gre "},
    {"en", "English", "eng englisch английский "}, {"eo", "Esperanto", "epo "}, {"es", "Spanish", "spa español "},
    {"eu", "Basque", "eus "}, {"fi", "Finnish", "fin "}, {"fr", "French", "fra fre français французский "},
    {"ga", "Irish", "gle "}, {"hi", "Hindi", "hin "}, {"hr", "Croatian", "hrv "}, {"hu", "Hungarian", "hun "},
    {"hy", "Armenian", "hye "}, {"id", "Indonesian", "ind "}, {"is", "Icelandic", "isl "},
    {"it", "Italian", "ita italiano "}, {"ja", "Japanese", "jpn "}, {"la", "Latin", "lat "},
    {"lt", "Lithuanian", "lit "}, {"mk", "Macedonian", "mkd "}, {"ne", "Nepali", "nep npi "},
    {"nl", "Dutch", "nld dut nederlands "}, {"nn", "Nynorsk", "nno "}, {"no", "Norwegian", "nor nb nob "},
    {"pl", "Polish", "pol polski "}, {"pt", "Portuguese", "por português "}, {"ro", "Romanian", "ron rom rum "},
    {"ru", "Russian", "rus russisch русский "}, {"sk", "Slovak", "slk "}, {"sl", "Slovenian", "slv "},
    {"sr", "Serbian", "srp "}, {"sv", "Swedish", "swe svenska "}, {"sw", "Swahili", "swa swh "},
    {"ta", "Tamil", "tam "}, {"tr", "Turkish", "tur "}, {"uk", "Ukrainian", "ukr українська "},
    {"yi", "Yiddish", "yid ydd "}, {"zh", "Chinese", "zho cmn "},
};

static const Language other_languages[] = {
    {"aa", "Afar", "aar "}, {"ab", "Abkhazian", "abk "}, {"ae", "Avestan", "ave "}, {"ak", "Akan", "aka "},
    {"am", "Amharic", "amh "}, {"an", "Aragonese", "arg "}, {"as", "Assamese", "asm "}, {"av", "Avaric", "ava "},
    {"ay", "Aymara", "aym "}, {"az", "Azerbaijani", "aze azj "}, {"ba", "Bashkir", "bak "}, {"bi", "Bislama", "bis "},
    {"bm", "Bambara", "bam "}, {"bn", "Bengali", "ben "}, {"bo", "Tibetan", "bod tib "}, {"br", "Breton", "bre "},
    {"bs", "Bosnian", "bos "}, {"ce", "Chechen", "che "}, {"ch", "Chamorro", "cha "}, {"co", "Corsican", "cos "},
    {"cr", "Cree", "cre "}, {"cu", "Church Slavic", "chu "}, {"cv", "Chuvash", "chv "}, {"dv", "Dhivehi", "div "},
    {"dz", "Dzongkha", "dzo "}, {"ee", "Ewe", " "}, {"et", "Estonian", "est ekk "},
    {"fa", "Persian", "fas per pes farsi "}, {"ff", "Fula", "ful "}, {"fj", "Fijian", "fij "},
    {"fo", "Faroese", "fao "}, {"fy", "Western Frisian", "fry "}, {"gd", "Scottish Gaelic", "gla "},
    {"gl", "Galician", "glg "}, {"gn", "Guarani", "grn "}, {"gu", "Gujarati", "guj "}, {"gv", "Manx", "glv "},
    {"ha", "Hausa", "hau "}, {"he", "Hebrew", "heb iw "}, {"ho", "Hiri Motu", "hmo "},
    {"ht", "Haitian Creole", "hat "}, {"hz", "Herero", "her "}, {"ia", "Interlingua", "ina "},
    {"ie", "Interlingue", "ile "}, {"ig", "Igbo", "ibo "}, {"ii", "Sichuan Yi", "iii "}, {"ik", "Inupiaq", "ipk "},
    {"io", "Ido", " "}, {"iu", "Inuktitut", "iku "}, {"jv", "Javanese", "jav "}, {"ka", "Georgian", "kat geo "},
    {"kg", "Kongo", "kon "}, {"ki", "Kikuyu", "kik "}, {"kj", "Kuanyama", "kua "}, {"kk", "Kazakh", "kaz "},
    {"kl", "Greenlandic", "kal "}, {"km", "Khmer", "khm "}, {"kn", "Kannada", "kan "}, {"ko", "Korean", "kor "},
    {"kr", "Kanuri", "kau "}, {"ks", "Kashmiri", "kas "}, {"ku", "Kurdish", "kur kmr "}, {"kv", "Komi", "kom "},
    {"kw", "Cornish", "cor "}, {"ky", "Kyrgyz", "kir "}, {"lb", "Luxembourgish", "ltz "}, {"lg", "Luganda", "lug "},
    {"li", "Limburgan", "lim "}, {"ln", "Lingala", "lin "}, {"lo", "Lao", " "}, {"lu", "Luba-Katanga", "lub "},
    {"lv", "Latvian", "lav lvs "}, {"mg", "Malagasy", "mlg plt "}, {"mh", "Marshallese", "mah "},
    {"mi", "Maori", "mri mao "}, {"ml", "Malayalam", "mal "}, {"mn", "Mongolian", "mon khk "},
    {"mr", "Marathi", "mar "}, {"ms", "Malay", "msa may zsm "}, {"mt", "Maltese", "mlt "},
    {"my", "Burmese", "mya bur "}, {"na", "Nauru", "nau "}, {"nd", "North Ndebele", "nde "}, {"ng", "Ndonga", "ndo "},
    {"nr", "South Ndebele", "nbl "}, {"nv", "Navajo", "nav "}, {"ny", "Chichewa", "nya "}, {"oc", "Occitan", "oci "},
    {"oj", "Ojibwa", "oji "}, {"om", "Oromo", "orm gaz "}, {"or", "Odia", "ori ory "}, {"os", "Ossetian", "oss "},
    {"pa", "Punjabi", "pan "}, {"pi", "Pali", "pli "}, {"ps", "Pashto", "pus pbt "}, {"qu", "Quechua", "que "},
    {"rm", "Romansh", "roh "}, {"rn", "Kirundi", "run "}, {"rw", "Kinyarwanda", "kin "}, {"sa", "Sanskrit", "san "},
    {"sc", "Sardinian", "srd "}, {"sd", "Sindhi", "snd "}, {"se", "Northern Sami", "sme "}, {"sg", "Sango", "sag "},
    {"si", "Sinhala", "sin "}, {"sm", "Samoan", "smo "}, {"sn", "Shona", "sna "}, {"so", "Somali", "som "},
    {"sq", "Albanian", "sqi alb "}, {"ss", "Swati", "ssw "}, {"st", "Southern Sotho", "sot "},
    {"su", "Sundanese", "sun "}, {"te", "Telugu", "tel "}, {"tg", "Tajik", "tgk "}, {"th", "Thai", "tha "},
    {"ti", "Tigrinya", "tir "}, {"tk", "Turkmen", "tuk "}, {"tl", "Tagalog", "tgl fil filipino "},
    {"tn", "Tswana", "tsn "}, {"to", "Tongan", "ton "}, {"ts", "Tsonga", "tso "}, {"tt", "Tatar", "tat "},
    {"tw", "Twi", " "}, {"ty", "Tahitian", "tah "}, {"ug", "Uyghur", "uig "}, {"ur", "Urdu", "urd "},
    {"uz", "Uzbek", "uzb uzn "}, {"ve", "Venda", "ven "}, {"vi", "Vietnamese", "vie "}, {"vo", "Volapük", "vol "},
    {"wa", "Walloon", "wln "}, {"wo", "Wolof", "wol "}, {"xh", "Xhosa", "xho "}, {"yo", "Yoruba", "yor "},
    {"za", "Zhuang", "zha "}, {"zu", "Zulu", "zul "},
};

/* The usual script of each language for which that is not Latn, by ISO 15924. */
static const struct {
    const char *script, *codes;
} usual_scripts[] = {
    {"arab", "ar fa ks ps sd ug ur "},
    {"cyrl", "ab av ba be bg ce cu cv kk kv ky mk mn os ru sr tg tt uk "},
    {"deva", "hi mr ne sa "},
    {"armn", "hy "}, {"beng", "as bn "}, {"cans", "cr iu oj "}, {"ethi", "am ti "}, {"geor", "ka "}, {"grek", "el "},
    {"gujr", "gu "}, {"guru", "pa "}, {"hang", "ko "}, {"hans", "zh "}, {"hebr", "he yi "}, {"jpan", "ja "},
    {"khmr", "km "}, {"knda", "kn "}, {"laoo", "lo "}, {"mlym", "ml "}, {"mymr", "my "}, {"orya", "or "},
    {"sinh", "si "}, {"taml", "ta "}, {"telu", "te "}, {"thaa", "dv "}, {"thai", "th "}, {"tibt", "bo dz "},
    {"yiii", "ii "},
};
/* clang-format on */
