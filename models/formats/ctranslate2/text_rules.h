/* The text.json of an export: what another program must do to text, besides applying the tokenizers. */
#pragma once

#include "tokenizers/codec.h"

/* Appends the file's contents. `prefixes` are tokens between spaces. */
bool text_rules_to_json(const Codec *codec, const Span prefixes[SIDE_COUNT], Buffer *text, Error *err);
