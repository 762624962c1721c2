/* Subtitles in SRT and WebVTT. A sentence that runs over several cues is translated whole, and then shared out among
 * them in proportion to their text, so that each takes about as long to read as before. */
#pragma once

#include "data/documents/document.h"

extern const DocumentFormat srt_format, webvtt_format;
