/* What the user gave for each of a command's options. parser.h fills this in; most commands need only option.h. */
#pragma once

#include "cmd/options/subcommand.h"
#include "core/base/bytes.h"
#include "core/io/path_lock.h"

/* The options that every command takes. */
typedef struct CommonSettings {
    const char *config, *save_config, *log_file;
    int log_file_level; /* an index into the option's choices: see common_log_level */
    bool help;
} CommonSettings;

extern const OptionGroup common_group;

int common_log_level(const CommonSettings *common);

/* One option of the command, and the value that the user gave it. */
typedef struct Argument {
    const Option *option;
    void *target; /* its field in the settings */
    bool given;
    Span spelling;     /* the name or alias that was used */
    const char *place; /* "FILE:LINE", or NULL for the command line */
    int count;
    char **words;
    const ConfigNode *tree;
    ConfigNode *own_tree;
    void *items;   /* what a list of numbers points to */
    PathLock lock; /* on the file, if it is an output */
} Argument;

struct Arguments {
    const Command *command;
    void *settings;
    CommonSettings common;
    ConfigNode *file;
    int count;
    Argument *items;
};

/* With an Argument for each of the command's options, none of them given. */
Arguments *arguments_create(const Command *command);
void arguments_free(Arguments *arguments);
DEFINE_AUTO_PTR(Arguments, arguments_free)

/* Finds an option by its full name or alias, or returns NULL. */
Argument *arguments_find(const Arguments *arguments, Span name);
/* Marks the argument as given, and forgets any earlier value. */
void argument_begin(Argument *argument, Span spelling, const char *place);
void argument_add_word(Argument *argument, Span word);
/* Frees its words, and the numbers parsed from them. */
void argument_clear(Argument *argument);

bool option_has_name(const Option *option, Span name);
bool option_is_list(const Option *option);
