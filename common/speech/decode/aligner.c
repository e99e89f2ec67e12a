#include "speech/decode/aligner.h"

#include <math.h>

enum { MAX_ATTEMPTS = 3, BEAM_GROWTH = 3, MAX_FORWARD_SCORES = 1 << 27 };

/* A path this many nats below another contributes less than the rounding error of a stored weight. */
static constexpr double MAX_LOG_DIFFERENCE = 12.0;
static constexpr double MIN_WEIGHT = 1e-3;

void aligner_free(Aligner *aligner)
{
    scorer_free(&aligner->scorer);
    alignment_graph_free(&aligner->graph);
    free(aligner->slices.bytes);
    free(aligner->forward);
    free(aligner->posteriors);
}

static inline double combine_scores(double a, double b, bool is_viterbi)
{
    const double larger = a > b ? a : b, difference = fabs(a - b);
    return !is_viterbi && difference < MAX_LOG_DIFFERENCE ? larger + logf(1 + expf((float)-difference))
                                                          : larger;
}

static inline const double *get_forward_scores(const Aligner *aligner, const ForwardSlice *slice, size_t unit)
{
    static const double inactive[PHONE_STATES] = {-INFINITY, -INFINITY, -INFINITY};
    if (unit < slice->first || unit >= slice->end)
        return inactive;
    return aligner->forward + slice->offset + (unit - slice->first) * PHONE_STATES;
}

static inline double get_exit_score(const Aligner *aligner, const ForwardSlice *slice, size_t unit)
{
    return get_forward_scores(aligner, slice, unit)[PHONE_STATES - 1] +
           aligner->scorer.log_exit[aligner->graph.units[unit].states[PHONE_STATES - 1]];
}

/* Computes `slice` from `previous`, which is empty at the first frame, and returns the best score. */
static double compute_forward_slice(Aligner *aligner, const ForwardSlice *previous, const ForwardSlice *slice)
{
    const AlignmentGraph *graph = &aligner->graph;
    Scorer *scorer = &aligner->scorer;
    const bool is_viterbi = aligner->is_viterbi;
    double *scores = aligner->forward + slice->offset, best = -INFINITY;
    for (size_t index = slice->first; index < slice->end; index++) {
        const PhoneUnit *unit = &graph->units[index];
        const double *old = get_forward_scores(aligner, previous, index);
        double incoming = !previous->end && unit->is_initial ? 0 : -INFINITY;
        for (size_t source = unit->first_source; source < unit->end_source; source++)
            incoming = combine_scores(incoming, get_exit_score(aligner, previous, graph->sources[source]),
                                      is_viterbi);
        for (int position = 0; position < PHONE_STATES; position++) {
            const State state = unit->states[position];
            double score = combine_scores(incoming, old[position] + scorer->log_self_loop[state], is_viterbi);
            if (score > -INFINITY)
                score += scorer_score(scorer, state);
            best = score > best ? score : best;
            *scores++ = score;
            incoming = old[position] + scorer->log_exit[state];
        }
    }
    return best;
}

/* Shrinks `slice` to the units above `threshold`, and returns the end of the units reachable in the next
 * frame. */
static size_t prune_slice(Aligner *aligner, ForwardSlice *slice, double threshold)
{
    ForwardSlice active = {};
    size_t successor_end = 0;
    for (size_t unit = slice->first, offset = slice->offset; unit < slice->end;
         unit++, offset += PHONE_STATES) {
        double *scores = aligner->forward + offset;
        bool is_active = false;
        for (int position = 0; position < PHONE_STATES; position++) {
            is_active |= scores[position] > threshold;
            scores[position] = scores[position] > threshold ? scores[position] : -INFINITY;
        }
        if (!is_active)
            continue;
        if (!active.end)
            active = (ForwardSlice){.first = unit, .offset = offset};
        active.end = unit + 1;
        successor_end =
            MAX(successor_end,
                scores[PHONE_STATES - 1] > threshold ? aligner->graph.units[unit].successor_end : unit + 1);
    }
    *slice = active;
    return successor_end;
}

/* Returns the log-likelihood: -INFINITY if no path reaches a final unit, NaN past MAX_FORWARD_SCORES. */
static double run_forward(Aligner *aligner, Frames frames, double beam, ForwardSlice *slices)
{
    const AlignmentGraph *graph = &aligner->graph;
    ForwardSlice previous = {};
    size_t successor_end = graph->units[0].successor_end;
    for (size_t frame = 0; frame < frames.count && successor_end; previous = slices[frame++]) {
        ForwardSlice *slice = &slices[frame];
        *slice = (ForwardSlice){previous.first, successor_end,
                                previous.offset + (previous.end - previous.first) * PHONE_STATES};
        const size_t size = slice->offset + (slice->end - slice->first) * PHONE_STATES;
        if (size > MAX_FORWARD_SCORES)
            return NAN;
        if (size > aligner->forward_capacity)
            aligner->forward = reserve(aligner->forward, &aligner->forward_capacity, size, sizeof(double));
        scorer_select_frame(&aligner->scorer, frames, frame);
        successor_end = prune_slice(aligner, slice, compute_forward_slice(aligner, &previous, slice) - beam);
    }
    double loglik = -INFINITY;
    for (size_t unit = previous.first; unit < previous.end; unit++)
        if (graph->units[unit].is_final)
            loglik = combine_scores(loglik, get_exit_score(aligner, &previous, unit), aligner->is_viterbi);
    return loglik;
}

/* A node of the previous frame, with the score of the path through it. */
typedef struct {
    size_t node;
    double score;
} Predecessor;

typedef struct {
    Predecessor *items;
    size_t count;
} Predecessors;

static inline void add_predecessor(Predecessors *predecessors, size_t node, double score)
{
    predecessors->items[predecessors->count] = (Predecessor){node, score};
    predecessors->count += score > -INFINITY;
}

static void find_predecessors(const Aligner *aligner, const ForwardSlice *previous, size_t node,
                              Predecessors *predecessors)
{
    const size_t index = node / PHONE_STATES, position = node % PHONE_STATES;
    const PhoneUnit *unit = &aligner->graph.units[index];
    const double *old = get_forward_scores(aligner, previous, index);
    predecessors->count = 0;
    add_predecessor(predecessors, node,
                    old[position] + aligner->scorer.log_self_loop[unit->states[position]]);
    if (position) {
        add_predecessor(predecessors, node - 1,
                        old[position - 1] + aligner->scorer.log_exit[unit->states[position - 1]]);
        return;
    }
    for (size_t i = unit->first_source; i < unit->end_source; i++) {
        const size_t source = aligner->graph.sources[i];
        add_predecessor(predecessors, (source + 1) * PHONE_STATES - 1,
                        get_exit_score(aligner, previous, source));
    }
}

static void add_posterior(Aligner *aligner, size_t frame, size_t node, double weight)
{
    for (size_t i = aligner->posterior_count; i-- && aligner->posteriors[i].frame == frame;)
        if (aligner->posteriors[i].node == node) {
            aligner->posteriors[i].weight += (float)weight;
            return;
        }
    if (aligner->posterior_count == aligner->posterior_capacity)
        aligner->posteriors = reserve(aligner->posteriors, &aligner->posterior_capacity,
                                      aligner->posterior_count + 1, sizeof(FramePosterior));
    const State state = aligner->graph.units[node / PHONE_STATES].states[node % PHONE_STATES];
    aligner->posteriors[aligner->posterior_count++] =
        (FramePosterior){(uint32_t)frame, (uint32_t)node, state, (float)weight, 0};
}

/* Distributes `weight` over the predecessors at `frame` by their scores, and returns the first one's part.
 * Parts below MIN_WEIGHT go to the best predecessor, so the weights of a frame still sum to 1. */
static double distribute_weight(Aligner *aligner, size_t frame, Predecessors predecessors, double weight)
{
    size_t best = 0;
    for (size_t i = 1; i < predecessors.count; i++)
        best = predecessors.items[i].score > predecessors.items[best].score ? i : best;
    const double best_score = predecessors.items[best].score;
    double total = 1, remainder = weight;
    for (size_t i = 0; i < predecessors.count; i++) {
        const double difference = best_score - predecessors.items[i].score;
        predecessors.items[i].score = i != best && !aligner->is_viterbi && difference < MAX_LOG_DIFFERENCE
                                          ? expf((float)-difference)
                                          : 0;
        total += predecessors.items[i].score;
    }
    for (Predecessor *predecessor = predecessors.items; predecessor < predecessors.items + predecessors.count;
         predecessor++) {
        predecessor->score =
            predecessor->score * weight > MIN_WEIGHT * total ? predecessor->score * weight / total : 0;
        remainder -= predecessor->score;
        if (predecessor->score > 0)
            add_posterior(aligner, frame, predecessor->node, predecessor->score);
    }
    add_posterior(aligner, frame, predecessors.items[best].node, predecessors.items[best].score = remainder);
    return predecessors.items[0].score;
}

/* Propagates posteriors backward in proportion to the forward scores, which needs no emission scores and
 * visits only nodes of nonzero weight.  The posteriors are produced in reverse frame order. */
static void run_backward(Aligner *aligner, size_t frames, const ForwardSlice *slices)
{
    const ForwardSlice *last = &slices[frames - 1];
    Predecessors predecessors = {allocate(aligner->graph.count + 2, sizeof(Predecessor)), 0};
    for (size_t unit = last->first; unit < last->end; unit++)
        if (aligner->graph.units[unit].is_final)
            add_predecessor(&predecessors, (unit + 1) * PHONE_STATES - 1,
                            get_exit_score(aligner, last, unit));
    aligner->posterior_count = 0;
    distribute_weight(aligner, frames - 1, predecessors, 1);
    for (size_t i = 0; aligner->posteriors[i].frame > 0; i++) {
        const FramePosterior posterior = aligner->posteriors[i];
        find_predecessors(aligner, &slices[posterior.frame - 1], posterior.node, &predecessors);
        const double first_weight =
            distribute_weight(aligner, posterior.frame - 1, predecessors, posterior.weight);
        aligner->posteriors[i].self_loop_weight =
            predecessors.items[0].node == posterior.node ? (float)first_weight : 0;
    }
    free(predecessors.items);
}

Alignment aligner_align(Aligner *aligner, const SpeechModel *speech, Transcript transcript, Frames frames,
                        double beam)
{
    ForwardSlice *slices = scratch_reserve(&aligner->slices, frames.count, sizeof *slices);
    alignment_graph_build(&aligner->graph, speech, transcript);
    for (size_t unit = 0; unit < aligner->graph.count && aligner->is_open_ended; unit++)
        aligner->graph.units[unit].is_final = true;
    Alignment alignment = {.loglik = -INFINITY};
    for (int attempt = 0; attempt < MAX_ATTEMPTS && alignment.loglik == -INFINITY;
         attempt++, beam *= BEAM_GROWTH)
        alignment.loglik = run_forward(aligner, frames, beam, slices);
    if (!isfinite(alignment.loglik))
        return (Alignment){};
    run_backward(aligner, frames.count, slices);
    alignment.count = aligner->posterior_count;
    alignment.items = allocate(alignment.count, sizeof(FramePosterior));
    for (size_t i = 0; i < alignment.count; i++)
        alignment.items[i] = aligner->posteriors[alignment.count - 1 - i];
    return alignment;
}

static Phone get_frame_phone(const Alignment *alignment, const AlignmentGraph *graph, size_t frame)
{
    return frame < alignment->count ? graph->units[alignment->items[frame].node / PHONE_STATES].phone
                                    : SILENCE;
}

PhoneSegment alignment_get_segment(const Alignment *alignment, const AlignmentGraph *graph, size_t frame)
{
    const size_t node = alignment->items[frame].node;
    const PhoneUnit *unit = &graph->units[node / PHONE_STATES];
    PhoneSegment segment = {
        .triphone.phone = unit->phone, .word = unit->word, .is_garbage = unit->is_garbage, .starts = {frame}};
    segment.triphone.context[CONTEXT_WORD_POSITION] = unit->word_position;
    segment.triphone.context[CONTEXT_LEFT] = get_frame_phone(alignment, graph, frame - 1);
    for (size_t position = 0; position < PHONE_STATES; position++) {
        while (frame < alignment->count && alignment->items[frame].node == node + position)
            frame++;
        segment.starts[position + 1] = frame;
    }
    segment.triphone.context[CONTEXT_RIGHT] = get_frame_phone(alignment, graph, frame);
    return segment;
}
