/* Reads and replaces the members of a zip archive in memory, with libzip. The others are copied without unpacking, and
 * all keep their order, dates and compression. A member's name is never used as a path. */
#pragma once

#include "data/documents/document.h"

typedef struct Archive Archive;

/* Refuses an archive that is damaged or encrypted. `bytes` must outlive it. */
Archive *archive_open(Span bytes, Error *err);
void archive_free(Archive *archive);
DEFINE_AUTO_PTR(Archive, archive_free)

/* NULL after the last. */
const char *archive_name(const Archive *archive, int64_t index);
/* Here and below, a name that is not found as it is may be found in another case. */
bool archive_has(const Archive *archive, const char *name);
/* Appends the original contents, within DOCUMENT_MAX_PART and DOCUMENT_MAX_UNPACKED. Errors name the member. */
bool archive_read(Archive *archive, const char *name, Buffer *contents, Error *err);
/* Puts a member through `rewrite`, with its name in places and errors. A second call for it does nothing. */
bool archive_rewrite(Archive *archive, const char *name, Rewrite *rewrite, Document *document, Error *err);
/* Appends the new archive. After that it can only be freed. */
bool archive_write(Archive *archive, const Document *document, Buffer *output, Error *err);

/* The member that a link in the member `base` leads to: relative or from the root, percent-encoded, and perhaps with a
 * fragment. To be freed. */
char *archive_resolve(const char *base, Span link);
