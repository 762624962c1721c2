#include "models/train/checkpoints/summary.h"

#include "core/base/memory.h"
#include "core/io/zip.h"
#include "models/formats/checkpoint/run_record.h"

#include <libdeflate.h>
#include <stdlib.h>

#define SIGNATURE "PK\3\4"
#define PICKLE_NAME "archive/data.pkl"

enum { SIZES_FOLLOW = 1 << 3, MAX_LABEL = 1 << 27 };

/* The local header of a zip file's first entry. */
typedef struct FirstEntry {
    bool is_zip, is_pickle;
    uint64_t flags, crc, offset, size;
} FirstEntry;

static FirstEntry first_entry(Span head)
{
    Cursor fields = {head};
    FirstEntry entry = {.is_zip = cursor_uint(&fields, 4) == ZIP_LOCAL_SIGNATURE};
    cursor_take(&fields, 2); /* the version */
    entry.flags = cursor_uint(&fields, 2);
    cursor_take(&fields, 6); /* method, time and date */
    entry.crc = cursor_uint(&fields, 4);
    entry.size = cursor_uint(&fields, 4);
    cursor_take(&fields, 4); /* the size again */
    entry.offset = ZIP_LOCAL_SIZE + cursor_uint(&fields, 2);
    entry.offset += cursor_uint(&fields, 2);
    entry.is_pickle = span_equal(cursor_take(&fields, strlen(PICKLE_NAME)), span_of(PICKLE_NAME));
    return entry;
}

uint64_t summary_size(Span head)
{
    FirstEntry entry = first_entry(head);
    return entry.is_zip && entry.is_pickle ? MIN(entry.offset + entry.size, MAX_LABEL) : 0;
}

/* What a power cut or a lost upload leaves: nothing, the first few bytes, or zeros. */
static bool is_stub(Span head)
{
    size_t zeros = 0;
    while (zeros < head.size && !head.data[zeros])
        zeros++;
    return zeros >= MIN(head.size, ZIP_ALIGNMENT) ||
           (head.size < ZIP_ALIGNMENT && memcmp(head.data, SIGNATURE, MIN(head.size, strlen(SIGNATURE))) == 0);
}

static Health read_run(Span bytes, RunRecord *run)
{
    Pickle pickle = {0};
    Error ignored;
    bool ours = pickle_parse(&pickle, &(Cursor){bytes}, &ignored);
    const Value *additions = dict_get(pickle.root, "ferry"), *version = dict_get(additions, "version");
    ours = ours && value_is(version, VALUE_INT) && version->integer <= CHECKPOINT_VERSION &&
           value_is(dict_get(pickle.root, "optim"), VALUE_DICT) && run_record_read(dict_get(additions, "run"), run) &&
           run->id;
    pickle_free(&pickle);
    if (ours)
        return HEALTH_PRESUMED;
    free((Validation *)run->validations);
    *run = (RunRecord){0};
    return HEALTH_FOREIGN;
}

CheckpointSummary summary_parse(Span head)
{
    const FirstEntry entry = first_entry(head);
    if (is_stub(head))
        return (CheckpointSummary){HEALTH_DAMAGED};
    if (!entry.is_zip)
        return (CheckpointSummary){entry.is_pickle ? HEALTH_DAMAGED : HEALTH_UNREADABLE};
    if (entry.flags & SIZES_FOLLOW) /* as PyTorch writes them */
        return (CheckpointSummary){HEALTH_FOREIGN};
    Cursor file = {head};
    cursor_take(&file, entry.offset);
    const Span bytes = cursor_take(&file, entry.size);
    if (!entry.is_pickle)
        return (CheckpointSummary){HEALTH_UNREADABLE};
    if (file.failed || libdeflate_crc32(0, bytes.data, bytes.size) != entry.crc)
        return (CheckpointSummary){HEALTH_DAMAGED};
    CheckpointSummary label = {.checksum = entry.crc};
    label.health = read_run(bytes, &label.run);
    return label;
}

void summary_free(CheckpointSummary *label)
{
    free((Validation *)label->run.validations);
    *label = (CheckpointSummary){0};
}
