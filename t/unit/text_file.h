/* Files for readers that take a path. */
#ifndef UNIT_TEXT_FILE_H
#define UNIT_TEXT_FILE_H

#include "base/string.h"
#include "check.h"

/* Holds the text at `path` until it is closed. */
typedef struct {
    FILE *stream;
    char path[32];
} TextFile;

static inline TextFile text_file(StringView text)
{
    TextFile file = {tmpfile(), ""};
    CHECK(file.stream && fwrite(text.bytes, 1, text.length, file.stream) == text.length);
    CHECK(fseek(file.stream, 0, SEEK_SET) == 0);
    snprintf(file.path, sizeof file.path, "/dev/fd/%d", fileno(file.stream));
    return file;
}

#endif
