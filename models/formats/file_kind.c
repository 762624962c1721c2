#include "models/formats/file_kind.h"

#include "core/base/memory.h"
#include "core/base/span.h"
#include "core/io/resumable_file.h"
#include "models/formats/release/release.h"
#include "models/formats/torch/torch_file.h"

#include <fnmatch.h>

/* A checkpoint that is damaged, or too new to read, is still known by its name. */
static FileKind torch_kind(const char *path)
{
    AUTO(torch_close) TorchFile file = {0};
    if (!torch_open(&file, path, &(Error){0}))
        return fnmatch("*_step_[0-9]*.pt", path, 0) == 0 ? FILE_CHECKPOINT : FILE_OTHER;
    const Value *optimizer = dict_get(file.pickle.root, "optim");
    return optimizer && !value_is(optimizer, VALUE_NONE) ? FILE_CHECKPOINT : FILE_MODEL;
}

static FileKind kind_by_signature(const char *path, Span head)
{
    static const struct {
        const char *signature;
        FileKind kind;
    } signatures[] = {
        {RELEASE_MAGIC, FILE_MODEL},   {"SQLite format 3", FILE_DATABASE}, {"\x28\xb5\x2f\xfd", FILE_COMPRESSED},
        {"\x1f\x8b", FILE_COMPRESSED}, {PIECE_SIGNATURE, FILE_UNFINISHED},
    };
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (span_starts_with(head, signatures[i].signature))
            return signatures[i].kind;
    if (span_starts_with(head, "PK\x03\x04") || span_starts_with(head, "\x80\x02"))
        return torch_kind(path);
    /* The weights that OpenNMT-py 3.5 keeps beside a checkpoint: a 64-bit size, and then JSON. */
    return head.size >= 10 && memcmp(head.data + 4, "\0\0\0\0{\"", 6) == 0 ? FILE_CHECKPOINT : FILE_OTHER;
}

FileKind file_kind(const char *path)
{
    AUTO(input_close) InputFile file = {0};
    char head[16];
    if (!path_is_file(path) || !input_open(&file, path, &(Error){0}))
        return FILE_OTHER;
    const size_t size = MIN(file.size, sizeof head);
    return input_read(&file, 0, head, size, &(Error){0}) ? kind_by_signature(path, (Span){head, size}) : FILE_OTHER;
}

const char *file_kind_name(FileKind kind)
{
    static const char *const names[] = {
        [FILE_OTHER] = "a file",
        [FILE_CHECKPOINT] = "a training checkpoint",
        [FILE_MODEL] = "a model",
        [FILE_DATABASE] = "a SQLite database",
        [FILE_COMPRESSED] = "part of a data set, or compressed text",
        [FILE_UNFINISHED] = "part of an unfinished translation",
    };
    return names[kind];
}
