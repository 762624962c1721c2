#include "models/formats/open.h"

#include "core/io/file.h"
#include "models/formats/checkpoint/checkpoint.h"
#include "models/formats/huggingface/hub.h"
#include "models/formats/huggingface/huggingface.h"
#include "models/formats/release/release.h"

bool model_file_check_path(const char *path, Error *err)
{
    AUTO(hub_address_free) HubAddress address = {0};
    if (hub_is_address(path))
        return hub_address_parse(path, &address, err);
    if (path_is_folder(path))
        return huggingface_check_folder(path, err);
    if (!path_exists(path) && hub_is_name(path) && !strchr(path, '.'))
        return fail(err, "%s: No such file or directory; for the model on the hub, write hf:%s", path, path);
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
