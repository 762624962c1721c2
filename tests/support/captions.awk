# Writes a synthetic corpus of tokenised English and German captions into the current folder: train.en, train.de, test.en
# and test.de. A very small model learns it in a few hundred steps, and it has what the tests need of such a model:
# - Rare words, which the vocabularies leave out, so that the model writes <unk>. "barrel" and "fass" are among them.
# - One phrase, "outside", for which greedy search and beam search choose different translations.
# - One sentence, "a man laughs .", whose greedy translation repeats a word for ever.

# A generator of our own, so that every awk writes the same corpus.
function below(bound) {
    state = state * 48271 % 2147483647
    return state % bound
}

# Splits a random entry of a list, "a:b|c:d", into the global array `entry`.
function pick(list,    entries) {
    split(entries[1 + below(split(list, entries, "|"))], entry, ":")
}

function with_rare_word(phrase,    at, letters, word) {
    if (!(at = index(phrase, "*")))
        return phrase
    for (letters = 6; letters > 0; letters--)
        word = word sprintf("%c", 97 + below(26))
    return substr(phrase, 1, at - 1) word substr(phrase, at + 1)
}

# Appends a random entry of a list to the sentence. A * becomes a new rare word.
function add(list) {
    pick(list)
    en = en " " with_rare_word(entry[1])
    de = de " " with_rare_word(entry[2])
}

function caption() {
    en = de = ""
    add(SUBJECTS)
    if (below(4))
        add(ACTIONS)
    if (below(5))
        add(PLACES)
    add(".:.")
}

function write(name) {
    print substr(en, 2) >(name ".en")
    print substr(de, 2) >(name ".de")
}

BEGIN {
    state = 1
    SUBJECTS = "a man:ein mann|a woman:eine frau|a boy:ein junge|a dog:ein hund|the woman:die frau|a girl:ein mädchen|" \
        "a brown dog:ein brauner hund|a young woman:eine junge frau|a *:ein *"
    ACTIONS = "runs:rennt|sits:sitzt|swims:schwimmt|is running:läuft|is standing:steht|is sitting:sitzt|" \
        "has a hat:hat einen hut|feeds a *:füttert ein *|greets Mr. *:grüßt herrn *"
    # Greedy search takes "im", which is twice as likely as "draußen". Beam search finds that no phrase after it is.
    OUTSIDE = "outside:draußen|outside:draußen|outside:draußen|outside:im freien|outside:im grünen|outside:im garten|" \
        "outside:im hof|outside:im park|outside:im feld"
    PLACES = "in the water:im wasser|through the grass:durch das gras|in a red dress:in einem roten kleid|" \
        "in a red shirt:in einem roten hemd|in a * shirt:in einem * hemd|on a table:auf einem tisch|on a *:auf einem *|" \
        "with a *:mit einem *|with an * in the water:mit einem * im wasser|with a hat:mit einem hut"
    PLACES = PLACES "|" PLACES "|" OUTSIDE

    for (line = 0; line < 200; line++) {
        caption()
        write("test")
    }
    for (line = 0; line < 4000; line++) {
        caption()
        write("train")
    }
    for (line = 0; line < 100; line++) {
        en = " a man laughs ."
        for (de = " ein mann lacht ha"; below(6); )
            de = de " ha"
        de = de " ."
        write("train")
    }
    en = " a man on a barrel ."
    de = " ein mann auf einem fass ."
    write("train")
    write("train")
}
