#include "models/formats/open.h"

#include "models/formats/checkpoint/checkpoint.h"
#include "models/formats/huggingface/huggingface.h"
#include "models/formats/release/release.h"

ModelFile *model_file_open(const char *path, Error *err)
{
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
