/* Allocates the rows of the KV cache, and of the other state kept between search steps. Each row points to the row
 * before it, so its last row identifies a sequence. Sequences share prefixes, and reordering a beam moves no data. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { NO_ROW = -1 };

typedef struct RowNode {
    int32_t parent;     /* or, in a free row, one more than the next free row */
    int32_t depth;      /* rows before this one */
    int32_t references; /* its holder, and its children */
    int32_t tag;        /* the holder's to use; a child starts with its parent's */
} RowNode;

/* Zero is an empty tree. */
typedef struct RowTree {
    RowNode *nodes;
    size_t capacity;
    int32_t rows;                  /* ever handed out */
    int32_t free_rows, first_free; /* one more than the first free row */
} RowTree;

/* How many rows there will be after `count` more are added. */
int32_t row_tree_rows_after(const RowTree *tree, int count);
/* A new row after `parent`, which may be NO_ROW. The caller holds it. */
int32_t row_tree_add(RowTree *tree, int32_t parent);
/* Drops a reference to a row. Returns the tag of its sequence's first row if that is free now too, and otherwise
 * NO_ROW. */
int32_t row_tree_release(RowTree *tree, int32_t row);
/* The last `count` rows of the sequence that ends at `row`, oldest first. */
void row_tree_path(const RowTree *tree, int32_t row, int count, int32_t *rows);
void row_tree_free(RowTree *tree);
