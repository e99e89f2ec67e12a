/* The emission records of a model file.  They are parsed as they are read, and grouped by column until all
 * states and columns are known. */
#ifndef EMISSION_RECORDS_H
#define EMISSION_RECORDS_H

#include "text/record.h"

typedef enum {
    RECORD_EMIT,
    RECORD_OTHER,
    RECORD_RATE,
    RECORD_PARAM,
    RECORD_WEIGHT,
    RECORD_MEAN,
    RECORD_VAR,
    RECORD_COV,
    RECORD_COEFFICIENT, /* this type and the later ones involve other columns or rows */
    RECORD_EMIT_AFTER,
    RECORD_BACKOFF
} RecordType;

/* A record is a keyword, a state, a column (except under KEY_COMPONENT), an optional key, and values. */
typedef struct {
    const char *keyword, *usage;
    enum { KEY_NONE, KEY_NAME, KEY_NAMES, KEY_COMPONENT } key; /* several names are joined by tabs */
    enum { ONE_PROBABILITY, ONE_NUMBER, MANY_NUMBERS } values;
} RecordSyntax;

extern const RecordSyntax record_syntaxes[]; /* indexed by RecordType */

typedef struct {
    uint64_t line;
    RecordType type;
    uint32_t pdf_id; /* the state, until ties are resolved */
    uint32_t key;    /* a member of EmissionRecords.keys, or a component index from 0 */
    uint32_t value_count;
} RecordEntry;

/* The records of one column, or of all Gaussian columns. */
typedef struct {
    RecordEntry *entries;
    double *values; /* of all entries, in order */
    size_t count, capacity, value_count, value_capacity;
    SymbolTable *keys; /* symbols, parameter names or terms */
    const char *file;
    bool is_claimed;
    const StringView *state_names;         /* of each pdf */
    const SourceLocation *state_locations; /* of each pdf: the first record that names its state */
} EmissionRecords;

/* Zero-initialize before use. */
typedef struct {
    SymbolTable *column_names; /* the empty name stands for the Gaussian columns */
    EmissionRecords *groups;
    size_t capacity;
    Symbol latest;
    Buffer key;
    const StringView *state_names; /* copied to each group that is claimed */
    const SourceLocation *state_locations;
} RecordGroups;

/* Returns the new entry, whose pdf_id the caller sets, or null if `record` is not an emission record. Records
 * from RECORD_COEFFICIENT on go to `dependent`. */
RecordEntry *record_groups_add(RecordGroups *own, RecordGroups *dependent, const Record *record);
/* Returns the records of a column; the pointer is valid until the next call on `groups`. */
EmissionRecords *record_groups_claim(RecordGroups *groups, StringView column_name);
size_t record_groups_count(const RecordGroups *groups);
void record_groups_reject_unclaimed(const RecordGroups *groups);
void record_groups_free(RecordGroups *groups);

/* Transfers the ownership of the keys to the caller. */
static inline SymbolTable *records_take_keys(EmissionRecords *records)
{
    SymbolTable *const keys = records->keys;
    records->keys = nullptr;
    return keys;
}

static inline SourceLocation records_locate(const EmissionRecords *records, size_t index)
{
    return (SourceLocation){records->file, records->entries[index].line};
}

#endif
