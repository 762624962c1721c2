/* Path manipulation and tests. None of these functions opens a file. */
#pragma once

#include <stdbool.h>

bool path_exists(const char *path);
/* A regular file. */
bool path_is_file(const char *path);
bool path_is_folder(const char *path);
/* False if the file is missing or empty. A drive leaves an empty file when it had no time to upload one. */
bool path_has_content(const char *path);
/* Whether `path` with `suffix` appended exists. */
bool path_exists_with(const char *path, const char *suffix);
/* Whether both name one existing regular file. */
bool path_same_file(const char *a, const char *b);

/* The folder that holds `path`, to be freed. */
char *path_folder(const char *path);
/* What follows the last slash, or all of it. */
const char *path_name(const char *path);

/* Absolute, and without links or dots, as far as it exists. To be freed. */
char *path_resolve(const char *path);
/* For resolved paths. A folder lies within itself. */
bool path_is_within(const char *path, const char *folder);
