/* Finds what the regular expressions of -protect_pattern match. */
#pragma once

#include "models/translate/protection/requirements.h"

/* POSIX extended regular expressions over UTF-8. Safe to use from several threads. */
typedef struct UserPatterns UserPatterns;

/* A longer match may be found only in part. */
enum { LONGEST_USER_MATCH = 1000 };

UserPatterns *user_patterns_compile(const char *const *expressions, int count, Error *err);
void user_patterns_free(UserPatterns *patterns);
DEFINE_AUTO_PTR(UserPatterns, user_patterns_free)
void user_patterns_find(const UserPatterns *patterns, Span text, ByteRange gap, Requirements *found);
