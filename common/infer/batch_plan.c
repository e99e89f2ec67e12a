/* Chooses the sizes of segments and batches, and divides a store's rows accordingly. */
#include "infer/batch_plan.h"

#include "infer/kernels.h"

bool batch_plan_configure(BatchPlan *plan, const TransitionGraph *graph, size_t min_rows)
{
    /* A batch's trellis should fit the cache, but a segment of a dense graph should also be much longer than
     * a warm-up, which can take hundreds of rows. */
    const size_t stride = graph->stride + graph->arc_stride, cached_rows = 32768 / stride;
    const size_t amortizing_rows = graph->matrix && !graph->is_independent ? MIN(262144 / stride, 1024) : 0;
    const size_t length = MIN(MAX(cached_rows, amortizing_rows), 4096);
    /* Smoothing keeps a checkpoint for each segment, so only Viterbi may use very short ones. */
    const size_t min_length = graph->semiring == MAX_PRODUCT ? MIN(MAX((1 << 20) / stride, 16), 64) : 64;
    /* Segments are swept together.  A power of two apart, they would compete for one set of the cache. */
    const size_t segment_length = MAX(MAX(length + length / 100, min_length), graph->order + 1);
    const size_t min_segments = graph->matrix ? get_max_runs(graph) : 1;
    min_rows = MAX(min_rows, MIN(MAX(cached_rows * 3 / 4, min_length), 8192));
    if (segment_length == plan->segment_length && min_rows == plan->min_rows &&
        min_segments == plan->min_segments)
        return false;
    free(plan->batches);
    *plan = (BatchPlan){
        segment_length, min_rows, min_segments, plan->policy, allocate(1, sizeof(RowPosition)), 0, 1};
    return true;
}

typedef struct {
    const BatchPlan *plan;
    const RowStore *store;
    RowPosition next;
    uint64_t sequence_start, ended_count, sequence_count;
} SegmentIterator;

static SegmentIterator iterate_segments(const BatchPlan *plan, const RowStore *store, RowPosition from)
{
    const uint64_t count = store_sequence_count(store), start = store_sequence_start(store, from.sequence);
    return (SegmentIterator){plan, store, from, start, count - store_is_open(store), count};
}

static inline bool get_next_segment(SegmentIterator *iterator, TrellisSegment *segment)
{
    const BatchPlan *const plan = iterator->plan;
    const RowPosition next = iterator->next;
    if (next.sequence == iterator->sequence_count)
        return false;
    const uint64_t end = store_sequence_start(iterator->store, next.sequence + 1), remaining = end - next.row;
    const bool is_last = remaining <= plan->segment_length, has_ended = next.sequence < iterator->ended_count;
    if (!has_ended &&
        (plan->policy == TAKE_NOTHING || remaining == 0 || (is_last && plan->policy == TAKE_WHOLE_SEGMENTS)))
        return false;
    const size_t count = is_last ? (size_t)remaining : plan->segment_length;
    *segment = (TrellisSegment){.sequence = next.sequence,
                                .first = next.row,
                                .count = count,
                                .rows_before = next.row - iterator->sequence_start,
                                .rows_after = remaining - count,
                                .ends_sequence = is_last && has_ended};
    iterator->next = (RowPosition){next.sequence + segment->ends_sequence, next.row + count};
    iterator->sequence_start = segment->ends_sequence ? end : iterator->sequence_start;
    return true;
}

static void end_batch(BatchPlan *plan, RowPosition end)
{
    plan->batches = reserve(plan->batches, &plan->capacity, plan->count + 2, sizeof *plan->batches);
    plan->batches[++plan->count] = end;
}

void batch_plan_advance(BatchPlan *plan, const RowStore *store)
{
    SegmentIterator iterator = iterate_segments(plan, store, batch_plan_get_end(plan));
    plan->batches[0] = iterator.next;
    plan->count = 0;
    size_t count = 0;
    for (TrellisSegment segment; get_next_segment(&iterator, &segment);) {
        count++;
        if (iterator.next.row - batch_plan_get_end(plan).row >= plan->min_rows &&
            (count > 4 * plan->min_segments || count % plan->min_segments == 0)) {
            end_batch(plan, iterator.next);
            count = 0;
        }
    }
    if (count > 0)
        end_batch(plan, iterator.next);
}

void batch_plan_list_segments(const BatchPlan *plan, const RowStore *store, size_t batch,
                              SegmentList *segments)
{
    const RowPosition end = plan->batches[batch + 1];
    SegmentIterator iterator = iterate_segments(plan, store, plan->batches[batch]);
    for (segments->count = 0; iterator.next.row < end.row || iterator.next.sequence < end.sequence;) {
        if (segments->count == segments->capacity)
            segments->items =
                reserve(segments->items, &segments->capacity, segments->count + 1, sizeof(TrellisSegment));
        get_next_segment(&iterator, &segments->items[segments->count++]);
    }
}

TrellisSegment *segment_list_assign(SegmentList *segments, TrellisSegment segment)
{
    segments->items = reserve(segments->items, &segments->capacity, segments->count = 1, sizeof segment);
    return memcpy(segments->items, &segment, sizeof segment);
}
