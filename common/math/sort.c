/* Sorts numbers, and indexes by numeric keys. */
#include "math/sort.h"

#include "base/memory.h"

typedef struct {
    const double *keys;
    size_t depth;
} SortItem;

static int compare_numbers(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static int compare_items(const void *left, const void *right)
{
    const SortItem *a = left, *b = right;
    for (size_t key = 0; key < a->depth; key++) {
        const int order = compare_numbers(a->keys + key, b->keys + key);
        if (order)
            return order;
    }
    return (a->keys > b->keys) - (a->keys < b->keys);
}

void sort_numbers(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_numbers);
}

size_t *sort_indexes(const double *keys, size_t count, size_t depth)
{
    SortItem *items = allocate(count, sizeof *items);
    for (size_t i = 0; i < count; i++)
        items[i] = (SortItem){keys + i * depth, depth};
    qsort(items, count, sizeof *items, compare_items);
    size_t *order = allocate(count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = (size_t)(items[i].keys - keys) / depth;
    free(items);
    return order;
}
