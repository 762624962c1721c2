#include "models/train/metrics/tensorboard.h"

#include <math.h>

typedef enum WireType { WIRE_VARINT = 0, WIRE_64_BITS = 1, WIRE_SIZED = 2, WIRE_32_BITS = 5 } WireType;

/* Field numbers, from TensorFlow's event.proto and summary.proto. */
enum { EVENT_WALL_TIME = 1, EVENT_STEP = 2, EVENT_FILE_VERSION = 3, EVENT_SUMMARY = 5, EVENT_SESSION_LOG = 7 };
enum { SUMMARY_VALUE = 1, VALUE_TAG = 1, VALUE_SIMPLE_VALUE = 2 };
enum { SESSION_STATUS = 1, STATUS_START = 1 };

/* Castagnoli's polynomial, which zlib lacks. A record is a few hundred bytes, so bit by bit will do. */
static uint32_t masked_crc32c(Span bytes)
{
    uint32_t crc = ~0u;
    for (size_t i = 0; i < bytes.size; i++) {
        crc ^= (unsigned char)bytes.data[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78 : 0);
    }
    crc = ~crc;
    return (crc >> 15 | crc << 17) + 0xa282ead8;
}

static void append_key(Buffer *message, int field, WireType type)
{
    buffer_append_varint(message, field << 3 | type);
}

static void append_integer(Buffer *message, int field, uint64_t value)
{
    append_key(message, field, WIRE_VARINT);
    buffer_append_varint(message, value);
}

/* A float or a double. The wire format is little-endian, as the host is. */
static void append_real(Buffer *message, int field, const void *value, size_t size)
{
    append_key(message, field, size == sizeof(float) ? WIRE_32_BITS : WIRE_64_BITS);
    buffer_append(message, (Span){value, size});
}

static void append_bytes(Buffer *message, int field, Span bytes)
{
    append_key(message, field, WIRE_SIZED);
    buffer_append_sized(message, bytes);
}

static void append_event(Buffer *records, double epoch_seconds, int64_t step, int field, Span contents)
{
    AUTO(buffer_free) Buffer event = {0}, length = {0};
    append_real(&event, EVENT_WALL_TIME, &epoch_seconds, sizeof epoch_seconds);
    append_integer(&event, EVENT_STEP, step);
    append_bytes(&event, field, contents);
    buffer_append_uint(&length, event.size, 8);

    buffer_append(records, buffer_span(&length));
    buffer_append_uint(records, masked_crc32c(buffer_span(&length)), 4);
    buffer_append(records, buffer_span(&event));
    buffer_append_uint(records, masked_crc32c(buffer_span(&event)), 4);
}

void tensorboard_start(Buffer *records, int64_t step, double epoch_seconds)
{
    AUTO(buffer_free) Buffer session = {0};
    append_integer(&session, SESSION_STATUS, STATUS_START);
    append_event(records, epoch_seconds, 0, EVENT_FILE_VERSION, span_of("brain.Event:2"));
    append_event(records, epoch_seconds, step + 1, EVENT_SESSION_LOG, buffer_span(&session));
}

void tensorboard_scalars(Buffer *records, const MetricsRecord *record, double epoch_seconds)
{
    AUTO(buffer_free) Buffer summary = {0}, value = {0};
    for (Scalar scalar = 0; scalar < SCALAR_COUNT; scalar++) {
        if (!scalar_info[scalar].tag || !isfinite(record->values[scalar]))
            continue;
        buffer_truncate(&value, 0);
        append_bytes(&value, VALUE_TAG, span_of(scalar_info[scalar].tag));
        append_real(&value, VALUE_SIMPLE_VALUE, &(float){(float)record->values[scalar]}, sizeof(float));
        append_bytes(&summary, SUMMARY_VALUE, buffer_span(&value));
    }
    append_event(records, epoch_seconds, record->step, EVENT_SUMMARY, buffer_span(&summary));
}
