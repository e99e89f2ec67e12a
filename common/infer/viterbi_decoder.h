/* Viterbi decoding of a stream.  A row is decided as soon as the paths to all surviving states agree on it,
 * which is exact. */
#ifndef INFER_VITERBI_DECODER_H
#define INFER_VITERBI_DECODER_H

#include "model/model.h"

typedef struct ViterbiDecoder ViterbiDecoder;

/* Unless `lag` is UNSET, a row that is undecided `lag` rows later takes its state from the path that is then
 * the best.  If the model cannot step to that state from the previous decision, the best path that continues
 * the previous decision replaces it. */
ViterbiDecoder *viterbi_decoder_new(const Model *model, const RowStore *store, long lag);
void viterbi_decoder_free(ViterbiDecoder *decoder);

/* Takes the rows that have arrived, and returns how many rows of the stream are decided. */
uint64_t viterbi_decoder_advance(ViterbiDecoder *decoder);
const State *viterbi_decoder_get_path(const ViterbiDecoder *decoder, uint64_t first, size_t count,
                                      Scratch *scratch);

/* Discards the decided rows, and returns the first row of the store that the decoder still needs.  If a row
 * was found to be impossible, ends the program instead. */
uint64_t viterbi_decoder_release(ViterbiDecoder *decoder);

#endif
