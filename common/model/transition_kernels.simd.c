/* Multinomial logits and matrix exponentials, for a vector of steps at a time. */
#include "model/transition_kernels.h"
#include "base/simd.h"
#include "math/vmath.h"

#include <float.h>

static void fill_logit(Logit logit, const StepTile *tile)
{
    const size_t pitch = tile->pitch;
    for (size_t j = 0; j < pitch; j += LANES) {
        double *const probabilities = tile->probabilities + logit.first_arc * pitch + j;
        Vec maximum = vall(0), total = vall(0);
        for (size_t arc = 0; arc < logit.arc_count; arc++) {
            const double *const coefficients = logit.coefficients + arc * (1 + logit.term_count);
            Vec value = vall(coefficients[0]);
            for (size_t term = 0; term < logit.term_count; term++)
                value = vfma(vload(tile->inputs + term * pitch + j), vall(coefficients[1 + term]), value);
            value = vmin(vmax(value, vall(-DBL_MAX / 2)), vall(DBL_MAX / 2));
            vstore(probabilities + arc * pitch, value);
            maximum = vmax(value, maximum);
        }
        for (size_t arc = 0; arc < logit.arc_count; arc++) {
            vstore(probabilities + arc * pitch, vexp(vload(probabilities + arc * pitch) - maximum));
            total += vload(probabilities + arc * pitch);
        }
        const Vec inverse = 1 / total;
        for (size_t arc = 0; arc < logit.arc_count; arc++)
            vstore(probabilities + arc * pitch,
                   vmax(vload(probabilities + arc * pitch) * inverse, vall(MIN_STEP_PROBABILITY)));
    }
}

KERNEL double compute_dot(const double *a, const double *b, size_t count)
{
    Vec sum = vall(0);
    for (size_t j = 0; j < count; j += LANES)
        sum = vfma(vload(a + j), vload(b + j), sum);
    return vsum(sum);
}

/* Adds Σ weights × x xᵀ to a square block of a matrix whose rows are `matrix_pitch` apart.  `products` has a
 * row for each entry of the lower triangle of x xᵀ. */
KERNEL void add_weighted_products(const double *weights, const double *products, size_t width, size_t pitch,
                                  double *block, size_t matrix_pitch)
{
    for (size_t s = 0; s < width; s++)
        for (size_t t = 0; t <= s; t++, products += pitch) {
            const double sum = compute_dot(weights, products, pitch);
            block[s * matrix_pitch + t] += sum;
            block[t * matrix_pitch + s] += t < s ? sum : 0;
        }
}

static void accumulate_logit(Logit logit, const StepTile *tile, double *gradient, double *hessian,
                             double *moments)
{
    const size_t pitch = tile->pitch, width = 1 + logit.term_count, size = (logit.arc_count - 1) * width;
    double *const totals = scratch_reserve(tile->work, (2 + width * (width + 1) / 2) * pitch, sizeof(double));
    double *const weights = totals + pitch, *const products = weights + pitch;
    const double *const counts = tile->counts + logit.first_arc * pitch, *const probabilities =
                                                                             tile->probabilities +
                                                                             logit.first_arc * pitch;
    for (size_t j = 0; j < pitch; j += LANES) {
        Vec total = vall(0);
        for (size_t arc = 0; arc < logit.arc_count; arc++)
            total += vload(counts + arc * pitch + j);
        vstore(totals + j, total);
        for (size_t s = 0, entry = 0; s < width; s++)
            for (size_t t = 0; t <= s; t++, entry++)
                vstore(products + entry * pitch + j,
                       (s > 0 ? vload(tile->inputs + (s - 1) * pitch + j) : vall(1)) *
                           (t > 0 ? vload(tile->inputs + (t - 1) * pitch + j) : vall(1)));
    }
    add_weighted_products(totals, products, width, pitch, moments, width);
    for (size_t a = 0; a + 1 < logit.arc_count; a++) {
        const size_t row = (a + (a >= logit.reference)) * pitch;
        for (size_t j = 0; j < pitch; j += LANES)
            vstore(weights + j, vload(counts + row + j) - vload(totals + j) * vload(probabilities + row + j));
        for (size_t s = 0; s < width; s++)
            gradient[a * width + s] += compute_dot(weights, products + s * (s + 1) / 2 * pitch, pitch);
        for (size_t b = 0; b <= a; b++) {
            const double *const others = probabilities + (b + (b >= logit.reference)) * pitch;
            for (size_t j = 0; j < pitch; j += LANES)
                vstore(weights + j,
                       vload(totals + j) * vload(probabilities + row + j) * (vload(others + j) - (a == b)));
            add_weighted_products(weights, products, width, pitch, hessian + (a * size + b) * width, size);
        }
    }
}

/* An interval of rate × d = 2^MAX_SQUARINGS stands for any longer one. */
enum { MAX_SQUARINGS = 64 };

/* exp(Q d) is the Poisson series at d / 2^squarings, where rate × that interval is at most 1, squared that
 * many times.  No term is negative, so small probabilities keep their relative precision. */
typedef struct {
    Vec squarings;
    size_t max_squarings;
} Scaling;

/* Also sets weights[term_count][pitch], the Poisson probabilities, for the steps from `j` on. */
KERNEL Scaling scale_intervals(const UniformizedChain *chain, const StepTile *tile, size_t j, double *weights)
{
    Vec mean = vmin(vload(tile->inputs + j) * chain->rate, vall(0x1p64));
    Scaling scaling = {vall(0), 0};
    for (; vbelow(vall(1), mean); scaling.max_squarings++) {
        scaling.squarings = vif_below(vall(1), mean, scaling.squarings + 1, scaling.squarings);
        mean = vif_below(vall(1), mean, mean / 2, mean);
    }
    Vec weight = vexp(-mean);
    for (size_t n = 0; n < chain->term_count; n++) {
        vstore(weights + n * tile->pitch + j, weight);
        weight *= mean * (1 / (double)(n + 1));
    }
    return scaling;
}

/* Sets matrices[0] to the series, and matrices[level + 1] to the square of matrices[level] in the lanes that
 * need it.  Rows are normalized, because each squaring would double the rounding error of their sums. */
KERNEL void exponentiate(const UniformizedChain *chain, const double *weights, size_t pitch, Scaling scaling,
                         Vec *matrices)
{
    const Arcs arcs = *chain->arcs;
    memset(matrices, 0, (scaling.max_squarings + 1) * arcs.count * sizeof *matrices);
    for (size_t n = chain->term_count; n-- > 0;)
        for (size_t arc = 0; arc < arcs.count; arc++)
            matrices[arc] =
                vfma(vload(weights + n * pitch), vall(chain->powers[n * arcs.count + arc]), matrices[arc]);
    for (size_t level = 0; level < scaling.max_squarings; level++, matrices += arcs.count)
        for (size_t from = 0; from < chain->state_count; from++) {
            Vec *const square = matrices + arcs.count, total = vall(0);
            const uint32_t *const indexes = chain->arc_indexes + from * chain->state_count;
            for (size_t left = arcs.first[from]; left < arcs.first[from + 1]; left++)
                for (size_t right = arcs.first[arcs.to[left]]; right < arcs.first[arcs.to[left] + 1]; right++)
                    square[indexes[arcs.to[right]]] =
                        vfma(matrices[left], matrices[right], square[indexes[arcs.to[right]]]);
            for (size_t arc = arcs.first[from]; arc < arcs.first[from + 1]; arc++)
                total += square[arc];
            const Vec inverse = 1 / total;
            for (size_t arc = arcs.first[from]; arc < arcs.first[from + 1]; arc++)
                square[arc] =
                    vif_below(vall((double)level), scaling.squarings, square[arc] * inverse, matrices[arc]);
        }
}

/* Returns the buffer for exponentiate(), and sets *weights to that for scale_intervals(). */
static Vec *reserve_work(const UniformizedChain *chain, const StepTile *tile, double **weights)
{
    const size_t weight_count = chain->term_count * tile->pitch;
    *weights = scratch_reserve(tile->work, weight_count + (MAX_SQUARINGS + 3) * chain->arcs->count * LANES,
                               sizeof(double));
    return (Vec *)(*weights + weight_count);
}

static void fill_exponentials(const UniformizedChain *chain, const StepTile *tile)
{
    const size_t arc_count = chain->arcs->count;
    double *weights;
    Vec *const matrices = reserve_work(chain, tile, &weights);
    for (size_t j = 0; j < tile->pitch; j += LANES) {
        const Scaling scaling = scale_intervals(chain, tile, j, weights);
        exponentiate(chain, weights + j, tile->pitch, scaling, matrices);
        const Vec floor = vif_below(vall(0), vload(tile->inputs + j), vall(MIN_STEP_PROBABILITY), vall(0));
        for (size_t arc = 0; arc < arc_count; arc++)
            vstore(tile->probabilities + arc * tile->pitch + j,
                   vmax(matrices[scaling.max_squarings * arc_count + arc], floor));
    }
}

/* Reverse-mode differentiation of one squaring: replaces the derivatives by the square with those by
 * `matrix`. */
KERNEL void differentiate_square(const UniformizedChain *chain, const Vec *matrix, Mask is_squared,
                                 Vec *derivatives, Vec *sums)
{
    const Arcs arcs = *chain->arcs;
    memset(sums, 0, arcs.count * sizeof *sums);
    for (size_t from = 0; from < chain->state_count; from++)
        for (size_t left = arcs.first[from]; left < arcs.first[from + 1]; left++)
            for (size_t right = arcs.first[arcs.to[left]]; right < arcs.first[arcs.to[left] + 1]; right++) {
                const Vec derivative =
                    derivatives[chain->arc_indexes[from * chain->state_count + arcs.to[right]]];
                sums[left] = vfma(derivative, matrix[right], sums[left]);
                sums[right] = vfma(derivative, matrix[left], sums[right]);
            }
    for (size_t arc = 0; arc < arcs.count; arc++)
        derivatives[arc] = vselect(is_squared, sums[arc], derivatives[arc]);
}

static void differentiate_exponentials(const UniformizedChain *chain, const StepTile *tile,
                                       double *derivatives)
{
    const size_t arc_count = chain->arcs->count, pitch = tile->pitch, count = round_up(tile->count, LANES);
    double *weights;
    Vec *const ratios = reserve_work(chain, tile, &weights), *const matrices = ratios + 2 * arc_count;
    for (size_t j = 0; j < count; j += LANES) {
        const Scaling scaling = scale_intervals(chain, tile, j, weights);
        for (size_t arc = 0; arc < arc_count; arc++)
            ratios[arc] = vload(tile->counts + arc * pitch + j) /
                          vmax(vload(tile->probabilities + arc * pitch + j), vall(MIN_STEP_PROBABILITY));
        if (scaling.max_squarings > 0)
            exponentiate(chain, weights + j, pitch, (Scaling){scaling.squarings, scaling.max_squarings - 1},
                         matrices);
        for (size_t level = scaling.max_squarings; level-- > 0;)
            differentiate_square(chain, matrices + level * arc_count,
                                 (Mask)(scaling.squarings > (double)level), ratios, ratios + arc_count);
        for (size_t arc = 0; arc < arc_count; arc++)
            vstore(tile->counts + arc * pitch + j, ratios[arc]);
    }
    for (size_t n = 0; n < chain->term_count; n++)
        for (size_t arc = 0; arc < arc_count; arc++)
            derivatives[n * arc_count + arc] =
                compute_dot(weights + n * pitch, tile->counts + arc * pitch, count);
}

const TransitionKernels SIMD_NAME(transition_kernels) = {fill_logit, accumulate_logit, fill_exponentials,
                                                         differentiate_exponentials};
