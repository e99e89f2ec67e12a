/* The limits that the manual states.  Input that exceeds one is rejected before memory is allocated. */
#ifndef BASE_LIMITS_H
#define BASE_LIMITS_H

enum {
    MAX_LINE_BYTES = 64 << 20,
    MAX_COLUMNS = 100000,
    MAX_STATES = 1000000,
    MAX_SYMBOLS = 50000000,     /* in one column */
    MAX_COMPONENTS = 65536,     /* in one state */
    MAX_MATRIX_COLUMNS = 4096,  /* Gaussian columns under a full or tied covariance */
    MAX_PARAMETERS = 500000000, /* numbers in one model, zeros included */
};

#endif
