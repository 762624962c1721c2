#include "models/formats/huggingface/folder.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/span.h"
#include "core/io/file.h"
#include "tokenizers/text.h"

enum { MAX_FILE = 1 << 27, MAX_LFS_POINTER = 1024 };

size_t hf_name_size(const char *text)
{
    return text[0] == '.' ? 0 : strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.");
}

bool hf_is_plain_name(const char *text)
{
    return hf_name_size(text) && !text[hf_name_size(text)];
}

bool hf_has_file(const char *folder, const char *name)
{
    AUTO_FREE char *path = mem_format("%s/%s", folder, name);
    return path_exists(path);
}

void hf_fail_within(HfFolder *folder, const char *name)
{
    error_prefix(folder->err, "%s/%s", folder->path, name);
    folder->err->kind = ERROR_FAILED;
    folder->failed = true;
}

bool hf_check_downloaded(const char *path, Error *err)
{
    AUTO(buffer_free) Buffer text = {0};
    return !file_read_whole(path, MAX_LFS_POINTER, &text, &(Error){0}) ||
           !span_starts_with(buffer_span(&text), "version https://git-lfs") ||
           fail(err, "%s: is only a Git LFS pointer; run `git lfs pull` there, or name the model as hf:OWNER/MODEL",
                path);
}

bool hf_read_file(HfFolder *folder, const char *name, Buffer *contents)
{
    AUTO_FREE char *path = mem_format("%s/%s", folder->path, name);
    folder->failed = folder->failed || !hf_check_downloaded(path, folder->err) ||
                     !file_read_whole(path, MAX_FILE, contents, folder->err);
    return !folder->failed;
}

json_t *hf_read_json(HfFolder *folder, const char *name)
{
    AUTO(buffer_free) Buffer text = {0};
    if (!hf_read_file(folder, name, &text))
        return NULL;
    Span json = buffer_span(&text);
    span_drop_prefix(&json, TEXT_BYTE_ORDER_MARK);
    json_error_t error;
    /* A tokenizer without a limit has a model_max_length of 10^30, written as an integer. */
    const size_t flags = strcmp(name, HF_TOKENIZER_CONFIG) == 0 ? JSON_DECODE_INT_AS_REAL : 0;
    json_t *object = json_loadb(json.data, json.size, flags, &error);
    if (!json_is_object(object))
        hf_fail(folder, "%s/%s:%d: is damaged: %s", folder->path, name, object ? 1 : error.line,
                object ? "it is no object" : error.text);
    return object;
}

json_t *hf_read_optional(HfFolder *folder, const char *name)
{
    return hf_has_file(folder->path, name) ? hf_read_json(folder, name) : NULL;
}

HfFolder hf_folder_open(const char *path, Error *err)
{
    HfFolder folder = {path, err};
    folder.config = hf_read_json(&folder, HF_CONFIG);
    folder.generation = hf_read_optional(&folder, HF_GENERATION_CONFIG);
    folder.tokenizer = hf_read_optional(&folder, HF_TOKENIZER_CONFIG);
    return folder;
}

void hf_folder_close(HfFolder *folder)
{
    json_decref(folder->config);
    json_decref(folder->generation);
    json_decref(folder->tokenizer);
}

json_t *hf_get(const HfFolder *folder, const char *key)
{
    json_t *value = json_object_get(folder->config, key);
    return json_is_null(value) ? NULL : value;
}

void hf_refuse(HfFolder *folder, const char *key)
{
    AUTO_FREE char *shown = json_dumps(hf_get(folder, key), JSON_ENCODE_ANY);
    hf_fail(folder, "%s/" HF_CONFIG ": %s is %.60s, which ferry does not support", folder->path, key,
            shown ? shown : "not given");
}

int hf_get_integer(HfFolder *folder, const char *key, int least, int most)
{
    const json_int_t value = json_integer_value(hf_get(folder, key));
    if (json_is_integer(hf_get(folder, key)) && value >= least && value <= most)
        return (int)value;
    hf_refuse(folder, key);
    return least;
}

bool hf_get_flag(HfFolder *folder, const char *key, bool otherwise)
{
    const json_t *value = hf_get(folder, key);
    if (value && !json_is_boolean(value))
        hf_refuse(folder, key);
    return value ? json_is_true(value) : otherwise;
}

const char *hf_get_text(HfFolder *folder, const char *key, const char *otherwise)
{
    const json_t *value = hf_get(folder, key);
    if (value && !json_is_string(value))
        hf_refuse(folder, key);
    return json_is_string(value) ? json_string_value(value) : otherwise;
}

json_t *hf_get_by_id(const json_t *object, json_int_t id)
{
    AUTO_FREE char *key = mem_format("%" JSON_INTEGER_FORMAT, id);
    return json_object_get(object, key);
}

void hf_set_by_id(json_t *object, json_int_t id, json_t *value)
{
    AUTO_FREE char *key = mem_format("%" JSON_INTEGER_FORMAT, id);
    json_object_set_new(object, key, value);
}

void hf_warn_of_added_token(const HfFolder *folder, Span token)
{
    log_warning("%s: has added tokens, such as %.*s, which ferry can write but reads as ordinary text.", folder->path,
                SPAN_ARGS(text_shorten(token, 40)));
}

bool hf_write_file(const char *folder, const char *name, Span bytes, Error *err)
{
    AUTO_FREE char *path = mem_format("%s/%s", folder, name);
    return path_make_folders(path, err) && file_write_whole(path, bytes, err);
}

bool hf_write_json(const char *folder, const char *name, json_t *object, Error *err)
{
    AUTO_FREE char *text = json_dumps(object, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    const bool ok = text ? hf_write_file(folder, name, span_of(text), err)
                         : fail(err, "%s/%s: cannot be written as JSON", folder, name);
    json_decref(object);
    return ok;
}
