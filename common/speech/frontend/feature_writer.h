/* Formats the feature table of wav-mfcc(1). */
#ifndef SPEECH_FRONTEND_FEATURE_WRITER_H
#define SPEECH_FRONTEND_FEATURE_WRITER_H

#include "speech/frontend/mfcc.h"

enum { DELTA_CONTEXT = 4 }; /* the frames on each side that the delta-deltas depend on */

/* The cells that are the same in every row of an utterance.  A null speaker or recording omits the column. */
typedef struct {
    StringView name, speaker, recording;
    double start; /* of the utterance in the recording, in seconds */
    uint32_t bandwidth;
} UtteranceLabels;

/* Appends the header of a table whose utterances have labels like these. */
void format_feature_header(UtteranceLabels labels, Buffer *out);

/* Cepstra with their mean.  Only the frames in [first, end) are written; the others are context for deltas.
 */
typedef struct {
    const double *cepstra, *mean;
    size_t count, first, end;
} CepstraBlock;

void format_feature_rows(UtteranceLabels labels, CepstraBlock block, Scratch *scratch, Buffer *out);

#endif
