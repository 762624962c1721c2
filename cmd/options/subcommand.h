/* What the option parser and the help pages need to know about a subcommand. */
#pragma once

#include "cmd/options/option.h"

/* Every command also takes -config, -save_config, -log_file, -log_file_level and -help, which command_run handles. */
typedef struct Command {
    const char *name;
    const char *onmt_name;     /* the OpenNMT-py program that it replaces, or NULL */
    const char *summary;       /* lower case, with no full stop */
    const OptionGroup *groups; /* ends with {0} */
    size_t settings_size;
    /* `settings` is the struct that the groups describe, filled in and otherwise zero. */
    bool (*run)(void *settings, const Arguments *arguments, Error *err);
    /* Optional. Fills in the outputs whose defaults depend on other options, before outputs are checked. */
    bool (*name_outputs)(void *settings, const Arguments *arguments, Error *err);
    const char *operand;           /* the option that takes positional arguments, or NULL */
    const char *replaces_required; /* if this option is given, none is required; may be NULL */
    bool forks;                    /* `run` calls command_open_outputs itself, after it has forked */
} Command;
