#include "speech/keyed_array.h"

#include "base/memory.h"

void *keyed_array_insert(KeyedArray *array, StringView key, size_t item_size)
{
    if (!array->keys)
        array->keys = symbol_table_new();
    const size_t index = (size_t)symbol_table_add(array->keys, key);
    if (index == array->count) {
        array->items = reserve(array->items, &array->capacity, ++array->count, item_size);
        memset((char *)array->items + index * item_size, 0, item_size);
    }
    return (char *)array->items + index * item_size;
}

Symbol keyed_array_find(const KeyedArray *array, StringView key)
{
    return array->keys ? symbol_table_find(array->keys, key) : NO_SYMBOL;
}

void keyed_array_clear(KeyedArray *array)
{
    if (array->keys)
        symbol_table_free(array->keys);
    free(array->items);
    *array = (KeyedArray){};
}
