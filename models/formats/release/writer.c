/* Quantises a model to int8, and writes it as a release. */
#include "models/formats/release/release.h"

#include "core/io/file.h"
#include "models/formats/checkpoint/opt.h"
#include "models/formats/checkpoint/vocabs.h"
#include "models/formats/release/format.h"
#include "models/formats/torch/pickle_writer.h"

#include <math.h>

enum { ROWS_AT_A_TIME = 64 * INT8_ROW_MULTIPLE };

/* Writes the weights to the file or, while there is none, takes their checksums. */
typedef struct WeightsWriter {
    ModelFile *source;
    Device *device;
    OutputFile *file;
    Buffer *checksums;
    uint32_t checksum; /* of the `covered` bytes since the last one in the list */
    size_t covered;
} WeightsWriter;

static Span padding_after(size_t size)
{
    static const char zeros[RELEASE_ALIGNMENT];
    return (Span){zeros, ROUND_UP(size, RELEASE_ALIGNMENT) - size};
}

static void end_checksum(WeightsWriter *writer)
{
    buffer_append_uint(writer->checksums, writer->checksum, sizeof writer->checksum);
    writer->covered = writer->checksum = 0;
}

static bool put_bytes(WeightsWriter *writer, Span bytes, Error *err)
{
    if (writer->file)
        return output_write(writer->file, bytes, err);
    for (Cursor cursor = {bytes}; cursor.rest.size;) {
        const Span part = cursor_take(&cursor, MIN(cursor.rest.size, CHECKED_BYTES - writer->covered));
        writer->checksum = checksum_more(writer->checksum, part);
        writer->covered += part.size;
        if (writer->covered == CHECKED_BYTES)
            end_checksum(writer);
    }
    return true;
}

static bool put_quantized(WeightsWriter *writer, const Parameter *parameter, const float *values, Error *err)
{
    const int columns = parameter->columns;
    AUTO_FREE void *slabs =
        mem_try_alloc(int8_bytes(MIN(parameter->rows, ROWS_AT_A_TIME), columns), 1, "a tensor", err);
    bool ok = slabs != NULL;
    for (int first = 0; ok && first < parameter->rows; first += ROWS_AT_A_TIME) {
        const Weights part = {slabs, MIN(parameter->rows - first, ROWS_AT_A_TIME), columns, TYPE_INT8};
        writer->device->kernels->prepare_weights(writer->device, &part, values + (size_t)first * columns);
        ok = writer->device->kernels->wait(writer->device, err) &&
             put_bytes(writer, (Span){slabs, int8_bytes(part.outputs, columns)}, err);
    }
    return ok;
}

static bool all_finite(const float *values, size_t count)
{
    bool finite = true;
    for (size_t i = 0; i < count; i++)
        finite &= isfinite(values[i]) != 0;
    return finite;
}

/* `first` is the parameter's first tensor. */
static bool put_parameter(WeightsWriter *writer, const TensorInfo *first, Error *err)
{
    ModelFile *source = writer->source;
    const Parameter *parameter = first->parameter;
    const size_t count = (size_t)parameter->rows * parameter->columns, size = stored_bytes(first);
    AUTO_FREE float *values = mem_try_alloc(count, sizeof *values, "a tensor", err);
    if (!values)
        return false;
    for (const TensorInfo *info = first; info < source->header.tensors + source->header.tensor_count; info++)
        if (info->parameter == parameter && info->tied_to < 0 &&
            !model_file_read(source, PART_WEIGHTS, info->name, values + (size_t)info->first_row * parameter->columns,
                             err))
            return false;
    if (!writer->file && !all_finite(values, count))
        return fail(err,
                    "%s: %s holds values that are not numbers, so its training diverged; try an earlier checkpoint",
                    source->path, first->name);
    return (parameter->quantizable ? put_quantized(writer, parameter, values, err)
                                   : put_bytes(writer, (Span){(const char *)values, size}, err)) &&
           put_bytes(writer, padding_after(size), err);
}

static bool put_weights(WeightsWriter *writer, Error *err)
{
    const ModelHeader *header = &writer->source->header;
    for (const TensorInfo *info = header->tensors; info < header->tensors + header->tensor_count; info++)
        if (parameter_named_by(info) && !put_parameter(writer, info, err))
            return false;
    return true;
}

static void list_tensors(const ModelHeader *header, Buffer *table)
{
    for (const TensorInfo *info = header->tensors; info < header->tensors + header->tensor_count; info++) {
        if (!parameter_named_by(info))
            continue;
        buffer_append_sized(table, span_of(info->name));
        buffer_append_varint(table, info->rank);
        buffer_append_varint(table, info->parameter->rows);
        buffer_append_varint(table, info->parameter->columns);
    }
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
static void make_header(const ModelHeader *source, Span checksums, Buffer *prefix)
{
    AUTO(buffer_free) Buffer header = {0}, section = {0};
    sections_begin(&header, &release_sections);
    describe_model(source, &section);
    sections_move(&header, &release_sections, SECTION_MODEL, &section);
    codec_save_extras(source->codec, &section);
    sections_move(&header, &release_sections, SECTION_CODEC, &section);
    list_tensors(source, &section);
    sections_move(&header, &release_sections, SECTION_TENSORS, &section);
    sections_add(&header, &release_sections, SECTION_CHECKSUMS, checksums);

    buffer_append(prefix, span_of(RELEASE_MAGIC));
    buffer_append_uint(prefix, header.size, 8);
    buffer_append(&header, padding_after(PREAMBLE_BYTES + header.size));
    buffer_append_uint(prefix, checksum_more(0, buffer_span(&header)), 4);
    buffer_append(prefix, buffer_span(&header));
}

/* The header has the checksums of the weights, and a file is written front to back. So the weights are quantised twice,
 * which holds only one parameter at a time. The result is the memory of the model that -precision int8 makes. */
bool release_write(ModelFile *source, const char *path, Error *err)
{
    AUTO(buffer_free) Buffer checksums = {0}, prefix = {0};
    WeightsWriter writer = {source, device_open_cpu(0, err), .checksums = &checksums};
    bool ok = writer.device && put_weights(&writer, err);
    if (ok) {
        if (writer.covered)
            end_checksum(&writer);
        make_header(&source->header, buffer_span(&checksums), &prefix);
        writer.file = output_open(path, err);
        ok = writer.file && output_write(writer.file, buffer_span(&prefix), err) && put_weights(&writer, err);
    }
    device_close(writer.device);
    return output_end(writer.file, ok, err);
}
