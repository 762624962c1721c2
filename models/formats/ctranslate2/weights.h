/* The checkpoint of an export, fitted to what CTranslate2's converter assumes. */
#pragma once

#include "core/io/file.h"
#include "models/formats/model_file.h"

/* Writes the weights that translate, without the training state. Warns of each option that the converter lacks. */
bool ctranslate2_write_weights(ModelFile *source, OutputFile *file, Error *err);
