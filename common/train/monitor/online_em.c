/* Statistics are relative to the parameters under which they were accumulated.  So the current model supplies
 * only the posteriors, and the base model does all accumulation and starts each M-step. */
#include "train/monitor/online_em.h"

#include "infer/e_step.h"
#include "train/prior.h"

/* A pdf with fewer rows than this forgets nothing, so that one row cannot replace the pdf of a rare state. */
enum { MIN_PDF_ROWS = 32, MIN_ROWS_WITHOUT_PRIOR = 1000, STORE_BYTES = 64 << 20 };
/* The share of the base model in each probability and, at least, in each variance. */
static constexpr double BASE_SHARE = 0.125;
static constexpr double MAX_STATISTIC = 1e150; /* the M-step can square it without overflow */

struct OnlineEm {
    const Model *base;
    double half_life;
    UpdateRules rules;
    Statistics *prior, *block;
    Statistics *current; /* from which `model` was estimated */
    Model *model;        /* null for the base model */
    bool has_changed;    /* since online_em_get_model() last returned */
};

static double *compute_variance_floors(const Model *model)
{
    double *const floors = allocate(model->number_width, sizeof *floors);
    for (size_t column = 0, index = 0; column < model->column_count; column++) {
        if (model->columns[column].type == CELL_SYMBOL)
            continue;
        double minimum = INFINITY, mean, variance;
        for (State state = 0; state < model->states; state++) {
            model_get_moments(model, state, column, &mean, &variance);
            minimum = fmin(minimum, variance);
        }
        floors[index++] = isfinite(minimum) ? BASE_SHARE * minimum : 0;
    }
    return floors;
}

OnlineEm *online_em_new(const Model *base, double half_life)
{
    OnlineEm *const em = allocate(1, sizeof *em);
    *em = (OnlineEm){.base = base,
                     .half_life = half_life,
                     .rules = {.min_probability = 1e-12,
                               .floors = compute_variance_floors(base),
                               .fix_start = model_has_transitions(base)},
                     .prior = statistics_new(base),
                     .block = statistics_new(base),
                     .current = statistics_new(base)};
    if (model_supports_prior(base) && isfinite(half_life)) {
        Prior *const prior = prior_new(base, half_life / M_LN2, MIN_PDF_ROWS);
        prior_accumulate(prior, base, em->prior);
        *em->prior->rows = MIN_ROWS_WITHOUT_PRIOR;
        prior_free(prior);
    }
    return em;
}

void online_em_free(OnlineEm *em)
{
    free((void *)em->rules.floors);
    statistics_free(em->prior);
    statistics_free(em->block);
    statistics_free(em->current);
    model_free(em->model);
    free(em);
}

size_t online_em_get_size(const OnlineEm *em)
{
    return em->current->size;
}

static void mix_with_base(double *probabilities, const double *base, size_t count)
{
    for (size_t i = 0; i < count; i++)
        probabilities[i] += BASE_SHARE * (base[i] - probabilities[i]);
}

static Model *estimate_model(const OnlineEm *em)
{
    const Model *const base = em->base;
    Model *const model = model_copy(base);
    model_update(model, em->current, &em->rules);
    mix_with_base(model->start, base->start, base->states);
    if (model_supports_prior(base))
        mix_with_base(model->arcs.probability, base->arcs.probability, base->arcs.count);
    for (size_t i = 0; i < base->emission_count; i++)
        if (base->emissions[i].family->cell_type == CELL_SYMBOL)
            mix_with_base(model->emissions[i].parameters, base->emissions[i].parameters,
                          base->emissions[i].offsets[base->pdf_count]);
    model_prepare(model);
    return model;
}

static const Model *select_model(OnlineEm *em, const double *statistics)
{
    const size_t size = em->current->size * sizeof *statistics;
    if (memcmp(em->current->values, statistics, size) != 0) {
        memcpy(em->current->values, statistics, size);
        model_free(em->model);
        em->model = *em->current->rows >= MIN_ROWS_WITHOUT_PRIOR ? estimate_model(em) : nullptr;
        em->has_changed = true;
    }
    return em->model ? em->model : em->base;
}

const Model *online_em_get_model(OnlineEm *em, const double *statistics, bool *is_new)
{
    const Model *const model = select_model(em, statistics);
    *is_new = em->has_changed;
    em->has_changed = false;
    return model;
}

static void scale_values(double *values, size_t count, double factor)
{
    for (size_t i = 0; i < count; i++)
        values[i] *= factor;
}

/* Adds the decayed old statistics to em->block.  The row count does not decay. */
static void add_decayed(OnlineEm *em, const Statistics *old, double decay)
{
    const Model *const base = em->base;
    Statistics *const decayed = statistics_new(base);
    memcpy(decayed->values, old->values, old->size * sizeof(double));
    scale_values(decayed->values, old->size, decay);
    *decayed->rows = *old->rows;
    for (size_t pdf_id = 0; pdf_id < base->pdf_count; pdf_id++) {
        if (decayed->occupancy[pdf_id] >= MIN_PDF_ROWS)
            continue;
        const double factor = MIN(1, MIN_PDF_ROWS / MAX(old->occupancy[pdf_id], 1));
        decayed->occupancy[pdf_id] = factor * old->occupancy[pdf_id];
        for (size_t i = 0; i < base->emission_count; i++) {
            const size_t count = base->emissions[i].family->count_statistics(&base->emissions[i], pdf_id);
            scale_values(memcpy(statistics_get_block(decayed, base, i, pdf_id),
                                statistics_get_block(old, base, i, pdf_id), count * sizeof(double)),
                         count, factor);
        }
    }
    statistics_merge(em->block, decayed);
    statistics_free(decayed);
}

void online_em_add_rows(OnlineEm *em, double *statistics, Rows rows)
{
    RowStore *const store = store_new(STORE_BYTES);
    store_append(store, rows, true);
    EStepWorkspace *const workspace = e_step_workspace_new(store);
    e_step_set_reference(workspace, em->base);
    bool is_usable = isfinite(run_e_step(workspace, select_model(em, statistics), em->block));
    add_decayed(em, *em->current->rows > 0 ? em->current : em->prior,
                exp2(-(double)rows.count / em->half_life));
    for (size_t i = 0; i < em->block->size; i++)
        is_usable &= fabs(em->block->values[i]) < MAX_STATISTIC;
    if (is_usable)
        memcpy(statistics, em->block->values, em->block->size * sizeof *statistics);
    e_step_workspace_free(workspace);
    store_free(store);
}
