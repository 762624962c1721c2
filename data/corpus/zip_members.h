/* Streams the members of a zip archive on disk, with libzip. A member's name is never used as a path. */
#pragma once

#include "core/io/stream.h"

/* Whether it is a regular file that begins as a zip archive does. */
bool zip_is_archive(const char *path);
/* Appends the names, each with a NUL after it. */
bool zip_list_members(const char *path, Buffer *names, Error *err);
Stream *zip_member_open(const char *path, const char *name, Error *err);
