/* Quantises a model to int8, and writes it as a release. */
#include "models/formats/release/release.h"

#include "core/io/file.h"
#include "models/formats/checkpoint/opt.h"
#include "models/formats/checkpoint/vocabs.h"
#include "models/formats/release/format.h"
#include "models/formats/torch/pickle_writer.h"

#include <math.h>

/* The weights of the file, as spans of the model's memory: each parameter, and then its padding. */
typedef struct SpanList {
    Span *items;
    size_t count;
} SpanList;

static Span padding_after(size_t size)
{
    static const char zeros[RELEASE_ALIGNMENT];
    return (Span){zeros, ROUND_UP(size, RELEASE_ALIGNMENT) - size};
}

/* A row that is not finite has a scale that is not finite. */
static bool is_finite(const Parameter *parameter)
{
    const int count = parameter->values ? parameter->rows * parameter->columns : parameter->rows;
    for (int i = 0; i < count; i++)
        if (!isfinite(parameter->values
                          ? parameter->values[i]
                          : slab_of(parameter->weights.data, parameter->columns, i)->scales[i % SLAB_ROWS]))
            return false;
    return true;
}

static bool list_tensors(const Parameters *set, Buffer *table, SpanList *weights, Error *err)
{
    for (int i = 0; i < set->tensor_count; i++) {
        const Parameter *parameter = parameter_named_by(&set->tensors[i]);
        const TensorInfo *info = &set->tensors[i];
        if (!parameter)
            continue;
        if (!is_finite(parameter))
            return fail(err,
                        "%s holds values that are not numbers, so its training diverged; try an earlier checkpoint",
                        info->name);
        buffer_append_sized(table, span_of(info->name));
        buffer_append_varint(table, info->rank);
        buffer_append_varint(table, parameter->rows);
        buffer_append_varint(table, parameter->columns);
        const size_t size = stored_bytes(info);
        weights->items[weights->count++] =
            (Span){parameter->quantizable ? parameter->weights.data : parameter->values, size};
        weights->items[weights->count++] = padding_after(size);
    }
    return true;
}

static void list_checksums(const SpanList *weights, Buffer *list)
{
    uint32_t checksum = 0;
    size_t covered = 0;
    for (size_t i = 0; i < weights->count; i++) {
        for (Cursor cursor = {weights->items[i]}; cursor.rest.size;) {
            const Span part = cursor_take(&cursor, MIN(cursor.rest.size, CHECKED_BYTES - covered));
            checksum = checksum_more(checksum, part);
            covered += part.size;
            if (covered == CHECKED_BYTES) {
                buffer_append_uint(list, checksum, sizeof checksum);
                covered = checksum = 0;
            }
        }
    }
    if (covered)
        buffer_append_uint(list, checksum, sizeof checksum);
}

/* As a checkpoint does, so that whatever a model's options gain, releases have too. */
static void describe_model(const ModelHeader *source, Buffer *pickle)
{
    put_opcode(pickle, OP_PROTO);
    buffer_append_byte(pickle, 2);
    begin_dict(pickle);
    put_string(pickle, "vocab");
    vocabs_write(pickle, source->codec);
    put_string(pickle, "opt");
    opt_write(pickle, source);
    end_dict(pickle);
    put_opcode(pickle, OP_STOP);
}

/* All that goes before the weights. */
static void make_header(const ModelHeader *source, Span table, const SpanList *weights, Buffer *prefix)
{
    AUTO(buffer_free) Buffer header = {0}, section = {0};
    sections_begin(&header, &release_sections);
    describe_model(source, &section);
    sections_move(&header, &release_sections, SECTION_MODEL, &section);
    codec_save_extras(source->codec, &section);
    sections_move(&header, &release_sections, SECTION_CODEC, &section);
    sections_add(&header, &release_sections, SECTION_TENSORS, table);
    list_checksums(weights, &section);
    sections_move(&header, &release_sections, SECTION_CHECKSUMS, &section);

    buffer_append(prefix, span_of(RELEASE_MAGIC));
    buffer_append_uint(prefix, header.size, 8);
    buffer_append(&header, padding_after(PREAMBLE_BYTES + header.size));
    buffer_append_uint(prefix, checksum_more(0, buffer_span(&header)), 4);
    buffer_append(prefix, buffer_span(&header));
}

static bool write_model(const ModelFile *source, const Model *model, const char *path, Error *err)
{
    AUTO(buffer_free) Buffer table = {0}, prefix = {0};
    AUTO_FREE Span *spans = mem_alloc(2 * (size_t)model->parameters.count, sizeof *spans);
    SpanList weights = {spans};
    if (!list_tensors(&model->parameters, &table, &weights, err))
        return fail_within(err, "%s", source->path);
    make_header(&source->header, buffer_span(&table), &weights, &prefix);
    OutputFile *file = output_open(path, err);
    bool ok = file && output_write(file, buffer_span(&prefix), err);
    for (size_t i = 0; ok && i < weights.count; i++)
        ok = output_write(file, weights.items[i], err);
    return output_end(file, ok, err);
}

/* The file is the memory of the model that -precision int8 makes of the checkpoint, so the two translate alike. */
bool release_write(ModelFile *source, const char *path, Error *err)
{
    Device *device = device_open_cpu(0, err);
    Model *model = device ? model_file_load(source, device, TYPE_INT8, err) : NULL;
    const bool ok = model && write_model(source, model, path, err);
    model_free(model);
    device_close(device);
    return ok;
}
