#include "models/train/checkpoints/summary.h"

#include "core/base/memory.h"
#include "core/io/zip.h"
#include "models/formats/checkpoint/opt.h"
#include "models/formats/checkpoint/run_record.h"

#include <libdeflate.h>
#include <stdlib.h>

#define SIGNATURE "PK\3\4"
#define PICKLE_NAME "archive/data.pkl"

enum { SIZES_FOLLOW = 1 << 3, MAX_SUMMARY_BYTES = 1 << 27 };

/* The local header of a zip file's first entry. */
typedef struct ZipHeader {
    bool is_zip, is_pickle;
    uint64_t flags, crc, offset, size;
} ZipHeader;

static ZipHeader parse_zip_header(Span head)
{
    Cursor fields = {head};
    ZipHeader header = {.is_zip = cursor_uint(&fields, 4) == ZIP_LOCAL_SIGNATURE};
    cursor_take(&fields, 2); /* the version */
    header.flags = cursor_uint(&fields, 2);
    cursor_take(&fields, 6); /* method, time and date */
    header.crc = cursor_uint(&fields, 4);
    header.size = cursor_uint(&fields, 4);
    cursor_take(&fields, 4); /* the size again */
    header.offset = ZIP_LOCAL_SIZE + cursor_uint(&fields, 2);
    header.offset += cursor_uint(&fields, 2);
    header.is_pickle = span_equal(cursor_take(&fields, strlen(PICKLE_NAME)), span_of(PICKLE_NAME));
    return header;
}

uint64_t summary_size(Span head)
{
    ZipHeader header = parse_zip_header(head);
    return header.is_zip && header.is_pickle ? MIN(header.offset + header.size, MAX_SUMMARY_BYTES) : 0;
}

/* What a power cut or a lost upload leaves: nothing, the first few bytes, or zeros. */
static bool is_empty_or_zeroed(Span head)
{
    size_t zeros = 0;
    while (zeros < head.size && !head.data[zeros])
        zeros++;
    return zeros >= MIN(head.size, ZIP_ALIGNMENT) ||
           (head.size < ZIP_ALIGNMENT && memcmp(head.data, SIGNATURE, MIN(head.size, strlen(SIGNATURE))) == 0);
}

/* False unless the pickle is that of a training checkpoint that this release can continue. */
static bool read_run(Span bytes, CheckpointSummary *summary)
{
    AUTO(pickle_free) Pickle pickle = {0};
    if (!pickle_parse(&pickle, &(Cursor){bytes}, &(Error){0}))
        return false;
    /* Options that cannot be read are reported when the file is opened. */
    opt_read_spec(dict_get(pickle.root, "opt"), &summary->spec, &(Error){0});
    opt_read_training(dict_get(pickle.root, "opt"), &summary->optimizer, &(Error){0});
    RunRecord *run = &summary->run;
    const Value *additions = dict_get(pickle.root, "ferry"), *version = dict_get(additions, "version");
    return value_is(version, VALUE_INT) && version->integer <= CHECKPOINT_VERSION &&
           value_is(dict_get(pickle.root, "optim"), VALUE_DICT) && run_record_read(dict_get(additions, "run"), run) &&
           run->id;
}

CheckpointSummary summary_parse(Span head)
{
    const ZipHeader header = parse_zip_header(head);
    if (is_empty_or_zeroed(head))
        return (CheckpointSummary){CHECKPOINT_DAMAGED};
    if (!header.is_zip)
        return (CheckpointSummary){header.is_pickle ? CHECKPOINT_DAMAGED : CHECKPOINT_UNREADABLE};
    if (header.flags & SIZES_FOLLOW) /* as PyTorch writes them */
        return (CheckpointSummary){CHECKPOINT_FOREIGN};
    Cursor file = {head};
    cursor_take(&file, header.offset);
    const Span bytes = cursor_take(&file, header.size);
    if (!header.is_pickle)
        return (CheckpointSummary){CHECKPOINT_UNREADABLE};
    if (file.failed || libdeflate_crc32(0, bytes.data, bytes.size) != header.crc)
        return (CheckpointSummary){CHECKPOINT_DAMAGED};
    CheckpointSummary summary = {CHECKPOINT_UNCHECKED, header.crc};
    if (read_run(bytes, &summary))
        return summary;
    summary_free(&summary);
    return (CheckpointSummary){CHECKPOINT_FOREIGN, header.crc};
}

void summary_free(CheckpointSummary *summary)
{
    free((Validation *)summary->run.validations);
    *summary = (CheckpointSummary){0};
}
