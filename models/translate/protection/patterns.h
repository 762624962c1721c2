/* Finds addresses and placeholders, which are protected for their form, in time proportional to the text. */
#pragma once

#include "models/translate/protection/requirements.h"

void find_urls(Span text, ByteRange gap, Requirements *found);
void find_emails(Span text, ByteRange gap, Requirements *found);
void find_placeholders(Span text, ByteRange gap, Requirements *found);
