/* The --checkpoint file: the saved state of each sequence, by name.  See hmm-monitor(1) for the format. */
#ifndef CLI_FILTER_CHECKPOINT_FILE_H
#define CLI_FILTER_CHECKPOINT_FILE_H

#include "model/model.h"

/* What a checkpoint was written by and for. */
typedef struct {
    uint64_t program_hash, columns_hash, model_hash;
} CheckpointIdentity;

CheckpointIdentity make_checkpoint_identity(const char *program, const Model *model);

/* Both buffers hold doubles, and are empty at the start of a sequence. */
typedef struct {
    Buffer filter;
    Buffer history; /* the row count, then the state of the table's row hook, such as lags */
} SequenceState;

/* Zero-initialise it, except for `names`. */
typedef struct {
    SymbolTable *names;
    SequenceState *states; /* of each name */
    size_t capacity;
    Symbol latest; /* the sequence of the last row */
} SequenceStates;

Symbol sequence_states_add(SequenceStates *sequences, StringView name); /* a new name gets an empty state */
void sequence_states_free(SequenceStates *sequences);

void checkpoint_format(const SequenceStates *sequences, CheckpointIdentity identity, Buffer *out);
/* Adds the sequences in `bytes`, and returns whether their model is that of `identity`.  Exits if the
 * checkpoint is damaged, or is for another format, program or set of columns. */
bool checkpoint_parse(StringView bytes, const char *path, CheckpointIdentity identity,
                      SequenceStates *sequences);
[[noreturn]] void die_damaged_checkpoint(const char *path);

typedef struct {
    const char *path;
    int descriptor; /* holds the lock; -1 if the file does not exist yet */
} CheckpointFile;

/* Locks the file and reads it into `contents`, if it exists.  Exits if another process holds the lock. */
CheckpointFile checkpoint_open(const char *path, Buffer *contents);
/* Replaces the file atomically, and releases the lock. */
void checkpoint_commit(CheckpointFile file, StringView contents);

#endif
