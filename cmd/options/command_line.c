#include "cmd/options/command_line.h"

#include "cmd/options/names.h"
#include "core/base/words.h"
#include "core/io/file.h"

#include <ctype.h>

/* "-", negative numbers and text with a space before any "=" are values. */
static bool is_option(const char *word)
{
    if (word[0] != '-' || !word[1] || word[strcspn(word, "= ")] == ' ')
        return false;
    return !isdigit((unsigned char)word[word[1] == '.' ? 2 : 1]);
}

/* Web pages and word processors turn "--" into an en dash or an em dash. */
static bool starts_with_long_dash(const char *word)
{
    return strncmp(word, "\u2013", 3) == 0 || strncmp(word, "\u2014", 3) == 0;
}

static bool fail_long_dash(const char *word, Error *err)
{
    return fail_usage(err, "%s starts with a typographic dash; write -%s", word, word + 3);
}

static bool fail_stray_word(const Arguments *arguments, const Argument *previous, const char *word, Error *err)
{
    if (arguments_find(arguments, span_of(word)))
        return fail_usage(err, "%s lacks its dash; write -%s", word, word);
    if (starts_with_long_dash(word))
        return fail_long_dash(word, err);
    if (word[0] && !word[strspn(word, "\\ ")])
        return fail_usage(err, "stray '%s'; to continue a line, end it with one backslash and nothing after it", word);
    if (!previous)
        return fail_usage(err, "'%s' follows no option; -help lists them", word);
    if (previous->option->field.type == OPT_FLAG)
        return fail_usage(err, "-%.*s takes no value, but '%s' follows it", SPAN_ARGS(previous->spelling), word);
    return fail_usage(err, "'%s' is left over after -%.*s %s; a value with spaces needs quotes", word,
                      SPAN_ARGS(previous->spelling), previous->words[0]);
}

/* Reads the option at words[*next] and its values, and moves past them. */
static Argument *read_option(Arguments *arguments, int count, char *const *words, int *next, Error *err)
{
    const char *word = words[(*next)++];
    const char *start = word + (word[1] == '-' ? 2 : 1);
    Span name = {start, strcspn(start, "=")};
    const char *attached = start[name.size] ? start + name.size + 1 : NULL;
    Argument *argument = resolve_name(arguments, &name, err);
    if (!argument)
        return NULL;

    if (!argument->given || !argument->option->adds_up)
        argument_begin(argument, name, NULL);
    const int earlier = argument->count;
    bool is_flag = argument->option->field.type == OPT_FLAG;
    if (is_flag && attached && strcmp(attached, "false") != 0) {
        error_set(err, ERROR_USAGE, "-%.*s takes no value, but for =false to turn it off", SPAN_ARGS(name));
        return NULL;
    }
    if (is_flag || attached) {
        argument_add_word(argument, span_of(attached ? attached : "true"));
        return argument;
    }
    while (*next < count && !is_option(words[*next]) && (argument->count == 0 || option_is_list(argument->option)))
        argument_add_word(argument, span_of(words[(*next)++]));
    bool may_be_empty = option_is_list(argument->option) && !argument->option->initial && !argument->option->required;
    if (argument->count == earlier && !may_be_empty) {
        error_set(err, ERROR_USAGE, "-%.*s needs a value", SPAN_ARGS(name));
        return NULL;
    }
    return argument;
}

bool command_line_read(Arguments *arguments, int count, char *const *words, Error *err)
{
    const Argument *previous = NULL;
    for (int next = 0; next < count;) {
        const char *name = arguments->command->operand;
        Argument *operand = name ? arguments_find(arguments, span_of(name)) : NULL;
        if (!is_option(words[next]) && operand && (!operand->given || option_is_list(operand->option))) {
            if (!operand->given)
                argument_begin(operand, span_of(name), NULL);
            argument_add_word(operand, span_of(words[next++]));
            previous = operand;
            continue;
        }
        if (!is_option(words[next]))
            return fail_stray_word(arguments, previous, words[next], err);
        previous = read_option(arguments, count, words, &next, err);
        if (!previous)
            return false;
        if (previous->target == &arguments->common.help)
            break;
    }
    return true;
}

/* A word such as "data" may be a corpus's name, and any word may be a file's, so those are not taken for options. */
static bool is_swallowed_name(const Arguments *arguments, const Option *list, const char *word)
{
    const Argument *named = arguments_find(arguments, span_of(word));
    if (!named || words_find(list->choices, span_of(word)) >= 0)
        return false;
    if (list->field.type != OPT_STRINGS)
        return true;
    return (strchr(word, '_') || (named->option->required && !named->given)) && !path_exists(word);
}

bool command_line_check_lists(const Arguments *arguments, Error *err)
{
    for (int i = 0; i < arguments->count; i++) {
        const Argument *list = &arguments->items[i];
        for (int j = 1; j < list->count && !list->place; j++) {
            const char *word = list->words[j];
            if (is_swallowed_name(arguments, list->option, word))
                return fail_usage(err, "%s lacks its dash, so it became a value of -%.*s; write -%s", word,
                                  SPAN_ARGS(list->spelling), word);
            if (starts_with_long_dash(word) && arguments_find(arguments, span_of(word + 3)))
                return fail_long_dash(word, err);
        }
    }
    return true;
}
