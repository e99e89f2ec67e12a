/* String views and growable buffers. */
#include "base/string.h"

#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>

bool view_is(StringView text, const char *string)
{
    return view_equals(text, view_of(string));
}

bool list_next_item(const char **list, StringView *item)
{
    if (!*list)
        return false;
    const size_t length = strcspn(*list, ",");
    *item = view_trim((StringView){*list, length});
    *list = (*list)[length] ? *list + length + 1 : nullptr;
    return true;
}

StringView view_trim(StringView text)
{
    while (text.length && text.bytes[text.length - 1] == ' ')
        text.length--;
    while (text.length && text.bytes[0] == ' ')
        text = (StringView){text.bytes + 1, text.length - 1};
    return text;
}

size_t utf8_decode_printable(StringView text, uint32_t *code_point)
{
    static const uint32_t min_code[] = {0, 0, 0x80, 0x800, 0x10000}; /* lower values are overlong forms */
    static const uint32_t excluded[][2] = {{0, 0x1f},        {0x7f, 0x9f},     {0x61c, 0x61c},
                                           {0x200e, 0x200f}, {0x2028, 0x202e}, {0x2066, 0x2069},
                                           {0xd800, 0xdfff}, {0xfffe, 0xffff}, {0x110000, UINT32_MAX}};
    const unsigned char *bytes = (const unsigned char *)text.bytes;
    const size_t length = bytes[0] < 0x80 ? 1 : bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    bool is_valid = (bytes[0] & 0xc0) != 0x80 && bytes[0] < 0xf8 && length <= text.length;
    *code_point = length == 1 ? bytes[0] : bytes[0] & (0x7fu >> length);
    for (size_t i = 1; is_valid && i < length; i++) {
        is_valid = (bytes[i] & 0xc0) == 0x80;
        *code_point = *code_point << 6 | (bytes[i] & 0x3f);
    }
    for (size_t i = 0; i < LENGTH(excluded); i++)
        is_valid &= *code_point < excluded[i][0] || *code_point > excluded[i][1];
    return is_valid && *code_point >= min_code[length] ? length : 0;
}

char *view_copy(StringView text)
{
    char *copy = resize(nullptr, text.length + 1, 1);
    if (text.length)
        memcpy(copy, text.bytes, text.length);
    copy[text.length] = '\0';
    return copy;
}

char *buffer_reserve(Buffer *buffer, size_t size)
{
    const size_t needed = buffer->length + size + STRING_PADDING;
    if (needed > buffer->capacity)
        buffer->bytes = reserve(buffer->bytes, &buffer->capacity, needed, 1);
    return buffer->bytes + buffer->length;
}

void buffer_add(Buffer *buffer, StringView text)
{
    char *end = buffer_reserve(buffer, text.length);
    if (text.length)
        memcpy(end, text.bytes, text.length);
    buffer->length += text.length;
}

char *format_string(const char *format, va_list arguments)
{
    va_list copy;
    va_copy(copy, arguments);
    const size_t size = (size_t)vsnprintf(nullptr, 0, format, copy) + 1;
    va_end(copy);
    char *const string = allocate(size, 1);
    vsnprintf(string, size, format, arguments);
    return string;
}

void buffer_printf(Buffer *buffer, const char *format, ...)
{
    for (size_t capacity = 256;;) {
        va_list arguments;
        va_start(arguments, format);
        const int length = vsnprintf(buffer_reserve(buffer, capacity), capacity + 1, format, arguments);
        va_end(arguments);
        if (length < 0)
            die("a line of output is too long to write");
        if ((size_t)length <= capacity) {
            buffer->length += (size_t)length;
            return;
        }
        capacity = (size_t)length;
    }
}
