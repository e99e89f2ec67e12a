/* The input stream: files in turn, or stdin.  Output is flushed before any read that would block. */
#ifndef BASE_INPUT_H
#define BASE_INPUT_H

#include "base/string.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define INCOMPLETE_MARKER "#incomplete" /* the last line of the output of a program that failed */

typedef struct Input Input;

Input *input_open(StringList files);      /* no files, or "-", is stdin; two Inputs on stdin share it */
Input *input_open_file(const char *path); /* the path must outlive every SourceLocation that names it */
void input_close(Input *input);

/* The next line, without its line ending or a BOM, valid until the next call; false at the end of the input.
 */
bool input_read_line(Input *input, StringView *line);
SourceLocation input_location(const Input *input); /* of the line last read */

/* Whether the next line that is neither blank nor a # comment is `word` and then a whole number, as
 * `model 1` is.  Consumes nothing. */
bool input_starts_with(Input *input, const char *word);

/* Whether only blank lines and # comments are left.  Consumes nothing but exhausted files. */
bool input_is_exhausted(Input *input);

/* A reader calls this when the current file supplies a model, rows or statistics.  True if -o is to replace
 * that file. */
bool input_mark_used(Input *input);
/* Opens a file that -o must not replace.  `description` names its contents in the error message. */
Input *input_open_protected(const char *path, const char *description);
/* Once the input has ended: the first of several files that was never marked as used, or null. */
const char *input_unused_file(const Input *input);

/* Bulk reading within the current file.  A newline is appended to a last line that lacks one. */

/* The bytes that have arrived and are unread, with STRING_PADDING readable bytes before them and twice that
 * after.  A later read invalidates the view. */
StringView input_unread(const Input *input);
bool input_has_ended(const Input *input);           /* no more will arrive */
bool input_lacks_final_newline(const Input *input); /* it has ended, and that newline was appended */
void input_skip(Input *input, size_t bytes, uint64_t lines);
bool input_next_file(Input *input);

/* Reads without blocking, until `size` bytes are unread. */
void input_read_available(Input *input, size_t size);
/* Waits for more bytes; false if the file has ended. */
bool input_await(Input *input);
/* Waits for the line that starts at `offset` in the unread bytes; returns its end offset, or 0 at EOF. */
size_t input_await_line(Input *input, size_t offset);
/* As input_read_line(), for the line at `*offset`, which is advanced.  Binary data, and the line
 * `#incomplete` with which a failed program ends its output, are fatal errors. */
bool input_peek(Input *input, size_t *offset, StringView *line);

#endif
