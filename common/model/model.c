/* Builds and frees models, scores rows, and keeps the `info` records. */
#include "model/build.h"

#include "base/cpu.h"
#include "base/limits.h"
#include "emission/univariate.h"
#include "model/duration_expansion.h"

#include <stdarg.h>
#include <stdio.h>

static const Design plain_design;
static const ColumnDesign plain_details;

static Emission *get_or_add_emission(Model *model, const Column *column, const ColumnDesign *details,
                                     Covariance covariance)
{
    const EmissionFamily *const family = column_get_family(column);
    for (size_t i = 0; family->is_joint && i < model->emission_count; i++)
        if (model->emissions[i].family == family && model->emissions[i].details->group == details->group)
            return &model->emissions[i];
    const size_t capacity = family->is_joint ? model->column_count : 1;
    model->emissions[model->emission_count] =
        (Emission){.family = family,
                   .pdf_count = model->pdf_count,
                   .covariance = covariance,
                   .columns = allocate(capacity, sizeof(const Column *)),
                   .storage_indexes = allocate(capacity, sizeof(size_t)),
                   .design = model->design,
                   .details = details,
                   .terms = details->terms};
    return &model->emissions[model->emission_count++];
}

void model_set_columns(Model *model, const Column *columns, size_t column_count, Covariance covariance)
{
    const bool has_design = columns->design && columns->design->columns == columns;
    model->design = has_design ? columns->design : &plain_design;
    model->columns = columns;
    model->column_count = column_count;
    model->emissions = allocate(column_count, sizeof *model->emissions);
    model->bindings = allocate(column_count, sizeof *model->bindings);
    for (size_t i = 0; i < column_count; i++) {
        Emission *const emission = get_or_add_emission(
            model, &columns[i], has_design ? &model->design->details[i] : &plain_details, covariance);
        model->bindings[i] = (ColumnBinding){(size_t)(emission - model->emissions), emission->width};
        emission->columns[emission->width] = &columns[i];
        emission->storage_indexes[emission->width++] =
            columns[i].type == CELL_SYMBOL ? model->symbol_width++ : model->number_width++;
    }
    model->number_width = MAX(model->number_width, model->design->number_width);
    model->symbol_width = MAX(model->symbol_width, model->design->symbol_width);
    for (Emission *emission = model->emissions; emission < model->emissions + model->emission_count;
         emission++)
        emission_allocate_coefficients(emission, emission->width * emission->terms.count);
}

void model_rename(Model *model, SymbolTable *names)
{
    if (!names) {
        names = symbol_table_new();
        for (size_t state = 0; state < model->states; state++) {
            char name[32];
            symbol_table_add(names,
                             (StringView){name, (size_t)snprintf(name, sizeof name, "s%zu", state + 1)});
        }
    }
    if (model->labels != model->names)
        symbol_table_free(model->labels);
    symbol_table_free(model->names);
    model->names = model->labels = names;
    for (size_t state = 0; state < model->states; state++)
        model->label[state] = (Symbol)state;
}

Model *model_allocate(size_t states)
{
    if (states > MAX_STATES)
        die("%zu states exceed the limit of %d", states, MAX_STATES);
    Model *const model = allocate(1, sizeof *model);
    model->states = model->pdf_count = states;
    model->label = allocate(states, sizeof *model->label);
    model->start = allocate(states, sizeof *model->start);
    model->pdf_ids = allocate(states, sizeof *model->pdf_ids);
    for (size_t state = 0; state < states; state++)
        model->pdf_ids[state] = (uint32_t)state;
    model_rename(model, nullptr);
    return model;
}

Model *model_new(const Column *columns, size_t column_count, size_t states, Covariance covariance)
{
    Model *const model = model_allocate(states);
    for (size_t state = 0; state < states; state++)
        model->start[state] = 1 / (double)states;
    model_set_columns(model, columns, column_count,
                      covariance == COVARIANCE_UNSET ? COVARIANCE_FULL : covariance);
    for (size_t i = 0; i < model->emission_count; i++)
        model->emissions[i].family->reset(&model->emissions[i]);
    model_prepare(model);
    return model;
}

void model_free(Model *model)
{
    if (!model)
        return;
    if (model->expansion) {
        expanded_model_free(model);
        return;
    }
    for (Emission *emission = model->emissions; emission < model->emissions + model->emission_count;
         emission++) {
        free(emission->columns);
        free(emission->storage_indexes);
        free(emission->parameters);
        free(emission->offsets);
        free(emission->cache.bytes);
        free(emission->coefficients);
        free(emission->coefficient_cache.bytes);
    }
    if (model->labels != model->names)
        symbol_table_free(model->labels);
    symbol_table_free(model->names);
    transitions_free(model);
    model_clear_info(model);
    record_list_free(&model->speech);
    free(model->emissions);
    free(model->bindings);
    free(model->label);
    free(model->start);
    free(model->pdf_ids);
    free(model);
}

Emission *model_get_gaussian(const Model *model)
{
    for (size_t i = 0; i < model->emission_count; i++)
        if (model->emissions[i].family == &gaussian_family)
            return &model->emissions[i];
    return nullptr;
}

size_t model_count_emission_values(const Model *model)
{
    size_t count = 0;
    for (size_t i = 0; i < model->emission_count; i++)
        count += model->emissions[i].offsets[model->pdf_count] +
                 model->pdf_count * model->emissions[i].coefficient_count;
    return count;
}

void model_prepare(Model *model)
{
    transitions_prepare(model);
    for (size_t i = 0; i < model->emission_count; i++)
        if (model->emissions[i].family->prepare)
            model->emissions[i].family->prepare(&model->emissions[i]);
}

void model_score(const Model *model, size_t pdf_id, Tile *tile, double *scores)
{
    memset(scores, 0, tile->pitch * sizeof *scores);
    for (size_t i = 0; i < model->emission_count; i++)
        model->emissions[i].family->score(&model->emissions[i], pdf_id, tile, scores);
}

static void mask_labeled_rows(const Model *model, const Tile *tile, double *scores)
{
    for (size_t row = 0; row < tile->rows.count; row++) {
        const Symbol label = tile->rows.symbols[(row + 1) * tile->rows.symbol_width - 1];
        const Symbol allowed = label == NO_SYMBOL ? NO_SYMBOL : model->label_states[label];
        for (size_t state = 0; allowed != NO_SYMBOL && state < model->states; state++)
            if (state != (size_t)allowed)
                scores[state * tile->pitch + row] = -INFINITY;
    }
}

void model_score_states(const Model *model, Tile *tile, double *scores)
{
    /* Prefetches a part of the next tile before each pdf, so that memory latency overlaps the arithmetic. */
    const size_t bytes = tile->rows.count * tile->rows.number_width * sizeof(double);
    const size_t bytes_per_pdf = bytes / model->pdf_count + 1;
    const uintptr_t next = (uintptr_t)tile->rows.numbers + bytes;
    for (size_t pdf_id = 0, fetched = 0; pdf_id < model->pdf_count; pdf_id++) {
        for (; fetched < (pdf_id + 1) * bytes_per_pdf; fetched += CACHE_LINE)
            __builtin_prefetch((const void *)(next + fetched), 0, 2); /* NOLINT(performance-no-int-to-ptr) */
        model_score(model, pdf_id, tile, scores + pdf_id * tile->pitch);
    }
    /* A state's pdf id is at most the state's index, so descending order overwrites no scores that are still
     * needed. */
    for (size_t state = model->states; state-- > 0 && model->pdf_ids[state] != state;)
        memcpy(scores + state * tile->pitch, scores + model->pdf_ids[state] * tile->pitch,
               tile->pitch * sizeof *scores);
    if (model->label_states)
        mask_labeled_rows(model, tile, scores);
}

void model_get_moments(const Model *model, State state, size_t column, double *mean, double *variance)
{
    const Emission *const emission = &model->emissions[model->bindings[column].emission];
    const MeanVariance moments = emission->family->get_moments(
        emission, model->pdf_ids[state], model->bindings[column].index, nullptr, nullptr);
    *mean = moments.mean;
    *variance = moments.variance;
}

void model_compute_tails(const Model *model, size_t pdf_id, size_t column, Tile *tile, double *below,
                         double *above)
{
    const Emission *const emission = &model->emissions[model->bindings[column].emission];
    emission->family->compute_tails(emission, pdf_id, model->bindings[column].index, tile, below, above);
}

bool model_is_emission_floored(const Model *model, size_t pdf_id, const double *floors)
{
    for (size_t i = 0; i < model->emission_count; i++)
        if (model->emissions[i].family->get_distribution &&
            univariate_is_floored(&model->emissions[i], pdf_id, floors))
            return true;
    return false;
}

static Info *find_info(const Model *model, const char *key)
{
    for (size_t i = 0; i < model->info_count; i++)
        if (strcmp(model->info[i].key, key) == 0)
            return &model->info[i];
    return nullptr;
}

void model_set_info(Model *model, const char *key, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *const value = format_string(format, arguments);
    va_end(arguments);
    Info *info = find_info(model, key);
    if (!info) {
        model->info = resize(model->info, model->info_count + 1, sizeof *model->info);
        info = &model->info[model->info_count++];
        *info = (Info){view_copy(view_of(key)), nullptr};
    }
    free(info->value);
    info->value = value;
}

const char *model_get_info(const Model *model, const char *key)
{
    const Info *const info = find_info(model, key);
    return info ? info->value : nullptr;
}

void model_clear_info(Model *model)
{
    for (size_t i = 0; i < model->info_count; i++) {
        free(model->info[i].key);
        free(model->info[i].value);
    }
    free(model->info);
    model->info = nullptr;
    model->info_count = 0;
}
