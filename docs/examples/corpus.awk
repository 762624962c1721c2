# Writes a synthetic English-German corpus into the current folder: train, valid and test, each as .en and .de, with no
# sentence twice, and dictionary.tsv with its rare words. To translate it, a model has to learn gender, case, number and
# adjective endings, and where German puts its verbs. Each function leaves its phrase in the globals `en` and `de`.

# A generator of our own, so that every awk writes the same corpus.
function below(bound) {
    state = state * 48271 % 2147483647
    return state % bound
}

function chance(percent) {
    return below(100) < percent
}

# Splits a random entry of a list into the global array `word`.
function pick(list,    entries) {
    split(entries[1 + below(split(list, entries, " "))], word, ":")
}

function nth(list, n,    items) {
    split(list, items, " ")
    return items[n]
}

# `form` counts masculine, feminine, neuter and plural, first in the nominative, then the accusative, then the dative.
function noun_phrase(noun_en, noun_de, form,    kind, ending) {
    kind = below(form % 4 == 0 ? 2 : 3)
    if (kind == 0) {
        en = "the"
        de = nth("der die das die  den die das die  dem der dem den", form)
        ending = nth("e e e en  en e e en  en en en en", form)
    } else {
        en = kind == 1 ? "my" : "a"
        de = (kind == 1 ? "m" : "") nth("ein eine ein eine  einen eine ein eine  einem einer einem einen", form)
        ending = nth("er e es en  en e es en  en en en en", form)
    }
    if (chance(45)) {
        pick(ADJECTIVES)
        en = en " " word[1]
        de = de " " word[2] ending
    }
    en = en " " noun_en
    de = de " " noun_de
    sub(/^a [aeiou]/, "an" substr(en, 2, 2), en)
}

function common_phrase(nouns, grammatical_case, plural) {
    pick(nouns)
    noun_phrase(word[1 + plural], word[3 + plural], grammatical_case + (plural ? 4 : index("mfn", word[5])))
}

# Rare nouns are plural, where German shows no gender: the model never sees these words, so it could not know theirs.
function object_phrase() {
    if (!has_rare_word && chance(12)) {
        has_rare_word = 1
        pick(RARE_NOUNS)
        noun_phrase(word[1], word[2], ACCUSATIVE + 4)
    } else {
        common_phrase(BEINGS " " THINGS, ACCUSATIVE, chance(30))
    }
}

# The finite verb comes second in a main clause, even after an adverb, and last in a subordinate one.
function clause(order,    plural, subject_en, subject_de, verb_en, finite, nonfinite, tense, object_en, middle) {
    plural = chance(35)
    common_phrase(BEINGS, NOMINATIVE, plural)
    subject_en = en
    subject_de = de
    pick(VERBS)
    tense = below(4)
    if (tense == 0) {
        verb_en = (plural ? "have " : "has ") word[3]
        finite = plural ? "haben" : "hat"
        nonfinite = " " word[6]
    } else if (tense == 1) {
        verb_en = "must " word[1]
        finite = plural ? "müssen" : "muss"
        nonfinite = " " word[4]
    } else {
        verb_en = word[2 - plural]
        finite = word[5 - plural]
    }
    object_phrase()
    object_en = en
    middle = de
    if (order != "subordinate" && chance(30)) {
        common_phrase(PLACES, DATIVE, 0)
        object_en = object_en " behind " en
        middle = middle " hinter " de
    }
    en = subject_en " " verb_en " " object_en
    if (order == "main")
        de = subject_de " " finite " " middle nonfinite
    else if (order == "inverted")
        de = finite " " subject_de " " middle nonfinite
    else
        de = subject_de " " middle nonfinite " " finite
}

function finished(text) {
    return toupper(substr(text, 1, 1)) substr(text, 2) " ."
}

function sentence(    kind, first_en, first_de) {
    has_rare_word = 0
    kind = below(4)
    if (kind == 0) {
        clause("inverted")
        pick(ADVERBS)
        en = word[1] " " en
        de = word[2] " " de
    } else if (kind == 1) {
        common_phrase(BEINGS, NOMINATIVE, 0)
        pick(SAYINGS)
        first_en = en " " word[1] " " word[2]
        first_de = de " " word[3] " , " word[4]
        clause("subordinate")
        en = first_en " " en
        de = first_de " " de
    } else {
        clause("main")
    }
    en = finished(en)
    de = finished(de)
}

function write_part(name, pairs) {
    while (pairs > 0) {
        sentence()
        if (!(en in seen)) {
            seen[en]
            print en > (name ".en")
            print de > (name ".de")
            pairs--
        }
    }
}

function write_dictionary(    entries, count, i) {
    print "en\tde" > "dictionary.tsv"
    count = split(RARE_NOUNS, entries, " ")
    for (i = 1; i <= count; i++) {
        sub(":", "\t", entries[i])
        print entries[i] > "dictionary.tsv"
    }
}

BEGIN {
    NOMINATIVE = 0; ACCUSATIVE = 4; DATIVE = 8
    BEINGS = "man:men:Mann:Männer:m dog:dogs:Hund:Hunde:m teacher:teachers:Lehrer:Lehrer:m king:kings:König:Könige:m " \
        "woman:women:Frau:Frauen:f cat:cats:Katze:Katzen:f aunt:aunts:Tante:Tanten:f goat:goats:Ziege:Ziegen:f " \
        "child:children:Kind:Kinder:n horse:horses:Pferd:Pferde:n girl:girls:Mädchen:Mädchen:n"
    THINGS = "apple:apples:Apfel:Äpfel:m key:keys:Schlüssel:Schlüssel:m hat:hats:Hut:Hüte:m " \
        "flower:flowers:Blume:Blumen:f bottle:bottles:Flasche:Flaschen:f lamp:lamps:Lampe:Lampen:f " \
        "book:books:Buch:Bücher:n boat:boats:Boot:Boote:n egg:eggs:Ei:Eier:n"
    PLACES = "tree:trees:Baum:Bäume:m tower:towers:Turm:Türme:m bridge:bridges:Brücke:Brücken:f " \
        "church:churches:Kirche:Kirchen:f house:houses:Haus:Häuser:n castle:castles:Schloss:Schlösser:n"
    ADJECTIVES = "small:klein big:groß old:alt new:neu beautiful:schön black:schwarz white:weiß strange:seltsam"
    VERBS = "see:sees:seen:sehen:sieht:gesehen find:finds:found:finden:findet:gefunden " \
        "buy:buys:bought:kaufen:kauft:gekauft carry:carries:carried:tragen:trägt:getragen " \
        "paint:paints:painted:malen:malt:gemalt wash:washes:washed:waschen:wäscht:gewaschen " \
        "hide:hides:hidden:verstecken:versteckt:versteckt forget:forgets:forgotten:vergessen:vergisst:vergessen"
    ADVERBS = "today:heute now:jetzt perhaps:vielleicht sometimes:manchmal unfortunately:leider"
    SAYINGS = "knows:that:weiß:dass says:that:sagt:dass laughs:because:lacht:weil asks:whether:fragt:ob"
    RARE_NOUNS = "acorns:Eicheln anvils:Ambosse aprons:Schürzen badgers:Dachse barrels:Fässer beavers:Biber " \
        "beetles:Käfer blackberries:Brombeeren blankets:Decken bracelets:Armbänder brooms:Besen buckets:Eimer " \
        "bumblebees:Hummeln butterflies:Schmetterlinge candles:Kerzen caterpillars:Raupen cherries:Kirschen " \
        "chestnuts:Kastanien chisels:Meißel cucumbers:Gurken curtains:Vorhänge daisies:Gänseblümchen " \
        "dragonflies:Libellen drums:Trommeln dumplings:Knödel envelopes:Umschläge feathers:Federn ferns:Farne " \
        "ferries:Fähren figs:Feigen flutes:Flöten funnels:Trichter geese:Gänse gloves:Handschuhe harps:Harfen " \
        "hedgehogs:Igel helmets:Helme herons:Reiher horseshoes:Hufeisen jugs:Krüge ladders:Leitern " \
        "lanterns:Laternen lizards:Eidechsen lobsters:Hummer magpies:Elstern marbles:Murmeln mirrors:Spiegel " \
        "moles:Maulwürfe mushrooms:Pilze needles:Nadeln onions:Zwiebeln owls:Eulen oysters:Austern " \
        "pancakes:Pfannkuchen parrots:Papageien peaches:Pfirsiche peacocks:Pfauen pears:Birnen pencils:Bleistifte " \
        "pillows:Kissen plums:Pflaumen pumpkins:Kürbisse raccoons:Waschbären radishes:Radieschen " \
        "raspberries:Himbeeren ravens:Raben saddles:Sättel screws:Schrauben seagulls:Möwen shovels:Schaufeln " \
        "sledges:Schlitten slippers:Pantoffeln snails:Schnecken sparrows:Spatzen spoons:Löffel " \
        "squirrels:Eichhörnchen storks:Störche suitcases:Koffer swans:Schwäne teapots:Teekannen " \
        "thimbles:Fingerhüte toads:Kröten torches:Fackeln trumpets:Trompeten tulips:Tulpen turnips:Rüben " \
        "turtles:Schildkröten umbrellas:Regenschirme violins:Geigen walnuts:Walnüsse wheelbarrows:Schubkarren " \
        "whistles:Pfeifen wigs:Perücken woodpeckers:Spechte"

    state = 20190
    write_part("test", 300)
    write_part("valid", 300)
    write_part("train", 10000)
    write_dictionary()
}
