/* The `weight`, `mean`, `var` and `cov` records. */
#include "emission/gaussian_internal.h"
#include "emission/probability_vector.h"
#include "math/matrix.h"
#include "text/number.h"

#include <math.h>

static constexpr double SYMMETRY_TOLERANCE = 1e-6; /* of a correlation */

enum { HAS_MEAN = 1, HAS_COVARIANCE = 2, HAS_WEIGHT = 4 };

/* Each component needs its own records, so the size of the file bounds the allocation. */
static void allocate_components(Emission *emission, const EmissionRecords *records)
{
    size_t *const components = allocate(2 * emission->pdf_count, sizeof *components);
    size_t *const means = components + emission->pdf_count;
    for (size_t i = 0; i < records->count; i++) {
        const RecordEntry *const entry = &records->entries[i];
        const RecordSyntax *const syntax = &record_syntaxes[entry->type];
        const size_t count = entry->type == RECORD_WEIGHT
                                 ? 1
                                 : emission->width * (entry->type == RECORD_COV ? emission->width : 1);
        if (entry->value_count != count)
            reject_field_count(records_locate(records, i), view_of(syntax->keyword),
                               2 + (size_t)entry->value_count, 2 + count, syntax->usage);
        components[entry->pdf_id] = MAX(components[entry->pdf_id], (size_t)entry->key + 1);
        means[entry->pdf_id] += entry->type == RECORD_MEAN;
        emission->has_matrices = emission->has_matrices || entry->type == RECORD_COV;
    }
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++)
        if (means[pdf_id] < MAX(components[pdf_id], 1))
            die_at(records->state_locations[pdf_id],
                   "state '%.*s' lacks a 'mean' record; give one for each component, counting from 1, or "
                   "correct the state's name",
                   VIEW_ARGS(records->state_names[pdf_id]));
    if (emission->covariance == COVARIANCE_UNSET)
        emission->covariance = emission->has_matrices ? COVARIANCE_FULL : COVARIANCE_DIAG;
    gaussian_allocate_components(emission, components);
    free(components);
}

static void validate_matrix(SourceLocation location, double *matrix, size_t width)
{
    for (size_t i = 0; i < width; i++)
        for (size_t j = 0; j < i; j++) {
            const double scale = sqrt(fabs(matrix[i * width + i])) * sqrt(fabs(matrix[j * width + j]));
            if (fabs(matrix[i * width + j] - matrix[j * width + i]) > SYMMETRY_TOLERANCE * scale)
                die_at(location, "the covariance is not symmetric at row %zu, column %zu", i + 1, j + 1);
        }
    mirror_lower(matrix, width);
    double *const factor = duplicate(matrix, width * width, sizeof *factor);
    if (!cholesky(factor, width))
        die_at(location,
               "the covariance is not positive definite; increase its diagonal or reduce its correlations");
    free(factor);
}

/* Returns the flag of the part that the record defines. */
static int read_part(const Emission *emission, const RecordEntry *entry, const double *numbers,
                     SourceLocation location)
{
    const GaussianComponent component = gaussian_get_component(emission, entry->pdf_id, entry->key);
    if (entry->type != RECORD_VAR)
        memcpy(entry->type == RECORD_WEIGHT ? component.weight
               : entry->type == RECORD_MEAN ? component.mean
                                            : component.covariance,
               numbers, entry->value_count * sizeof *numbers);
    if (entry->type == RECORD_COV)
        validate_matrix(location, component.covariance, emission->width);
    for (size_t d = 0; entry->type == RECORD_VAR && d < emission->width; d++) {
        if (!(numbers[d] > 0))
            die_at(location, "a variance must be above 0, not %g", numbers[d]);
        *gaussian_locate_variance(emission, component, d) = numbers[d];
    }
    return entry->type == RECORD_WEIGHT ? HAS_WEIGHT : entry->type == RECORD_MEAN ? HAS_MEAN : HAS_COVARIANCE;
}

static void validate_pdf(Emission *emission, size_t pdf_id, const unsigned char *parts,
                         SourceLocation location, StringView state)
{
    const size_t components = gaussian_count_components(emission, pdf_id);
    for (size_t c = 0; c < components; c++)
        if (!(parts[c] & HAS_MEAN) || !(parts[c] & HAS_COVARIANCE))
            die_at(location, "component %zu of state '%.*s' has no %s record; add one", c + 1,
                   VIEW_ARGS(state), parts[c] & HAS_MEAN ? "'var' or 'cov'" : "'mean'");
    double *const weights = gaussian_copy_weights(emission, pdf_id);
    if (components == 1 && !(parts[0] & HAS_WEIGHT))
        weights[0] = 1;
    probabilities_validate(weights, components, location, "'weight' records", state);
    gaussian_store_weights(emission, pdf_id, weights);
}

void gaussian_read(Emission *emission, Column *, EmissionRecords *records)
{
    allocate_components(emission, records);
    const size_t unit = gaussian_get_component_size(emission);
    unsigned char *const parts = allocate(gaussian_count_all_components(emission), sizeof *parts);
    SourceLocation *const locations = allocate(emission->pdf_count, sizeof *locations);
    const double *numbers = records->values;
    for (size_t i = 0; i < records->count; numbers += records->entries[i++].value_count) {
        const RecordEntry *const entry = &records->entries[i];
        locations[entry->pdf_id] = records_locate(records, i);
        const int part = read_part(emission, entry, numbers, locations[entry->pdf_id]);
        unsigned char *const defined_parts = parts + emission->offsets[entry->pdf_id] / unit + entry->key;
        if (*defined_parts & part)
            reject_duplicate_record(locations[entry->pdf_id], view_of(record_syntaxes[entry->type].keyword));
        *defined_parts |= (unsigned char)part;
    }
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++)
        validate_pdf(emission, pdf_id, parts + emission->offsets[pdf_id] / unit, locations[pdf_id],
                     records->state_names[pdf_id]);
    free(locations);
    free(parts);
}

void gaussian_write(const Emission *emission, size_t pdf_id, StringView state, Buffer *out)
{
    const size_t components = gaussian_count_components(emission, pdf_id);
    for (size_t c = 0; c < components; c++) {
        const GaussianComponent component = gaussian_get_component(emission, pdf_id, c);
        char number[NUMBER_CAPACITY];
        const StringView names[] = {state, {number, (size_t)(format_count(number, c + 1) - number)}};
        if (components > 1)
            record_add_line(out, "weight", names, 2, component.weight, 1);
        record_add_line(out, "mean", names, 2, component.mean, emission->width);
        record_add_line(out, emission->has_matrices && emission->width > 1 ? "cov" : "var", names, 2,
                        component.covariance, gaussian_get_covariance_size(emission));
    }
}
