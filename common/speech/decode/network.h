/* The decoding network: the lexicon as a prefix tree of triphones, with cross-word context.  Phone nodes link
 * to non-emitting junction nodes, and junctions link to phones.  A word is identified on entering its last
 * phone, so words with the same ending share that phone's variants. */
#ifndef SPEECH_DECODE_NETWORK_H
#define SPEECH_DECODE_NETWORK_H

#include "speech/model/language_model.h"
#include "speech/model/speech_model.h"

enum { NO_LINK = -1 };

/* An arc to each node in [first, first + count). */
typedef struct {
    uint32_t first, count;
    Symbol word;  /* the output word, or NO_SYMBOL */
    int32_t next; /* the next link of the same node, or NO_LINK */
} Link;

typedef struct {
    State states[PHONE_STATES]; /* unused in a junction */
    int32_t links;
    bool is_final; /* a junction at which an utterance may end */
    bool is_silence;
    bool has_lookahead;
    double lookahead; /* the maximum lm_get_lookahead() of the words reachable through this node */
} NetworkNode;

typedef struct {
    NetworkNode *nodes;
    Link *links;
    size_t count, capacity, link_count, link_capacity;
    uint32_t start; /* decoding starts at the exit of this phone */
} Network;

/* Builds a loop over the words of `lm` or, if `isolated`, a network that accepts exactly one word. */
Network *network_new(const SpeechModel *speech, const LanguageModel *lm, bool isolated);
void network_free(Network *network);

#endif
