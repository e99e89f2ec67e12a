/* The frames of a chunk in model space: normalized, projected, then speaker-adapted.  They are computed on
 * demand, so the feature table may be larger than memory.  Returned rows and frames are valid until the next
 * call with the same `worker`. */
#ifndef SPEECH_CORPUS_FRAMES_H
#define SPEECH_CORPUS_FRAMES_H

#include "speech/corpus.h"

/* The normalized rows, for the main model. */
Rows corpus_get_rows(const Corpus *corpus, const Chunk *chunk, size_t worker);

/* Writes the projection's input vector for one frame.  Offsets are clamped to the first and last rows. */
void splice_frame(const Projection *projection, Rows rows, size_t frame, double *out);

/* The projected frames times `transform`, or null for the identity, instead of the speaker's transform. */
Frames corpus_get_transformed_frames(const Corpus *corpus, const Chunk *chunk, const SpeechModel *speech,
                                     const double *transform, size_t worker);

/* The frames to score.  If the speaker has no transform and there is an unadapted model, they are for that
 * model, and lose the mean of the utterance instead of that of the speaker. */
Frames corpus_get_frames(const Corpus *corpus, Chunk *chunk, const SpeechModel *speech, size_t worker);

/* Caches the results of corpus_get_frames() for the current chunks, within the memory limit. */
void corpus_enable_frame_cache(Corpus *corpus);
/* Must be called after the projection, a speaker transform or SpeechModel.unadapted changes. */
void corpus_invalidate_frames(Corpus *corpus);

#endif
