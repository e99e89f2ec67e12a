/* Random models, and tables drawn from them. */
#include "generator.h"

#include <math.h>
#include <stdlib.h>

static uint64_t generator;

/* Knuth's 64-bit linear congruential generator, whose high bits are good.  In (0, 1). */
static double draw_uniform(void)
{
    generator = generator * 6364136223846793005u + 1442695040888963407u;
    return ((double)(generator >> 12) + 0.5) / 0x1p52;
}

void seed_generator(uint64_t seed)
{
    generator = seed;
    for (int round = 0; round < 4; round++) {
        draw_uniform();
        generator ^= generator >> 29;
    }
}

int draw_below(int limit)
{
    return (int)(draw_uniform() * limit);
}

bool draw_bernoulli(double probability)
{
    return draw_uniform() < probability;
}

static double draw_normal(void)
{
    const double radius = sqrt(-2 * log(draw_uniform()));
    return radius * cos(2 * M_PI * draw_uniform());
}

static double sum_weights(const double *weights, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += weights[i];
    return sum;
}

static void normalize_weights(double sum, double *weights, int count)
{
    const double old = sum_weights(weights, count);
    for (int i = 0; i < count; i++)
        weights[i] *= sum / old;
}

static int draw_index(const double *weights, int count)
{
    double rest = draw_uniform() * sum_weights(weights, count);
    int i = 0;
    while (i + 1 < count && (rest -= weights[i]) > 0)
        i++;
    return i;
}

/* Weights of which about the fraction `zeros`, but never all, are zero. */
static void draw_weights(double *weights, int count, double zeros)
{
    const int kept = draw_below(count);
    for (int i = 0; i < count; i++)
        weights[i] = i != kept && draw_bernoulli(zeros) ? 0 : 0.02 + pow(draw_uniform(), 2);
    normalize_weights(1, weights, count);
}

ModelSpec draw_model_spec(int states, GraphKind graph)
{
    static const int widths[] = {1, 2, 3, 5, 9, 17};
    static const double separations[] = {0.3, 1, 1, 3, 10, 40};
    ModelSpec spec = {.states = states, .graph = graph};
    const int family_mask = draw_bernoulli(0.4) ? 1 : 1 + draw_below(7);
    spec.columns.width = family_mask & 1 ? widths[draw_below(6)] : 0;
    spec.columns.poissons = family_mask & 2 ? 1 + draw_below(REF_DISCRETE) : 0;
    spec.columns.categoricals = family_mask & 4 ? 1 + draw_below(REF_DISCRETE) : 0;
    spec.columns.symbols = 2 + draw_below(REF_SYMBOLS - 1);
    spec.columns.covariance = (RefCovariance)draw_below(4);
    spec.components = draw_bernoulli(0.35) ? REF_COMPONENTS : 1;
    spec.separation = separations[draw_below(6)];
    spec.stops = graph != GRAPH_NONE && draw_bernoulli(0.3);
    spec.ties = draw_bernoulli(0.25);
    spec.labels = draw_bernoulli(0.25);
    spec.other = draw_bernoulli(0.3);
    spec.emission_zeros = draw_bernoulli(0.3);
    spec.extreme_scales = draw_bernoulli(0.25);
    return spec;
}

/* The weight of a transition, before each state's are scaled to sum to 1. */
static double draw_transition(GraphKind graph, int states, int from, int to)
{
    const double base_weight = 0.02 + pow(draw_uniform(), 2);
    const bool next = to == (from + 1) % states;
    const int period = states % 3 == 0 ? 3 : states % 2 == 0 ? 2 : states;
    switch (graph) {
    case GRAPH_WITH_ZEROS:
        return next || draw_bernoulli(0.5) ? base_weight : 0;
    case GRAPH_SPARSE:
        return next || draw_bernoulli(1.5 / states) ? base_weight : 0;
    case GRAPH_LEFT_RIGHT:
        return to == from ? base_weight * pow(10, draw_below(5)) : to == from + 1 ? base_weight : 0;
    case GRAPH_STICKY:
        return to == from ? 1 : base_weight * 1e-5 / states;
    case GRAPH_PERIODIC:
        return to % period == (from + 1) % period ? base_weight : 0;
    case GRAPH_DISCONNECTED:
        return to % 2 == from % 2 ? base_weight : 0;
    case GRAPH_TINY_ARCS:
        return to == from || draw_bernoulli(0.2) ? base_weight : pow(10, -50 * (1 + draw_below(6)));
    default:
        return base_weight;
    }
}

static void draw_transitions(const ModelSpec *spec, RefModel *model)
{
    const int n = model->states;
    const bool has_zeros = spec->graph == GRAPH_WITH_ZEROS || spec->graph == GRAPH_SPARSE;
    double start[REF_STATES] = {1};
    if (spec->graph != GRAPH_LEFT_RIGHT)
        draw_weights(start, n, has_zeros ? 0.5 : spec->graph == GRAPH_NONE && draw_bernoulli(0.2) ? 0.3 : 0);
    for (int i = 0; i < n; i++) {
        RefState *const state = &model->state[i];
        state->start = start[i];
        if (!model->has_transitions)
            continue;
        if (model->stops && (i == n - 1 || !has_zeros || draw_bernoulli(0.8)))
            state->stop = 0.3 * draw_uniform();
        for (int j = 0; j < n; j++)
            state->trans[j] = draw_transition(spec->graph, n, i, j);
        normalize_weights(1 - state->stop, state->trans, n);
    }
}

typedef struct {
    double scale[REF_WIDTH], offset[REF_WIDTH];
} Units;

static Units draw_units(const ModelSpec *spec)
{
    Units units;
    for (int d = 0; d < REF_WIDTH; d++) {
        const bool same = d > 0 && spec->columns.covariance == REF_SPHERICAL;
        units.scale[d] = same ? units.scale[0] : spec->extreme_scales ? pow(10, draw_below(9) - 4) : 1;
        units.offset[d] = spec->extreme_scales ? units.scale[d] * pow(10, draw_below(5)) : 0;
    }
    return units;
}

/* A diagonal, plus for matrices two random directions. */
static void draw_covariance(const RefColumns *columns, const Units *units, RefGaussian *gaussian)
{
    const bool matrix = columns->covariance == REF_FULL || columns->covariance == REF_TIED;
    const double shared = 0.3 + draw_uniform();
    double u[REF_WIDTH], v[REF_WIDTH];
    for (int d = 0; d < columns->width; d++) {
        u[d] = matrix ? 0.7 * draw_normal() : 0;
        v[d] = matrix ? 0.4 * draw_normal() : 0;
        const double variance = columns->covariance == REF_SPHERICAL ? shared : 0.3 + draw_uniform();
        for (int e = 0; e <= d; e++)
            gaussian->cov[d][e] = gaussian->cov[e][d] =
                (u[d] * u[e] + v[d] * v[e] + (d == e ? variance : 0)) * units->scale[d] * units->scale[e];
    }
}

static void draw_gaussians(const ModelSpec *spec, const Units *units, const RefGaussian *shared,
                           RefEmission *emission)
{
    const RefColumns *const columns = &spec->columns;
    double weights[REF_COMPONENTS];
    emission->components = 1 + draw_below(spec->components);
    draw_weights(weights, emission->components, 0);
    for (int m = 0; m < emission->components; m++) {
        RefGaussian *const gaussian = &emission->gaussian[m];
        *gaussian = *shared;
        gaussian->weight = weights[m];
        if (columns->covariance != REF_TIED)
            draw_covariance(columns, units, gaussian);
        for (int d = 0; d < columns->width; d++)
            gaussian->mean[d] =
                units->offset[d] + units->scale[d] * spec->separation * draw_normal() / sqrt(columns->width);
    }
}

static void draw_discrete(const ModelSpec *spec, RefEmission *emission)
{
    for (int c = 0; c < spec->columns.categoricals; c++) {
        double *const emit = emission->emit[c];
        draw_weights(emit, spec->columns.symbols, spec->emission_zeros ? 0.4 : 0);
        if (spec->other && !(spec->emission_zeros && draw_bernoulli(0.3)))
            emit[REF_OTHER] = 0.2 * draw_uniform();
        normalize_weights(1, emit, REF_OTHER + 1);
    }
    for (int c = 0; c < spec->columns.poissons; c++)
        emission->rate[c] = spec->emission_zeros && draw_bernoulli(0.15)
                                ? 0
                                : draw_uniform() * (3 + spec->separation * spec->separation);
}

RefModel *draw_model(const ModelSpec *spec)
{
    RefModel *const model = ref_model_new(spec->states);
    model->columns = spec->columns;
    model->has_transitions = spec->graph != GRAPH_NONE;
    model->stops = spec->stops;
    draw_transitions(spec, model);
    const Units units = draw_units(spec);
    RefGaussian shared = {};
    draw_covariance(&spec->columns, &units, &shared);
    for (int i = 0; i < model->states; i++) {
        RefState *const state = &model->state[i];
        if (spec->ties && i > 0 && draw_bernoulli(0.5))
            state->tie = model->state[draw_below(i)].tie;
        if (spec->labels && i > 0 && draw_bernoulli(0.5))
            state->label = model->state[draw_below(i)].label;
        draw_discrete(spec, &state->emission);
        if (spec->columns.width > 0)
            draw_gaussians(spec, &units, &shared, &state->emission);
    }
    return model;
}

static void draw_numbers(const RefEmission *emission, int width, RefRow *row)
{
    double weights[REF_COMPONENTS], z[REF_WIDTH];
    Real lower[REF_WIDTH][REF_WIDTH];
    for (int m = 0; m < emission->components; m++)
        weights[m] = emission->gaussian[m].weight;
    const RefGaussian *const gaussian = &emission->gaussian[draw_index(weights, emission->components)];
    ref_factor(gaussian, width, lower);
    for (int d = 0; d < width; d++) {
        z[d] = draw_normal();
        row->number[d] = gaussian->mean[d];
        for (int e = 0; e <= d; e++)
            row->number[d] += (double)lower[d][e] * z[e];
    }
}

/* The arrivals of a unit Poisson process before the time `rate`; roughly so, if they are many. */
static int draw_count(double rate)
{
    if (rate > 50)
        return (int)fabs(rate + sqrt(rate) * draw_normal() + 0.5);
    int count = 0;
    while ((rate += log(draw_uniform())) > 0)
        count++;
    return count;
}

static void draw_row(const RefModel *model, int state, double missing, RefRow *row)
{
    const RefColumns *const columns = &model->columns;
    const RefEmission *const emission = &model->state[model->state[state].tie].emission;
    if (columns->width > 0)
        draw_numbers(emission, columns->width, row);
    for (int d = 0; d < columns->width; d++)
        if (draw_bernoulli(missing))
            row->number[d] = NAN;
    for (int c = 0; c < columns->poissons; c++)
        row->count[c] = draw_bernoulli(missing) ? REF_MISSING : draw_count(emission->rate[c]);
    for (int c = 0; c < columns->categoricals; c++)
        row->symbol[c] = draw_bernoulli(missing) ? REF_MISSING : draw_index(emission->emit[c], REF_OTHER + 1);
}

static bool has_evidence(Evidence evidence, size_t t, size_t rows)
{
    enum { BURST = 40, BETWEEN_BURSTS = 5003 };
    return evidence == EVIDENCE_EARLY       ? t < BURST
           : evidence == EVIDENCE_LATE      ? t + BURST >= rows
           : evidence == EVIDENCE_IN_BURSTS ? t % BETWEEN_BURSTS < BURST
                                            : true;
}

static void draw_sequence(const RefModel *model, const TableSpec *spec, RefRow *rows, size_t count)
{
    double start[REF_STATES], weight = 1;
    for (int i = 0; i < model->states; i++)
        start[i] = model->state[i].start;
    int state = 0;
    for (size_t t = 0; t < count; t++) {
        const bool is_independent = t == 0 || !model->has_transitions;
        state = draw_bernoulli(spec->jumps)
                    ? draw_below(model->states)
                    : draw_index(is_independent ? start : model->state[state].trans, model->states);
        if (spec->weights && is_independent)
            weight = 0.25 * (1 + draw_below(12));
        const bool blank = !has_evidence(spec->evidence, t, count) || draw_bernoulli(spec->missing / 4);
        draw_row(model, state, blank ? 1 : spec->missing, &rows[t]);
        rows[t].weight = weight;
    }
}

RefTable draw_table(const RefModel *model, const TableSpec *spec)
{
    const size_t count = spec->sequences, longest = (size_t)draw_below((int)count);
    RefTable table = {.sequences = count, .first = ref_allocate(count + 1, sizeof(size_t))};
    for (size_t s = 0; s < count; s++) {
        table.rows += s == longest                 ? spec->longest
                      : s == (longest + 1) % count ? 1
                                                   : 1 + (size_t)draw_below((int)spec->longest);
        table.first[s + 1] = table.rows;
    }
    table.row = ref_allocate(table.rows, sizeof(RefRow));
    for (size_t s = 0; s < count; s++)
        draw_sequence(model, spec, table.row + table.first[s], table.first[s + 1] - table.first[s]);
    return table;
}
