/* The reader of files that map names to phone lists: lexicons and question files.  See hmm-speech(5). */
#ifndef SPEECH_MODEL_PHONE_LIST_H
#define SPEECH_MODEL_PHONE_LIST_H

#include "table/table.h"

/* Removes the first word from `rest`; returns false if there is none.  Separators are tab, space and U+00A0.
 */
bool split_next_word(StringView *rest, StringView *word);

bool split_next_field(StringView *rest, StringView *field); /* the same, but only at tab and space */

/* Whether `name` occurs in a header line, delimited by characters other than letters, digits and `_`. */
bool contains_column_name(StringView line, const char *name);

bool view_equals_ignoring_case(StringView text, const char *string);

/* Calls `visit` for each entry with two cells: a one-word name and a nonempty phone list, without HTK output
 * symbols and probabilities.  The file is plain lines, or a table with the columns `key` and `phones`. */
void phone_list_visit(const char *path, const char *key, CellVisitor *visit, void *context);

#endif
