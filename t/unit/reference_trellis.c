/* The forward, backward and Viterbi recursions, in logs. */
#include "reference.h"

#include <math.h>
#include <stdlib.h>

double ref_transition(const RefModel *model, int from, int to)
{
    return model->has_transitions ? model->state[from].trans[to] : model->state[to].start;
}

Real ref_log_stop(const RefModel *model, int state)
{
    return model->stops ? logl(model->state[state].stop) : 0;
}

RefSolution ref_solution_new(const RefModel *model, const RefTable *table)
{
    const size_t n = (size_t)model->states, cells = table->rows * n;
    const RefSolution solution = {
        .score = ref_allocate(cells, sizeof(Real)),
        .forward = ref_allocate(cells, sizeof(Real)),
        .backward = ref_allocate(cells, sizeof(Real)),
        .posterior = ref_allocate(cells, sizeof(Real)),
        .loglik = ref_allocate(table->sequences, sizeof(Real)),
        .best = ref_allocate(table->sequences, sizeof(Real)),
        .transitions = ref_allocate(n * n, sizeof(Real)),
    };
    for (size_t cell = 0; cell < cells; cell++)
        solution.score[cell] = ref_score(model, (int)(cell % n), &table->row[cell / n]);
    return solution;
}

void ref_solution_free(RefSolution *solution)
{
    free(solution->score);
    free(solution->forward);
    free(solution->backward);
    free(solution->posterior);
    free(solution->loglik);
    free(solution->best);
    free(solution->transitions);
}

/* The possible moves into or out of each state.  Impossible ones are left out because arithmetic on an
 * infinite long double is a hundred times slower. */
typedef struct {
    int count, other[REF_STATES];
    Real log[REF_STATES];
} Transitions;

static Transitions *list_transitions(const RefModel *model, bool inward)
{
    Transitions *const transitions = ref_allocate((size_t)model->states, sizeof(Transitions));
    for (int i = 0; i < model->states; i++)
        for (int j = 0; j < model->states; j++) {
            const double probability = inward ? ref_transition(model, j, i) : ref_transition(model, i, j);
            if (probability > 0) {
                transitions[i].other[transitions[i].count] = j;
                transitions[i].log[transitions[i].count++] = logl(probability);
            }
        }
    return transitions;
}

typedef Real Combine(const Real *logs, int count);

static Real find_maximum(const Real *logs, int count)
{
    Real top = -INFINITY;
    for (int i = 0; i < count; i++)
        if (logs[i] > top)
            top = logs[i];
    return top;
}

static Real combine_transitions(const Transitions *transitions, const Real *logs, Combine *combine)
{
    Real terms[REF_STATES];
    for (int k = 0; k < transitions->count; k++)
        terms[k] = logs[transitions->other[k]] + transitions->log[k];
    return combine(terms, transitions->count);
}

/* The forward recursion if paths combine by sum, and Viterbi's if by maximum. */
static Real run_forward(const RefModel *model, const Transitions *in, const Real *score, size_t rows,
                        Combine *combine, Real *trellis)
{
    const size_t n = (size_t)model->states;
    Real ends[REF_STATES];
    for (size_t t = 0; t < rows; t++)
        for (size_t j = 0; j < n; j++)
            trellis[t * n + j] =
                score[t * n + j] + (t == 0 ? logl(model->state[j].start)
                                           : combine_transitions(&in[j], trellis + (t - 1) * n, combine));
    for (size_t j = 0; j < n; j++)
        ends[j] = trellis[(rows - 1) * n + j] + ref_log_stop(model, (int)j);
    return combine(ends, model->states);
}

Real ref_best_score(const RefModel *model, const Real *score, size_t rows)
{
    Transitions *const in = list_transitions(model, true);
    Real *const trellis = ref_allocate(rows * (size_t)model->states, sizeof(Real));
    const Real best = run_forward(model, in, score, rows, find_maximum, trellis);
    free(trellis);
    free(in);
    return best;
}

static void run_backward(const RefModel *model, const Transitions *out, size_t first, size_t end,
                         RefSolution *solution)
{
    const size_t n = (size_t)model->states;
    Real ahead[REF_STATES];
    for (size_t t = end; t-- > first;) {
        for (size_t i = 0; i < n; i++)
            solution->backward[t * n + i] =
                t + 1 == end ? ref_log_stop(model, (int)i) : combine_transitions(&out[i], ahead, ref_log_sum);
        for (size_t i = 0; i < n; i++)
            ahead[i] = solution->backward[t * n + i] + solution->score[t * n + i];
    }
}

/* Each row is divided by its own total, which cancels the rounding that its logs have in common. */
static void count_row(const RefModel *model, const Transitions *in, size_t t, double weight,
                      RefSolution *solution)
{
    const size_t n = (size_t)model->states;
    Real *const both = solution->posterior + t * n;
    for (size_t j = 0; j < n; j++)
        both[j] = solution->forward[t * n + j] + solution->backward[t * n + j];
    const Real total = ref_log_sum(both, model->states);
    for (size_t j = 0; j < n; j++) {
        solution->posterior[t * n + j] = exp((double)(both[j] - total));
        const Real rest = solution->score[t * n + j] + solution->backward[t * n + j] - total;
        for (int k = 0; weight > 0 && k < in[j].count; k++) {
            const size_t i = (size_t)in[j].other[k];
            solution->transitions[i * n + j] +=
                weight * exp((double)(solution->forward[(t - 1) * n + i] + in[j].log[k] + rest));
        }
    }
}

RefSolution ref_solve(const RefModel *model, const RefTable *table)
{
    RefSolution solution = ref_solution_new(model, table);
    Transitions *const in = list_transitions(model, true), *const out = list_transitions(model, false);
    for (size_t s = 0; s < table->sequences; s++) {
        const size_t first = table->first[s], end = table->first[s + 1], at = first * (size_t)model->states;
        solution.best[s] =
            run_forward(model, in, solution.score + at, end - first, find_maximum, solution.forward + at);
        solution.loglik[s] =
            run_forward(model, in, solution.score + at, end - first, ref_log_sum, solution.forward + at);
        run_backward(model, out, first, end, &solution);
        for (size_t t = first; t < end && isfinite(solution.loglik[s]); t++)
            count_row(model, in, t, t > first ? table->row[t].weight : 0, &solution);
    }
    free(in);
    free(out);
    return solution;
}

Real ref_row_loglik(const RefModel *model, const RefSolution *solution, size_t first, size_t row)
{
    const Real *const forward = solution->forward + row * (size_t)model->states;
    return ref_log_sum(forward, model->states) -
           (row == first ? 0 : ref_log_sum(forward - model->states, model->states));
}

void ref_filtered(const RefModel *model, const RefSolution *solution, size_t row, Real *probabilities)
{
    const Real *const forward = solution->forward + row * (size_t)model->states;
    const Real total = ref_log_sum(forward, model->states);
    for (int i = 0; i < model->states; i++)
        probabilities[i] = exp((double)(forward[i] - total));
}

Real ref_label_sum(const RefModel *model, int label, const Real *probabilities)
{
    Real sum = 0;
    for (int i = label; i < model->states; i++)
        if (model->state[i].label == label)
            sum += probabilities[i];
    return sum;
}

Real ref_weighted_loglik(const RefModel *model, const RefTable *table, const RefSolution *solution)
{
    Real sum = 0;
    for (size_t s = 0; s < table->sequences; s++)
        if (model->has_transitions)
            sum += table->row[table->first[s]].weight * solution->loglik[s];
        else
            for (size_t t = table->first[s]; t < table->first[s + 1]; t++)
                sum += table->row[t].weight * ref_row_loglik(model, solution, table->first[s], t);
    return sum;
}
