/* The families that ferry imports and exports. */
#include "models/formats/huggingface/family.h"

extern const Family marian_family;

const Family *const hf_families[] = {&marian_family, NULL};
