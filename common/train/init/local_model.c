/* EM for two local states.  With K states in the path, the context events are indexed as follows:
 *   0 ... K            entry from that context, as a distribution over the local states
 *   K + 1 ... 2K + 1   exit to context 0 ... K; the end of a sequence has probability 1
 *   2K + 2, 2K + 3     transition to local state 0 or 1 */
#include "train/init/local_model.h"

#include "math/vector.h"
#include "model/statistics.h"
#include "train/init/path_sampler.h"
#include "train/regularization.h"

enum { NEWTON_STEPS = 2 }; /* after the moment estimate, if the M-step has no closed form */

static constexpr double CONTEXT_PSEUDOCOUNT = 0.01;
static constexpr double MIN_GAIN = 0.05; /* nats per iteration */

LabeledPath labeled_path_sample(const Model *model, const RowStore *store, const TrainingConfig *config,
                                Random *random)
{
    const size_t count = (size_t)store_row_count(store);
    LabeledPath path = {config,
                        model_copy(model),
                        .labels = sample_state_labels(model, store, random),
                        .is_start = allocate(count + 1, sizeof(bool)),
                        .sorted_rows = allocate(count, sizeof(size_t)),
                        .ends = allocate(model->states + 2, sizeof(size_t))};
    model_set_topology(path.emissions, TOPOLOGY_NONE);
    path.rows = store_rows(store, 0, count, &path.scratch);
    memset(path.is_start, !model_has_transitions(model), count + 1);
    for (uint64_t sequence = 0; sequence <= store_sequence_count(store); sequence++)
        path.is_start[store_sequence_start(store, sequence)] = true;
    for (size_t row = 0; row < count; row++)
        path.ends[path.labels[row] + 2]++;
    for (size_t state = 0; state < model->states; state++)
        path.ends[state + 2] += path.ends[state + 1];
    for (size_t row = 0; row < count; row++)
        path.sorted_rows[path.ends[path.labels[row] + 1]++] = row;
    return path;
}

void labeled_path_free(LabeledPath *path)
{
    model_free(path->emissions);
    store_scratch_free(&path->scratch);
    free(path->labels);
    free(path->is_start);
    free(path->sorted_rows);
    free(path->ends);
}

static void copy_row_cells(LocalRows *local, size_t count)
{
    const Rows source = local->path->rows;
    const size_t number_width = source.number_width, symbol_width = source.symbol_width;
    double *numbers = allocate(count * number_width + MAX_LANES, sizeof *numbers);
    Symbol *symbols = allocate(count * symbol_width + STRING_PADDING, sizeof *symbols);
    double *weights = allocate(count + MAX_TILE_ROWS, sizeof *weights);
    for (size_t row = 0; row < count; row++) {
        const size_t index = local->indexes[row];
        for (size_t slot = 0; slot < number_width; slot++)
            numbers[row * number_width + slot] = source.numbers[index * number_width + slot];
        for (size_t slot = 0; slot < symbol_width; slot++)
            symbols[row * symbol_width + slot] = source.symbols[index * symbol_width + slot];
        weights[row] = source.weights ? source.weights[index] : 1;
    }
    local->rows = (Rows){count, number_width, symbol_width, numbers, symbols, weights};
}

LocalRows local_rows_gather(const LabeledPath *path, State first, State second, size_t max_rows)
{
    const size_t *left = path->sorted_rows + path->ends[first],
                 *left_end = path->sorted_rows + path->ends[first + 1];
    const size_t *right_end = path->sorted_rows + path->ends[second + 1];
    const size_t *right = first == second ? right_end : path->sorted_rows + path->ends[second];
    const size_t total = (size_t)(left_end - left + (right_end - right)), count = MIN(total, max_rows);
    LocalRows local = {path,
                       {first, second},
                       .indexes = allocate(total, sizeof(size_t)),
                       .previous = allocate(count, sizeof(Symbol)),
                       .next = allocate(count, sizeof(Symbol)),
                       .responsibilities = allocate(count + MAX_TILE_ROWS, sizeof(double)),
                       .filtered = allocate(count, 2 * sizeof(double))};
    for (size_t row = 0; row < total; row++)
        local.indexes[row] = right == right_end || (left < left_end && *left < *right) ? *left++ : *right++;
    for (size_t row = 0; count < total && row < count; row++)
        local.indexes[row] = local.indexes[row * total / count];
    const Symbol boundary = (Symbol)path->emissions->states;
    for (size_t row = 0; row < count; row++) {
        const size_t index = local.indexes[row];
        local.previous[row] = path->is_start[index]                            ? boundary
                              : row > 0 && local.indexes[row - 1] + 1 == index ? CONTEXT_LOCAL
                                                                               : path->labels[index - 1];
        local.next[row] = path->is_start[index + 1]                                ? boundary
                          : row + 1 < count && local.indexes[row + 1] == index + 1 ? CONTEXT_LOCAL
                                                                                   : path->labels[index + 1];
    }
    copy_row_cells(&local, count);
    return local;
}

void local_rows_free(LocalRows *local)
{
    free((void *)local->rows.numbers);
    free((void *)local->rows.symbols);
    free((void *)local->rows.weights);
    free(local->indexes);
    free(local->previous);
    free(local->next);
    free(local->responsibilities);
    free(local->filtered);
    tile_free(&local->tile);
}

static size_t count_contexts(const LocalRows *local)
{
    return local->path->emissions->states + 1;
}

static size_t load_tile(LocalRows *local, size_t first)
{
    const size_t count = MIN(tile_choose_row_count(local->rows.number_width, 2), local->rows.count - first);
    tile_load(&local->tile, rows_slice(local->rows, first, count));
    return count;
}

/* The forward pass.  Fills local->filtered, which includes each row's exit, and returns the log-likelihood.
 */
static double filter_rows(const LocalModel *model, LocalRows *local)
{
    const VectorKernels *vector = SIMD_PICK(vector_kernels);
    double (*entries)[2] = model->probabilities, (*exits)[2] = entries + count_contexts(local);
    double (*steps)[2] = exits + count_contexts(local);
    double loglik = 0, predicted[2] = {};
    for (size_t first = 0, count; first < local->rows.count; first += count) {
        alignas(64) double scores[2 * MAX_TILE_ROWS], logs[MAX_TILE_ROWS], sums[MAX_TILE_ROWS];
        count = load_tile(local, first);
        const size_t pitch = local->tile.pitch;
        model_score_states(model->emissions, &local->tile, scores);
        vector->softmax(scores, 2, pitch, pitch, logs);
        for (size_t i = 0, row = first; i < count; i++, row++) {
            const Symbol previous = local->previous[row], next = local->next[row];
            const bool is_entry = previous != CONTEXT_LOCAL;
            const double *outgoing = exits[next == CONTEXT_LOCAL ? count_contexts(local) - 1 : (size_t)next];
            const double a =
                (is_entry ? entries[previous][0] : predicted[0]) * ((scores[i] + 1e-200) * outgoing[0]);
            const double b =
                (is_entry ? entries[previous][1] : predicted[1]) * (scores[pitch + i] * outgoing[1]);
            const double scale = 1 / (sums[i] = a + b);
            predicted[0] = (a * steps[0][0] + b * steps[0][1]) * scale;
            predicted[1] = (a * steps[1][0] + b * steps[1][1]) * scale;
            local->filtered[row][0] = a * scale;
            local->filtered[row][1] = b * scale;
        }
        for (size_t i = count; i < pitch; i++)
            sums[i] = 1, logs[i] = 0;
        vector->log(sums, pitch);
        vector->add(logs, sums, pitch);
        loglik += vector->dot(logs, local->rows.weights + first, pitch);
    }
    return loglik;
}

/* The probability of local state 1 at `row`, given local state `next` at the following row. */
static double get_backward_probability(const LocalModel *model, const LocalRows *local, size_t row,
                                       size_t next)
{
    const double *filtered = local->filtered[row],
                 *step = model->probabilities[2 * count_contexts(local) + next];
    return filtered[1] * step[1] / (filtered[0] * step[0] + filtered[1] * step[1]);
}

/* Counts the context events.  If `is_filtered`, this is the backward pass and sets the responsibilities.
 * Otherwise they are given, and adjacent rows are taken to change state as rarely as those allow. */
static void count_context_events(LocalModel *model, LocalRows *local, bool is_filtered)
{
    const size_t contexts = count_contexts(local);
    double (*entries)[2] = model->counts, (*exits)[2] = entries + contexts, steps[2][2] = {};
    memset(model->counts, 0, (2 * contexts + 2) * sizeof *model->counts);
    double following = 0;
    for (size_t row = local->rows.count; row-- > 0;) {
        const double weight = local->rows.weights[row];
        double second = is_filtered ? local->filtered[row][1] : local->responsibilities[row];
        if (local->next[row] == CONTEXT_LOCAL) {
            const double both = is_filtered ? following * get_backward_probability(model, local, row, 1)
                                            : MIN(second, following);
            if (is_filtered)
                second = both + (1 - following) * get_backward_probability(model, local, row, 0);
            steps[0][0] += weight * (1 - following - second + both);
            steps[0][1] += weight * (second - both);
            steps[1][0] += weight * (following - both);
            steps[1][1] += weight * both;
        } else {
            exits[local->next[row]][0] += weight * (1 - second);
            exits[local->next[row]][1] += weight * second;
        }
        if (local->previous[row] != CONTEXT_LOCAL) {
            entries[local->previous[row]][0] += weight * (1 - second);
            entries[local->previous[row]][1] += weight * second;
        }
        local->responsibilities[row] = following = second;
    }
    memcpy(exits + contexts, steps, sizeof steps);
}

static void update_contexts(LocalModel *model, size_t contexts)
{
    const size_t end_of_sequence = 2 * contexts - 1, events = 2 * contexts + 2;
    for (size_t state = 0; state < 2; state++) {
        double total = 0;
        for (size_t event = contexts; event < events; event++)
            total += event == end_of_sequence ? 0 : model->counts[event][state] + CONTEXT_PSEUDOCOUNT;
        for (size_t event = 0; event < events; event++) {
            const double *counts = model->counts[event];
            model->probabilities[event][state] =
                (MAX(counts[state], 0) + CONTEXT_PSEUDOCOUNT) /
                (event < contexts ? counts[0] + counts[1] + 2 * CONTEXT_PSEUDOCOUNT : total);
        }
        model->probabilities[end_of_sequence][state] = 1;
    }
}

static void update_emissions(LocalModel *model, LocalRows *local, bool initializes)
{
    Statistics *statistics = statistics_new(model->emissions);
    for (size_t first = 0, count; first < local->rows.count; first += count) {
        alignas(64) double weights[2][MAX_TILE_ROWS];
        count = load_tile(local, first);
        for (size_t i = 0; i < local->tile.pitch; i++) {
            const double weight = local->rows.weights[first + i];
            weights[1][i] = weight * MIN(local->responsibilities[first + i], 1);
            weights[0][i] = weight - weights[1][i];
        }
        for (size_t state = 0; state < 2; state++)
            statistics_add(statistics, model->emissions, state, &local->tile, weights[state]);
    }
    UpdateRules rules = local->path->config->rules;
    rules.estimate_other = false; /* a symbol that occurs once locally may be frequent elsewhere */
    rules.fix_start = true;
    rules.initializes = initializes;
    model_update(model->emissions, statistics, &rules);
    memcpy(model->occupancy, statistics->occupancy, sizeof model->occupancy);
    statistics_free(statistics);
}

static LocalModel estimate_from_states(LocalRows *local, const State *sources)
{
    const size_t events = 2 * count_contexts(local) + 2;
    LocalModel model = {model_select_states(local->path->emissions, sources, 2),
                        allocate(2 * events, sizeof *model.probabilities), .loglik = -INFINITY};
    model.counts = model.probabilities + events;
    count_context_events(&model, local, false);
    update_contexts(&model, count_contexts(local));
    update_emissions(&model, local, true);
    for (size_t step = 0; step < NEWTON_STEPS && !model_has_exact_update(model.emissions); step++)
        update_emissions(&model, local, false);
    return model;
}

LocalModel local_model_estimate(LocalRows *local)
{
    return estimate_from_states(local, local->states);
}

void local_model_free(LocalModel *model)
{
    model_free(model->emissions);
    free(model->probabilities);
}

void local_model_train(LocalModel *model, LocalRows *local, size_t iterations)
{
    double previous = -INFINITY, loglik = filter_rows(model, local);
    for (; iterations > 0 && loglik > previous + MIN_GAIN; iterations--) {
        count_context_events(model, local, true);
        update_contexts(model, count_contexts(local));
        update_emissions(model, local, false);
        previous = loglik;
        loglik = filter_rows(model, local);
    }
    if (regularize_emissions(model->emissions, model->occupancy, local->path->config))
        loglik = filter_rows(model, local);
    model->loglik = isnan(loglik) ? -INFINITY : loglik;
}

/* Two local states with equal responsibilities are equivalent to one. */
double fit_single_state(LocalRows *local)
{
    for (size_t row = 0; row < local->rows.count; row++)
        local->responsibilities[row] = 0.5;
    LocalModel model = estimate_from_states(local, (State[]){local->states[0], local->states[0]});
    local_model_train(&model, local, 0);
    local_model_free(&model);
    return model.loglik;
}

void local_model_sample(const LocalModel *model, const LocalRows *local, Random *random, bool *in_second)
{
    bool is_second = false;
    for (size_t row = local->rows.count; row-- > 0;) {
        const double probability = local->next[row] == CONTEXT_LOCAL
                                       ? get_backward_probability(model, local, row, is_second)
                                       : local->filtered[row][1];
        in_second[local->indexes[row]] = is_second = random_uniform(random) < probability;
    }
}
