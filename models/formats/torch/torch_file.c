#include "models/formats/torch/torch_file.h"

#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/base/span.h"
#include "models/formats/torch/pickle_writer.h"

#include <stdio.h>

enum { MAX_PICKLE = 1 << 28, FIRST_LEGACY_READ = 1 << 20, MAX_KEY = 64 };

/* The items of a storage's persistent id, and the arguments that rebuild a tensor. */
enum { ID_KIND = 0, ID_CLASS = 1, ID_KEY = 2, ID_COUNT = 4, ID_VIEW = 5 };
enum { TENSOR_STORAGE, TENSOR_FIRST, TENSOR_SHAPE, TENSOR_STRIDES };

/* The legacy container's first pickle is this number. */
static const char legacy_magic[] = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";

typedef struct StorageClass {
    const char *name;
    ElementType type;
    uint64_t element_size;
} StorageClass;

static const StorageClass storage_classes[] = {
    {"FloatStorage", ELEMENT_F32, 4},  {"HalfStorage", ELEMENT_F16, 2},  {"BFloat16Storage", ELEMENT_BF16, 2},
    {"DoubleStorage", ELEMENT_F64, 8}, {"ByteStorage", ELEMENT_U8, 1},   {"BoolStorage", ELEMENT_OTHER, 1},
    {"CharStorage", ELEMENT_OTHER, 1}, {"IntStorage", ELEMENT_OTHER, 4}, {"ShortStorage", ELEMENT_OTHER, 2},
    {"LongStorage", ELEMENT_OTHER, 8},
};

static const StorageClass *class_of(const Value *id)
{
    for (size_t i = 0; i < COUNT_OF(storage_classes); i++)
        if (value_spells(list_item(id, ID_CLASS), storage_classes[i].name))
            return &storage_classes[i];
    return NULL;
}

static bool as_size(const Value *value, uint64_t *size)
{
    if (!value_is(value, VALUE_INT) || value->integer < 0)
        return false;
    *size = value->integer;
    return true;
}

static bool storage_size(const Value *id, uint64_t *size)
{
    const StorageClass *class = class_of(id);
    return class && as_size(list_item(id, ID_COUNT), size) && !__builtin_mul_overflow(*size, class->element_size, size);
}

/* Keys are numbers. One long string, referred to over and over, could otherwise take hours to look up. */
static Span storage_key(const Value *key)
{
    Span text = value_text(key);
    return (Span){text.data, MIN(text.size, MAX_KEY)};
}

static bool fail_foreign(const TorchFile *file, Error *err)
{
    return fail(err, "%s: is not a checkpoint, the .pt file that training saves", file->input.path);
}

static bool fail_too_large(const TorchFile *file, Error *err)
{
    return fail(err, "%s: its pickle is larger than the limit of %d MB", file->input.path, MAX_PICKLE >> 20);
}

static bool read_entry(TorchFile *file, int32_t entry, Buffer *bytes, Error *err)
{
    uint64_t size = file->zip.entries[entry].size;
    if (size > MAX_PICKLE)
        return fail_too_large(file, err);
    char *contents = buffer_try_extend(bytes, size, file->input.path, err);
    return contents && zip_read(&file->zip, entry, contents, err);
}

static bool check_byte_order(TorchFile *file, int32_t entry, Error *err)
{
    AUTO(buffer_free) Buffer order = {0};
    return read_entry(file, entry, &order, err) &&
           (span_equal(buffer_span(&order), span_of("little")) ||
            fail(err, "%s: was saved on a big-endian machine, which is not supported", file->input.path));
}

static bool open_zip(TorchFile *file, Error *err)
{
    const ZipReader *zip = &file->zip;
    if (!zip_open(&file->zip, &file->input, err))
        return false;
    /* All entries lie in one folder, of any name. */
    const Span first = zip->entries[0].name;
    const char *slash = memchr(first.data, '/', first.size);
    AUTO_FREE char *folder = mem_format("%.*s", slash ? (int)(slash + 1 - first.data) : 0, first.data);

    int32_t pickle_entry = NO_ID;
    file->storages = mem_alloc(zip->count, sizeof *file->storages);
    for (int32_t i = 0; i < zip->count; i++) {
        Span name = zip->entries[i].name;
        file->identity = random_derive(file->identity, zip->entries[i].size << 32 ^ zip->entries[i].crc);
        if (!span_drop_prefix(&name, folder))
            continue;
        if (span_equal(name, span_of("data.pkl")))
            pickle_entry = i;
        else if (span_drop_prefix(&name, "data/"))
            file->storages[vocab_add(file->keys, name)] = (Storage){&file->input, zip->entries[i].size, zip, i};
        else if (span_equal(name, span_of("byteorder")) && !check_byte_order(file, i, err))
            return false;
    }
    if (pickle_entry == NO_ID)
        return fail_foreign(file, err);
    if (!read_entry(file, pickle_entry, &file->pickle_bytes, err))
        return false;
    Cursor cursor = {buffer_span(&file->pickle_bytes)};
    return pickle_parse(&file->pickle, &cursor, err) || fail_within(err, "%s", file->input.path);
}

/* The magic number, a version and a description of the machine; then the object, and the keys of its storages. */
static bool parse_legacy_pickles(TorchFile *file, Cursor *cursor, Pickle *keys, Error *err)
{
    for (int i = 0; i < 3; i++) {
        AUTO(pickle_free) Pickle skipped = {0};
        if (!pickle_parse(&skipped, cursor, err))
            return false;
    }
    return pickle_parse(&file->pickle, cursor, err) && pickle_parse(keys, cursor, err);
}

/* Nothing says how long the pickles are, so this reads more of the file until they fit. */
static bool read_legacy_pickles(TorchFile *file, Pickle *keys, uint64_t *end, Error *err)
{
    Buffer *bytes = &file->pickle_bytes;
    uint64_t limit = MIN(file->input.size, MAX_PICKLE);
    for (;;) {
        size_t had = bytes->size, more = MIN(limit - had, MAX(3 * had, FIRST_LEGACY_READ));
        char *next = buffer_try_extend(bytes, more, file->input.path, err);
        if (!next || !input_read(&file->input, had, next, more, err))
            return false;
        Cursor cursor = {buffer_span(bytes)};
        if (parse_legacy_pickles(file, &cursor, keys, err)) {
            *end = bytes->size - cursor.rest.size;
            return true;
        }
        if (cursor.failed && bytes->size == MAX_PICKLE)
            return fail_too_large(file, err);
        if (!cursor.failed || bytes->size == limit)
            return fail_within(err, "%s", file->input.path);
        pickle_free(&file->pickle);
        pickle_free(keys);
    }
}

/* The storages follow the pickles in the order of `keys`, each after an 8-byte count. */
static bool place_legacy_storages(TorchFile *file, const Value *keys, uint64_t offset)
{
    const Pickle *pickle = &file->pickle;
    file->storages = mem_alloc(pickle->persistent_count, sizeof *file->storages);
    for (size_t i = 0; i < pickle->persistent_count; i++) {
        const Value *id = pickle->persistent[i]->arguments;
        if (value_spells(list_item(id, ID_KIND), "module")) /* old files hold the source of each pickled class */
            continue;
        if (!storage_size(id, &file->storages[vocab_add(file->keys, storage_key(list_item(id, ID_KEY)))].size))
            return false;
    }
    for (size_t i = 0; i < list_size(keys); i++) {
        int32_t index = vocab_find(file->keys, storage_key(list_item(keys, i)));
        offset += sizeof(uint64_t);
        if (index == NO_ID || offset > file->input.size || file->storages[index].size > file->input.size - offset)
            return false;
        file->storages[index].file = &file->input;
        file->storages[index].offset = offset;
        offset += file->storages[index].size;
    }
    return offset == file->input.size;
}

static bool open_legacy(TorchFile *file, Error *err)
{
    AUTO(pickle_free) Pickle keys = {0};
    uint64_t end;
    bool ok = read_legacy_pickles(file, &keys, &end, err) &&
              (place_legacy_storages(file, keys.root, end) ||
               fail(err, "%s: the file is cut short or damaged: its size is not that of its tensors; copy it again",
                    file->input.path));
    file->identity = span_hash(buffer_span(&file->pickle_bytes), 0);
    return ok && hash_file_end(&file->input, &file->identity, err);
}

bool torch_open(TorchFile *file, const char *path, Error *err)
{
    char start[32] = "";
    file->keys = vocab_create();
    if (!input_open(&file->input, path, err) ||
        !input_read(&file->input, 0, start, MIN(file->input.size, sizeof start), err))
        return false;
    if (cursor_uint(&(Cursor){{start, sizeof start}}, 4) == ZIP_LOCAL_SIGNATURE)
        return open_zip(file, err);
    if (memmem(start, sizeof start, legacy_magic, sizeof legacy_magic - 1))
        return open_legacy(file, err);
    return file->input.size ? fail_foreign(file, err) : fail(err, "%s: is empty, not a checkpoint", path);
}

void torch_drop_pickle(TorchFile *file)
{
    pickle_free(&file->pickle);
    buffer_free(&file->pickle_bytes);
}

void torch_close(TorchFile *file)
{
    torch_drop_pickle(file);
    zip_close(&file->zip);
    vocab_free(file->keys);
    free(file->storages);
    input_close(&file->input);
}

/* The arguments, if `value` is a call of this function. */
static const Value *arguments_of(const Value *value, const char *function)
{
    return value_is(value, VALUE_OBJECT) && value_spells(value->callee, function) ? value->arguments : NULL;
}

static bool find_storage(const TorchFile *file, const Value *reference, StoredTensor *tensor)
{
    const Value *id = value_is(reference, VALUE_PERSISTENT) ? reference->arguments : NULL;
    int32_t index = vocab_find(file->keys, storage_key(list_item(id, ID_KEY)));
    uint64_t size;
    if (index == NO_ID || !storage_size(id, &size) || value_is_true(list_item(id, ID_VIEW)))
        return false;
    tensor->storage = file->storages[index];
    tensor->type = class_of(id)->type;
    return tensor->storage.file && tensor->storage.size == size;
}

bool torch_tensor(const TorchFile *file, const Value *value, StoredTensor *tensor)
{
    const Value *wrapped = list_item(arguments_of(value, "_rebuild_parameter"), 0);
    const Value *arguments = arguments_of(wrapped ? wrapped : value, "_rebuild_tensor_v2");
    const Value *shape = list_item(arguments, TENSOR_SHAPE), *strides = list_item(arguments, TENSOR_STRIDES);
    StoredTensor found = {.rank = (int)list_size(shape)};
    if (found.rank > MAX_RANK || !find_storage(file, list_item(arguments, TENSOR_STORAGE), &found) ||
        !as_size(list_item(arguments, TENSOR_FIRST), &found.first))
        return false;
    for (int i = 0; i < found.rank; i++)
        if (!as_size(list_item(shape, i), &found.shape[i]) || !as_size(list_item(strides, i), &found.strides[i]))
            return false;
    if (!stored_is_sound(&found))
        return false;
    *tensor = found;
    return true;
}

bool torch_read_bytes(const TorchFile *file, const Value *value, Buffer *bytes, Error *err)
{
    StoredTensor tensor;
    if (!value)
        return true;
    if (!torch_tensor(file, value, &tensor) || tensor.type != ELEMENT_U8)
        return fail(err, "%s: the file is damaged: a section of it is missing", file->input.path);
    char *contents = buffer_try_extend(bytes, tensor.storage.size, file->input.path, err);
    return contents && storage_read(&tensor.storage, contents, err);
}

bool torch_verify(const TorchFile *file, Error *err)
{
    for (int32_t i = 0; i < file->zip.count; i++)
        if (!zip_read(&file->zip, i, NULL, err))
            return false;
    return true;
}

static void put_sizes(Buffer *out, const uint64_t *sizes, int count)
{
    put_opcode(out, OP_MARK);
    for (int i = 0; i < count; i++)
        put_int(out, (int64_t)sizes[i]);
    put_opcode(out, OP_TUPLE);
}

void torch_put_tensor(Buffer *out, ElementType type, size_t key, int rank, const int *shape)
{
    StoredTensor tensor = {.rank = rank};
    for (int i = 0; i < rank; i++)
        tensor.shape[i] = shape[i];
    stored_set_dense_strides(&tensor);
    char key_text[24];
    snprintf(key_text, sizeof key_text, "%zu", key);

    put_global(out, "torch._utils", "_rebuild_tensor_v2");
    put_opcode(out, OP_MARK);
    put_opcode(out, OP_MARK);
    put_string(out, "storage");
    put_global(out, "torch", type == ELEMENT_F32 ? "FloatStorage" : "ByteStorage");
    put_string(out, key_text);
    put_string(out, "cpu");
    put_int(out, (int64_t)stored_count(&tensor));
    put_opcode(out, OP_TUPLE);
    put_opcode(out, OP_BINPERSID);
    put_int(out, 0);
    put_sizes(out, tensor.shape, rank);
    put_sizes(out, tensor.strides, rank);
    put_bool(out, false);        /* requires_grad */
    put_empty_ordered_dict(out); /* backward hooks */
    put_opcode(out, OP_TUPLE);
    put_opcode(out, OP_REDUCE);
}

bool torch_add_pickle(ZipWriter *zip, Span pickle, Error *err)
{
    return zip_add(zip, "archive/data.pkl", pickle, err) && zip_add(zip, "archive/byteorder", span_of("little"), err) &&
           zip_add(zip, "archive/version", span_of("3\n"), err);
}

bool torch_add_storage(ZipWriter *zip, size_t key, Span bytes, Error *err)
{
    char name[40];
    snprintf(name, sizeof name, "archive/data/%zu", key);
    return zip_add(zip, name, bytes, err);
}
