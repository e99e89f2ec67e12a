/* A speech model: a Model whose states are the tied HMM states, plus the contents of its speech records. Each
 * state has one arc, its self-loop; its `stop` is its exit probability.  See hmm-speech(5). */
#ifndef SPEECH_MODEL_SPEECH_MODEL_H
#define SPEECH_MODEL_SPEECH_MODEL_H

#include "speech/frame.h"
#include "speech/model/decision_tree.h"
#include "speech/model/homophones.h"

enum { SPEECH_FORMAT = 2, MAX_SPLICED_FRAMES = 31, MAX_SPLICE_OFFSET = 100 };

/* The LDA+MLLT transform from table features to model features.  Its input vector is the first `width`
 * features of the frame at each offset, followed by a constant 1. */
typedef struct {
    size_t width, offset_count; /* offset_count 0 is the identity transform */
    int offsets[MAX_SPLICED_FRAMES];
    double *matrix; /* [projection_count_inputs()][FRAME] */
} Projection;

enum { MAX_BASIS_SIZE = FRAME_WIDTH };

typedef struct {
    double matrix[FRAME_WIDTH][FRAME_WIDTH];
    double log_determinant; /* for a direction, the change per unit weight */
} BasisElement;

/* The mean speaker transform, followed by the directions in which transforms vary.  It may be empty. */
typedef struct {
    BasisElement *elements;
    size_t count;
} TransformBasis;

typedef struct {
    Model *model;
    SymbolTable *phones; /* phone 0 is silence */
    Lexicon *lexicon;
    WordPairs pairs;
    Forest forest;
    Projection projection;
    bool is_adaptive; /* trained on fMLLR-transformed frames */
    Model *unadapted; /* null, or a copy of an adaptive `model` re-estimated on frames without transforms */
    TransformBasis basis;
    bool normalizes_speech; /* cepstra lose their mean over speech frames; see normalization.h */
    uint32_t bandwidth;     /* of the training features, in Hz; 0 if unknown */
} SpeechModel;

static inline size_t projection_count_inputs(const Projection *projection)
{
    return projection->width * projection->offset_count + 1;
}

void basis_element_add(BasisElement *into, double weight,
                       const BasisElement *from); /* into += weight * from */
/* Returns the mean plus the directions times weights[basis->count - 1]. */
BasisElement basis_combine(const TransformBasis *basis, const double *weights);

/* The garbage state matches any speech or silence.  Only scorers and alignments have it, not the Model. */
static inline State get_garbage_state(const SpeechModel *speech)
{
    return (State)speech->model->states;
}

/* Parses and validates the speech records.  The caller still owns `model`, and frees it after speech_close().
 */
SpeechModel *speech_open(Model *model);
void speech_close(SpeechModel *speech);
void speech_free(SpeechModel *speech); /* also frees speech->model */

/* Creates a monophone model with standard normal emissions for the phones of a lexicon file. */
SpeechModel *speech_new(const char *lexicon_path);

void speech_replace_lexicon(SpeechModel *speech, const char *lexicon_path);

/* Replaces speech->model by a model with one state per leaf, each a copy of the leaf's current state.  States
 * are named PHONE_POSITION, with a numeric suffix if the tree has several leaves. */
void speech_assign_leaf_states(SpeechModel *speech);

void speech_discard_unadapted(SpeechModel *speech);

bool speech_is_tied(const SpeechModel *speech); /* whether any tree has an internal node */
size_t speech_count_gaussians(const SpeechModel *speech);

void speech_write(SpeechModel *speech); /* to the program's output */

#endif
