/* Unicode normalisation (NFC and NFD) with utf8proc. Byte order marks are dropped. Text must be valid UTF-8. */
#pragma once

#include "core/base/bytes.h"

/* Appends `text` in NFC. A run of more than 30 combining marks, which no language has, may be sorted in slices. */
void nfc_append(Buffer *normal, Span text);
/* Returns `text` itself if it is in NFC, and otherwise a normalised copy. Either may overwrite `scratch`. */
Span nfc_view(Span text, Buffer *scratch);
/* Appends one word in NFD, with each accent as a character of its own. */
void nfc_append_decomposed(Buffer *decomposed, Span word);
