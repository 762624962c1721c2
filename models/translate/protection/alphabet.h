/* The characters that a model can read, and the search for those that it cannot, and for emoji. */
#pragma once

#include "models/translate/protection/requirements.h"

typedef struct Alphabet {
    uint8_t *known;  /* a bit for each code point */
    bool any_case;   /* a letter is known if its lower case is */
    bool spells_all; /* no letter counts as unknown */
    bool reads_tags; /* such as >>deu<< */
} Alphabet;

/* A subword model's source vocabulary decides, and a character that only its bytes can spell is unknown. A word model's
 * two vocabularies do: its unknown words are left to -replace_unk. */
Alphabet alphabet_of(const Codec *codec);
void alphabet_free(Alphabet *alphabet);
bool alphabet_has(const Alphabet *alphabet, int32_t code);
/* Whether the vocabulary has any of the text's letters, whatever `spells_all` says. */
bool alphabet_has_any_letter(const Alphabet *alphabet, Span text);

/* A word with an unknown letter is protected whole. So is one with an unknown symbol inside, as in C:\dir\file.
 * Typographic punctuation and ligatures are known if their plain forms are. */
void find_unknown(const Alphabet *alphabet, Span text, ByteRange gap, Requirements *found);
/* The first <unk> from `start` on. */
bool find_unk_token(Span text, size_t start, ByteRange *found);
/* Whole sequences, with their joiners, skin tones and keycaps. */
void find_emoji(Span text, ByteRange gap, Requirements *found);
