/* A growing array whose items are looked up by a byte-string key. */
#ifndef SPEECH_KEYED_ARRAY_H
#define SPEECH_KEYED_ARRAY_H

#include "base/string.h"

/* Zero-initialize it.  Item i has the key symbol_table_name(keys, i). */
typedef struct {
    SymbolTable *keys;
    void *items;
    size_t count, capacity;
} KeyedArray;

/* The bytes of an object without padding, as a key. */
#define OBJECT_KEY(object) ((StringView){(const char *)&(object), sizeof(object)})

/* Returns the item for `key`, appending a zeroed one if the key is new.  The next insertion may move it. */
void *keyed_array_insert(KeyedArray *array, StringView key, size_t item_size);
Symbol keyed_array_find(const KeyedArray *array, StringView key); /* NO_SYMBOL if absent */
void keyed_array_clear(KeyedArray *array);                        /* frees all storage */

#endif
