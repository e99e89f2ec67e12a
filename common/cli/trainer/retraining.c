/* An unattended job trains each night from the previous model, so the rows of one night must not make it
 * fail. */
#include "cli/trainer/retraining.h"

#include "cli/trainer/fit.h"
#include "cli/trainer/fit_summary.h"
#include "train/prior.h"

void accept_new_symbols(TableRequest *request, const Model *start, const Options *options)
{
    if (options->stats || options->fix || options->iterations == 0 || is_plain_em(options) ||
        start->design->order > 0)
        return;
    Column *const columns =
        keep_until_exit(duplicate(request->columns, request->column_count, sizeof *columns));
    for (size_t i = 0; i < start->column_count; i++)
        columns[i].unseen = columns[i].type == CELL_SYMBOL ? UNSEEN_ADD : columns[i].unseen;
    request->columns = columns;
}

/* A new symbol starts with a probability that is negligible in a prior.  The probability is the same in all
 * states, so the first E-step assigns its rows by their context. */
static void extend_vocabulary(Emission *emission, size_t old_count)
{
    static constexpr double NEW_SYMBOL_MASS = 1e-9;
    const size_t count = symbol_table_count(emission->columns[0]->symbols);
    double *const old = duplicate(emission->parameters, emission->offsets[emission->pdf_count], sizeof *old);
    emission_allocate_blocks(emission, count + 1, nullptr);
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++) {
        const double *const source = old + pdf_id * (old_count + 1);
        double *const block = emission_get_block(emission, pdf_id);
        for (size_t symbol = 0; symbol <= count; symbol++)
            block[symbol] = symbol >= old_count && symbol < count
                                ? NEW_SYMBOL_MASS / (double)(count - old_count)
                                : (1 - NEW_SYMBOL_MASS) * source[MIN(symbol, old_count)];
    }
    free(old);
    const StringView first = symbol_table_name(emission->columns[0]->symbols, (Symbol)old_count);
    notice("column %s has %zu new symbol%s, such as '%.*s'", emission->columns[0]->name, count - old_count,
           count - old_count > 1 ? "s" : "", VIEW_ARGS(first));
}

void add_new_symbols(Model *start)
{
    for (Emission *emission = start->emissions; emission < start->emissions + start->emission_count;
         emission++)
        if (emission->family->cell_type == CELL_SYMBOL &&
            emission_get_block_size(emission, 0) <= symbol_table_count(emission->columns[0]->symbols))
            extend_vocabulary(emission, emission_get_block_size(emission, 0) - 1);
    model_prepare(start);
}

bool is_retraining(const Model *start, const Options *options)
{
    return start && (model_get_info(start, "loglik") || options->prior_weight > 0) && !is_plain_em(options);
}

typedef struct {
    EStepWorkspace *workspace;
    Prior *prior; /* or null */
} PosteriorEStep;

static double run_posterior_e_step(void *context, const Model *model, Statistics *statistics)
{
    const PosteriorEStep *const e_step = context;
    const double loglik = run_e_step(e_step->workspace, model, statistics);
    return loglik +
           (e_step->prior && isfinite(loglik) ? prior_accumulate(e_step->prior, model, statistics) : 0);
}

/* EM maximizes the posterior density, but the result has the log-likelihood of the rows alone. */
static Fit train_copy(const Training *training, const Model *start, PosteriorEStep *e_step)
{
    Fit fit = {.model = model_copy(start)};
    const StopCriteria criteria = get_em_stop_criteria(training, start);
    em_run(&fit, (EStep){run_posterior_e_step, e_step}, &training->config.rules, &criteria);
    if (!isfinite(fit.loglik))
        die_impossible(training->store, e_step_failed_row(e_step->workspace), fit.model);
    if (e_step->prior)
        fit.loglik = run_e_step(e_step->workspace, fit.model, nullptr);
    return fit;
}

/* Freezes each state that the rows leave empty or degenerate, and returns how many there are. */
static size_t freeze_unsupported_states(const Fit *fit, const Training *training, bool *is_fixed)
{
    size_t count = 0;
    for (State state = 0; state < fit->model->states; state++)
        if (is_state_degenerate(fit, state, training)) {
            is_fixed[state] = true;
            count++;
        }
    return count;
}

Fit fit_from_start(Training *training)
{
    const Options *const options = training->options;
    const bool keeps_states = is_retraining(training->start, options);
    Model *const start = training_take_start(training);
    if (options->prior_weight > 0 && !model_supports_prior(start))
        die_usage(
            "--prior-weight cannot be combined with a model that has covariates, lags, trial counts, times, "
            "durations or loglik columns");
    PosteriorEStep e_step = {e_step_workspace_new(training->store),
                             options->prior_weight > 0 ? prior_new(start, options->prior_weight, 0)
                                                       : nullptr};
    Training constrained = *training;
    bool *const is_fixed = allocate(start->states, sizeof *is_fixed);
    if (training->config.rules.fixed_states)
        memcpy(is_fixed, training->config.rules.fixed_states, start->states);
    Fit fit = train_copy(&constrained, start, &e_step);
    size_t kept_count = 0;
    for (size_t count; keeps_states && (count = freeze_unsupported_states(&fit, &constrained, is_fixed));
         kept_count += count) {
        constrained.config.rules.fixed_states = is_fixed;
        fit_free(&fit);
        fit = train_copy(&constrained, start, &e_step);
    }
    if (kept_count > 0)
        notice("the rows cannot support %zu of the %zu states, which keep their previous parameters",
               kept_count, start->states);
    record_fit_summary(&fit, &constrained);
    if (e_step.prior)
        prior_free(e_step.prior);
    e_step_workspace_free(e_step.workspace);
    model_free(start);
    free(is_fixed);
    return fit;
}
