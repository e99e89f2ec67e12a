/* Turns the records of a model file into its design and emissions. */
#include "model/column_records.h"

#include "base/limits.h"
#include "emission/context_model.h"
#include "emission/gaussian.h"
#include "emission/regression.h"
#include "emission/univariate.h"
#include "text/number.h"

bool column_parser_add(ColumnParser *parser, const Record *record)
{
    const StringView keyword = record->fields[0], last = record->fields[record->count - 1];
    if (view_is(keyword, "column")) {
        record_require_fields(record, 2, "NAME FAMILY");
        if (!find_emission_family(last))
            die_at(record->location, "'%.*s' is not an emission family; see hmm-model(5) for the families",
                   VIEW_ARGS(last));
        if (++parser->column_count > MAX_COLUMNS)
            die_at(record->location, "the model has more than the limit of %d columns", MAX_COLUMNS);
    } else if (view_is(keyword, "trials")) {
        record_require_fields(record, 2, "COLUMN COLUMN-OR-NUMBER");
    } else if (view_is(keyword, "degrees")) {
        record_require_fields(record, 1, "COLUMN");
    } else {
        return design_parse_record(parser->design, record);
    }
    Buffer line = {};
    for (size_t field = 0; field < record->count; field++)
        record_add_text(&line, record->fields[field]);
    buffer_add(&line, view_of("\t"));
    record_list_add(&parser->records, buffer_view(&line), record->location);
    free(line.bytes);
    return true;
}

static void add_observation(ColumnParser *parser, const Record *record, const EmissionFamily *family,
                            StringView name, SymbolTable *names)
{
    const size_t index = parser->design->column_count;
    if ((size_t)symbol_table_add(names, name) < index)
        reject_duplicate_record(record->location, record->fields[0]);
    if (index == MAX_COLUMNS)
        die_at(record->location, "the model has more than the limit of %d columns", MAX_COLUMNS);
    Column column = {
        .name = view_copy(name), .type = family->cell_type, .position = index, .family_name = family->name};
    if (!family->is_joint) {
        EmissionRecords *const records = record_groups_claim(&parser->own, name);
        column.symbols = column.type == CELL_SYMBOL ? records_take_keys(records) : nullptr;
    }
    design_add_column(parser->design, column, 0);
}

void column_parser_add_observations(ColumnParser *parser, const StringView *state_names, size_t pdf_count)
{
    Design *const design = parser->design;
    SymbolTable *const names = symbol_table_new();
    Scratch fields = {};
    Buffer name = {};
    for (size_t i = 0; i < parser->records.count; i++) {
        const Record record = record_list_get_record(&parser->records, i, &fields);
        if (!view_is(record.fields[0], "column"))
            continue;
        const EmissionFamily *const family = find_emission_family(record.fields[2]);
        if (family == &gaussian_family)
            record_groups_claim(&parser->own, view_of(""));
        if (family != &loglik_family) {
            add_observation(parser, &record, family, record.fields[1], names);
            continue;
        }
        const char *const group = view_copy(record.fields[1]);
        for (size_t pdf_id = 0; pdf_id < pdf_count; pdf_id++, name.length = 0) {
            buffer_printf(&name, "%s_%s", group, state_names[pdf_id].bytes);
            add_observation(parser, &record, family, buffer_view(&name), names);
            design->details[design->column_count - 1].group = group;
        }
    }
    record_groups_reject_unclaimed(&parser->own);
    symbol_table_free(names);
    free(fields.bytes);
    free(name.bytes);
}

static void parse_column_setting(Design *design, const Record *record)
{
    const bool is_trials = view_is(record->fields[0], "trials");
    const size_t index = design_find_column(design, record->fields[1]);
    const Distribution *const distribution =
        index < design->observation_count ? column_get_distribution(&design->columns[index]) : nullptr;
    if (!distribution || !(is_trials ? distribution->has_trials : distribution->support == SUPPORT_ANGLE))
        die_at(record->location, "the model has no %s column '%.*s'; correct the name",
               is_trials ? "binomial" : "angle", VIEW_ARGS(record->fields[1]));
    const ColumnDesign previous = design->details[index];
    if (previous.is_in_degrees || previous.trial_count > 0)
        reject_duplicate_record(record->location, record->fields[0]);
    double count = 1;
    if (!is_trials) {
        design->details[index].is_in_degrees = true;
        return;
    }
    if (parse_number(record->fields[2], &count)) {
        count = (double)record_parse_index(record, 2, 1, MAX_TRIALS);
    } else {
        const size_t input =
            design_add_input(design, record->fields[2], INPUT_TRIALS, CELL_COUNT, record->location);
        design->details[index].trials_column = input;
    }
    design->details[index].trial_count = count;
}

/* Replaces the key of each `coefficient` record of a column by the index of its term among those of `owner`.
 */
static void parse_terms(Design *design, size_t column, size_t owner, EmissionRecords *records)
{
    TermList terms = design->details[owner].terms;
    for (size_t i = 0; i < records->count; i++) {
        RecordEntry *const entry = &records->entries[i];
        const SourceLocation location = records_locate(records, i);
        const Column own = design->columns[column];
        if (entry->type != RECORD_COEFFICIENT || own.type == CELL_LOG)
            die_at(location, "column '%s' is %s, which takes no '%s' record; remove the record", own.name,
                   own.family_name, record_syntaxes[entry->type].keyword);
        entry->key = (uint32_t)design_parse_term(design, symbol_table_name(records->keys, (Symbol)entry->key),
                                                 INPUT_COVARIATE, location, &terms);
        const size_t input = terms.items[entry->key].column, lagged = design->columns[input].position;
        if (design->details[input].roles == INPUT_DERIVED &&
            !(column_is_gaussian(&own)
                  ? column_is_gaussian(&design->columns[lagged])
                  : lagged == column && column_get_distribution(&own)->is_autoregressive))
            die_at(location,
                   "column '%s' cannot regress on '%s'; a gaussian column takes the lags of gaussian "
                   "columns, and a student column its own",
                   own.name, terms.items[entry->key].name);
    }
    design->details[owner].terms = terms;
}

void column_parser_add_inputs(ColumnParser *parser)
{
    Design *const design = parser->design;
    Scratch fields = {};
    for (size_t i = 0; i < parser->records.count; i++) {
        const Record record = record_list_get_record(&parser->records, i, &fields);
        if (!view_is(record.fields[0], "column"))
            parse_column_setting(design, &record);
    }
    free(fields.bytes);
    size_t first_gaussian = SIZE_MAX;
    for (size_t i = 0; i < design->observation_count; i++) {
        const bool is_gaussian = column_is_gaussian(&design->columns[i]);
        first_gaussian = is_gaussian ? MIN(first_gaussian, i) : first_gaussian;
        EmissionRecords *const records =
            record_groups_claim(&parser->dependent, view_of(design->columns[i].name));
        if (design->columns[i].type != CELL_SYMBOL)
            parse_terms(design, i, is_gaussian ? first_gaussian : i, records);
        else if (records->count > 0)
            design_add_contexts(design, i);
    }
    record_groups_reject_unclaimed(&parser->dependent);
}

/* An omitted coefficient is 0.  A shared one needs a record in one state only. */
static void read_coefficients(Emission *emission, size_t column, const EmissionRecords *records)
{
    const bool is_shared = emission->design->shares_coefficients;
    for (size_t i = 0; i < records->count; i++) {
        const RecordEntry *const entry = &records->entries[i];
        if (!store_once(regression_get_coefficients(emission, entry->pdf_id, column) + entry->key,
                        records->values[i]))
            reject_duplicate_record(records_locate(records, i), view_of("coefficient"));
        if (emission->family == &gaussian_family &&
            gaussian_count_all_components(emission) > emission->pdf_count)
            die_at(records_locate(records, i), "coefficients cannot be combined with several Gaussian "
                                               "components in a state; use more states instead");
    }
    for (size_t i = 0; is_shared && i < records->count; i++)
        regression_get_coefficients(emission, 0, column)[records->entries[i].key] = records->values[i];
    for (size_t i = 0; is_shared && i < records->count; i++)
        if (regression_get_coefficients(emission, 0, column)[records->entries[i].key] != records->values[i])
            die_at(records_locate(records, i),
                   "this coefficient differs between states, but the model has 'shared-coefficients'");
    for (size_t pdf_id = 1; is_shared && pdf_id < emission->pdf_count; pdf_id++)
        memcpy(regression_get_coefficients(emission, pdf_id, column),
               regression_get_coefficients(emission, 0, column), emission->terms.count * sizeof(double));
}

void column_parser_read_emission(ColumnParser *parser, Emission *emission)
{
    Column *const column = &parser->design->columns[emission->columns[0]->position];
    emission->family->read(
        emission, column,
        record_groups_claim(&parser->own, view_of(emission->family->is_joint ? "" : column->name)));
    if (emission->details->contexts)
        contexts_read(emission, record_groups_claim(&parser->dependent, view_of(column->name)));
    for (size_t d = 0; emission->terms.count > 0 && d < emission->width; d++)
        read_coefficients(emission, d,
                          record_groups_claim(&parser->dependent, view_of(emission->columns[d]->name)));
}

void column_parser_free(ColumnParser *parser)
{
    record_list_free(&parser->records);
    record_groups_free(&parser->own);
    record_groups_free(&parser->dependent);
}

void columns_format(const Model *model, Buffer *out)
{
    for (size_t i = 0; i < model->column_count; i++) {
        const Column *const column = &model->columns[i];
        const ColumnDesign *const details = model->emissions[model->bindings[i].emission].details;
        if (!details->group || model->bindings[i].index == 0)
            buffer_printf(out, "column\t%s\t%s\n", details->group ? details->group : column->name,
                          column->family_name);
        if (details->trials_column)
            buffer_printf(out, "trials\t%s\t%s\n", column->name, model->columns[details->trials_column].name);
        else if (details->trial_count > 0)
            buffer_printf(out, "trials\t%s\t%.0f\n", column->name, details->trial_count);
        if (details->is_in_degrees)
            buffer_printf(out, "degrees\t%s\n", column->name);
    }
    design_format(model->design, out);
}
