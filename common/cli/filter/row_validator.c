/* A forward pass over booleans, which finds the rows that have probability 0. */
#include "cli/filter/row_validator.h"

#include <math.h>

struct RowValidator {
    const Model *model;
    const double *stop;     /* null if a sequence may end in any state */
    uint64_t row, sequence; /* the next row to validate, and the next sequence to start */
    bool *reachable;        /* [2][states]: the states that the next row can be in, and scratch space */
    bool is_steady;         /* a row that every state can emit leaves `reachable` unchanged */
    bool can_end;
    double *scores;
    Tile tile;
    StoreScratch fetched;
};

RowValidator *row_validator_new(const Model *model, Validation validation)
{
    const size_t tile_rows = tile_choose_row_count(model->number_width, model->states);
    const RowValidator validator = {.model = model,
                                    .stop = validation == VALIDATE_SEQUENCES ? model->stop : nullptr,
                                    .reachable = allocate(2 * model->states, sizeof(bool)),
                                    .scores = allocate(model->states * tile_rows, sizeof(double))};
    return duplicate(&validator, 1, sizeof validator);
}

void row_validator_free(RowValidator *validator)
{
    if (!validator)
        return;
    tile_free(&validator->tile);
    store_scratch_free(&validator->fetched);
    free(validator->scores);
    free(validator->reachable);
    free(validator);
}

/* scores[state * pitch] is the row's log density.  Returns false if no reachable state can emit the row, and
 * then advances as for a missing row. */
static bool advance_reachable(RowValidator *validator, const double *scores, size_t pitch)
{
    const Model *const model = validator->model;
    bool *const reachable = validator->reachable, *const next = reachable + model->states;
    bool any_emits = false, all_emit = true;
    for (size_t state = 0; state < model->states; state++) {
        any_emits = any_emits || (reachable[state] && scores[state * pitch] > -INFINITY);
        all_emit = all_emit && scores[state * pitch] > -INFINITY;
    }
    if (!model_has_transitions(model) || (all_emit && validator->is_steady))
        return any_emits;
    memset(next, 0, model->states);
    validator->can_end = false;
    for (size_t state = 0; state < model->states; state++)
        if (reachable[state] && (!any_emits || scores[state * pitch] > -INFINITY)) {
            validator->can_end |= !validator->stop || validator->stop[state] > 0;
            for (size_t arc = model->arcs.first[state]; arc < model->arcs.first[state + 1]; arc++)
                next[model->arcs.to[arc]] = true;
        }
    validator->is_steady = all_emit && memcmp(reachable, next, model->states) == 0;
    memcpy(reachable, next, model->states);
    return any_emits;
}

/* The inputs stay, because the transition into the row may need them. */
static void clear_observations(const Model *model, RowStore *store, uint64_t row)
{
    size_t symbol_count = 0;
    for (size_t i = 0; i < model->column_count; i++)
        symbol_count += model->columns[i].type == CELL_SYMBOL;
    store_blank_row(store, row, model->column_count - symbol_count, symbol_count);
}

bool validate_rows(RowValidator *validator, RowStore *store, uint64_t end)
{
    const Model *const model = validator->model;
    const size_t tile_rows = tile_choose_row_count(model->number_width, model->states);
    Tile *const tile = &validator->tile;
    while (validator->row < end) {
        tile_load(tile, store_rows(store, validator->row, MIN(end - validator->row, tile_rows),
                                   &validator->fetched));
        model_score_states(model, tile, validator->scores);
        for (size_t i = 0; i < tile->rows.count; i++, validator->row++) {
            if (validator->row == store_sequence_start(store, validator->sequence)) {
                validator->sequence++;
                validator->is_steady = false;
                for (size_t state = 0; state < model->states; state++)
                    validator->reachable[state] = model->start[state] > 0;
            }
            if (!advance_reachable(validator, validator->scores + i, tile->pitch)) {
                reject_at(true, store_locate_row(store, validator->row),
                          "the row has probability 0: no reachable state can emit it");
                clear_observations(validator->model, store, validator->row);
            }
        }
    }
    return validator->can_end;
}
