/* Formatting of the cells that filters append. */
#include "cli/filter/state_cells.h"

#include "model/residuals.h"

/* A reader of CSV would take a leading quote as the start of a quoted cell.  A lone quote, which is a tag in
 * tab-separated corpora, stays as those corpora have it. */
static StringView quote_name(StringView name)
{
    if (name.length < 2 || name.bytes[0] != '"' || view_is(name, "\"\""))
        return name;
    Buffer quoted = {};
    buffer_add(&quoted, view_of("\""));
    for (size_t i = 0; i < name.length; i++)
        buffer_add(&quoted, name.bytes[i] == '"' ? view_of("\"\"") : (StringView){name.bytes + i, 1});
    buffer_add(&quoted, view_of("\""));
    return (StringView){keep_until_exit(quoted.bytes), quoted.length};
}

Labels labels_new(const Model *model)
{
    Labels labels = {model, symbol_table_count(model->labels),
                     allocate(symbol_table_count(model->labels), sizeof(StringView)), 0};
    for (size_t label = 0; label < labels.count; label++) {
        labels.names[label] = quote_name(symbol_table_name(model->labels, (Symbol)label));
        labels.max_bytes = MAX(labels.max_bytes, labels.names[label].length + 1);
    }
    return labels;
}

void append_names(Buffer *out, const char *prefix, const SymbolTable *names)
{
    for (size_t i = 0; i < symbol_table_count(names); i++) {
        buffer_printf(out, "\t%s", prefix);
        buffer_add(out, symbol_table_name(names, (Symbol)i));
    }
}

void append_numbered_names(Buffer *out, const char *prefix, size_t count)
{
    for (size_t i = 1; i <= count; i++)
        buffer_printf(out, "\t%s%zu", prefix, i);
}

void append_residual_names(Buffer *out, const Model *model)
{
    for (size_t column = 0; column < model->column_count; column++)
        if (column_has_residuals(model, column))
            buffer_printf(out, "\tresidual_%s", model->columns[column].name);
}

const double *sum_by_label(const Labels *labels, const double *probabilities, size_t stride, size_t rows,
                           double *sums)
{
    const size_t states = labels->model->states, count = labels->count;
    if (count == states && (stride == states || rows == 1))
        return probabilities;
    memset(sums, 0, rows * count * sizeof *sums);
    for (size_t state = 0; state < states; state++)
        for (size_t row = 0, label = (size_t)labels->model->label[state]; row < rows; row++)
            sums[row * count + label] += probabilities[row * stride + state];
    return sums;
}

char *put_scores(char *out, const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        *out++ = '\t';
        out = format_score(out, values[i]);
    }
    return out;
}
