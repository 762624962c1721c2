#include "models/network/field.h"

#include <stdlib.h>

double stages_value(const Stages *stages, int64_t step)
{
    double value = stages->values[0];
    for (int i = 1; i < stages->count; i++)
        if (step > stages->after_step[i])
            value = stages->values[i];
    return value;
}

static void *address_of(Member member, const void *settings)
{
    return (char *)settings + member.offset;
}

long double member_get(Member member, const void *settings)
{
    const void *at = address_of(member, settings);
    switch (member.type) {
    case MEMBER_BOOL:
        return *(const bool *)at;
    case MEMBER_INT:
        return *(const int *)at;
    case MEMBER_INT64:
        return *(const int64_t *)at;
    case MEMBER_DOUBLE:
        return *(const double *)at;
    default:
        return ((const Stages *)at)->values[0];
    }
}

void member_set(Member member, void *settings, long double value)
{
    void *at = address_of(member, settings);
    if (member.type == MEMBER_BOOL)
        *(bool *)at = value != 0;
    else if (member.type == MEMBER_INT)
        *(int *)at = (int)value;
    else if (member.type == MEMBER_INT64)
        *(int64_t *)at = (int64_t)value;
    else if (member.type == MEMBER_DOUBLE)
        *(double *)at = (double)value;
    else
        *(Stages *)at = (Stages){1, {(double)value}};
}

void fields_set_defaults(const Field *table, void *settings)
{
    for (const Field *field = table; field->name; field++) {
        const char *text = field->initial ? field->initial : "0";
        member_set(field->member, settings,
                   field->choices              ? words_find(field->choices, span_of(text))
                   : strcmp(text, "true") == 0 ? 1
                                               : strtod(text, NULL));
    }
}

static const char *option_of(const Field *field)
{
    return field->shorthand ? field->shorthand : field->name;
}

bool fields_check(const Field *table, const void *settings, Error *err)
{
    for (const Field *field = table; field->name; field++) {
        const double value = (double)member_get(field->member, settings);
        if (field->max != 0 && field_applies(field, settings) && !(value >= field->min && value <= field->max))
            return fail_usage(err, "-%s is %.15g, but must be from %g to %g", option_of(field), value, field->min,
                              field->max);
    }
    return true;
}

static bool stages_differ(const Stages *a, const Stages *b)
{
    bool differ = a->count != b->count;
    for (int i = 0; i < a->count && !differ; i++)
        differ = a->values[i] != b->values[i] || (i > 0 && a->after_step[i] != b->after_step[i]);
    return differ;
}

const char *fields_difference(const Field *table, const void *a, const void *b, bool with_training_only)
{
    for (const Field *field = table; field->name; field++) {
        const Member member = field->member;
        const bool differs = member.type == MEMBER_STAGES ? stages_differ(address_of(member, a), address_of(member, b))
                                                          : member_get(member, a) != member_get(member, b);
        if (differs && field_applies(field, a) && (with_training_only || !field->training_only))
            return option_of(field);
    }
    return NULL;
}

void fields_copy_unused(const Field *table, void *to, const void *from)
{
    for (const Field *field = table; field->name; field++)
        if (!field_applies(field, to))
            memcpy(address_of(field->member, to), address_of(field->member, from), field->member.size);
}
