/* Sums the scores of each sequence's segments. */
#include "infer/sequence_scorer.h"

#include "base/thread_pool.h"

SequenceScorer sequence_scorer_new(const Model *model, const RowStore *store, Semiring semiring,
                                   bool keeps_final_probabilities)
{
    return (SequenceScorer){.driver = forward_driver_new(model, store, semiring, TAKE_WHOLE_SEGMENTS),
                            .keeps_final_probabilities = keeps_final_probabilities};
}

void sequence_scorer_free(SequenceScorer *scorer)
{
    forward_driver_free(&scorer->driver);
    free(scorer->results.bytes);
}

static void score_segment(const SequenceScorer *scorer, const Trellis *trellis, TrellisSegment *segment)
{
    const TransitionGraph *const graph = trellis->compiled->graph;
    segment->score = trellis_score_segment(trellis, segment);
    if (!scorer->keeps_final_probabilities || !segment->ends_sequence)
        return;
    trellis->compiled->kernels->sum_forward_row(graph, &trellis->buffers, segment_get_last_row(segment),
                                                graph->ones, trellis->scratch_row);
    memcpy(scorer->final_probabilities + (size_t)(segment->sequence - scorer->first) * graph->state_count,
           trellis->scratch_row, graph->state_count * sizeof(double));
}

static void score_batch(void *context, size_t batch, size_t worker)
{
    const SequenceScorer *const scorer = context;
    Trellis *const trellis = &scorer->driver.trellises[worker];
    forward_driver_start(&scorer->driver, batch, trellis);
    FOR_EACH_SEGMENT (segment, trellis)
        if (!segment->is_deferred)
            score_segment(scorer, trellis, segment);
}

static void join_batch(void *context, size_t, size_t worker)
{
    SequenceScorer *const scorer = context;
    Trellis *const trellis = &scorer->driver.trellises[worker];
    FOR_EACH_SEGMENT (segment, trellis) {
        if (forward_driver_join(&scorer->driver, trellis, segment))
            score_segment(scorer, trellis, segment);
        sum_add(&scorer->open_score, segment->score);
        if (segment->ends_sequence) {
            scorer->scores[segment->sequence - scorer->first] = sum_get_value(scorer->open_score);
            scorer->open_score = (CompensatedSum){};
        }
    }
}

uint64_t sequence_scorer_advance(SequenceScorer *scorer)
{
    BatchPlan *const plan = &scorer->driver.plan;
    batch_plan_advance(plan, scorer->driver.store);
    scorer->first = plan->batches[0].sequence;
    scorer->count = batch_plan_get_end(plan).sequence - scorer->first;
    const size_t width =
        1 + (scorer->keeps_final_probabilities ? scorer->driver.compiled.graph->state_count : 0);
    scorer->scores = scratch_reserve(&scorer->results, (size_t)scorer->count + 1, width * sizeof(double));
    scorer->final_probabilities = scorer->scores + scorer->count;
    pool_run(plan->count, score_batch, join_batch, scorer);
    return forward_driver_get_first_needed_row(&scorer->driver);
}
