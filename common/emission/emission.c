/* The registry of emission families, and the functions that all families use. */
#include "emission/emission.h"

#include "base/limits.h"

#define LIST_FAMILY(name, cell_type) &name##_family,
const EmissionFamily *const emission_families[] = {EACH_FAMILY(LIST_FAMILY) nullptr};

static const char *const covariance_names[] = {[COVARIANCE_FULL] = "full",
                                               [COVARIANCE_DIAG] = "diag",
                                               [COVARIANCE_TIED] = "tied",
                                               [COVARIANCE_SPHERICAL] = "spherical"};

const EmissionFamily *find_emission_family(StringView name)
{
    const EmissionFamily *const *family = emission_families;
    while (*family && !view_is(name, (*family)->name))
        family++;
    return *family;
}

const EmissionFamily *column_get_family(const Column *column)
{
    return find_emission_family(view_of(column->family_name));
}

bool column_is_gaussian(const Column *column)
{
    return column_get_family(column) == &gaussian_family;
}

Covariance find_covariance(StringView name)
{
    for (size_t index = COVARIANCE_FULL; index < LENGTH(covariance_names); index++)
        if (view_is(name, covariance_names[index]))
            return (Covariance)index;
    return COVARIANCE_UNSET;
}

const char *covariance_get_name(Covariance covariance)
{
    return covariance_names[covariance];
}

void emission_allocate_blocks(Emission *emission, size_t unit_size, const size_t *unit_counts)
{
    size_t *const offsets = allocate(emission->pdf_count + 1, sizeof *offsets);
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++) {
        offsets[pdf_id + 1] = offsets[pdf_id] + unit_size * (unit_counts ? unit_counts[pdf_id] : 1);
        if (offsets[pdf_id + 1] > MAX_PARAMETERS)
            die_at(emission->origin,
                   "the model would hold more than the limit of %d numbers; use fewer states, symbols or "
                   "columns",
                   MAX_PARAMETERS);
    }
    free(emission->offsets);
    free(emission->parameters);
    emission->offsets = offsets;
    emission->parameters = allocate(offsets[emission->pdf_count], sizeof *emission->parameters);
}

void emission_require_record_type(const Emission *emission, const EmissionRecords *records, size_t index,
                                  RecordType first_type, RecordType second_type)
{
    const RecordType type = records->entries[index].type;
    if (type != first_type && type != second_type)
        die_at(records_locate(records, index),
               "column '%s' is %s, which takes no '%s' record; remove the record, or correct the column's "
               "family",
               emission->columns[0]->name, emission->family->name, record_syntaxes[type].keyword);
}

void emission_allocate_coefficients(Emission *emission, size_t count)
{
    if (count * emission->pdf_count > MAX_PARAMETERS)
        die_at(emission->origin,
               "the model would hold more than the limit of %d numbers; use fewer states or a lower order",
               MAX_PARAMETERS);
    free(emission->coefficients);
    emission->coefficients = allocate(emission->pdf_count, count * sizeof *emission->coefficients);
    emission->coefficient_count = count;
}
