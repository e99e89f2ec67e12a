/* Computes checkpoints by sequential sweeps, and keeps them in a spill buffer. */
#include "infer/checkpoint.h"

#include "base/thread_pool.h"
#include "math/vector.h"

typedef struct {
    uint64_t sequence, first, row_count;
    uint64_t first_boundary; /* the number of boundaries in earlier sequences */
} LongSequence;

/* Each boundary between two segments has a record for each Direction, at the row before the boundary. */
struct Checkpoints {
    const CompiledModel *models[2]; /* by Direction */
    const RowStore *store;
    size_t segment_length, record_size;
    LongSequence *sequences;
    size_t count, capacity;
    MemoryBudget budget;
    SpillBuffer *records;
    Trellis *trellises;
};

/* In either direction, a sweep runs from the row before one boundary to the row before the next. */
static void sweep_sequence(void *context, size_t task, size_t worker)
{
    const Checkpoints *const checkpoints = context;
    const size_t direction_count = checkpoints->models[BACKWARD] ? 2 : 1,
                 length = checkpoints->segment_length;
    const LongSequence *const sequence = &checkpoints->sequences[task / direction_count];
    const Direction direction = task % direction_count ? BACKWARD : FORWARD;
    const size_t stride = checkpoints->models[FORWARD]->graph->stride;
    const uint64_t boundary_count = (sequence->row_count - 1) / length;
    Trellis *const trellis = &checkpoints->trellises[worker];
    double *const record = allocate(checkpoints->record_size, 1);
    CompensatedSum log_scale = {};
    for (uint64_t i = 0; i < boundary_count; i++) {
        const uint64_t boundary = direction == FORWARD ? i : boundary_count - 1 - i,
                       row = (boundary + 1) * length - 1;
        const uint64_t first = direction == BACKWARD ? row : i > 0 ? row - length : 0;
        const uint64_t last = direction == FORWARD ? row : MIN(row + length, sequence->row_count - 1);
        TrellisSegment *const segment = segment_list_assign(
            &trellis->segments, (TrellisSegment){.first = sequence->first + first,
                                                 .count = (size_t)(last - first + 1),
                                                 .rows_before = first,
                                                 .rows_after = sequence->row_count - 1 - last,
                                                 .initial_state = i > 0 ? record : nullptr});
        trellis_load(trellis, checkpoints->models[direction], checkpoints->store);
        trellis_sweep(trellis, segment, 1);
        RescaleReader rescales = trellis_open_rescale_reader(trellis, segment);
        sum_add(&log_scale, SIMD_PICK(vector_kernels)->sum(trellis->buffers.offsets, segment->count - 1));
        sum_add(&log_scale, sum_rescale_exponents(&rescales, segment->count - 1) * M_LN2);
        memcpy(record, trellis_get_predicted(trellis, segment->count - 1), stride * sizeof *record);
        record[stride] = sum_get_value(log_scale);
        spill_overwrite(checkpoints->records,
                        (2 * (sequence->first_boundary + boundary) + direction) * checkpoints->record_size,
                        checkpoints->record_size, record);
    }
    free(record);
}

Checkpoints *checkpoints_new(const CompiledModel *forward, const CompiledModel *backward,
                             const RowStore *store, const BatchPlan *plan)
{
    if (forward->graph->is_independent)
        return nullptr;
    Checkpoints *const checkpoints = allocate(1, sizeof *checkpoints);
    const size_t record_size = (forward->graph->stride + 1) * sizeof(double);
    *checkpoints = (Checkpoints){{forward, backward},
                                 store,
                                 plan->segment_length,
                                 record_size,
                                 .budget = {(int64_t)(memory_get_limit() / 8)}};
    checkpoints->records = spill_new(&checkpoints->budget);
    uint64_t boundary_count = 0;
    for (RowPosition at = plan->batches[0]; at.sequence < batch_plan_get_end(plan).sequence; at.sequence++) {
        const uint64_t row_count = store_sequence_start(store, at.sequence + 1) - at.row;
        if (row_count > plan->segment_length) {
            checkpoints->sequences = reserve(checkpoints->sequences, &checkpoints->capacity,
                                             checkpoints->count + 1, sizeof(LongSequence));
            checkpoints->sequences[checkpoints->count++] =
                (LongSequence){at.sequence, at.row, row_count, boundary_count};
            boundary_count += (row_count - 1) / plan->segment_length;
        }
        at.row += row_count;
    }
    for (uint64_t i = 0; i < boundary_count; i++)
        memset(spill_extend(checkpoints->records, 2 * record_size), 0, 2 * record_size);
    checkpoints->trellises = allocate(pool_worker_count(), sizeof(Trellis));
    pool_run(checkpoints->count * (backward ? 2 : 1), sweep_sequence, nullptr, checkpoints);
    trellises_free(checkpoints->trellises, pool_worker_count());
    return checkpoints;
}

void checkpoints_free(Checkpoints *checkpoints)
{
    if (!checkpoints)
        return;
    spill_free(checkpoints->records);
    free(checkpoints->sequences);
    free(checkpoints);
}

static int compare_sequence(const void *key, const void *item)
{
    const uint64_t sequence = *(const uint64_t *)key, other = ((const LongSequence *)item)->sequence;
    return (sequence > other) - (sequence < other);
}

/* Reads into `buffer` the record of the boundary that follows `row_count` rows of a sequence. */
static const double *read_record(const Checkpoints *checkpoints, uint64_t sequence, uint64_t row_count,
                                 Direction direction, void *buffer)
{
    const LongSequence *const found =
        bsearch(&sequence, checkpoints->sequences, checkpoints->count, sizeof *found, compare_sequence);
    const uint64_t boundary = found->first_boundary + row_count / checkpoints->segment_length - 1;
    spill_read(checkpoints->records, (2 * boundary + direction) * checkpoints->record_size,
               checkpoints->record_size, buffer);
    return buffer;
}

void checkpoints_load(const Checkpoints *checkpoints, Trellis *trellis)
{
    const size_t size = checkpoints->record_size;
    char *buffer = scratch_reserve(&trellis->storage[STORAGE_CHECKPOINTS], 2 * trellis->segments.count, size);
    FOR_EACH_SEGMENT (segment, trellis) {
        if (segment->rows_before > 0)
            segment->initial_state =
                read_record(checkpoints, segment->sequence, segment->rows_before, FORWARD, buffer);
        if (!segment->ends_sequence)
            segment->final_backward =
                read_record(checkpoints, segment->sequence, segment->rows_before + segment->count, BACKWARD,
                            buffer + size);
        buffer += 2 * size;
    }
}
