/* Lines of JSON, made with Jansson. */
#pragma once

#include "core/base/bytes.h"

#include <jansson.h>
#include <math.h>

/* A count stays an integer. Does nothing unless the value is finite, since JSON has no way to say the rest. */
static inline void json_line_set_number(json_t *object, const char *name, double value)
{
    const double exact_integers = 0x1p53;
    if (isfinite(value))
        json_object_set_new(object, name,
                            value == trunc(value) && fabs(value) < exact_integers ? json_integer((json_int_t)value)
                                                                                  : json_real(value));
}

/* Frees the object. Nine digits are all that a float32 has. Without memory for it, the line is left out. */
static inline void json_line_append(Buffer *line, json_t *object)
{
    AUTO_FREE char *text = json_dumps(object, JSON_COMPACT | JSON_REAL_PRECISION(9));
    if (text)
        buffer_printf(line, "%s\n", text);
    json_decref(object);
}
