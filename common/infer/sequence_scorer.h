/* The log score of each sequence of a stream, over all paths or the best path, in constant memory. */
#ifndef INFER_SEQUENCE_SCORER_H
#define INFER_SEQUENCE_SCORER_H

#include "infer/forward_driver.h"

typedef struct {
    /* The sequences that ended in the latest advance. */
    uint64_t first, count;
    double *scores;
    double *final_probabilities; /* if kept: [count][states] at each sequence's last row, ignoring `stop` */

    ForwardDriver driver;
    bool keeps_final_probabilities;
    CompensatedSum open_score; /* of the sequence that has not ended */
    Scratch results;
} SequenceScorer;

SequenceScorer sequence_scorer_new(const Model *model, const RowStore *store, Semiring semiring,
                                   bool keeps_final_probabilities);
void sequence_scorer_free(SequenceScorer *scorer);

/* Takes the rows that have arrived, and returns the first row that the scorer still needs. */
uint64_t sequence_scorer_advance(SequenceScorer *scorer);

#endif
