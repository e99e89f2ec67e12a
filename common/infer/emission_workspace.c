/* Scores and accumulates emissions a tile at a time, or through a table with a row for each symbol. */
#include "infer/emission_workspace.h"

#include "math/vector.h"
#include "model/duration_expansion.h"

void emission_workspace_free(EmissionWorkspace *workspace)
{
    tile_free(&workspace->tile);
    store_scratch_free(&workspace->fetched);
    free(workspace->scores.bytes);
    free(workspace->symbols.bytes);
    free(workspace->source_rows.bytes);
    free(workspace->symbol_counts.bytes);
}

/* Loads as many rows from `first` on as fit a tile, and returns a buffer for `terms` scores of each. */
static double *load_tile(EmissionWorkspace *workspace, const Model *model, Rows rows, size_t first,
                         size_t terms)
{
    const size_t max_rows = tile_choose_row_count(rows.number_width, model->states);
    tile_load(&workspace->tile, rows_slice(rows, first, MIN(rows.count - first, max_rows)));
    return scratch_reserve(&workspace->scores, terms * workspace->tile.pitch, sizeof(double));
}

/* If rows are independent, the scores include the log weights of the states. */
static void score_tile(EmissionWorkspace *workspace, const Model *model, double *scores)
{
    const VectorKernels *const vector = SIMD_PICK(vector_kernels);
    model_score_states(model, &workspace->tile, scores);
    for (size_t first = 0; !model_has_transitions(model) && first < model->states; first += MAX_LANES) {
        const size_t count = MIN(model->states - first, MAX_LANES);
        double logs[MAX_LANES] = {};
        for (size_t i = 0; i < count; i++)
            logs[i] = model->start[first + i];
        vector->log(logs, MAX_LANES);
        for (size_t i = 0; i < count; i++)
            vector->shift(scores + (first + i) * workspace->tile.pitch, logs[i], workspace->tile.pitch);
    }
}

static void score_rows(EmissionWorkspace *workspace, const CompiledModel *compiled, Rows rows,
                       double *emitted, double *offsets)
{
    const TransitionGraph *const graph = compiled->graph;
    Tile *const tile = &workspace->tile;
    for (size_t first = 0; first < rows.count; first += tile->rows.count) {
        double *const scores =
            load_tile(workspace, compiled->source, rows, first, compiled->source_stride + 1);
        double *const maxima = scores + compiled->source_stride * tile->pitch;
        score_tile(workspace, compiled->source, scores);
        memset(scores + compiled->source->states * tile->pitch, 0,
               (compiled->source_stride - compiled->source->states) * tile->pitch * sizeof *scores);
        if (graph->is_independent && graph->semiring == SUM_PRODUCT)
            SIMD_PICK(vector_kernels)
                ->softmax(scores, compiled->source->states, tile->pitch, tile->pitch, maxima);
        else
            SIMD_PICK(row_kernels)
                ->normalize_scores(scores, compiled->source->states, tile->pitch, graph->semiring, maxima);
        SIMD_PICK_AT(vector_kernels, graph->level)
            ->transpose(emitted + first * compiled->source_stride, compiled->source_stride, scores,
                        tile->pitch, compiled->source_stride, tile->rows.count);
        memcpy(offsets + first, maxima, tile->rows.count * sizeof *offsets);
    }
}

static size_t get_symbol_index(const CompiledModel *compiled)
{
    return compiled->source->emissions[0].storage_indexes[0];
}

/* A row for each entry of the table: a missing cell, each symbol, and an unseen symbol. */
static Rows list_symbol_rows(EmissionWorkspace *workspace, const CompiledModel *compiled)
{
    static const double no_numbers[MAX_LANES];
    const size_t width = get_symbol_index(compiled) + 1;
    Symbol *const symbols =
        scratch_reserve(&workspace->symbols, compiled->table_rows * width, sizeof *symbols);
    for (size_t entry = 0; entry < compiled->table_rows; entry++)
        symbols[entry * width + width - 1] = (Symbol)entry + NO_SYMBOL;
    return (Rows){
        .count = compiled->table_rows, .symbol_width = width, .numbers = no_numbers, .symbols = symbols};
}

CompiledModel compile_model(const Model *model, Semiring semiring, Direction direction)
{
    const Model *const source = model->expansion ? model->expansion->source : model;
    TransitionGraph *const graph = transition_graph_new(model, semiring, direction);
    CompiledModel compiled = {.model = model,
                              .source = source,
                              .source_stride = round_up(source->states, graph->lanes),
                              .graph = graph,
                              .steps = SIMD_PICK_AT(step_kernels, graph->level),
                              .kernels = SIMD_PICK_AT(row_kernels, graph->level)};
    if (!model_has_transitions(model) || model->column_count > 1 || source->label_states ||
        design_has_inputs(model->design) || model->columns[0].type != CELL_SYMBOL)
        return compiled;
    /* Ties can make the table far larger than the model. */
    const size_t table_rows = symbol_table_count(model->columns[0].symbols) + 2;
    if (table_rows * compiled.source_stride > 4 * table_rows * model->pdf_count + (1 << 20))
        return compiled;
    compiled.table_rows = table_rows;
    compiled.table.emitted = allocate(table_rows * compiled.source_stride, sizeof(double));
    compiled.table.offsets = allocate(table_rows, sizeof(double));
    EmissionWorkspace workspace = {};
    score_rows(&workspace, &compiled, list_symbol_rows(&workspace, &compiled), compiled.table.emitted,
               compiled.table.offsets);
    emission_workspace_free(&workspace);
    return compiled;
}

void compiled_model_free(CompiledModel *compiled)
{
    transition_graph_free(compiled->graph);
    free(compiled->table.emitted);
    free(compiled->table.offsets);
    *compiled = (CompiledModel){};
}

void emit_rows(EmissionWorkspace *workspace, const CompiledModel *compiled, Rows rows, double *emitted,
               double *offsets)
{
    const DurationExpansion *const expansion = compiled->model->expansion;
    double *const source_rows =
        expansion ? scratch_reserve(&workspace->source_rows,
                                    (rows.count + MAX_LANES) * compiled->source_stride, sizeof(double))
                  : emitted;
    if (compiled->table_rows)
        compiled->kernels->copy_symbol_rows(&compiled->table, compiled->source_stride,
                                            rows.symbols + get_symbol_index(compiled), rows.symbol_width,
                                            rows.count, source_rows, offsets);
    else
        score_rows(workspace, compiled, rows, source_rows, offsets);
    if (expansion)
        compiled->kernels->expand_rows(compiled->graph, expansion->sources, source_rows,
                                       compiled->source_stride, rows.count, emitted);
}

const double *fold_substates(EmissionWorkspace *workspace, const CompiledModel *compiled, const double *rows,
                             size_t count)
{
    if (!compiled->model->expansion)
        return rows;
    double *const folded = scratch_reserve(&workspace->source_rows,
                                           (count + MAX_LANES) * compiled->source_stride, sizeof(double));
    compiled->kernels->fold_rows(compiled->graph, compiled->model->expansion->sources, rows, count,
                                 compiled->source_stride, folded);
    return folded;
}

void sum_state_groups(double *weights, size_t pitch, const uint32_t *group, size_t states)
{
    for (size_t state = 0, used = 0; state < states; state++) {
        double *const to = weights + group[state] * pitch;
        if (group[state] < used)
            SIMD_PICK(vector_kernels)->add(to, weights + state * pitch, pitch);
        else if (used++ != state)
            memcpy(to, weights + state * pitch, pitch * sizeof *to);
    }
}

void accumulate_tile(EmissionWorkspace *workspace, const Model *model, double *weights,
                     Statistics *statistics)
{
    const size_t pitch = workspace->tile.pitch;
    sum_state_groups(weights, pitch, model->pdf_ids, model->states);
    for (size_t i = 0; i < model->pdf_count; i++)
        statistics_add(statistics, model, i, &workspace->tile, weights + i * pitch);
}

static void clear_padding(double *weights, size_t states, const Tile *tile)
{
    for (size_t state = 0; tile->rows.count < tile->pitch && state < states; state++)
        memset(weights + state * tile->pitch + tile->rows.count, 0,
               (tile->pitch - tile->rows.count) * sizeof *weights);
}

static void accumulate_tiles(EmissionWorkspace *workspace, const CompiledModel *compiled, Rows rows,
                             const double *posteriors, Statistics *statistics)
{
    const TransitionGraph *const graph = compiled->graph;
    const Tile *const tile = &workspace->tile;
    for (size_t first = 0; first < rows.count; first += tile->rows.count) {
        double *const weights = load_tile(workspace, compiled->source, rows, first, compiled->source_stride);
        SIMD_PICK_AT(vector_kernels, graph->level)
            ->transpose(weights, tile->pitch, posteriors + first * compiled->source_stride,
                        compiled->source_stride, tile->rows.count, compiled->source_stride);
        clear_padding(weights, compiled->source->states, tile);
        accumulate_tile(workspace, compiled->source, weights, statistics);
    }
}

void accumulate_begin(EmissionWorkspace *workspace, const CompiledModel *compiled)
{
    const size_t size = compiled->table_rows * compiled->source_stride;
    if (size)
        memset(scratch_reserve(&workspace->symbol_counts, size, sizeof(double)), 0, size * sizeof(double));
}

void accumulate_rows(EmissionWorkspace *workspace, const CompiledModel *compiled, Rows rows,
                     const double *posteriors, Statistics *statistics)
{
    posteriors = fold_substates(workspace, compiled, posteriors, rows.count);
    if (compiled->table_rows)
        compiled->kernels->add_symbol_rows(workspace->symbol_counts.bytes, compiled->source_stride,
                                           rows.symbols + get_symbol_index(compiled), rows.symbol_width,
                                           rows.count, posteriors);
    else
        accumulate_tiles(workspace, compiled, rows, posteriors, statistics);
}

void accumulate_end(EmissionWorkspace *workspace, const CompiledModel *compiled, Statistics *statistics)
{
    if (compiled->table_rows)
        accumulate_tiles(workspace, compiled, list_symbol_rows(workspace, compiled),
                         workspace->symbol_counts.bytes, statistics);
}

Responsibilities compute_responsibilities(EmissionWorkspace *workspace, const Model *model, Rows rows,
                                          size_t first)
{
    const Tile *const tile = &workspace->tile;
    double *const values = load_tile(workspace, model, rows, first, model->states + 1);
    const Responsibilities responsibilities = {tile->rows.count, tile->pitch, values,
                                               values + model->states * tile->pitch};
    score_tile(workspace, model, values);
    SIMD_PICK(vector_kernels)
        ->softmax(values, model->states, tile->pitch, tile->pitch, responsibilities.logliks);
    clear_padding(values, model->states, tile);
    return responsibilities;
}

size_t count_possible_rows(Responsibilities responsibilities)
{
    size_t row = 0;
    while (row < responsibilities.count && responsibilities.logliks[row] > -INFINITY)
        row++;
    return row;
}
