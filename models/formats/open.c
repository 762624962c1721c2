#include "models/formats/open.h"

#include "core/base/span.h"
#include "core/io/file.h"
#include "models/formats/checkpoint/checkpoint.h"
#include "models/formats/huggingface/folder.h"
#include "models/formats/huggingface/hub.h"
#include "models/formats/huggingface/huggingface.h"
#include "models/formats/huggingface/weights.h"
#include "models/formats/release/release.h"

bool model_file_check_path(const char *path, Error *err)
{
    AUTO(hub_address_free) HubAddress address = {0};
    if (hub_is_address(path))
        return hub_address_parse(path, &address, err);
    if (path_is_folder(path))
        return huggingface_check_folder(path, err);
    Span name = span_of(path);
    const bool is_page = span_drop_prefix(&name, "https://huggingface.co/");
    if (!path_exists(path) && hub_is_name(name.data) && (is_page || !strchr(path, '.')))
        return fail(err, "%s: No such file or directory; for the model on the hub, write hf:%s", path, name.data);
    if (span_ends_with(name, ".safetensors") || strcmp(path_name(path), HF_PICKLE) == 0)
        return fail(err, "%s: holds only weights; give the folder that has it and " HF_CONFIG, path);
    return path_check_readable(path, err);
}

ModelFile *model_file_open(const char *path, Error *err)
{
    if (hub_is_address(path)) {
        AUTO_FREE char *folder = hub_locate(path, err);
        return folder ? model_file_open_as(&huggingface_format, folder, err) : NULL;
    }
    const ModelFormat *format = path_is_release(path)       ? &release_format
                                : path_is_huggingface(path) ? &huggingface_format
                                                            : &checkpoint_format;
    return model_file_open_as(format, path, err);
}

ModelFile *model_file_open_unquantized(const char *path, Error *err)
{
    if (!path_is_release(path))
        return model_file_open(path, err);
    error_set(err, ERROR_FAILED,
              "%s: is an int8 release, which only translates; give the checkpoint that it was made from", path);
    return NULL;
}
