/* The records, moments and sampling of univariate emissions, and the family of each distribution. */
#include "emission/univariate_internal.h"

static const ParameterDescriptor zero_mass_descriptor = {"zero", CONSTRAINT_UNIT_INTERVAL,
                                                         .initial_value = 0.2};

/* Null if the distribution does not use this index of a block. */
static const ParameterDescriptor *get_descriptor(const Distribution *distribution, size_t index)
{
    if (index == ZERO_MASS)
        return distribution_has_identity_link(distribution) && !distribution_excludes_zero(distribution)
                   ? nullptr
                   : &zero_mass_descriptor;
    return distribution->parameters[index].name ? &distribution->parameters[index] : nullptr;
}

double emission_get_period(const Emission *emission)
{
    if (!emission->family->get_distribution || emission->family->get_distribution()->support != SUPPORT_ANGLE)
        return 0;
    return emission->details->is_in_degrees ? 360 : 2 * M_PI;
}

static void allocate_blocks(Emission *emission)
{
    emission_allocate_blocks(emission, UNIVARIATE_BLOCK_SIZE, nullptr);
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++)
        emission_get_block(emission, pdf_id)[PERIOD] = emission->family->get_distribution()->has_trials
                                                           ? emission->details->trial_count
                                                           : emission_get_period(emission);
}

static size_t find_parameter(const Emission *emission, StringView name, SourceLocation location)
{
    Buffer names = {};
    for (size_t index = 0; index <= ZERO_MASS; index++) {
        const ParameterDescriptor *const descriptor =
            get_descriptor(emission->family->get_distribution(), index);
        if (descriptor && view_is(name, descriptor->name)) {
            free(names.bytes);
            return index;
        }
        if (descriptor)
            buffer_printf(&names, "%s%s", index > 0 ? ", " : "", descriptor->name);
    }
    die_at(location, "column '%s' is %s, which has no parameter '%.*s'; its parameters are %s",
           emission->columns[0]->name, emission->family->name, VIEW_ARGS(name), names.bytes);
}

/* The location of a count, and a point mass, may be on the boundary of their range. */
static void validate_parameter(const Distribution *distribution, size_t index, double value,
                               SourceLocation location)
{
    const ParameterDescriptor *const descriptor = get_descriptor(distribution, index);
    const bool is_closed = index == ZERO_MASS || (index == 0 && distribution->support == SUPPORT_COUNT);
    if (descriptor->constraint == CONSTRAINT_POSITIVE && !(value > 0 || (is_closed && value == 0)))
        die_at(location, "'%s' must be %s 0, not %g", descriptor->name, is_closed ? "at least" : "above",
               value);
    if (descriptor->constraint == CONSTRAINT_UNIT_INTERVAL &&
        !(value >= 0 && (value < 1 || (is_closed && value == 1))))
        die_at(location, "'%s' must be at least 0 and %s 1, not %g", descriptor->name,
               is_closed ? "at most" : "below", value);
}

static void read_records(Emission *emission, Column *column, EmissionRecords *records)
{
    const Distribution *const distribution = emission->family->get_distribution();
    allocate_blocks(emission);
    for (size_t i = 0; i < records->count; i++) {
        const RecordEntry *const entry = &records->entries[i];
        const SourceLocation location = records_locate(records, i);
        emission_require_record_type(emission, records, i, RECORD_PARAM,
                                     distribution->uses_rate_record ? RECORD_RATE : RECORD_PARAM);
        const size_t index =
            entry->type == RECORD_RATE
                ? 0
                : find_parameter(emission, symbol_table_name(records->keys, (Symbol)entry->key), location);
        validate_parameter(distribution, index, records->values[i], location);
        column->design->details[column->position].has_zero_mass |= index == ZERO_MASS;
        column->unseen = index == ZERO_MASS && records->values[i] > 0 ? UNSEEN_OTHER : column->unseen;
        if (!store_once(emission_get_block(emission, entry->pdf_id) + index, records->values[i]))
            reject_duplicate_record(location, view_of(record_syntaxes[entry->type].keyword));
    }
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++)
        for (size_t index = 0; index <= ZERO_MASS; index++) {
            double *const value = emission_get_block(emission, pdf_id) + index;
            if (index != ZERO_MASS && get_descriptor(distribution, index) && *value == 0 && !signbit(*value))
                die_at(records->state_locations[pdf_id],
                       "state '%.*s' has no '%s' for column '%s'; add one, or correct the state's name",
                       VIEW_ARGS(records->state_names[pdf_id]), get_descriptor(distribution, index)->name,
                       column->name);
            *value += 0.0;
        }
    if (distribution->has_trials && emission->details->trial_count == 0)
        die_at(emission->origin,
               "the binomial column '%s' has no number of trials; add 'trials %s COLUMN-OR-NUMBER'",
               column->name, column->name);
}

static void write_records(const Emission *emission, size_t pdf_id, StringView state, Buffer *out)
{
    const Distribution *const distribution = emission->family->get_distribution();
    for (size_t index = 0; index <= ZERO_MASS; index++) {
        const ParameterDescriptor *const descriptor = get_descriptor(distribution, index);
        if (!descriptor || (index == ZERO_MASS && !emission->details->has_zero_mass))
            continue;
        const bool is_rate = index == 0 && distribution->uses_rate_record;
        const StringView names[] = {state, view_of(emission->columns[0]->name), view_of(descriptor->name)};
        record_add_line(out, is_rate ? "rate" : "param", names, is_rate ? 2 : 3,
                        emission_get_block(emission, pdf_id) + index, 1);
    }
}

static void reset_parameters(Emission *emission)
{
    const Distribution *const distribution = emission->family->get_distribution();
    allocate_blocks(emission);
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++) {
        double *const block = emission_get_block(emission, pdf_id);
        for (size_t index = 0; index < MAX_DISTRIBUTION_PARAMETERS; index++)
            block[index] = distribution->parameters[index].initial_value;
        block[ZERO_MASS] = emission->details->has_zero_mass ? zero_mass_descriptor.initial_value : 0;
    }
}

/* For typical inputs, which serve to scale and sort, an infinite variance is replaced by a large finite one.
 */
static MeanVariance get_moments(const Emission *emission, size_t pdf_id, size_t, const double *numbers,
                                const Symbol *symbols)
{
    const Distribution *const distribution = emission->family->get_distribution();
    const Parameters parameters = univariate_get_parameters(emission, pdf_id, numbers, symbols);
    const double zero_mass = parameters.values[ZERO_MASS];
    MeanVariance moments = distribution->get_moments(parameters.values);
    if (!numbers && isinf(moments.variance))
        moments.variance = 25 * pow(distribution->get_location_error(parameters.values), 2);
    return (MeanVariance){
        (1 - zero_mass) * moments.mean,
        (1 - zero_mass) * (moments.variance + (zero_mass > 0 ? zero_mass * moments.mean * moments.mean : 0))};
}

/* The cell is missing if an input is. */
static void sample_cell(const Emission *emission, size_t pdf_id, const double *, Random *random,
                        double *numbers, Symbol *symbols)
{
    const Parameters parameters = univariate_get_parameters(emission, pdf_id, numbers, symbols);
    double *const cell = numbers + emission->storage_indexes[0];
    if (isnan(parameters.values[TRIALS] + regression_get_offset(emission, pdf_id, 0, numbers, symbols)))
        *cell = NAN;
    else if (parameters.values[ZERO_MASS] > 0 && random_uniform(random) < parameters.values[ZERO_MASS])
        *cell = 0;
    else
        *cell = emission->family->get_distribution()->sample(parameters.values, random);
}

static size_t count_statistics(const Emission *emission, size_t)
{
    const size_t n = univariate_count_derivatives(emission);
    return sizeof(UnivariateSums) / sizeof(double) + n * (n + 1) + regression_count_statistics(emission);
}

#define DEFINE_FAMILY(family, type)                                                          \
    static const Distribution *get_##family##_distribution(void)                             \
    {                                                                                        \
        return SIMD_PICK(family##_distribution);                                             \
    }                                                                                        \
    const EmissionFamily family##_family = {.name = #family,                                 \
                                            .cell_type = (type),                             \
                                            .get_distribution = get_##family##_distribution, \
                                            .read = read_records,                            \
                                            .write = write_records,                          \
                                            .reset = reset_parameters,                       \
                                            .score = univariate_score,                       \
                                            .compute_tails = univariate_compute_tails,       \
                                            .get_moments = get_moments,                      \
                                            .sample = sample_cell,                           \
                                            .count_statistics = count_statistics,            \
                                            .accumulate = univariate_accumulate,             \
                                            .update = univariate_update,                     \
                                            .list_parameters = univariate_list_parameters};
EACH_UNIVARIATE_FAMILY(DEFINE_FAMILY)
