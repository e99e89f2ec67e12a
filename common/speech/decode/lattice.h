/* A word lattice whose nodes are frames.  Any word may follow any word that ends where it starts, so path
 * scores approximate the phone and language model contexts (Schwartz and Austin 1991, lattice N-best). */
#ifndef SPEECH_DECODE_LATTICE_H
#define SPEECH_DECODE_LATTICE_H

#include "speech/model/lexicon.h"

typedef struct {
    Symbol word; /* NO_SYMBOL for silence */
    uint32_t start, end;
    double score;
} LatticeArc;

/* Zero-initialize it, and free `arcs`. */
typedef struct {
    LatticeArc *arcs; /* sorted by end */
    size_t count, capacity;
} Lattice;

/* Arcs must arrive in order of their ends.  Of arcs that differ only in score, the best is kept. */
void lattice_add(Lattice *lattice, LatticeArc arc);

/* Computes the posterior probability that words[i] is spoken at frames[i].  Each
 * competing word is weighted by the best path through it, with scores multiplied by `scale`. */
void lattice_compute_confidences(const Lattice *lattice, size_t frame_count, double scale, Transcript words,
                                 const size_t *frames, double *confidences);

/* Stores up to `max_count` distinct word sequences in `sequences`, best first, and returns their number.  The
 * caller frees their words. */
size_t lattice_list_sequences(const Lattice *lattice, size_t frame_count, size_t max_count,
                              Transcript *sequences);

#endif
