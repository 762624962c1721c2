#include "cmd/options/names.h"

#include "cmd/options/onmt_names.h"
#include "core/base/words.h"

static bool is_onmt_name(const Command *command, Span name)
{
    const OnmtNames *known = onmt_names(command->onmt_name);
    for (int i = 0; known && i < ONMT_NAME_LISTS; i++)
        if (words_find(known->lists[i], name) >= 0)
            return true;
    return false;
}

const Option *find_option(const OptionGroup *groups, const char *name)
{
    for (const OptionGroup *group = groups; group->options; group++)
        for (const Option *option = group->options; option->name; option++)
            if (option_has_name(option, span_of(name)))
                return option;
    return NULL;
}

bool command_knows(const Command *command, const char *name)
{
    return find_option(command->groups, name) || is_onmt_name(command, span_of(name));
}

bool is_transform_setting(const Command *command, Span name)
{
    const OnmtNames *known = onmt_names(command->onmt_name);
    return known && words_find(known->lists[NAMES_OF_TRANSFORMS], name) >= 0;
}

bool fail_unknown_name(const Arguments *arguments, Span name, const char *dash, Error *err)
{
    if (is_onmt_name(arguments->command, name))
        return fail_usage(err, "%s%.*s is not supported: ferry lacks this feature of OpenNMT-py", dash,
                          SPAN_ARGS(name));
    AUTO(buffer_free) Buffer names = {0};
    for (int i = 0; i < arguments->count; i++) {
        const Option *option = arguments->items[i].option;
        buffer_printf(&names, "%s %s ", option->name, option->aliases ? option->aliases : "");
    }
    Span nearest = words_nearest(names.data, name);
    if (nearest.size)
        error_set(err, ERROR_USAGE, "unknown option %s%.*s; did you mean %s%.*s?", dash, SPAN_ARGS(name), dash,
                  SPAN_ARGS(nearest));
    else
        error_set(err, ERROR_USAGE, "unknown option %s%.*s; -help lists the options", dash, SPAN_ARGS(name));
    return false;
}

/* Expands an abbreviation. The lists are tried in order, and the first that has any match must have exactly one. */
static bool expand(const OnmtNames *known, Span *name, Error *err)
{
    AUTO(buffer_free) Buffer matches = {0};
    Span match = *name;
    int count = 0;
    for (int i = 0; i < ONMT_NAME_LISTS && count == 0; i++) {
        const char *list = known->lists[i];
        for (Span word; words_next(&list, &word);)
            if (word.size > name->size && memcmp(word.data, name->data, name->size) == 0) {
                buffer_printf(&matches, "-%.*s ", SPAN_ARGS(word));
                match = word;
                count++;
            }
    }
    if (count > 1) {
        AUTO(buffer_free) Buffer text = {0};
        words_enumerate(matches.data, &text);
        error_set(err, ERROR_USAGE, "-%.*s is ambiguous: it could be %s", SPAN_ARGS(*name), text.data);
    }
    *name = match;
    return count <= 1;
}

Argument *resolve_name(const Arguments *arguments, Span *name, Error *err)
{
    const OnmtNames *known = onmt_names(arguments->command->onmt_name);
    bool in_full = arguments_find(arguments, *name) || is_onmt_name(arguments->command, *name);
    if (!in_full && known && name->size && !expand(known, name, err))
        return NULL;
    Argument *argument = arguments_find(arguments, *name);
    if (!argument)
        fail_unknown_name(arguments, *name, "-", err);
    return argument;
}
