/* Byte strings: non-owning views, growable buffers, and symbol tables that intern strings. */
#ifndef BASE_STRING_H
#define BASE_STRING_H

#include "base/diagnostic.h"

#include <stdarg.h>
#include <stddef.h>
#include <string.h>

typedef struct {
    const char *bytes;
    size_t length;
} StringView;

typedef struct {
    const char **items;
    size_t count;
} StringList;

/* Arguments for "%.*s", truncated to 80 bytes for a message. */
#define VIEW_ARGS(text) (int)((text).length < 80 ? (text).length : 80), (text).bytes

static inline StringView view_of(const char *string)
{
    return (StringView){string, strlen(string)};
}

static inline bool view_equals(StringView a, StringView b)
{
    return a.length == b.length && (!a.length || memcmp(a.bytes, b.bytes, a.length) == 0);
}

uint64_t hash_view(StringView text, uint64_t seed);
static inline bool view_starts_with(StringView text, const char *prefix)
{
    return text.length >= strlen(prefix) && memcmp(text.bytes, prefix, strlen(prefix)) == 0;
}

bool view_is(StringView text, const char *string);
StringView view_trim(StringView text); /* without leading and trailing spaces */
char *view_copy(StringView text);      /* NUL-terminated; free() it */

/* The length in bytes of the first character of a non-empty text.  Returns 0 if the character is invalid
 * UTF-8, a control character, a line separator or bidirectional control, or is forbidden in XML. */
size_t utf8_decode_printable(StringView text, uint32_t *code_point);

/* Removes the first item from a comma-separated list, and trims it.  Returns false once *list is null. */
bool list_next_item(const char **list, StringView *item);

/* Zero-initialise it, and free() its bytes. */
typedef struct {
    char *bytes;
    size_t length, capacity;
} Buffer;

/* Every buffer, and every text that a row store returns, has this many usable bytes past its end, so
 * that short copies can move whole vectors. */
enum { STRING_PADDING = 64 };

/* Copies a padded text to a padded destination, and returns the end of the copy. */
static inline char *put_view(char *out, StringView text)
{
    enum { SHORT = 16 };
    if (text.length <= SHORT)
        memcpy(out, text.bytes, SHORT);
    else
        memcpy(out, text.bytes, text.length);
    return out + text.length;
}

static inline StringView buffer_view(const Buffer *buffer)
{
    return (StringView){buffer->bytes, buffer->length};
}

/* Reserves `size` bytes at the end.  Write there, then pass the new end to buffer_commit(). */
char *buffer_reserve(Buffer *buffer, size_t size);

static inline void buffer_commit(Buffer *buffer, const char *end)
{
    buffer->length = (size_t)(end - buffer->bytes);
}

void buffer_add(Buffer *buffer, StringView text);
[[gnu::format(printf, 1, 0)]] char *format_string(const char *format, va_list arguments); /* free() it */
[[gnu::format(printf, 2, 3)]] void buffer_printf(Buffer *buffer, const char *format, ...);

/* The index of a string in a SymbolTable, from 0 in insertion order. */
typedef int32_t Symbol;
enum { NO_SYMBOL = -1 };
typedef struct SymbolTable SymbolTable;

SymbolTable *symbol_table_new(void);
void symbol_table_free(SymbolTable *symbols);
size_t symbol_table_count(const SymbolTable *symbols);
Symbol symbol_table_add(SymbolTable *symbols, StringView name); /* inserts it if absent */
/* The same, but faster if the result is `hint`. */
Symbol symbol_table_add_hinted(SymbolTable *symbols, StringView name, Symbol hint);
Symbol symbol_table_find(const SymbolTable *symbols, StringView name);   /* NO_SYMBOL if absent */
void symbol_table_prefetch(const SymbolTable *symbols, StringView name); /* for a later lookup */
/* NUL-terminated, with STRING_PADDING; valid until the next symbol_table_add(). */
StringView symbol_table_name(const SymbolTable *symbols, Symbol symbol);

#endif
