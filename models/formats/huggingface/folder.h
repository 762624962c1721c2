/* Reading and writing the small files of a `transformers` folder. */
#pragma once

#include "core/base/bytes.h"

#include <jansson.h>

#define HF_CONFIG "config.json"
#define HF_GENERATION_CONFIG "generation_config.json"
#define HF_TOKENIZER_CONFIG "tokenizer_config.json"
#define HF_FAST_TOKENIZER "tokenizer.json"
#define HF_TUNED_PROMPT "ferry_tuned_prompt" /* in config.json: the source's prompt in the last fine-tuning */
#define HF_ADAPTER_CONFIG "adapter_config.json"
#define HF_IS_ADAPTER "is a LoRA adapter, not a whole model; merge it into its model with PEFT's merge_and_unload"
#define HF_UNUSED_PREFIX "<unused " /* of the token for an id that the tokenizer leaves out; no piece has a space */

enum { HF_MAX_SIZE = 1 << 21 }; /* of a vocabulary, or any other dimension */

/* The size of the plain name that `text` begins with, or 0. Such a name can go into a URL or a path as it is. */
size_t hf_name_size(const char *text);
bool hf_is_plain_name(const char *text);
bool hf_has_file(const char *folder, const char *name);

/* A folder being read. The first error is kept and later reads do nothing, so one check of `failed` is enough. */
typedef struct HfFolder {
    const char *path;
    Error *err;
    json_t *config, *generation, *tokenizer; /* the last two may be NULL */
    bool failed;
} HfFolder;

/* Reads the three configurations. Close the folder even if that fails. */
HfFolder hf_folder_open(const char *path, Error *err);
void hf_folder_close(HfFolder *folder);

#define hf_fail(folder, ...)                                                                                           \
    ((folder)->failed ? (void)0 : error_set((folder)->err, ERROR_FAILED, __VA_ARGS__), (folder)->failed = true)
/* Fails with the message that a callee left, after the name of the file. */
void hf_fail_within(HfFolder *folder, const char *name);
/* Fails because of this key of config.json. */
void hf_refuse(HfFolder *folder, const char *key);

/* Fails for the short text that `git clone` leaves in place of a large file where Git LFS is not installed. */
bool hf_check_downloaded(const char *path, Error *err);
bool hf_read_file(HfFolder *folder, const char *name, Buffer *contents);
json_t *hf_read_json(HfFolder *folder, const char *name);
/* NULL if there is no such file. */
json_t *hf_read_optional(HfFolder *folder, const char *name);

/* Values of config.json. A null counts as absent, which gives NULL. */
json_t *hf_get(const HfFolder *folder, const char *key);
int hf_get_integer(HfFolder *folder, const char *key, int least, int most);
bool hf_get_flag(HfFolder *folder, const char *key, bool otherwise);
const char *hf_get_text(HfFolder *folder, const char *key, const char *otherwise);

/* For objects whose keys are token ids. Setting takes over `value`. */
json_t *hf_get_by_id(const json_t *object, json_int_t id);
void hf_set_by_id(json_t *object, json_int_t id, json_t *value);
/* `transformers` looks for an added token anywhere in a line, before SentencePiece does its work. ferry does not. */
void hf_warn_of_added_token(const HfFolder *folder, Span token);

bool hf_write_file(const char *folder, const char *name, Span bytes, Error *err);
/* Takes over `object`. */
bool hf_write_json(const char *folder, const char *name, json_t *object, Error *err);
