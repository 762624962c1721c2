/* The one spelling of text that looks the same: Unicode's form C, with no byte order marks. It takes valid UTF-8. */
#pragma once

#include "core/base/bytes.h"

/* Appends `text` in that form. A run of more than 30 combining marks, which no language has, is ordered in slices. */
void nfc_append(Buffer *normal, Span text);
/* `text` itself where a quick look shows it to be in that form, and otherwise the form, which replaces `scratch`. */
Span nfc_view(Span text, Buffer *scratch);
/* Appends one word in form D, with every accent apart. */
void nfc_append_decomposed(Buffer *decomposed, Span word);
