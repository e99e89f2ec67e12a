/* The solution by enumeration of all paths, with no dynamic programming. */
#include "reference.h"

#include <math.h>

enum { MAX_ROWS = 16 };

typedef struct {
    const RefModel *model;
    RefSolution *solution;
    size_t sequence, first, rows;
    int path[MAX_ROWS];
} Enumeration;

static size_t get_cell_index(const Enumeration *enumeration, size_t t)
{
    return (enumeration->first + t) * (size_t)enumeration->model->states + (size_t)enumeration->path[t];
}

/* Increments rows `from` up to `to` as the digits of a number; false when they wrap to zero. */
static bool next_path(Enumeration *enumeration, size_t from, size_t to)
{
    for (size_t t = from; t < to; t++) {
        enumeration->path[t] = (enumeration->path[t] + 1) % enumeration->model->states;
        if (enumeration->path[t] != 0)
            return true;
    }
    return false;
}

/* The log probability of entering the path's states at rows `from` up to `to`, and emitting those rows. */
static Real score_segment(const Enumeration *enumeration, size_t from, size_t to)
{
    const int *const path = enumeration->path;
    Real product = 1, scores = 0;
    for (size_t t = from; t < to; t++) {
        product *= t == 0 ? enumeration->model->state[path[0]].start
                          : ref_transition(enumeration->model, path[t - 1], path[t]);
        scores += enumeration->solution->score[get_cell_index(enumeration, t)];
    }
    return logl(product) + scores;
}

static Real score_suffix(const Enumeration *enumeration, size_t from)
{
    return score_segment(enumeration, from, enumeration->rows) +
           ref_log_stop(enumeration->model, enumeration->path[enumeration->rows - 1]);
}

static void add_log(Real *total, Real term)
{
    *total = ref_log_sum((Real[]){*total, term}, 2);
}

static void sum_partial_paths(Enumeration *enumeration, size_t t)
{
    do {
        Real *const forward = &enumeration->solution->forward[get_cell_index(enumeration, t)];
        Real *const backward = &enumeration->solution->backward[get_cell_index(enumeration, t)];
        *forward = *backward = -INFINITY;
        do
            add_log(forward, score_segment(enumeration, 0, t + 1));
        while (next_path(enumeration, 0, t));
        do
            add_log(backward, score_suffix(enumeration, t + 1));
        while (next_path(enumeration, t + 1, enumeration->rows));
    } while (next_path(enumeration, t, t + 1));
}

static void sum_whole_paths(Enumeration *enumeration, const RefRow *rows)
{
    RefSolution *const solution = enumeration->solution;
    Real *const loglik = &solution->loglik[enumeration->sequence], *const best =
                                                                       &solution->best[enumeration->sequence];
    *loglik = *best = -INFINITY;
    do {
        add_log(loglik, score_suffix(enumeration, 0));
        *best = fmaxl(*best, score_suffix(enumeration, 0));
    } while (next_path(enumeration, 0, enumeration->rows));
    if (isinf(*loglik))
        return;
    do {
        const Real responsibility = expl(score_suffix(enumeration, 0) - *loglik);
        for (size_t t = 0; t < enumeration->rows; t++) {
            solution->posterior[get_cell_index(enumeration, t)] += responsibility;
            if (t > 0)
                solution->transitions[enumeration->path[t - 1] * enumeration->model->states +
                                      enumeration->path[t]] += rows[t].weight * responsibility;
        }
    } while (next_path(enumeration, 0, enumeration->rows));
}

RefSolution ref_enumerate(const RefModel *model, const RefTable *table)
{
    RefSolution solution = ref_solution_new(model, table);
    for (size_t s = 0; s < table->sequences; s++) {
        Enumeration enumeration = {
            model, &solution, s, table->first[s], table->first[s + 1] - table->first[s], {}};
        for (size_t t = 0; t < enumeration.rows; t++)
            sum_partial_paths(&enumeration, t);
        sum_whole_paths(&enumeration, table->row + enumeration.first);
    }
    return solution;
}
