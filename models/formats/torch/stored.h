/* A tensor stored in a file: its type, shape and strides, and reading it as float32. */
#pragma once

#include "core/io/zip.h"
#include "tokenizers/vocab.h"

enum { MAX_RANK = 3 };

typedef enum ElementType { ELEMENT_OTHER, ELEMENT_U8, ELEMENT_F16, ELEMENT_BF16, ELEMENT_F32, ELEMENT_F64 } ElementType;

/* A range of bytes that one or more tensors are views of. */
typedef struct Storage {
    const InputFile *file;
    uint64_t size;
    const ZipReader *zip; /* with it, the bytes are `entry` and have a checksum; without, they start at `offset` */
    int32_t entry;
    uint64_t offset;
} Storage;

/* All zero for a tensor that is not there. */
typedef struct StoredTensor {
    Storage storage;
    ElementType type;
    int rank;
    uint64_t first, shape[MAX_RANK], strides[MAX_RANK]; /* in elements */
} StoredTensor;

/* Whether the view lies within its storage and is no larger than it. The other functions need that. */
bool stored_is_sound(const StoredTensor *tensor);
uint64_t stored_count(const StoredTensor *tensor);
/* The strides of a tensor without gaps. */
void stored_set_dense_strides(StoredTensor *tensor);

/* Whether it holds floating-point numbers in this shape. */
bool stored_has_shape(const StoredTensor *tensor, int rank, const int *shape);

bool storage_read(const Storage *storage, void *bytes, Error *err);
/* As dense float32. */
bool stored_read(const StoredTensor *tensor, float *values, Error *err);
/* Sets whether the two hold the same values. */
bool stored_compare(const StoredTensor *a, const StoredTensor *b, bool *equal, Error *err);

/* Stored tensors by name. Zero is empty. */
typedef struct TensorTable {
    Vocab *names; /* a name's id is its tensor's index */
    StoredTensor *items;
    int32_t count;
    size_t capacity;
} TensorTable;

/* The place for a new tensor, or NULL if the name is taken. */
StoredTensor *tensor_table_add(TensorTable *table, Span name);
const StoredTensor *tensor_table_find(const TensorTable *table, const char *name);
void tensor_table_free(TensorTable *table);

/* Mixes the size and the last few kilobytes of a file into `hash`, for a file that has no checksums. */
bool hash_file_end(const InputFile *file, uint64_t *hash, Error *err);
