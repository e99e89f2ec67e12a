/* A fuzz target defines fuzz().  It may end in die(), and need not free or close anything. */
#ifndef FUZZ_HARNESS_H
#define FUZZ_HARNESS_H

#include "base/string.h"

#include <assert.h>

void fuzz(StringView bytes);

/* From here to the end of this input, a fatal message is a finding. */
void forbid_failure(void);

/* The path of a file that holds these bytes. */
const char *make_input_file(StringView bytes);

/* Removes the first byte and returns it, so that a target can take options from it. */
unsigned take_byte(StringView *bytes);

#endif
