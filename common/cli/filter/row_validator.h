/* Implements --keep-going.  The validator tracks the set of reachable states.  It reports each row that no
 * reachable state can emit and makes that row missing, so that inference never meets a probability of 0. */
#ifndef CLI_FILTER_ROW_VALIDATOR_H
#define CLI_FILTER_ROW_VALIDATOR_H

#include "model/model.h"

/* What must have a probability above 0 for a filter to proceed. */
typedef enum {
    VALIDATE_SEQUENCES, /* each sequence, including its stop probability */
    VALIDATE_PREFIXES,  /* each sequence, excluding its stop probability */
    VALIDATE_ROWS,      /* nothing, but an impossible row would make its sequence's score -inf */
    VALIDATE_NOTHING
} Validation;

typedef struct RowValidator RowValidator;

RowValidator *row_validator_new(const Model *model, Validation validation);
void row_validator_free(RowValidator *validator); /* accepts null */

/* Validates the rows before `end` that no earlier call has seen.  Returns whether a sequence can end at row
 * end - 1. */
bool validate_rows(RowValidator *validator, RowStore *store, uint64_t end);

#endif
