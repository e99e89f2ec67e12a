/* The feature columns: cepstra, deltas and delta-deltas. */
#include "speech/frame.h"

#define FEATURE_COLUMN(prefix, order, index) \
    {.name = prefix #index, .position = (order) * CEPSTRUM_SIZE + (index), .family_name = "gaussian"}
#define CEPSTRUM_COLUMNS(prefix, order)                                                                   \
    FEATURE_COLUMN(prefix, order, 0), FEATURE_COLUMN(prefix, order, 1), FEATURE_COLUMN(prefix, order, 2), \
        FEATURE_COLUMN(prefix, order, 3), FEATURE_COLUMN(prefix, order, 4),                               \
        FEATURE_COLUMN(prefix, order, 5), FEATURE_COLUMN(prefix, order, 6),                               \
        FEATURE_COLUMN(prefix, order, 7), FEATURE_COLUMN(prefix, order, 8),                               \
        FEATURE_COLUMN(prefix, order, 9), FEATURE_COLUMN(prefix, order, 10),                              \
        FEATURE_COLUMN(prefix, order, 11), FEATURE_COLUMN(prefix, order, 12)

const Column feature_columns[FEATURE_COUNT] = {CEPSTRUM_COLUMNS("c", 0), CEPSTRUM_COLUMNS("d", 1),
                                               CEPSTRUM_COLUMNS("dd", 2)};
