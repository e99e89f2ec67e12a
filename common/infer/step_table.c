/* Deduplicates steps by hashing, and converts between tiles of steps and the trellis's layout of arc values.
 */
#include "infer/step_table.h"

#include "math/vector.h"
#include "model/stationary.h"
#include "model/transitions.h"

enum { STORAGE_INDEXES, STORAGE_INPUTS, STORAGE_PROBABILITIES, STORAGE_VALUES, STORAGE_TILE };
enum { TILE_CELLS = 4096, MAX_TILE_STEPS = 128 };

void step_table_free(StepTable *table)
{
    for (size_t i = 0; i < LENGTH(table->storage); i++)
        free(table->storage[i].bytes);
    free(table->work.bytes);
}

void step_table_reset(StepTable *table, const Model *model, const TransitionGraph *graph, size_t row_count)
{
    size_t bucket_count = 16;
    while (bucket_count < 2 * row_count)
        bucket_count *= 2;
    table->model = model;
    table->graph = graph;
    table->input_width = model->transition_kind->count_inputs(model);
    table->step_count = 0;
    table->bucket_mask = bucket_count - 1;
    table->tile_pitch = MIN(round_up(TILE_CELLS / graph->arc_stride + 1, MAX_LANES), MAX_TILE_STEPS);
    table->buckets =
        scratch_reserve(&table->storage[STORAGE_INDEXES], bucket_count + row_count, sizeof(uint32_t));
    table->row_steps = table->buckets + bucket_count;
    memset(table->buckets, 0, bucket_count * sizeof(uint32_t));
    table->inputs =
        scratch_reserve(&table->storage[STORAGE_INPUTS], row_count * table->input_width, sizeof(double));
}

/* The rows' inputs are stored after the known steps, and each new one is moved down. */
void step_table_add_rows(StepTable *table, Rows rows, size_t trellis_row)
{
    const size_t width = table->input_width;
    const double *inputs = table->inputs + table->step_count * width;
    table->model->transition_kind->get_inputs(table->model, rows, table->inputs + table->step_count * width);
    for (size_t row = 0; row < rows.count; row++, inputs += width) {
        uint64_t hash = 0;
        for (size_t i = 0; i < width; i++) {
            uint64_t bits;
            memcpy(&bits, inputs + i, sizeof bits);
            hash = (hash ^ bits ^ bits >> 32) * 0x9e3779b97f4a7c15;
            table->inputs[table->step_count * width + i] = inputs[i];
        }
        const double *const candidate = table->inputs + table->step_count * width;
        size_t bucket = (size_t)(hash >> 32) & table->bucket_mask;
        for (; table->buckets[bucket]; bucket = (bucket + 1) & table->bucket_mask) {
            const double *const known = table->inputs + (table->buckets[bucket] - 1) * width;
            size_t equal_count = 0;
            while (equal_count < width && known[equal_count] == candidate[equal_count])
                equal_count++;
            if (equal_count == width)
                break;
        }
        if (!table->buckets[bucket])
            table->buckets[bucket] = (uint32_t)++table->step_count;
        table->row_steps[trellis_row + row] = table->buckets[bucket] - 1;
    }
}

/* The tile of steps from `first` on.  Its `counts` are followed by a buffer of [arc_stride][pitch] cells. */
static StepTile load_tile(StepTable *table, size_t first)
{
    const size_t pitch = table->tile_pitch, width = table->input_width, arc_count = table->model->arcs.count;
    double *const inputs =
        scratch_reserve(&table->storage[STORAGE_TILE], (width + arc_count + table->graph->arc_stride) * pitch,
                        sizeof *inputs);
    const StepTile tile = {MIN(table->step_count - first, pitch),
                           pitch,
                           inputs,
                           table->probabilities + first * arc_count,
                           inputs + width * pitch,
                           &table->work};
    for (size_t i = 0; i < width; i++)
        for (size_t step = 0; step < pitch; step++)
            inputs[i * pitch + step] = step < tile.count ? table->inputs[(first + step) * width + i] : 0;
    return tile;
}

void step_table_fill(StepTable *table)
{
    const TransitionGraph *const graph = table->graph;
    const size_t pitch = table->tile_pitch, capacity = round_up(table->step_count, pitch),
                 arc_count = table->model->arcs.count;
    table->probabilities =
        scratch_reserve(&table->storage[STORAGE_PROBABILITIES], capacity * arc_count, sizeof(double));
    table->arc_values =
        scratch_reserve(&table->storage[STORAGE_VALUES], capacity * graph->arc_stride, sizeof(double));
    for (size_t first = 0; first < table->step_count; first += pitch) {
        const StepTile tile = load_tile(table, first);
        table->model->transition_kind->fill_rows(table->model, &tile);
        const double *values = tile.probabilities;
        if (graph->semiring == MAX_PRODUCT) {
            const VectorKernels *const vector = SIMD_PICK(vector_kernels);
            values = memcpy(tile.counts, tile.probabilities, arc_count * pitch * sizeof *values);
            vector->log(tile.counts, arc_count * pitch);
            vector->shift(tile.counts, LOG_GRID, arc_count * pitch);
            vector->shift(tile.counts, -LOG_GRID, arc_count * pitch);
        }
        double *const cells = tile.counts + arc_count * pitch;
        for (size_t cell = 0; cell < graph->arc_stride; cell++)
            if (graph->cell_arcs[cell] != NO_ARC)
                memcpy(cells + cell * pitch, values + graph->cell_arcs[cell] * pitch, pitch * sizeof *cells);
            else if (first == 0)
                for (size_t step = 0; step < pitch; step++)
                    cells[cell * pitch + step] = graph->incoming.value[cell];
        SIMD_PICK_AT(vector_kernels, graph->level)
            ->transpose(table->arc_values + first * graph->arc_stride, graph->arc_stride, cells, pitch,
                        graph->arc_stride, tile.count);
    }
}

void step_table_solve_stationary(StepTable *table, size_t trellis_row, double *distribution,
                                 const double *weights, double *flows)
{
    const Arcs *const arcs = &table->model->arcs;
    const size_t step = table->row_steps[trellis_row], lane = step % table->tile_pitch;
    double *const probabilities = scratch_reserve(&table->work, 2 * arcs->count, sizeof(double)),
                  *const counts = probabilities + arcs->count;
    for (size_t arc = 0; arc < arcs->count; arc++) {
        probabilities[arc] =
            table->probabilities[(step - lane) * arcs->count + arc * table->tile_pitch + lane];
        counts[arc] = 0;
    }
    solve_stationary_counts(arcs, table->model->states, probabilities, distribution, weights, counts);
    for (size_t slot = 0; weights && slot < table->graph->slot_count; slot++)
        if (table->graph->cell_arcs[slot] != NO_ARC)
            flows[step * table->graph->flow_count + slot] += counts[table->graph->cell_arcs[slot]];
}

void step_table_accumulate(StepTable *table, const double *flows, double *statistics)
{
    const TransitionGraph *const graph = table->graph;
    const VectorKernels *const vector = SIMD_PICK(vector_kernels);
    const size_t pitch = table->tile_pitch, arc_count = table->model->arcs.count;
    for (size_t first = 0; first < table->step_count; first += pitch) {
        const StepTile tile = load_tile(table, first);
        double *const cells = tile.counts + arc_count * pitch;
        SIMD_PICK_AT(vector_kernels, graph->level)
            ->transpose(cells, pitch, flows + first * graph->flow_count, graph->flow_count, tile.count,
                        graph->flow_count);
        memset(tile.counts, 0, arc_count * pitch * sizeof(double));
        for (size_t cell = 0; cell < graph->flow_count; cell++)
            if (graph->cell_arcs[cell] != NO_ARC)
                vector->add(tile.counts + graph->cell_arcs[cell] * pitch, cells + cell * pitch, pitch);
        for (size_t arc = 0; arc < arc_count; arc++) {
            memset(tile.counts + arc * pitch + tile.count, 0, (pitch - tile.count) * sizeof(double));
            statistics[arc] += vector->sum(tile.counts + arc * pitch, pitch);
        }
        table->model->transition_kind->accumulate(table->model, &tile, statistics + arc_count);
    }
}
