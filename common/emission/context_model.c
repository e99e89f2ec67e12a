/* The probabilities of a context model: records, scoring, sampling and estimation. */
#include "emission/context_internal.h"
#include "emission/probability_vector.h"
#include "math/vector.h"

static const ContextModel *get_model(const Emission *emission)
{
    return emission->details->contexts;
}

static double *get_probabilities(const Emission *emission, size_t pdf_id)
{
    return emission->coefficients + pdf_id * emission->coefficient_count;
}

/* For each entry: the log probability of an n-gram, or the factor by which a context's remainder scales the
 * probabilities of its parent. */
static double *get_cache(const Emission *emission, size_t pdf_id)
{
    return (double *)emission->coefficient_cache.bytes +
           pdf_id * round_up(emission->coefficient_count, MAX_LANES);
}

static size_t get_remainder_entry(const Context *context)
{
    return context->first_entry + context->ngram_count;
}

double contexts_get_probability(const Emission *emission, size_t pdf_id, Symbol context, Symbol symbol)
{
    const ContextModel *const model = get_model(emission);
    double factor = 1;
    for (; context > EMPTY_CONTEXT; context = model->contexts[context].parent) {
        const Symbol ngram = context_model_find_ngram(model, context, symbol);
        if (ngram != NO_SYMBOL)
            return factor * get_probabilities(emission, pdf_id)[model->ngrams[ngram].entry];
        factor *= get_cache(emission, pdf_id)[get_remainder_entry(&model->contexts[context])];
    }
    return factor * emission_get_block(emission, pdf_id)[symbol];
}

/* Stores the probability of each entry of a context under its parent, whose back-off factors must be ready.
 */
static void get_parent_probabilities(const Emission *emission, size_t pdf_id, const Context *context,
                                     double *result)
{
    const ContextModel *const model = get_model(emission);
    double total = 0;
    for (size_t i = 0; i < context->ngram_count; i++) {
        const Ngram *const ngram = &model->ngrams[model->entry_ngrams[context->first_entry + i]];
        total += result[i] = ngram->suffix != NO_SYMBOL
                                 ? get_probabilities(emission, pdf_id)[model->ngrams[ngram->suffix].entry]
                                 : contexts_get_probability(emission, pdf_id, context->parent, ngram->symbol);
    }
    result[context->ngram_count] = 1 - total > 1e-14 ? 1 - total : 0;
}

/* Sets the probabilities of one context, given `parent`, those of its entries under the parent context. */
typedef void ContextEstimator(const void *argument, size_t pdf_id, const Context *context,
                              const double *parent, double *probabilities);

/* Visits the contexts from short to long, estimates each unless `estimate` is null, and fills the cache. */
static void sweep_contexts(Emission *emission, size_t pdf_id, ContextEstimator *estimate,
                           const void *argument)
{
    const ContextModel *const model = get_model(emission);
    const size_t size = round_up(model->entry_count, MAX_LANES),
                 context_count = context_model_count_contexts(model);
    double *const cache = (double *)scratch_reserve(&emission->coefficient_cache,
                                                    emission->pdf_count * size + 1, sizeof(double)) +
                          pdf_id * size;
    double *const probabilities = get_probabilities(emission, pdf_id);
    double *const parent = allocate(emission_get_block_size(emission, 0) + context_count, sizeof *parent);
    double *const factors = parent + emission_get_block_size(emission, 0);
    for (size_t c = 1; c < context_count; c++) {
        const Context *const context = &model->contexts[c];
        get_parent_probabilities(emission, pdf_id, context, parent);
        if (estimate)
            estimate(argument, pdf_id, context, parent, probabilities + context->first_entry);
        const size_t remainder = get_remainder_entry(context);
        cache[remainder] = factors[c] =
            parent[context->ngram_count] > 0 ? probabilities[remainder] / parent[context->ngram_count] : 0;
    }
    memset(cache, 0, size * sizeof *cache);
    SIMD_PICK(vector_kernels)->log(memcpy(cache, probabilities, model->entry_count * sizeof *cache), size);
    for (size_t c = 1; c < context_count; c++)
        cache[get_remainder_entry(&model->contexts[c])] = factors[c];
    free(parent);
}

void contexts_prepare(Emission *emission)
{
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++)
        sweep_contexts(emission, pdf_id, nullptr, nullptr);
}

static void copy_parent(const void *, size_t, const Context *context, const double *parent,
                        double *probabilities)
{
    memcpy(probabilities, parent, (context->ngram_count + 1) * sizeof *parent);
}

void contexts_reset(Emission *emission)
{
    emission_allocate_coefficients(emission, get_model(emission)->entry_count);
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++)
        sweep_contexts(emission, pdf_id, copy_parent, nullptr);
}

/* Returns the context of a record, and sets *symbol to its symbol, or to NO_SYMBOL for `backoff`. */
static Symbol parse_key(const Emission *emission, const EmissionRecords *records, size_t index,
                        Symbol *symbol)
{
    const SourceLocation location = records_locate(records, index);
    const StringView key = symbol_table_name(records->keys, (Symbol)records->entries[index].key);
    const bool has_symbol = records->entries[index].type == RECORD_EMIT_AFTER;
    Symbol symbols[MAX_ORDER + 1];
    size_t first = LENGTH(symbols);
    for (const char *name = key.bytes, *const end = name + key.length, *next; name < end; name = next + 1) {
        next = memchr(name, '\t', (size_t)(end - name));
        next = next ? next : end;
        const StringView text = {name, (size_t)(next - name)};
        if (LENGTH(symbols) - first == emission->design->order + has_symbol)
            die_at(location, "the context is longer than the model's order of %zu; raise 'order'",
                   emission->design->order);
        symbols[--first] = symbol_table_find(emission->columns[0]->symbols, text);
        if (symbols[first] == NO_SYMBOL)
            die_at(location, "no 'emit' record of column '%s' has the symbol '%.*s'; add one",
                   emission->columns[0]->name, VIEW_ARGS(text));
    }
    if (LENGTH(symbols) - first <= has_symbol)
        die_at(location, "this 'emit-after' record has no previous symbol; write 'emit-after %s'",
               record_syntaxes[RECORD_EMIT_AFTER].usage);
    *symbol = has_symbol ? symbols[first++] : NO_SYMBOL;
    return context_model_add_context(emission->details->contexts, symbols + first, LENGTH(symbols) - first);
}

typedef struct {
    const EmissionRecords *records;
    const uint64_t *lines; /* [pdf][entry] at the first entry of each context: a line of its records, or 0 */
    size_t entry_count;
} ContextRecords;

/* A state without records for a context backs off entirely. */
static void validate_context(const void *argument, size_t pdf_id, const Context *context,
                             const double *parent, double *probabilities)
{
    const ContextRecords *const parsed = argument;
    const SourceLocation location = {parsed->records->file,
                                     parsed->lines[pdf_id * parsed->entry_count + context->first_entry]};
    if (location.line == 0) {
        copy_parent(nullptr, pdf_id, context, parent, probabilities);
        return;
    }
    probabilities_validate(probabilities, context->ngram_count + 1, location,
                           "'emit-after' and 'backoff' probabilities for this context",
                           parsed->records->state_names[pdf_id]);
    if (probabilities[context->ngram_count] > TYPED_TOLERANCE && parent[context->ngram_count] == 0)
        die_at(location, "this context has a 'backoff' probability, but every possible symbol is listed for "
                         "it; remove that record");
}

void contexts_read(Emission *emission, const EmissionRecords *records)
{
    ContextModel *const model = emission->details->contexts;
    Symbol *const contexts = allocate(2 * records->count, sizeof *contexts), *const ngrams =
                                                                                 contexts + records->count;
    for (size_t i = 0; i < records->count; i++) {
        emission_require_record_type(emission, records, i, RECORD_EMIT_AFTER, RECORD_BACKOFF);
        contexts[i] = parse_key(emission, records, i, &ngrams[i]);
        ngrams[i] =
            ngrams[i] == NO_SYMBOL ? NO_SYMBOL : context_model_add_ngram(model, contexts[i], ngrams[i]);
    }
    context_model_close(model);
    emission_allocate_coefficients(emission, model->entry_count);
    uint64_t *const lines = allocate(emission->pdf_count, model->entry_count * sizeof *lines);
    for (size_t i = 0; i < records->count; i++) {
        const RecordEntry *const entry = &records->entries[i];
        const Context *const context = &model->contexts[contexts[i]];
        const size_t index =
            ngrams[i] == NO_SYMBOL ? get_remainder_entry(context) : model->ngrams[ngrams[i]].entry;
        if (!store_once(get_probabilities(emission, entry->pdf_id) + index, records->values[i]))
            reject_duplicate_record(records_locate(records, i),
                                    view_of(record_syntaxes[entry->type].keyword));
        lines[entry->pdf_id * model->entry_count + context->first_entry] = entry->line;
    }
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++)
        sweep_contexts(emission, pdf_id, validate_context,
                       &(ContextRecords){records, lines, model->entry_count});
    free(lines);
    free(contexts);
}

/* Appends the leading fields of an entry's record. */
static void format_entry(const Emission *emission, StringView state, Symbol context, size_t entry,
                         const char *separator, Buffer *out)
{
    const ContextModel *const model = get_model(emission);
    const Column *const column = emission->columns[0];
    const Symbol ngram = model->entry_ngrams[entry];
    buffer_printf(out, "%s%s%s%s%s", ngram == NO_SYMBOL ? "backoff" : "emit-after", separator, state.bytes,
                  separator, column->name);
    context_model_format(model, context, column->symbols, separator, out);
    buffer_printf(out, "%s%s", ngram == NO_SYMBOL ? "" : separator,
                  ngram == NO_SYMBOL ? ""
                                     : symbol_table_name(column->symbols, model->ngrams[ngram].symbol).bytes);
}

void contexts_write(const Emission *emission, size_t pdf_id, StringView state, Buffer *out)
{
    const ContextModel *const model = get_model(emission);
    for (Symbol c = 1; (size_t)c < context_model_count_contexts(model); c++) {
        const Context *const context = &model->contexts[c];
        for (size_t entry = context->first_entry;
             context->ngram_count > 0 && entry <= get_remainder_entry(context); entry++) {
            const double *const probability = get_probabilities(emission, pdf_id) + entry;
            if (*probability == 0 && (pdf_id > 0 || entry == get_remainder_entry(context)))
                continue;
            format_entry(emission, state, c, entry, "\t", out);
            record_add_numbers(out, probability, 1);
            buffer_add(out, view_of("\n"));
        }
    }
}

static const Symbol *get_derived_cells(const Emission *emission, const Symbol *symbols)
{
    return symbols + emission->design->details[emission->details->first_derived].storage_index;
}

void contexts_score(const Emission *emission, size_t pdf_id, const Tile *tile, double *scores)
{
    const Ngram *const ngrams = get_model(emission)->ngrams;
    const double *const logs = get_cache(emission, pdf_id);
    const Symbol *const symbols = tile->rows.symbols + emission->storage_indexes[0],
                        *const cells = get_derived_cells(emission, tile->rows.symbols);
    for (size_t row = 0, at = 0; row < tile->rows.count; row++, at += tile->rows.symbol_width)
        if (symbols[at] != NO_SYMBOL)
            scores[row] +=
                cells[at + CELL_NGRAM] > 0
                    ? logs[ngrams[cells[at + CELL_NGRAM] - 1].entry]
                    : log(contexts_get_probability(emission, pdf_id, cells[at + CELL_CONTEXT], symbols[at]));
}

/* The remainder draws from the parent context until the symbol is not a listed one. */
static Symbol sample_in_context(const Emission *emission, size_t pdf_id, const double *cumulative,
                                Random *random, Symbol index)
{
    if (index <= EMPTY_CONTEXT)
        return (Symbol)random_pick(random, cumulative, emission_get_block_size(emission, 0));
    const ContextModel *const model = get_model(emission);
    const Context *const context = &model->contexts[index];
    const double factor = get_cache(emission, pdf_id)[get_remainder_entry(context)];
    for (;;) {
        double target = random_uniform(random);
        for (size_t entry = context->first_entry; entry < get_remainder_entry(context); entry++)
            if ((target -= get_probabilities(emission, pdf_id)[entry]) < 0)
                return model->ngrams[model->entry_ngrams[entry]].symbol;
        for (int attempt = 0; factor > 0 && attempt < 10000000; attempt++) {
            const Symbol symbol = sample_in_context(emission, pdf_id, cumulative, random, context->parent);
            if (context_model_find_ngram(model, index, symbol) == NO_SYMBOL)
                return symbol;
        }
    }
}

Symbol contexts_sample(const Emission *emission, size_t pdf_id, const double *cumulative, Random *random,
                       const Symbol *symbols)
{
    return sample_in_context(emission, pdf_id, cumulative, random,
                             get_derived_cells(emission, symbols)[CELL_CONTEXT]);
}

/* A row counts for the remainder of each context that does not list its symbol, then for the first n-gram. */
void contexts_accumulate(const Emission *emission, const Tile *tile, const double *weights, double *counts)
{
    const ContextModel *const model = get_model(emission);
    const Symbol *const symbols = tile->rows.symbols + emission->storage_indexes[0],
                        *const cells = get_derived_cells(emission, tile->rows.symbols);
    for (size_t row = 0, at = 0; row < tile->rows.count; row++, at += tile->rows.symbol_width) {
        if (symbols[at] == NO_SYMBOL)
            continue;
        Symbol ngram = cells[at + CELL_NGRAM] - 1;
        for (Symbol context = cells[at + CELL_CONTEXT]; ngram == NO_SYMBOL && context > EMPTY_CONTEXT;) {
            counts[get_remainder_entry(&model->contexts[context])] += weights[row];
            ngram = context_model_find_ngram(model, context = model->contexts[context].parent, symbols[at]);
        }
        if (ngram != NO_SYMBOL)
            counts[model->ngrams[ngram].entry] += weights[row];
    }
}

typedef struct {
    const UpdateRules *rules;
    const double *counts; /* of each entry */
} ContextCounts;

/* Witten-Bell smoothing: the parent counts as one row for each distinct symbol that the context lists. */
static void estimate_context(const void *argument, size_t, const Context *context, const double *parent,
                             double *probabilities)
{
    const ContextCounts *const sums = argument;
    const double *const counts = sums->counts + context->first_entry;
    const size_t count = context->ngram_count + 1;
    const double parent_weight = sums->rules->estimate_other ? (double)context->ngram_count : 0;
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += counts[i] + parent_weight * parent[i];
    for (size_t i = 0; total > 0 && i < count; i++)
        if (probabilities[i] > 0 || i == context->ngram_count)
            probabilities[i] = MAX((counts[i] + parent_weight * parent[i]) / total,
                                   parent[i] > 0 ? sums->rules->min_probability : 0);
    probabilities_normalize(probabilities, count);
}

static const double *get_counts(const Emission *emission, Estimation estimation, size_t pdf_id)
{
    return estimation.statistics + (pdf_id + 1) * emission->family->count_statistics(emission, 0) -
           emission->coefficient_count;
}

void contexts_update(Emission *emission, Estimation estimation)
{
    const ContextModel *const model = get_model(emission);
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++) {
        if (estimation.is_frozen[pdf_id])
            continue;
        double *const counts =
            duplicate(get_counts(emission, estimation, pdf_id), model->entry_count, sizeof *counts);
        for (size_t entry = model->entry_count; entry-- > 0;) {
            const Symbol ngram = model->entry_ngrams[entry];
            if (ngram != NO_SYMBOL && model->ngrams[ngram].suffix != NO_SYMBOL)
                counts[model->ngrams[model->ngrams[ngram].suffix].entry] += counts[entry];
        }
        sweep_contexts(emission, pdf_id, estimate_context, &(ContextCounts){estimation.rules, counts});
        free(counts);
    }
}

/* Only the longest contexts are free.  The shorter ones, and the remainders, are derived from their counts.
 */
void contexts_list_parameters(Emission *emission, Estimation estimation, ParameterList *list)
{
    const ContextModel *const model = get_model(emission);
    Buffer name = {};
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++)
        for (Symbol c = 1; !estimation.is_frozen[pdf_id] && (size_t)c < context_model_count_contexts(model);
             c++) {
            const Context *const context = &model->contexts[c];
            if (context->is_parent || context->ngram_count == 0)
                continue;
            double *const probabilities = get_probabilities(emission, pdf_id);
            const size_t remainder = get_remainder_entry(context);
            parameter_list_add_simplex(list, probabilities + context->first_entry, context->ngram_count + 1,
                                       1, 0);
            list->free_count -= probabilities[remainder] > 0 && probabilities[remainder] < 1;
            for (size_t entry = context->first_entry; list->mode == PARAMETERS_DESCRIBE && entry <= remainder;
                 entry++, name.length = 0) {
                format_entry(emission, list->state_names[pdf_id], c, entry, " ", &name);
                parameter_list_describe(list,
                                        probabilities[entry] > 0
                                            ? get_counts(emission, estimation, pdf_id)[entry] /
                                                  probabilities[entry]
                                            : 0,
                                        "%s", name.bytes);
            }
        }
    free(name.bytes);
}
