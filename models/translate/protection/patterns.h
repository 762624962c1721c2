/* Finds the spans that are protected for their form: addresses, placeholders, tags, and what a user's patterns match.
 * All take time in proportion to the text. */
#pragma once

#include "models/translate/protection/requirements.h"

void find_urls(Span text, ByteRange gap, Requirements *found);
void find_emails(Span text, ByteRange gap, Requirements *found);
void find_placeholders(Span text, ByteRange gap, Requirements *found);
/* Adds them in order. A word in brackets, such as <file>, is a tag only if it is closed or is a common one of HTML. */
void find_tags(Span text, ByteRange gap, Requirements *found);

/* For a tag that find_tags found. An empty one has no end tag, as <br> and <x/> have none. */
Span tag_name(Span tag);
bool is_end_tag(Span tag);
bool is_empty_tag(Span tag);

/* POSIX extended regular expressions over UTF-8. Safe to use from several threads. */
typedef struct UserPatterns UserPatterns;

/* A longer match may be found only in part. */
enum { LONGEST_USER_MATCH = 1000 };

UserPatterns *user_patterns_compile(const char *const *expressions, int count, Error *err);
void user_patterns_free(UserPatterns *patterns);
DEFINE_AUTO_PTR(UserPatterns, user_patterns_free)
void user_patterns_find(const UserPatterns *patterns, Span text, ByteRange gap, Requirements *found);
