/* Simulation by inversion of cumulative distributions. */
#include "model/simulator.h"

struct Simulator {
    const Model *model;
    double *start_cdf, *exit_cdfs; /* a state's exit CDF starts at index arcs.first[state] + state */
    double **tables;               /* the sampling table of each emission */
};

Simulator *simulator_new(const Model *model)
{
    const Simulator simulator = {model, duplicate(model->start, model->states, sizeof(double)),
                                 allocate(model->arcs.count + model->states, sizeof(double)),
                                 allocate(model->emission_count, sizeof(double *))};
    make_cumulative(simulator.start_cdf, model->states);
    for (State state = 0; model_has_transitions(model) && state < model->states; state++) {
        double *const cdf = simulator.exit_cdfs + model->arcs.first[state] + state;
        make_cumulative(cdf,
                        get_outgoing_probabilities(model, state, model->arcs.probability, model->stop, cdf));
    }
    for (size_t i = 0; i < model->emission_count; i++) {
        const Emission *const emission = &model->emissions[i];
        simulator.tables[i] = allocate(emission->offsets[model->pdf_count], sizeof(double));
        for (size_t pdf = 0; emission->family->tabulate && pdf < model->pdf_count; pdf++)
            emission->family->tabulate(emission, pdf, simulator.tables[i] + emission->offsets[pdf]);
    }
    return duplicate(&simulator, 1, sizeof simulator);
}

void simulator_free(Simulator *simulator)
{
    for (size_t i = 0; i < simulator->model->emission_count; i++)
        free(simulator->tables[i]);
    free(simulator->tables);
    free(simulator->exit_cdfs);
    free(simulator->start_cdf);
    free(simulator);
}

/* Draws an index by a linear scan.  Rounding cannot select an index of probability 0. */
static size_t draw_index(const double *probabilities, size_t count, Random *random)
{
    size_t index = 0;
    double remaining = random_uniform(random);
    for (size_t i = 0; i < count && remaining >= 0; remaining -= probabilities[i++])
        index = probabilities[i] > 0 ? i : index;
    return index;
}

State simulator_draw_state(const Simulator *simulator, State previous, uint64_t position, Rows rows,
                           StepBuffer *buffer, Random *random)
{
    const Model *const model = simulator->model;
    if (position == model->design->order && transitions_start_varies(model))
        return (State)draw_index(transitions_get_start(model, rows, rows.count - 1, buffer), model->states,
                                 random);
    if (position == 0 || !model_has_transitions(model))
        return (State)random_pick(random, simulator->start_cdf, model->states);
    if (position <= model->design->order)
        return previous;
    const size_t first = model->arcs.first[previous], count = model->arcs.first[previous + 1] - first;
    if (transitions_vary_by_row(model))
        return model->arcs
            .to[first +
                draw_index(transitions_get_step(model, rows, rows.count - 1, buffer) + first, count, random)];
    const size_t exit =
        random_pick(random, simulator->exit_cdfs + first + previous, count + (model->stop != nullptr));
    return exit == count ? (State)model->states : model->arcs.to[first + exit];
}

static void set_missing_lags(const Emission *emission, size_t column, const bool *is_missing, double value,
                             double *numbers)
{
    const Design *const design = emission->design;
    const ColumnDesign *const details = &design->details[emission->columns[column] - design->columns];
    for (size_t lag = details->first_derived; lag < details->first_derived + details->derived_count; lag++)
        if (is_missing[lag])
            numbers[design->details[lag].storage_index] = value;
}

/* The model conditions on a sequence's first rows, and does not define their lags.  A missing lag gets the
 * level at which the pdf's autoregression is in equilibrium, or 0 if that is not stable. */
static void fill_missing_lags(const Emission *emission, size_t pdf_id, double *numbers, const Symbol *symbols)
{
    const Design *const design = emission->design;
    bool *is_missing = nullptr;
    for (const Term *term = emission->terms.items; term < emission->terms.items + emission->terms.count;
         term++)
        if (design->details[term->column].roles == INPUT_DERIVED && isnan(numbers[term->storage_index])) {
            is_missing = is_missing ? is_missing : allocate(design->column_count, sizeof *is_missing);
            is_missing[term->column] = true;
            numbers[term->storage_index] = 0;
        }
    for (size_t column = 0; is_missing && column < emission->width; column++) {
        const double intercept =
            emission->family->get_moments(emission, pdf_id, column, numbers, symbols).mean;
        set_missing_lags(emission, column, is_missing, 1, numbers);
        const double slope =
            emission->family->get_moments(emission, pdf_id, column, numbers, symbols).mean - intercept;
        set_missing_lags(emission, column, is_missing, fabs(slope) < 0.999 ? intercept / (1 - slope) : 0,
                         numbers);
    }
    free(is_missing);
}

void simulator_draw_row(const Simulator *simulator, State state, Random *random, double *numbers,
                        Symbol *symbols)
{
    const Model *const model = simulator->model;
    const size_t pdf = model->pdf_ids[state];
    for (size_t i = 0; i < model->emission_count; i++) {
        const Emission *const emission = &model->emissions[i];
        if (model->design->order > 0)
            fill_missing_lags(emission, pdf, numbers, symbols);
        emission->family->sample(emission, pdf, simulator->tables[i] + emission->offsets[pdf], random,
                                 numbers, symbols);
    }
}
