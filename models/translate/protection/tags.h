/* Finds the tags of HTML or XML in a plain line, in time proportional to its length. */
#pragma once

#include "models/translate/protection/requirements.h"

/* Adds them in order. A word in brackets, such as <file>, is a tag only if it is closed or is a common one of HTML. */
void find_tags(Span text, ByteRange gap, Requirements *found);

/* For a tag that find_tags found. An empty one has no end tag, as <br> and <x/> have none. */
Span tag_name(Span tag);
bool is_end_tag(Span tag);
bool is_empty_tag(Span tag);
