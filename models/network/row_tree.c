#include "models/network/row_tree.h"

#include "core/base/memory.h"

int32_t row_tree_rows_after(const RowTree *tree, int count)
{
    return tree->rows + MAX(count - tree->free_rows, 0);
}

int32_t row_tree_add(RowTree *tree, int32_t parent)
{
    int32_t row;
    if (tree->free_rows) {
        row = tree->first_free - 1;
        tree->first_free = tree->nodes[row].parent;
        tree->free_rows--;
    } else {
        RESERVE(tree->nodes, tree->capacity, (size_t)tree->rows + 1);
        row = tree->rows++;
    }
    RowNode *node = &tree->nodes[row];
    *node = (RowNode){parent, .references = 1};
    if (parent != NO_ROW) {
        REQUIRE(tree->nodes[parent].references > 0);
        tree->nodes[parent].references++;
        node->depth = tree->nodes[parent].depth + 1;
        node->tag = tree->nodes[parent].tag;
    }
    return row;
}

int32_t row_tree_release(RowTree *tree, int32_t row)
{
    for (;;) {
        RowNode *node = &tree->nodes[row];
        REQUIRE(node->references > 0);
        if (--node->references)
            return NO_ROW;
        int32_t parent = node->parent;
        node->parent = tree->first_free;
        tree->first_free = row + 1;
        tree->free_rows++;
        if (parent == NO_ROW)
            return node->tag;
        row = parent;
    }
}

void row_tree_path(const RowTree *tree, int32_t row, int count, int32_t *rows)
{
    for (int i = count - 1; i >= 0; i--, row = tree->nodes[row].parent)
        rows[i] = row;
}

void row_tree_free(RowTree *tree)
{
    free(tree->nodes);
    *tree = (RowTree){0};
}
