/* Converts between a model's header and the configurations of a `transformers` folder, by its family's tables. */
#pragma once

#include "models/formats/huggingface/family.h"

/* By config.json in the folder at `path`. The message for an unsupported model_type calls the model `name`. */
const Family *hf_family_of_folder(const char *path, const char *name, Error *err);
/* The one that can hold this model, or NULL. */
const Family *hf_family_of_model(const ModelHeader *header);

/* Sets the spec, the codec and the search defaults. On failure too, the caller frees the codec. */
bool hf_config_read(const Family *family, const char *path, ModelHeader *header, Error *err);
/* Refuses an encoder or a classifier, which has the same model_type as the whole model. */
void hf_check_architecture(HfFolder *folder);
/* From an object of settings for `generate`. */
SearchDefaults hf_search_defaults(const json_t *generation);
/* config.json and generation_config.json. */
json_t *hf_config_create(const Family *family, const ModelHeader *header);
json_t *hf_generation_config_create(const Family *family, const ModelHeader *header);

/* What `transformers` calls a tensor. To be freed. */
char *hf_tensor_name(const Family *family, const ModelSpec *spec, const TensorInfo *tensor);
/* It stores the output layer's bias as [1, words]. */
static inline bool hf_is_row_vector(const TensorInfo *tensor)
{
    return tensor->component == COMPONENT_OUTPUT && tensor->rank == 1;
}
