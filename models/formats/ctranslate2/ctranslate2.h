/* The export of a model that was trained from scratch: a checkpoint for CTranslate2's OpenNMT-py converter, beside
 * the tokenizers and vocabularies as files of their own. docs/development/formats/exports.md gives the layout. */
#pragma once

#include "models/formats/model_file.h"

bool path_is_ctranslate2_export(const char *folder);

/* `prefixes` are the tokens, between spaces, that go before each side's sentences. An older export is untouched until
 * all the new files are durable, and a folder that has the checkpoint is complete. A network that CTranslate2 cannot
 * run is written too, with a warning. */
bool ctranslate2_export(ModelFile *source, const Span prefixes[SIDE_COUNT], const char *folder, bool overwrite,
                        Error *err);
