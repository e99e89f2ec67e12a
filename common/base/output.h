/* The program's only output: stdout, or the -o file, which is replaced only on success.  If the program fails
 * after writing to a stream, the stream ends with the line #incomplete.  A write error is fatal, and a closed
 * pipe ends the program silently.  Only one thread at a time may call these functions. */
#ifndef BASE_OUTPUT_H
#define BASE_OUTPUT_H

#include "base/string.h"

void output_open(const char *path);  /* null or "-" selects stdout, which is also the initial output */
void output_close(void);             /* flushes, and renames the temporary file to the -o path */
bool output_is_temporary(void);      /* whether the output goes to such a temporary file */
void output_mark_started(void);      /* a failure will write #incomplete even if the output is empty */
void output_mark_pipe_started(void); /* the same at exit status 1, for a pipe that is not also stderr */

/* Returns whether the open `file` is the -o file.  If so, output_close() fails unless the output preserves
 * every line of that file. */
bool output_register_input(int file);
/* Fails if the open `file` is the -o file.  `description` names the content of the file. */
void output_protect_input(int file, const char *description);

/* Call with true after reading a model from the -o file, and with false after writing a model.
 * output_close() fails in between. */
void output_require_model(bool is_required);

void output_write(StringView text);
void output_drain(Buffer *buffer); /* writes the buffer and empties it */
void output_flush(void);

#endif
