/* Estimates of running time.  The coefficients are approximate, since only the order of magnitude matters. */
#include "train/cost_model.h"

#include "emission/gaussian.h"

ProblemSize get_configured_size(const TrainingConfig *config, size_t states)
{
    ProblemSize size = {.states = (double)states,
                        .mixtures = (double)config->mixtures,
                        .has_matrices =
                            config->covariance == COVARIANCE_FULL || config->covariance == COVARIANCE_TIED};
    if (config->topology != TOPOLOGY_NONE)
        size.arcs = size.states * (config->topology == TOPOLOGY_FULL ? size.states : 2);
    const ColumnResolution *resolution = config->resolutions;
    for (const Column *column = config->columns; column < config->columns + config->column_count; column++) {
        ++*(column_is_gaussian(column) ? &size.gaussian_columns : &size.other_columns);
        size.missing_cells += column_is_gaussian(column) ? resolution->missing_fraction : 0;
        if (column->type == CELL_SYMBOL)
            size.symbols += (double)symbol_table_count(column->symbols);
        else
            resolution++;
    }
    return size;
}

ProblemSize get_problem_size(const TrainingConfig *config, const Model *model)
{
    ProblemSize size = get_configured_size(config, model->states);
    size.mixtures =
        model_get_gaussian(model) ? (double)gaussian_count_components(model_get_gaussian(model), 0) : 1;
    size.arcs = (double)model->arcs.count;
    return size;
}

double estimate_step_cost(ProblemSize size, double rows)
{
    const double width = size.gaussian_columns, components = width > 0 ? size.states * size.mixtures : 0;
    const double parameters = size.has_matrices ? width * (width + 3) / 2 : 2 * width,
                 missing = size.missing_cells;
    const double imputation_cost =
        MIN(1, 32 * missing) * 2 * width + size.has_matrices * missing * (30 + width + 3 * missing * missing);
    const double row_cost = 2 + width / 2 + components * (1 + parameters / 12 + imputation_cost) +
                            size.states * (size.other_columns / 3 + 0.5) +
                            (size.arcs > 0 ? 2 + size.arcs / 15 : 0);
    const double update_cost =
        components * (200 + 20 * parameters + size.has_matrices * width * width * width) +
        10 * (size.arcs + size.states * size.symbols);
    return rows * row_cost + update_cost + 3000;
}

double estimate_local_step_cost(ProblemSize size, double rows)
{
    const double states = size.states;
    size.states = 2;
    size.arcs = 0;
    return states * estimate_step_cost(size, rows / states) + 10 * rows;
}

size_t get_min_search_rows(ProblemSize size)
{
    const double component_rows = 100 + (size.has_matrices ? 16 : 2) * size.gaussian_columns;
    const double state_rows =
        component_rows * size.mixtures + 15 * MIN(size.symbols, 500) + (size.arcs > 0 ? 150 : 0);
    return (size_t)MAX(size.arcs > 0 ? 4000 : 2500, size.states * state_rows + size.arcs);
}
