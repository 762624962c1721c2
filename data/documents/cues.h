/* Reads the cues of SRT and WebVTT files, and parts their text from their tags. */
#pragma once

#include "data/documents/paragraph.h"

typedef struct CueTag {
    PieceKind kind; /* PIECE_OPEN, PIECE_CLOSE or PIECE_POINT */
    Span markup;
    size_t at;      /* in the text */
    size_t partner; /* the index of the pair's other tag, or SIZE_MAX if its cue has none */
} CueTag;

/* Decoded text, with its tags in order. Each turn is one line of it, which ends with "\n". */
typedef struct TaggedText {
    Buffer text;
    CueTag *tags;
    size_t tag_count, tag_capacity;
} TaggedText;

/* The lines that one speaker has in one cue. */
typedef struct Turn {
    ByteRange source, text; /* in the file; in the TaggedText, without the "\n" */
    int64_t cue, line;      /* both count from 1 */
    int64_t start, end;     /* of the cue, in milliseconds */
    Span voice;             /* WebVTT's <v Name>, if it has one */
    size_t line_count, width;
    bool stands_alone; /* it describes a sound, or its cue scrolls by repeating a line */
} Turn;

typedef struct Cues {
    bool is_webvtt;     /* by the file's first word, whatever its name */
    ByteRange language; /* in the header, as YouTube writes it; empty if there is none */
    TaggedText content;
    Turn *turns;
    size_t count, capacity;
} Cues;

/* `file` is valid UTF-8 with a NUL after it, and must outlive the cues. Free them either way. */
bool cues_read(Cues *cues, Span file, Error *err);
void cues_free(Cues *cues);

/* The length of the dash, ">>" or "NAME:" that announces a speaker, with the spaces after it, or 0. */
size_t cue_speaker_length(Span text);
/* In columns. */
size_t cue_text_width(Span text);
/* Appends text that cannot be read as a tag or as a cue's times. */
void cue_escape(Buffer *output, Span text, bool is_webvtt);

void tagged_text_add(TaggedText *text, PieceKind kind, Span markup);
void tagged_text_free(TaggedText *text);
