/* utf8proc normalises, but has no quick check (Unicode Standard Annex 15), and nearly all text passes that. So this
 * file finds the few characters that may need work, and hands over those alone. */
#include "tokenizers/nfc.h"

#include "core/base/memory.h"
#include "tokenizers/text.h"

#include <pthread.h>
#include <utf8proc.h>

enum { FIRST_MARK = 0x300, FIRST_MARK_BYTE = 0xcc, PLANE_SIZE = 0x10000, BYTE_ORDER_MARK = 0xfeff };
/* Ordering marks is quadratic, hence the slices. */
enum { SLICE = 32, MAX_DECOMPOSITION = 4 };
enum { STABLE = 0, SUSPECT = 255 };

/* Of each character in the basic plane: SUSPECT if it may change or join the one before, or else its combining class.
 */
static uint8_t classes[PLANE_SIZE];
static pthread_once_t classes_once = PTHREAD_ONCE_INIT;

static int decompose(int32_t character, int32_t parts[MAX_DECOMPOSITION])
{
    ptrdiff_t count = utf8proc_decompose_char(character, parts, MAX_DECOMPOSITION, UTF8PROC_DECOMPOSE, NULL);
    REQUIRE(count > 0 && count <= MAX_DECOMPOSITION);
    return (int)count;
}

static void fill_classes(void)
{
    for (int32_t c = FIRST_MARK; c < PLANE_SIZE; c++)
        classes[c] = (uint8_t)utf8proc_get_property(c)->combining_class;
    for (int32_t c = 0x80; c < PLANE_SIZE; c++) {
        int32_t parts[MAX_DECOMPOSITION], composed[MAX_DECOMPOSITION];
        int count = decompose(c, parts);
        if (parts[0] == c)
            continue;
        memcpy(composed, parts, count * sizeof *parts);
        if (utf8proc_normalize_utf32(composed, count, UTF8PROC_COMPOSE | UTF8PROC_STABLE) != 1 || composed[0] != c)
            classes[c] = SUSPECT;
        else
            for (int i = 1; i < count; i++)
                classes[parts[i]] = SUSPECT;
    }
    classes[BYTE_ORDER_MARK] = SUSPECT;
}

/* Moves `at` past one character. */
static inline int take_class(Span text, size_t *at)
{
    const uint8_t *bytes = (const uint8_t *)text.data + *at;
    if (bytes[0] < 0x80) {
        *at += 1;
        return STABLE;
    }
    if (bytes[0] < 0xe0) {
        *at += 2;
        return classes[(bytes[0] & 0x1f) << 6 | (bytes[1] & 0x3f)];
    }
    if (bytes[0] < 0xf0) {
        *at += 3;
        return classes[(bytes[0] & 0x0f) << 12 | (bytes[1] & 0x3f) << 6 | (bytes[2] & 0x3f)];
    }
    *at += 4;
    return SUSPECT;
}

/* The offset of the first character from FIRST_MARK up. All below are stable, so Latin text needs no table. */
static size_t skip_latin(Span text, size_t at)
{
    const uint64_t each = 0x0101010101010101;
    for (uint64_t eight; at + sizeof eight <= text.size; at += sizeof eight) {
        memcpy(&eight, text.data + at, sizeof eight);
        if (((eight & 0x7f * each) + (0x100 - FIRST_MARK_BYTE) * each) & eight & 0x80 * each)
            break;
    }
    while (at < text.size && (uint8_t)text.data[at] < FIRST_MARK_BYTE)
        at++;
    return at;
}

/* The number of leading bytes that stay as they are, whatever follows them. */
static size_t settled_prefix(Span text)
{
    size_t at = skip_latin(text, 0);
    if (at == text.size)
        return at;
    pthread_once(&classes_once, fill_classes);
    size_t last_stable = at;
    while (last_stable > 0 && text_is_continuation(text.data[--last_stable]))
        continue;
    for (int previous = STABLE; at < text.size;) {
        size_t start = at;
        int class = take_class(text, &at);
        if (class == STABLE)
            last_stable = start;
        else if (class == SUSPECT || class < previous)
            return last_stable;
        previous = class;
    }
    return at;
}

/* Takes one character off `rest`, with those that may join it. */
static void append_cluster(Buffer *out, Span *rest, utf8proc_option_t form)
{
    uint8_t cluster[SLICE * 4];
    size_t size = 0, at = 0;
    for (int count = 0; at < rest->size && count < SLICE;) {
        size_t end = at;
        if (take_class(*rest, &end) == STABLE && count > 0)
            break;
        Span character = {rest->data + at, end - at};
        at = end;
        if (span_equal(character, span_of(TEXT_BYTE_ORDER_MARK)))
            continue;
        memcpy(cluster + size, character.data, character.size);
        size += character.size;
        count++;
    }
    *rest = (Span){rest->data + at, rest->size - at};
    int32_t points[SLICE * MAX_DECOMPOSITION + 1];
    ptrdiff_t count =
        utf8proc_decompose(cluster, (ptrdiff_t)size, points, COUNT_OF(points) - 1, form | UTF8PROC_STABLE);
    REQUIRE(count >= 0 && count < (ptrdiff_t)COUNT_OF(points));
    buffer_append(out, (Span){(const char *)points, utf8proc_reencode(points, count, form | UTF8PROC_STABLE)});
}

void nfc_append(Buffer *normal, Span text)
{
    while (text.size) {
        size_t settled = settled_prefix(text);
        buffer_append(normal, (Span){text.data, settled});
        text = (Span){text.data + settled, text.size - settled};
        if (text.size)
            append_cluster(normal, &text, UTF8PROC_COMPOSE);
    }
}

Span nfc_view(Span text, Buffer *scratch)
{
    if (settled_prefix(text) == text.size)
        return text;
    buffer_truncate(scratch, 0);
    nfc_append(scratch, text);
    return buffer_span(scratch);
}

void nfc_append_decomposed(Buffer *decomposed, Span word)
{
    pthread_once(&classes_once, fill_classes);
    while (word.size)
        append_cluster(decomposed, &word, UTF8PROC_DECOMPOSE);
}
