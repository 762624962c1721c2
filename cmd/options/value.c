#include "cmd/options/value.h"

#include "core/base/memory.h"
#include "core/base/words.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

/* A parsed word. A flag, a choice or an integer is stored in both members. */
typedef struct Number {
    int64_t integer;
    double real;
} Number;

static Number from_integer(int64_t integer)
{
    return (Number){integer, (double)integer};
}

bool flag_parse(const char *word, bool *flag)
{
    static const char *const spellings[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (strcasecmp(word, spellings[i]) == 0) {
            *flag = i % 2;
            return true;
        }
    return false;
}

/* Decimal. As in Python and YAML, an underscore may stand between digits. An integer too large becomes infinite. */
static bool parse_number(const char *word, bool integral, Number *number)
{
    char digits[64], *end = NULL;
    size_t size = 0;
    for (const char *c = word; *c; c++) {
        if (*c == '_' && c > word && isdigit((unsigned char)c[-1]) && isdigit((unsigned char)c[1]))
            continue;
        if (size + 1 == sizeof digits || !strchr("0123456789+-.eE", *c))
            return false;
        digits[size++] = *c;
    }
    digits[size] = '\0';
    errno = 0;
    *number = integral ? from_integer(strtoll(digits, &end, 10)) : (Number){.real = strtod(digits, &end)};
    if (integral && errno == ERANGE)
        number->real = copysign(INFINITY, number->real);
    return size > 0 && !*end;
}

void option_describe_range(const Option *option, Buffer *text)
{
    bool has_min = option->min > INT_MIN, has_max = option->max != 0;
    if (has_min && has_max)
        buffer_printf(text, "from %.15g to %.15g", option->min, option->max);
    else if (has_min || has_max)
        buffer_printf(text, "%.15g or %s", has_min ? option->min : option->max, has_min ? "more" : "less");
}

static bool check_range(const Argument *argument, const char *word, Number number, Error *err)
{
    const Option *option = argument->option;
    if (number.real < option->min || (option->max != 0 && number.real > option->max)) {
        AUTO(buffer_free) Buffer range = {0};
        option_describe_range(option, &range);
        return fail_usage(err, "-%.*s is %s, but must be %s", SPAN_ARGS(argument->spelling), word,
                          range.size ? range.data : "nearer to 0");
    }
    bool is_int = option->field.type == OPT_INT || option->field.type == OPT_INTS;
    return (isfinite(number.real) && (!is_int || fabs(number.real) <= INT_MAX)) ||
           fail_usage(err, "-%.*s is %s, which is too large", SPAN_ARGS(argument->spelling), word);
}

static bool parse_choice(const Argument *argument, const char *word, Number *number, Error *err)
{
    const Option *option = argument->option;
    const bool is_alias = words_find(option->choice_alias, span_of(word)) == 0;
    *number = from_integer(words_find(option->choices, is_alias ? words_at(option->choice_alias, 1) : span_of(word)));
    if (number->integer >= 0)
        return true;
    AUTO(buffer_free) Buffer choices = {0};
    words_enumerate(option->choices, &choices);
    if (words_find(option->refused_choices, span_of(word)) >= 0)
        return fail_usage(err, "-%.*s %s is not supported; ferry has %s", SPAN_ARGS(argument->spelling), word,
                          choices.data);
    return fail_usage(err, "-%.*s is '%s', but must be %s", SPAN_ARGS(argument->spelling), word, choices.data);
}

bool option_is_text(const Option *option)
{
    OptionType type = option->field.type;
    return type == OPT_STRING || type == OPT_STRINGS || type == OPT_TREE;
}

static bool is_integral(const Option *option)
{
    return option->field.type != OPT_FLOAT && option->field.type != OPT_FLOATS;
}

static bool parse_word(const Argument *argument, const char *word, Number *number, Error *err)
{
    const Option *option = argument->option;
    if (option->choices)
        return parse_choice(argument, word, number, err);
    if (option_is_text(option))
        return true;
    if (option->field.type == OPT_FLAG) {
        bool flag;
        if (!flag_parse(word, &flag))
            return fail_usage(err, "-%.*s is '%s', but must be true or false", SPAN_ARGS(argument->spelling), word);
        *number = from_integer(flag);
        return true;
    }
    if (!parse_number(word, is_integral(option), number))
        return fail_usage(err, "-%.*s is '%s', but must be a %s", SPAN_ARGS(argument->spelling), word,
                          is_integral(option) ? "whole number" : "number");
    return check_range(argument, word, *number, err);
}

static bool same_value(const Option *option, const char *word, Span accepted)
{
    AUTO_FREE char *other = mem_format("%.*s", SPAN_ARGS(accepted));
    Number a, b;
    bool same = strcmp(word, other) == 0, flag, other_flag;
    if (!same && option->field.type == OPT_FLAG)
        same = flag_parse(word, &flag) && flag == (flag_parse(other, &other_flag) && other_flag);
    else if (!same && !option_is_text(option))
        same = parse_number(word, false, &a) && parse_number(other, false, &b) && a.real == b.real;
    return same;
}

static bool has_value(const Argument *argument, const char *accepted)
{
    if (!option_is_list(argument->option))
        return argument->count == 1 && same_value(argument->option, argument->words[0], span_of(accepted));
    for (int i = 0; i < argument->count; i++)
        if (!same_value(argument->option, argument->words[i], words_at(accepted, i)))
            return false;
    return words_at(accepted, argument->count).size == 0;
}

static bool check_refused(const Argument *argument, Error *err)
{
    const Option *option = argument->option;
    if (!argument->given || has_value(argument, option->initial ? option->initial : "") ||
        (option->initial_v3 && has_value(argument, option->initial_v3)))
        return true;
    AUTO(buffer_free) Buffer typed = {0};
    buffer_printf(&typed, "-%.*s", SPAN_ARGS(argument->spelling));
    for (int i = 0; i < argument->count && option->field.type != OPT_FLAG; i++)
        buffer_printf(&typed, " %s", argument->words[i]);
    return fail_usage(err, "%.200s is not supported: %s", typed.data, option->help);
}

/* `number` is the parsed value of word `index`. */
static void store_word(Argument *argument, int index, Number number)
{
    void *target = argument->target;
    switch (argument->option->field.type) {
    case OPT_FLAG:
        *(bool *)target = number.integer;
        break;
    case OPT_INT:
        *(int *)target = (int)number.integer;
        break;
    case OPT_INT64:
        *(int64_t *)target = number.integer;
        break;
    case OPT_FLOAT:
        *(double *)target = number.real;
        break;
    case OPT_STRING:
        *(const char **)target = argument->words[index][0] ? argument->words[index] : NULL;
        break;
    case OPT_INTS:
        ((int *)argument->items)[index] = (int)number.integer;
        *(IntList *)target = (IntList){index + 1, argument->items};
        break;
    case OPT_FLOATS:
        ((double *)argument->items)[index] = number.real;
        *(FloatList *)target = (FloatList){index + 1, argument->items};
        break;
    case OPT_STRINGS:
        *(StringList *)target = (StringList){index + 1, (const char *const *)argument->words};
        break;
    case OPT_TREE:
        break;
    }
}

bool argument_store(Argument *argument, const char *initial, Error *err)
{
    const Option *option = argument->option;
    if (option->field.use == OPTION_REFUSED)
        return check_refused(argument, err);
    bool stored = option->field.use == OPTION_STORED;
    if (stored && option->field.type == OPT_TREE)
        *(const ConfigNode **)argument->target = argument->tree;

    if (!argument->given && initial && !option_is_list(option))
        argument_add_word(argument, span_of(initial));
    for (Span word; !argument->given && option_is_list(option) && words_next(&initial, &word);)
        argument_add_word(argument, word);

    argument->items = mem_alloc(argument->count, sizeof(double));
    for (int i = 0; i < argument->count; i++) {
        Number number = {0};
        if (!parse_word(argument, argument->words[i], &number, err))
            return false;
        if (stored)
            store_word(argument, i, number);
    }
    return true;
}

bool argument_accepts(const Argument *argument, const char *value, Error *err)
{
    Option option = *argument->option;
    option.field.use = OPTION_NO_EFFECT;
    AUTO(argument_clear) Argument trial = {&option, .spelling = argument->spelling};
    return argument_store(&trial, value, err);
}

void arguments_change_default(const Arguments *arguments, const char *name, const char *value)
{
    Argument *argument = arguments_find(arguments, span_of(name));
    REQUIRE(argument && !argument->given);
    argument_clear(argument);
    REQUIRE(argument_store(argument, value, &(Error){0}));
}

static void format_int(const Option *option, int value, Buffer *text)
{
    if (option->choices)
        buffer_append(text, words_at(option->choices, value));
    else
        buffer_printf(text, "%d", value);
}

void option_format(const Option *option, const void *fields, Buffer *text)
{
    REQUIRE(option->field.use == OPTION_STORED && !option_is_text(option));
    const void *field = (const char *)fields + option->field.offset;
    OptionType type = option->field.type;
    if (type == OPT_FLAG)
        buffer_printf(text, *(const bool *)field ? "true" : "false");
    if (type == OPT_INT)
        format_int(option, *(const int *)field, text);
    if (type == OPT_INT64)
        buffer_printf(text, "%" PRId64, *(const int64_t *)field);
    if (type == OPT_FLOAT)
        buffer_printf(text, "%.15g", *(const double *)field);
    for (int i = 0; type == OPT_INTS && i < ((const IntList *)field)->count; i++) {
        buffer_append(text, span_of(i ? " " : ""));
        format_int(option, ((const IntList *)field)->items[i], text);
    }
    for (int i = 0; type == OPT_FLOATS && i < ((const FloatList *)field)->count; i++)
        buffer_printf(text, "%s%.15g", i ? " " : "", ((const FloatList *)field)->items[i]);
}
