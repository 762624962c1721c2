#include "core/base/span.h"

Span span_trimmed(Span text)
{
    while (text.size && (uint8_t)text.data[0] <= ' ')
        text = span_after(text, 1);
    while (text.size && (uint8_t)text.data[text.size - 1] <= ' ')
        text.size--;
    return text;
}

Span span_cut(Span *rest, const char *separator)
{
    const char *found = memmem(rest->data, rest->size, separator, strlen(separator));
    const Span before = {rest->data, found ? (size_t)(found - rest->data) : rest->size};
    *rest = span_after(*rest, found ? before.size + strlen(separator) : before.size);
    return before;
}
