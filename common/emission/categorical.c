/* Categorical emissions.  A block holds a probability for each of the column's symbols, then `other`. */
#include "emission/context_model.h"
#include "emission/probability_vector.h"
#include "math/vector.h"
#include "text/number.h"

#include <math.h>

static size_t count_events(const Emission *emission)
{
    return emission_get_block_size(emission, 0);
}

static void allocate_blocks(Emission *emission)
{
    emission_allocate_blocks(emission, symbol_table_count(emission->columns[0]->symbols) + 1, nullptr);
}

static void read_records(Emission *emission, Column *column, EmissionRecords *records)
{
    SourceLocation *const locations =
        duplicate(records->state_locations, emission->pdf_count, sizeof *locations);

    allocate_blocks(emission);
    const size_t other = count_events(emission) - 1;
    for (size_t i = 0; i < records->count; i++) {
        const RecordEntry *const entry = &records->entries[i];
        emission_require_record_type(emission, records, i, RECORD_EMIT, RECORD_OTHER);
        locations[entry->pdf_id] = records_locate(records, i);
        if (!store_once(emission_get_block(emission, entry->pdf_id) +
                            (entry->type == RECORD_OTHER ? other : entry->key),
                        records->values[i]))
            reject_duplicate_record(locations[entry->pdf_id], view_of(record_syntaxes[entry->type].keyword));
    }
    Buffer description = {};
    buffer_printf(&description, "'emit' probabilities for column '%s'", column->name);
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++) {
        probabilities_validate(emission_get_block(emission, pdf_id), other + 1, locations[pdf_id],
                               description.bytes, records->state_names[pdf_id]);
        if (emission_get_block(emission, pdf_id)[other] > 0)
            column->unseen = UNSEEN_OTHER;
    }
    free(description.bytes);
    free(locations);
}

/* A short vocabulary is sorted by value if all symbols are numbers, else by bytes.  A longer one keeps the
 * order of first occurrence. */
enum { MAX_SORTED = 256 };

typedef struct {
    size_t count; /* 0 if the vocabulary is too long to sort */
    bool is_numeric;
    struct RankedSymbol {
        double value;
        const char *name;
        size_t symbol;
    } ranks[MAX_SORTED];
} Ranking;

static int compare_ranked(const void *a, const void *b)
{
    const struct RankedSymbol *const left = a, *const right = b;
    return left->value != right->value ? (left->value < right->value ? -1 : 1)
                                       : strcmp(left->name, right->name);
}

static void rank_symbols(const Emission *emission, Ranking *ranking)
{
    ranking->count = count_events(emission) - 1 <= MAX_SORTED ? count_events(emission) - 1 : 0;
    ranking->is_numeric = ranking->count > 0;
    for (size_t symbol = 0; symbol < ranking->count; symbol++) {
        const StringView name = symbol_table_name(emission->columns[0]->symbols, (Symbol)symbol);
        ranking->ranks[symbol] = (struct RankedSymbol){0, name.bytes, symbol};
        ranking->is_numeric = ranking->is_numeric && parse_number(name, &ranking->ranks[symbol].value);
    }
    for (size_t symbol = 0; !ranking->is_numeric && symbol < ranking->count; symbol++)
        ranking->ranks[symbol].value = 0;
    qsort(ranking->ranks, ranking->count, sizeof *ranking->ranks, compare_ranked);
}

static void write_records(const Emission *emission, size_t pdf_id, StringView state, Buffer *out)
{
    const double *const block = emission_get_block(emission, pdf_id);
    const size_t other = count_events(emission) - 1;
    StringView names[] = {state, view_of(emission->columns[0]->name), {}};
    Ranking ranking;
    rank_symbols(emission, &ranking);
    for (size_t rank = 0; rank < other; rank++) {
        const size_t symbol = rank < ranking.count ? ranking.ranks[rank].symbol : rank;
        names[2] = symbol_table_name(emission->columns[0]->symbols, (Symbol)symbol);
        /* The first pdf lists its zeros too; otherwise an impossible symbol would read back as unseen. */
        if (block[symbol] > 0 || pdf_id == 0)
            record_add_line(out, "emit", names, 3, block + symbol, 1);
    }
    if (block[other] > 0)
        record_add_line(out, "other", names, 2, block + other, 1);
    if (emission->details->contexts)
        contexts_write(emission, pdf_id, state, out);
}

static void reset_parameters(Emission *emission)
{
    allocate_blocks(emission);
    for (size_t i = 0; i < emission->offsets[emission->pdf_count]; i++)
        emission->parameters[i] = 1 / (double)count_events(emission);
    if (emission->details->contexts)
        contexts_reset(emission);
}

/* A pdf's log probabilities.  Index NO_SYMBOL holds 0, the score of a missing cell. */
static double *get_logs(const Emission *emission, size_t pdf_id)
{
    return (double *)emission->cache.bytes + pdf_id * (count_events(emission) + 1) + 1;
}

static void prepare_logs(Emission *emission)
{
    const size_t used = emission->pdf_count * (count_events(emission) + 1), size = round_up(used, MAX_LANES);
    double *const logs = scratch_reserve(&emission->cache, size, sizeof *logs);
    memset(logs + used, 0, (size - used) * sizeof *logs);
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++) {
        get_logs(emission, pdf_id)[NO_SYMBOL] = 1;
        memcpy(get_logs(emission, pdf_id), emission_get_block(emission, pdf_id),
               count_events(emission) * sizeof *logs);
    }
    SIMD_PICK(vector_kernels)->log(logs, size);
    if (emission->details->contexts)
        contexts_prepare(emission);
}

static void score_tile(const Emission *emission, size_t pdf_id, Tile *tile, double *scores)
{
    if (emission->details->contexts) {
        contexts_score(emission, pdf_id, tile, scores);
        return;
    }
    const double *const logs = get_logs(emission, pdf_id);
    const Symbol *const symbols = tile->rows.symbols + emission->storage_indexes[0];
    for (size_t row = 0, width = tile->rows.symbol_width, count = tile->rows.count; row < count; row++)
        scores[row] += logs[symbols[row * width]];
}

static size_t count_statistics(const Emission *emission, size_t)
{
    return count_events(emission) + emission->coefficient_count;
}

static void accumulate_counts(const Emission *emission, size_t, Tile *tile, const double *weights,
                              double *counts)
{
    const Symbol *const symbols = tile->rows.symbols + emission->storage_indexes[0];
    for (size_t row = 0, width = tile->rows.symbol_width, count = tile->rows.count; row < count; row++)
        if (symbols[row * width] != NO_SYMBOL)
            counts[symbols[row * width]] += weights[row];
    if (emission->details->contexts)
        contexts_accumulate(emission, tile, weights, counts + count_events(emission));
}

static constexpr double SINGLETON_TOLERANCE = 1e-6; /* a row's posteriors sum to 1 only within rounding */

/* The Good-Turing estimate: a state emits unseen symbols about as often as it emitted those seen once. */
static void update_probabilities(Emission *emission, Estimation estimation)
{
    const double *const statistics = estimation.statistics;
    const UpdateRules *const rules = estimation.rules;
    const size_t size = count_events(emission), other = size - 1;
    double *const seen = allocate(2 * size, sizeof *seen), *const counts = seen + size;
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++)
        SIMD_PICK(vector_kernels)->add(seen, statistics + pdf_id * count_statistics(emission, 0), size);
    bool is_other_possible = seen[other] > 0;
    for (size_t symbol = 0; symbol < other; symbol++) {
        seen[symbol] = rules->estimate_other && fabs(seen[symbol] - 1) < SINGLETON_TOLERANCE;
        is_other_possible = is_other_possible || seen[symbol] > 0;
    }
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++) {
        double *const block = emission_get_block(emission, pdf_id);
        if (estimation.is_frozen[pdf_id])
            continue;
        memcpy(counts, statistics + pdf_id * count_statistics(emission, 0), size * sizeof *counts);
        for (size_t symbol = 0; symbol < other; symbol++)
            counts[other] += seen[symbol] * counts[symbol];
        const bool is_estimated = rules->estimate_other || SIMD_PICK(vector_kernels)->sum(counts, size) > 0;
        if (is_estimated && !is_other_possible && block[other] > 0 && block[other] < 1) {
            block[other] = 0;
            probabilities_normalize(block, size);
        }
        probabilities_estimate(block, counts, size, rules);
    }
    free(seen);
    if (emission->details->contexts)
        contexts_update(emission, estimation);
}

static void list_parameters(Emission *emission, Estimation estimation, ParameterList *list)
{
    if (emission->details->contexts) {
        contexts_list_parameters(emission, estimation, list);
        return;
    }
    const Column *const column = emission->columns[0];
    const size_t size = count_events(emission), other = size - 1;
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++) {
        if (estimation.is_frozen[pdf_id])
            continue;
        double *const block = emission_get_block(emission, pdf_id);
        parameter_list_add_simplex(list, block, size, 1, estimation.rules->min_probability);
        list->free_count -=
            block[other] > 0 && block[other] < 1; /* `other` is derived from the symbols' counts */
        for (size_t symbol = 0; list->mode == PARAMETERS_DESCRIBE && symbol < size; symbol++) {
            const double gradient =
                block[symbol] > 0 ? estimation.statistics[pdf_id * size + symbol] / block[symbol] : 0;
            const char *const state = list->state_names[pdf_id].bytes;
            if (symbol == other)
                parameter_list_describe(list, gradient, "other %s %s", state, column->name);
            else
                parameter_list_describe(list, gradient, "emit %s %s %s", state, column->name,
                                        symbol_table_name(column->symbols, (Symbol)symbol).bytes);
        }
    }
}

static MeanVariance get_moments(const Emission *emission, size_t pdf_id, size_t, const double *,
                                const Symbol *)
{
    const double *const block = emission_get_block(emission, pdf_id);
    Ranking ranking;
    rank_symbols(emission, &ranking);
    double total = 0, scatter = 0, mean = 0;
    for (size_t rank = 0; rank + 1 < count_events(emission); rank++) {
        const double weight = block[rank < ranking.count ? ranking.ranks[rank].symbol : rank];
        const double deviation = (ranking.is_numeric ? ranking.ranks[rank].value : (double)rank) - mean;
        if (weight > 0) {
            scatter += weight * deviation * deviation * total / (total + weight);
            total += weight;
            mean += deviation * weight / total;
        }
    }
    return (MeanVariance){mean, total > 0 ? scatter / total : 0};
}

static void tabulate_cumulative(const Emission *emission, size_t pdf_id, double *cumulative)
{
    memcpy(cumulative, emission_get_block(emission, pdf_id), count_events(emission) * sizeof *cumulative);
    make_cumulative(cumulative, count_events(emission));
}

static void sample_symbol(const Emission *emission, size_t pdf_id, const double *cumulative, Random *random,
                          double *, Symbol *symbols)
{
    symbols[emission->storage_indexes[0]] =
        emission->details->contexts ? contexts_sample(emission, pdf_id, cumulative, random, symbols)
                                    : (Symbol)random_pick(random, cumulative, count_events(emission));
}

const EmissionFamily categorical_family = {
    .name = "categorical",
    .cell_type = CELL_SYMBOL,
    .read = read_records,
    .write = write_records,
    .reset = reset_parameters,
    .prepare = prepare_logs,
    .score = score_tile,
    .count_statistics = count_statistics,
    .accumulate = accumulate_counts,
    .update = update_probabilities,
    .list_parameters = list_parameters,
    .get_moments = get_moments,
    .tabulate = tabulate_cumulative,
    .sample = sample_symbol,
};
