/* Opens an int8 release, maps it into memory and verifies its checksums. */
#include "models/formats/release/release.h"

#include "core/base/caller.h"
#include "core/io/file.h"
#include "core/io/mount.h"
#include "models/formats/checkpoint/opt.h"
#include "models/formats/release/format.h"

#include <linux/magic.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/vfs.h>

typedef struct Release {
    ModelFile file;
    InputFile input;
    uint64_t *offsets; /* in the file, by the parameter's index */
    uint64_t weights_start;
    Buffer checksums;
    char *image; /* the file in memory, from the first read until a model takes it over */
    bool mapped; /* rather than read */
} Release;

static bool fail_damaged(const char *how, Error *err)
{
    return fail(err, "the release is damaged: %s; copy it or release it again", how);
}

bool path_is_release(const char *path)
{
    AUTO(input_close) InputFile file = {0};
    char start[MAGIC_BYTES];
    Error unused;
    return input_open(&file, path, &unused) && file.size >= MAGIC_BYTES &&
           input_read(&file, 0, start, MAGIC_BYTES, &unused) && memcmp(start, RELEASE_MAGIC, MAGIC_BYTES) == 0;
}

/* Reads one entry of the table. NULL unless it is the first tensor of one of the model's parameters, in its shape. */
static const TensorInfo *match_entry(const Parameters *set, Cursor *table)
{
    const int index = parameters_find(set, cursor_sized(table));
    const uint64_t rank = cursor_varint(table), rows = cursor_varint(table), columns = cursor_varint(table);
    if (index < 0 || table->failed || !parameter_named_by(&set->tensors[index]))
        return NULL;
    const TensorInfo *info = &set->tensors[index];
    return rank == (uint64_t)info->rank && rows == (uint64_t)info->parameter->rows &&
                   columns == (uint64_t)info->parameter->columns
               ? info
               : NULL;
}

static bool place_parameters(Release *release, Cursor table, Error *err)
{
    const Parameters *set = &release->file.network->parameters;
    release->offsets = mem_alloc(set->count, sizeof *release->offsets);
    uint64_t end = release->weights_start;
    for (int i = 0; i < set->count; i++) {
        const TensorInfo *info = match_entry(set, &table);
        if (!info || release->offsets[info->parameter->index])
            return fail_damaged("its tensors are not those of its model", err);
        release->offsets[info->parameter->index] = end;
        end += ROUND_UP(stored_bytes(info), RELEASE_ALIGNMENT);
    }
    if (end != release->input.size)
        return fail_damaged(end > release->input.size ? "it is cut short" : "it runs on past its end", err);
    return release->checksums.size == DIVIDE_UP(end - release->weights_start, CHECKED_BYTES) * sizeof(uint32_t) ||
           fail_damaged("its checksums do not cover its weights", err);
}

/* Messages lack the file. */
static bool parse_header(Release *release, Span header, Error *err)
{
    Span sections[SECTION_COUNT];
    AUTO(pickle_free) Pickle pickle = {0};
    if (!sections_read(header, &release_sections, sections, err) ||
        !pickle_parse(&pickle, &(Cursor){sections[SECTION_MODEL]}, err) ||
        !opt_read_model(pickle.root, &sections[SECTION_CODEC], &release->file.header, err) ||
        !model_file_declare(&release->file, err))
        return false;
    buffer_append(&release->checksums, sections[SECTION_CHECKSUMS]);
    return place_parameters(release, (Cursor){sections[SECTION_TENSORS]}, err);
}

static bool refuse(const Release *release, const char *how, Error *err)
{
    fail_damaged(how, err);
    return fail_within(err, "%s", release->input.path);
}

static bool open_release(ModelFile *file, Error *err)
{
    Release *release = (Release *)file;
    file->weight_type = TYPE_INT8;
    const InputFile *input = &release->input;
    char preamble[PREAMBLE_BYTES] = {0};
    if (!input_open(&release->input, file->path, err) ||
        !input_read(input, 0, preamble, MIN(input->size, sizeof preamble), err))
        return false;
    Cursor cursor = {{preamble, sizeof preamble}};
    if (!span_equal(cursor_take(&cursor, MAGIC_BYTES), span_of(RELEASE_MAGIC)))
        return fail(err, "%s: is not a release of ferry's", input->path);
    const uint64_t size = cursor_uint(&cursor, 8), checksum = cursor_uint(&cursor, 4);
    release->weights_start = ROUND_UP(PREAMBLE_BYTES + MIN(size, input->size), RELEASE_ALIGNMENT);
    if (release->weights_start > input->size)
        return refuse(release, "it is cut short", err);

    const size_t padded = release->weights_start - PREAMBLE_BYTES;
    AUTO_FREE char *header = mem_try_alloc(padded, 1, input->path, err);
    if (!header || !input_read(input, PREAMBLE_BYTES, header, padded, err))
        return false;
    if (checksum_more(0, (Span){header, padded}) != checksum)
        return refuse(release, "its header fails its checksum", err);
    if (!parse_header(release, (Span){header, size}, err))
        return fail_within(err, "%s", input->path);
    file->identity = span_hash(buffer_span(&release->checksums), checksum);
    return true;
}

static void drop_image(Release *release)
{
    if (release->image)
        munmap(release->image, release->input.size);
    release->image = NULL;
}

static void close_release(ModelFile *file)
{
    Release *release = (Release *)file;
    drop_image(release);
    input_close(&release->input);
    buffer_free(&release->checksums);
    free(release->offsets);
}

/* A mapped file gives SIGBUS on a transient read error, as network and FUSE mounts have, and when it is overwritten in
 * place. The second is a risk that only ferry's own process takes, and not a program that calls the library. */
static bool is_safe_to_map(const InputFile *input)
{
    struct statfs system;
    return !caller_current() && fstatfs(input->descriptor, &system) == 0 && system.f_type != FUSE_SUPER_MAGIC &&
           storage_kind(input->path) == STORAGE_DISK;
}

static bool make_image(Release *release, Error *err)
{
    const InputFile *input = &release->input;
    void *image =
        is_safe_to_map(input) ? mmap(NULL, input->size, PROT_READ, MAP_PRIVATE, input->descriptor, 0) : MAP_FAILED;
    release->mapped = image != MAP_FAILED;
    if (!release->mapped)
        image = mmap(NULL, input->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (image == MAP_FAILED)
        return fail(err, "out of memory: %.0f MB for %s", (double)input->size / 1e6, input->path);
    madvise(image, input->size, MADV_HUGEPAGE); /* advice only */
    release->image = image;
    return true;
}

typedef struct Check {
    const Release *release;
    atomic_bool failed;
    Error *err; /* for the first to fail */
} Check;

static void check_part(void *context, int part, int thread)
{
    (void)thread;
    Check *check = context;
    const Release *release = check->release;
    const uint64_t start = release->weights_start + (uint64_t)part * CHECKED_BYTES;
    const size_t size = MIN(release->input.size - start, CHECKED_BYTES);
    Cursor expected = {{release->checksums.data + part * sizeof(uint32_t), sizeof(uint32_t)}};
    if (check->failed)
        return;
    Error err;
    bool ok = release->mapped || input_read(&release->input, start, release->image + start, size, &err);
    if (ok && checksum_more(0, (Span){release->image + start, size}) != cursor_uint(&expected, sizeof(uint32_t)))
        ok = refuse(release, "its weights fail their checksum", &err);
    if (!ok && !atomic_exchange(&check->failed, true))
        *check->err = err;
}

/* Translating the first line would fault in most of the pages anyway, one at a time. This uses all threads. */
static bool check_weights(const Release *release, Device *device, Error *err)
{
    Check check = {release, .err = err};
    const int parts = (int)(release->checksums.size / sizeof(uint32_t));
    if (device)
        device_parallel_for(device, parts, check_part, &check);
    for (int part = 0; part < parts && !device; part++)
        check_part(&check, part, 0);
    return !check.failed;
}

/* `device` is optional, and lends its threads. */
static bool need_image(Release *release, Device *device, Error *err)
{
    if (release->image || (make_image(release, err) && check_weights(release, device, err)))
        return true;
    drop_image(release);
    return false;
}

static bool read_tensor(ModelFile *file, TensorPart part, int index, float *values, Error *err)
{
    Release *release = (Release *)file;
    const TensorInfo *info = &file->header.tensors[index];
    REQUIRE(part == PART_WEIGHTS && info->parameter); /* a release has no position table */
    if (!need_image(release, NULL, err))
        return false;
    const int columns = info->parameter->columns;
    const char *stored = release->image + release->offsets[info->parameter->index];
    if (!info->parameter->quantizable)
        memcpy(values, stored + (size_t)info->first_row * columns * sizeof *values,
               tensor_info_size(info) * sizeof *values);
    else
        for (int row = 0; row < info->shape[0]; row++)
            int8_read_row(stored, columns, info->first_row + row, values + (size_t)row * columns);
    return true;
}

static bool map_parameters(ModelFile *file, Parameters *set, Device *device, DataType precision, Error *err)
{
    Release *release = (Release *)file;
    if (!need_image(release, device, err))
        return false;
    if (precision != TYPE_INT8)
        return true;
    for (const TensorInfo *info = set->tensors; info < set->tensors + set->tensor_count; info++)
        if (info->parameter)
            parameters_map(set, info->parameter, release->image + release->offsets[info->parameter->index]);
    set->mapping = (Span){release->image, release->input.size};
    release->image = NULL;
    return true;
}

const ModelFormat release_format = {sizeof(Release), open_release, close_release, read_tensor, map_parameters};
