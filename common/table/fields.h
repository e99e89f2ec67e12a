/* Finds the fields of a request, by name, number or position.  Fields count from 0. */
#ifndef TABLE_FIELDS_H
#define TABLE_FIELDS_H

#include "table/table.h"

#define NO_FIELD SIZE_MAX

typedef struct {
    size_t *items;
    size_t count, capacity;
} FieldList;

typedef struct {
    FieldList observed; /* of each requested column, or those of -f if there is none */
    FieldList kept;
    size_t sequence, weights, labels;
    size_t matched_name_count; /* field numbers do not count */
    bool has_default_sequence; /* a column named seq matched without being requested */
    bool ignores_fields;       /* a model with numbered columns reads the first fields of a wider table */
    Buffer error;              /* empty if all were found */
} Fields;

/* `header` is null if the table has none. */
Fields fields_find(const TableRequest *request, const StringList *header, size_t width);
void fields_free(Fields *fields);

bool fields_has_role(const Fields *fields, size_t field); /* it is that of -s, -w or -l */

/* The unquoted name in the header, or else the field number from 1.  free() it. */
char *copy_field_name(const StringList *header, size_t field);

#endif
