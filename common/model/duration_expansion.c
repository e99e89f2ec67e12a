/* Builds the substates of a model with durations, and maps their statistics back. */
#include "model/duration_expansion.h"

#include "base/cpu.h"
#include "base/limits.h"

/* Replaces a block's hazards by those of the first stay under a stationary start.  Its remaining length d has
 * a probability proportional to P(duration >= d), so consecutive probabilities have the ratio `continuation`.
 */
static void convert_to_first_stay(Hazard *hazards, size_t count)
{
    for (size_t i = count - 1; i-- > 0;) {
        const double total = hazards[i + 1].end + hazards[i].continuation;
        hazards[i] = (Hazard){hazards[i + 1].end / total, hazards[i].continuation / total};
    }
}

static void add_blocks(DurationExpansion *expansion, size_t block_count, double depth)
{
    const size_t state_count = expansion->source->states;
    expansion->first = allocate(block_count + 1, sizeof *expansion->first);
    for (size_t block = 0, count; block < block_count; block++) {
        Hazard *const hazards =
            durations_compute_hazards(expansion->source, (State)(block % state_count), depth, &count);
        const size_t first = expansion->first[block],
                     end = expansion->first[block + 1] = first + round_up(count, MAX_LANES);
        if (end > MAX_STATES)
            die("the durations of the %zu states exceed the limit of %d rows in total", state_count,
                MAX_STATES);
        if (block >= state_count)
            convert_to_first_stay(hazards, count);
        expansion->hazards = resize(expansion->hazards, end, sizeof(Hazard));
        expansion->sources = resize(expansion->sources, end, sizeof(State));
        for (size_t i = first; i < end; i++) {
            const bool is_reachable = i == first || expansion->hazards[i - 1].continuation > 0;
            expansion->hazards[i] = is_reachable ? hazards[MIN(i - first, count - 1)] : (Hazard){1, 0};
            expansion->sources[i] = (State)(block % state_count);
        }
        free(hazards);
    }
}

/* Appends the arcs from `from`, which ends a stay in `state` with this probability, to the first substates.
 */
static size_t add_jumps(const DurationExpansion *expansion, State from, State state, double probability,
                        Arc *arcs)
{
    const Arcs *const jumps = &expansion->source->arcs;
    for (size_t arc = jumps->first[state]; arc < jumps->first[state + 1]; arc++) {
        const double jump = expansion->source->transitions.values[arc];
        *arcs++ = (Arc){from, (State)expansion->first[jumps->to[arc]],
                        probability > 0 && jump > 0 ? MAX(probability * jump, MIN_STEP_PROBABILITY) : 0, 0};
    }
    return jumps->first[state + 1] - jumps->first[state];
}

static Arcs build_arcs(const DurationExpansion *expansion, size_t block_count, bool is_factored)
{
    const Model *const source = expansion->source;
    const size_t substate_count = expansion->first[block_count];
    Arc *arcs = nullptr;
    size_t count = 0, capacity = 0;
    for (size_t block = 0; block < block_count; block++)
        for (State from = (State)expansion->first[block]; from < expansion->first[block + 1]; from++) {
            const Hazard hazard = expansion->hazards[from];
            arcs = reserve(arcs, &capacity, count + 2 + source->arcs.count, sizeof *arcs);
            arcs[count++] =
                (Arc){from, from + (from + 1 < expansion->first[block + 1]), hazard.continuation, 0};
            if (is_factored)
                arcs[count++] = (Arc){from, (State)substate_count + expansion->sources[from], hazard.end, 0};
            else
                count += add_jumps(expansion, from, expansion->sources[from], hazard.end, arcs + count);
        }
    for (State state = 0; is_factored && state < source->states; state++)
        count += add_jumps(expansion, (State)substate_count + state, state, 1, arcs + count);
    Model holder = {.states = substate_count + (is_factored ? source->states : 0)};
    model_set_arcs(&holder, arcs, count);
    free(arcs);
    return holder.arcs;
}

/* In equilibrium, a substate's probability is proportional to that of a stay lasting as long. */
static void spread_stationary_start(const Hazard *hazards, size_t count, double *start)
{
    double survival = 1, total = 0;
    const double probability = start[0];
    for (size_t i = 0; i < count; survival *= hazards[i++].continuation)
        total += start[i] = i + 1 < count ? survival : survival / hazards[i].end;
    for (size_t i = 0; i < count; i++)
        start[i] *= probability / total;
}

static SymbolTable *name_substates(const DurationExpansion *expansion, size_t block_count)
{
    const size_t state_count = expansion->source->states;
    SymbolTable *const names = symbol_table_new();
    Buffer name = {};
    for (size_t block = 0; block < block_count; block++)
        for (size_t row = 1; row <= expansion->first[block + 1] - expansion->first[block];
             row++, name.length = 0) {
            buffer_add(&name, symbol_table_name(expansion->source->names, (Symbol)(block % state_count)));
            buffer_printf(&name, block < state_count ? "@%zu" : "@%zu'", row);
            symbol_table_add(names, buffer_view(&name));
        }
    free(name.bytes);
    return names;
}

Model *model_expand_durations(const Model *model, ExpansionPurpose purpose, double depth)
{
    const bool is_stationary = model->start_kind == START_STATIONARY;
    const size_t block_count = model->states * (is_stationary && purpose == EXPAND_FOR_PATHS ? 2 : 1);
    DurationExpansion *const expansion = allocate(1, sizeof *expansion);
    expansion->source = model;
    add_blocks(expansion, block_count, depth);
    expansion->factored = build_arcs(expansion, block_count, true);

    Model *const expanded = duplicate(model, 1, sizeof *model);
    const size_t count = expanded->states = expansion->first[block_count];
    expanded->expansion = expansion;
    expanded->transition_kind = &constant_transitions;
    expanded->transitions = (TransitionValues){};
    expanded->start_kind = START_UNSPECIFIED;
    expanded->arcs =
        purpose == EXPAND_FOR_TRAINING ? expansion->factored : build_arcs(expansion, block_count, false);
    expanded->names =
        purpose == EXPAND_FOR_TRAINING ? symbol_table_new() : name_substates(expansion, block_count);
    expanded->start = allocate(count, sizeof *expanded->start);
    expanded->label = allocate(count, sizeof *expanded->label);
    expanded->pdf_ids = allocate(count, sizeof *expanded->pdf_ids);
    for (size_t i = 0; i < count; i++) {
        expanded->label[i] = model->label[expansion->sources[i]];
        expanded->pdf_ids[i] = model->pdf_ids[expansion->sources[i]];
    }
    for (size_t block = block_count - model->states; block < block_count; block++) {
        const size_t first = expansion->first[block];
        expanded->start[first] = model->start[block % model->states];
        if (is_stationary && block < model->states)
            spread_stationary_start(expansion->hazards + first, expansion->first[block + 1] - first,
                                    expanded->start + first);
    }
    return expanded;
}

Model *model_compile_durations(Model *model, ExpansionPurpose purpose)
{
    if (!model_has_durations(model))
        return model;
    Model *const expanded = model_expand_durations(model, purpose, FULL_DURATION_DEPTH);
    expanded->expansion->owned_source = model;
    return expanded;
}

void expanded_model_free(Model *expanded)
{
    DurationExpansion *const expansion = expanded->expansion;
    model_free(expansion->owned_source);
    if (expanded->arcs.first != expansion->factored.first)
        arcs_free(&expanded->arcs);
    arcs_free(&expansion->factored);
    symbol_table_free(expanded->names);
    void *const arrays[] = {expansion->first, expansion->sources, expansion->hazards, expansion,
                            expanded->start,  expanded->label,    expanded->pdf_ids,  expanded};
    for (size_t i = 0; i < LENGTH(arrays); i++)
        free(arrays[i]);
}

static double get_arc_count(const Model *expanded, const Statistics *statistics, size_t from, size_t to)
{
    const size_t arc = arcs_find(&expanded->arcs, (State)from, (State)to);
    return arc < expanded->arcs.count ? statistics->arcs[arc] : 0;
}

/* Counts the stays of a state by length.  A censored stay is completed by its expectation.  The stays that
 * reach the last substate are counted at their mean length, and their number is returned. */
static double count_stays(const Model *expanded, const Statistics *from, State state, StayStatistics *stays)
{
    const DurationExpansion *const expansion = expanded->expansion;
    const size_t first = expansion->first[state], last = expansion->first[state + 1] - 1,
                 silent = expanded->states + state;
    double censored = 0;
    for (size_t i = first; i < last; censored *= expansion->hazards[i++].continuation) {
        censored += from->stop[i];
        stays->counts[i - first] =
            get_arc_count(expanded, from, i, silent) + censored * expansion->hazards[i].end;
    }
    censored += from->stop[last];
    const Hazard tail = expansion->hazards[last];
    const double count = get_arc_count(expanded, from, last, silent) + censored;
    if (!(count > 0))
        return 0;
    const double later_rows = get_arc_count(expanded, from, last, last) +
                              (censored + from->start[last]) * tail.continuation / tail.end;
    const double mean_index = (double)(last - first) + later_rows / count,
                 index = MIN(mean_index, MAX_DURATION - 1);
    stays->counts[(size_t)ceil(index)] += count * (index - floor(index));
    stays->counts[(size_t)index] += count * (1 - (index - floor(index)));
    stays->excess = count * (mean_index - index);
    return count;
}

double fold_expanded_statistics(const Model *expanded, const Statistics *from, Statistics *statistics)
{
    const DurationExpansion *const expansion = expanded->expansion;
    const Model *const model = expansion->source;
    statistics_clear(statistics);
    *statistics->loglik = *from->loglik;
    *statistics->rows = *from->rows;
    memcpy(statistics->occupancy, from->occupancy,
           (size_t)(from->values + from->size - from->occupancy) * sizeof(double));
    for (size_t i = 0; i < expanded->states; i++) {
        statistics->start[expansion->sources[i]] += from->start[i];
        statistics->stop[expansion->sources[i]] += from->stop[i];
    }
    double truncated_stays = 0;
    for (State state = 0; state < model->states; state++) {
        for (size_t arc = model->arcs.first[state]; arc < model->arcs.first[state + 1]; arc++)
            statistics->arcs[arc] = get_arc_count(expanded, from, expanded->states + state,
                                                  expansion->first[model->arcs.to[arc]]);
        const double tail_stays =
            count_stays(expanded, from, state, get_stay_statistics(model, statistics, state));
        truncated_stays += model->transitions.durations[state].family == DURATION_EMPIRICAL ? 0 : tail_stays;
    }
    return truncated_stays;
}
