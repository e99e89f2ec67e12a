/* K-fold cross-validation of the state count, with the one-standard-error rule (Breiman et al. 1984). */
#include "cli/trainer/cross_validation.h"

#include "table/row_blocks.h"

#include <inttypes.h>

enum { COPY_ROWS = 4096, MAX_BLOCKS_PER_FOLD = 10, MIN_CHAIN_BLOCK_ROWS = 200 };

/* The rows in each block, or 0 if the folds are whole sequences.  Each fold takes several blocks if it can,
 * so that a regime or a sorted class is not confined to one fold. */
static uint64_t choose_block_rows(const Training *training, size_t folds)
{
    const uint64_t rows = store_row_count(training->store), sequences = store_sequence_count(training->store);
    if (sequences >= folds)
        return 0;
    if (training->config.topology == TOPOLOGY_LEFT_RIGHT)
        die("--topology left-right needs whole sequences in each fold, but --folds is %zu and the table has "
            "%" PRIu64 " sequences; lower --folds",
            folds, sequences);
    const uint64_t min_rows = training->config.topology == TOPOLOGY_NONE ? 1 : MIN_CHAIN_BLOCK_ROWS;
    return rows / folds / MAX(1, MIN(rows / folds / min_rows, MAX_BLOCKS_PER_FOLD));
}

/* Copies the rows of `fold` to parts[1], and the other rows to parts[0].  A gap ends a sequence. */
static void split_fold(const RowStore *store, uint64_t block_rows, size_t fold, size_t folds,
                       RowStore *parts[2])
{
    StoreScratch scratch = {};
    for (uint64_t sequence = 0; sequence < store_sequence_count(store); sequence++) {
        const uint64_t end = store_sequence_start(store, sequence + 1);
        RowStore *previous = nullptr;
        for (uint64_t row = store_sequence_start(store, sequence), count; row < end; row += count) {
            count = MIN(end - row, block_rows ? MIN(block_rows - row % block_rows, COPY_ROWS) : COPY_ROWS);
            RowStore *part = parts[(block_rows ? row / block_rows : sequence) % folds == fold];
            store_append(part, store_rows(store, row, (size_t)count, &scratch), part != previous);
            previous = part;
        }
    }
    store_scratch_free(&scratch);
}

/* Sets logliks[i] to the log-likelihood of `fold` with low + i states, and returns the fold's weight. */
static double score_fold(const Training *training, StateCountFitter *fitter, size_t fold, size_t low,
                         size_t high, double *logliks)
{
    const size_t folds = (size_t)training->options->folds;
    RowStore *parts[] = {store_new(memory_get_limit() / 8), store_new(memory_get_limit() / 8)};
    split_fold(training->store, choose_block_rows(training, folds), fold, folds, parts);
    if (store_row_count(parts[0]) < high)
        die("without fold %zu, %" PRIu64 " rows remain, which are too few for %zu states; lower -k", fold + 1,
            store_row_count(parts[0]), high);
    Training partial = *training;
    partial.store = parts[0];
    EStepWorkspace *workspace = e_step_workspace_new(parts[1]);
    for (size_t states = low; states <= high; states++) {
        Fit fit = fitter(&partial, states);
        logliks[states - low] = run_e_step(workspace, fit.model, nullptr);
        if (!isfinite(logliks[states - low]))
            die("a held-out row has probability 0 with %zu states; --folds needs smoothing, so drop -t 0 and "
                "--pseudocount 0",
                states);
        fit_free(&fit);
    }
    const double weight = count_observed_rows(parts[1], false).weight;
    e_step_workspace_free(workspace);
    store_free(parts[0]);
    store_free(parts[1]);
    return weight;
}

typedef struct {
    size_t folds, count; /* `count` state counts */
    double *logliks;     /* [folds][count] */
    double *weights;     /* [folds], which sum to 1 */
    double *totals;      /* [count] */
} FoldScores;

/* The standard error of totals[best] - totals[index].  The differences are paired by fold, because folds
 * differ from each other far more than models do. */
static double get_difference_error(const FoldScores *scores, size_t best, size_t index)
{
    double squares = 0;
    for (size_t fold = 0; fold < scores->folds; fold++) {
        const double *logliks = scores->logliks + fold * scores->count;
        const double expected = scores->weights[fold] * (scores->totals[best] - scores->totals[index]);
        squares += pow(logliks[best] - logliks[index] - expected, 2);
    }
    return sqrt(squares * (double)scores->folds / (double)(scores->folds - 1));
}

size_t cross_validate_state_count(const Training *training, StateCountFitter *fitter, size_t low, size_t high)
{
    const size_t folds = (size_t)training->options->folds, count = high - low + 1;
    if (folds > store_row_count(training->store))
        die("%" PRIu64 " rows are too few for %zu folds; lower --folds", store_row_count(training->store),
            folds);
    const FoldScores scores = {folds, count, allocate(folds, count * sizeof(double)),
                               allocate(folds, sizeof(double)), allocate(count, sizeof(double))};
    const double total_weight = count_observed_rows(training->store, false).weight;
    for (size_t fold = 0; fold < folds; fold++)
        scores.weights[fold] =
            score_fold(training, fitter, fold, low, high, scores.logliks + fold * count) / total_weight;
    size_t best = 0, selected = count;
    for (size_t index = 0; index < count; index++) {
        for (size_t fold = 0; fold < folds; fold++)
            scores.totals[index] += scores.logliks[fold * count + index];
        best = scores.totals[index] > scores.totals[best] ? index : best;
    }
    notice("%6s %16s %12s %12s", "states", "held-out loglik", "deficit", "se");
    for (size_t index = 0; index < count; index++) {
        const double deficit = scores.totals[best] - scores.totals[index];
        const double error = get_difference_error(&scores, best, index);
        notice("%6zu %16.3f %12.3f %12.3f", low + index, scores.totals[index], deficit, error);
        selected = deficit <= error ? MIN(selected, index) : selected;
    }
    free(scores.logliks);
    free(scores.weights);
    free(scores.totals);
    return low + selected;
}
