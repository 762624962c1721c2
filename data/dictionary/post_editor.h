/* Post-edits one translated line: replaces untranslated words with their dictionary entries. There are four steps.
 * post_editor_read finds the words, foreign_classify marks the untranslated ones, post_editor_look_up proposes edits,
 * and post_editor_write applies them. Before the last step, a caller may choose other senses. */
#pragma once

#include "data/dictionary/foreign.h"

typedef struct PostEditConfig {
    bool transliterate; /* a Cyrillic word that has no entry */
    bool bracket;       /* put replacements in [brackets] */
    bool list_misses;
} PostEditConfig;

typedef struct Edit {
    int first_word, words;
    size_t start, size;               /* of those words in the line */
    size_t senses_start, senses_size; /* in the editor's `senses`, for senses_next; the first is written */
    bool transliterated;
    size_t new_start, new_size; /* in what post_editor_write appended */
} Edit;

/* One thread at a time may use it. */
typedef struct PostEditor {
    PostEditConfig config;
    const char *language; /* the source's */
    bool lower_case;      /* the target text has no capitals but those of the words replaced */

    LinePair pair;
    Edit *edits; /* in order */
    int edit_count;
    size_t edit_capacity;
    Buffer misses; /* with list_misses, the words that have no entry, each followed by a space */
    Buffer senses, scratch;
} PostEditor;

/* With `has_model`, an edit lists every sense, and not only the first. */
PostEditor post_editor_create(const Dictionary *dictionary, const PostEditConfig *config, bool has_model);
void post_editor_free(PostEditor *editor);

/* Both must last until the line is written. `source` may be zero unless dictionary_needs_source. */
void post_editor_read(PostEditor *editor, Span source, Span line);
/* Proposes an edit for the word at `word` or for a phrase around it, or notes a miss. Words are taken in order, and it
 * returns the next one to take. */
int post_editor_look_up(PostEditor *editor, int word);
/* Proposes a match that the caller found for these words, which follow those of the last edit. Returns false
 * if they may be correct as they stand. */
bool post_editor_propose(PostEditor *editor, int first_word, int words, const Match *match);
/* Appends the line with its edits. Every other byte is kept. */
void post_editor_write(PostEditor *editor, Buffer *out);

/* All four steps, for when there is no model to ask. Returns the number of edits. */
int post_editor_run(PostEditor *editor, Span source, Span line, Buffer *out);
