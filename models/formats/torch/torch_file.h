/* What torch.save writes, in either container: a pickle, and the storages that its tensors refer to by key. */
#pragma once

#include "models/formats/torch/pickle.h"
#include "models/formats/torch/stored.h"

/* It must not move once open, since storages point into it. */
typedef struct TorchFile {
    InputFile input;
    Pickle pickle;
    Buffer pickle_bytes;
    uint64_t identity; /* differs between files whose contents do; in the legacy container, judging by a sample */

    ZipReader zip; /* zero in the legacy container */
    Vocab *keys;   /* a key's id is its storage's index */
    Storage *storages;
} TorchFile;

/* Opens into a zeroed `file`. Call torch_close either way. */
bool torch_open(TorchFile *file, const char *path, Error *err);
/* Frees the values. Tensors that were looked up can still be read. */
void torch_drop_pickle(TorchFile *file);
void torch_close(TorchFile *file);

/* False unless `value` is a tensor of a type that we read, whose values the file holds. */
bool torch_tensor(const TorchFile *file, const Value *value, StoredTensor *tensor);
/* Appends the whole storage of a tensor of bytes. No `value` means no bytes. */
bool torch_read_bytes(const TorchFile *file, const Value *value, Buffer *bytes, Error *err);
/* Checks every checksum. The legacy container has none. */
bool torch_verify(const TorchFile *file, Error *err);

/* Pickles a dense tensor of ELEMENT_F32 or ELEMENT_U8 that is all of the storage with this key. */
void torch_put_tensor(Buffer *out, ElementType type, size_t key, int rank, const int *shape);
/* Adds the pickle and the entries that PyTorch wants beside it. */
bool torch_add_pickle(ZipWriter *zip, Span pickle, Error *err);
bool torch_add_storage(ZipWriter *zip, size_t key, Span bytes, Error *err);
