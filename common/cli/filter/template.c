/* Reads a template's input columns, and converts its rows to the model's layout. */
#include "cli/filter/template.h"

static bool is_supplied(const Design *design, size_t column)
{
    return column >= design->observation_count && design->details[column].roles != INPUT_DERIVED;
}

static void convert_rows(void *context, Rows rows, double *numbers, Symbol *symbols)
{
    const Design *const design = context;
    for (size_t row = 0; row < rows.count;
         row++, numbers += design->number_width, symbols += design->symbol_width)
        for (size_t column = 0; column < design->column_count; column++)
            if (design->columns[column].type == CELL_SYMBOL)
                symbols[design->details[column].storage_index] =
                    is_supplied(design, column) ? *rows.symbols++ : NO_SYMBOL;
            else
                numbers[design->details[column].storage_index] =
                    is_supplied(design, column) ? *rows.numbers++ : NAN;
}

static void validate_inputs(const Template *template, bool starts_sequences)
{
    const Design *const design = template->design;
    StoreScratch scratch = {};
    double previous_time = NAN;
    for (uint64_t row = 0, sequence = 0; row < store_row_count(template->store); row++) {
        const bool is_first = row == store_sequence_start(template->store, sequence);
        const Rows cells = store_rows(template->store, row, 1, &scratch);
        sequence += is_first;
        for (size_t column = design->observation_count; column < design->column_count; column++) {
            const ColumnDesign *const details = &design->details[column];
            const bool is_unused = details->roles == INPUT_DERIVED ||
                                   (details->roles == INPUT_TRANSITION_COVARIATE && is_first &&
                                    starts_sequences && !design->needs_first_transition_terms);
            if (!is_unused && (design->columns[column].type == CELL_SYMBOL
                                   ? cells.symbols[details->storage_index] == NO_SYMBOL
                                   : isnan(cells.numbers[details->storage_index])))
                die_at(store_locate_row(template->store, row),
                       "column %s is missing, and this row of the template needs it; fill the cell",
                       design->columns[column].name);
            if (!(details->roles & INPUT_TIME))
                continue;
            if (!is_first && cells.numbers[details->storage_index] < previous_time)
                die_at(store_locate_row(template->store, row),
                       "the time in column %s goes backwards; sort each sequence by time",
                       design->columns[column].name);
            previous_time = cells.numbers[details->storage_index];
        }
    }
    store_scratch_free(&scratch);
}

Template *template_read(const Model *model, const Options *options, bool starts_sequences)
{
    const Design *const design = model->design;
    Column *const columns = keep_until_exit(allocate(design->column_count, sizeof *columns));
    size_t count = 0;
    Buffer names = {};
    for (size_t column = 0; column < design->column_count; column++)
        if (is_supplied(design, column)) {
            buffer_printf(&names, "%s%s", count > 0 ? "," : "", design->columns[column].name);
            columns[count] = design->columns[column];
            columns[count++].design = nullptr;
        }
    if (!options->template && count > 0)
        die_usage("the model needs %s for each new row; give a table of those columns with --template",
                  names.bytes);
    if (!options->template)
        return nullptr;
    Template *const template = allocate(1, sizeof *template);
    *template =
        (Template){design, input_open_file(options->template), .store = store_new(memory_get_limit() / 4)};
    const TableOptions table_options = {.na = options->table.na,
                                        .keep = count > 0 ? keep_until_exit(names.bytes) : nullptr};
    template->table = table_open(
        template->input,
        &(TableRequest){&table_options, columns, count,
                        options->table.sequence ? options->table.sequence : model->sequence,
                        .is_ordered = model_has_transitions(model), .keep_lines = starts_sequences});
    while (table_read(template->table, template->store))
        continue;
    store_convert(template->store, design->number_width, design->symbol_width, convert_rows, (void *)design);
    validate_inputs(template, starts_sequences);
    return template;
}

void template_free(Template *template)
{
    if (!template)
        return;
    store_free(template->store);
    table_close(template->table);
    input_close(template->input);
    free(template);
}

void template_copy_inputs(const Template *template, uint64_t row, StoreScratch *scratch, double *numbers,
                          Symbol *symbols)
{
    const Design *const design = template->design;
    const Rows cells = store_rows(template->store, row, 1, scratch);
    for (size_t column = design->observation_count; column < design->column_count; column++) {
        const size_t index = design->details[column].storage_index;
        if (is_supplied(design, column) && design->columns[column].type == CELL_SYMBOL)
            symbols[index] = cells.symbols[index];
        else if (is_supplied(design, column))
            numbers[index] = cells.numbers[index];
    }
}
