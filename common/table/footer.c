/* Compares each of the first rows of a file with the sums of the rows above it. */
#include "table/footer.h"

/* Larger tables rarely come from spreadsheets, so only their labels are checked. */
enum { MAX_SUMMED_ROWS = 1 << 15, MAX_PARSED_ROWS = 1 << 11, MAX_FOOTER_ROWS = 4, MIN_ROWS_ABOVE = 8 };

/* A total dominates a column that is not constant, and has enough digits that a match is not chance. */
static bool is_total(const ColumnSums *sums, double value)
{
    return fabs(value - sums->sum) <= 1e-3 * fabs(value) && value * value > 3 * sums->sum_of_squares &&
           sums->count * sums->sum_of_squares > (1 + 1e-9) * sums->sum * sums->sum &&
           (fabs(value) >= 100 || value != floor(value));
}

/* For a first column of text, in which any label may be data. */
static SummaryType classify_label(FooterCheck *check, const Layout *layout, StringView label)
{
    if (layout->symbol_width && layout->symbol_fields[0] == 0 &&
        layout->symbols[0].column.unseen != UNSEEN_ADD && is_known_symbol(&layout->symbols[0].column, label))
        return NO_SUMMARY;
    const SummaryType type = classify_summary_label(label);
    const bool is_new_mean = type == SUMMARY_MEAN && !check->has_mean_label;
    check->has_mean_label |= is_new_mean;
    return type == SUMMARY_TOTAL || (is_new_mean && check->row_count >= MIN_ROWS_ABOVE) ? type : NO_SUMMARY;
}

/* Adds a row to the sums, and returns whether it looks like a summary.  `columns` has the index among the
 * stored numbers of each tracked field. */
static bool add_row(FooterCheck *check, const Chunk *chunk, const Layout *layout, const size_t *columns,
                    size_t row)
{
    const LineFilter *filter = &layout->line_filter;
    const size_t first_cell = row * filter->width;
    const StringView label = chunk_get_cell(chunk, first_cell + filter->key_field);
    const bool is_summed = check->row_count < MAX_SUMMED_ROWS, is_parsed = check->row_count < MAX_PARSED_ROWS;
    check->has_mean_label |= !is_parsed;
    const bool has_label =
        !filter->has_key && filter->width > 1 && (is_parsed || row + MAX_FOOTER_ROWS >= chunk->row_count);
    const SummaryType type = has_label ? classify_label(check, layout, label) : NO_SUMMARY;
    /* "Total Wine" may be a name, so a label of several words also needs a large value. */
    bool is_summary = type == SUMMARY_MEAN ||
                      (type == SUMMARY_TOTAL && (!is_summed || !memchr(label.bytes, ' ', label.length)));
    for (size_t i = 0; is_summed && i < check->field_count; i++) {
        ColumnSums *sums = &check->sums[i];
        double value = NAN;
        if (columns[i] < layout->number_width)
            value = chunk->numbers[row * layout->number_width + columns[i]];
        else if (is_parsed) /* schema inference still stores the column as symbols */
            parse_numeric_cell(layout->syntax, chunk_get_cell(chunk, first_cell + check->fields[i]), &value);
        if (!isfinite(value))
            continue;
        const bool is_sum = is_total(sums, value), lacks_key = filter->has_key && label.length == 0;
        is_summary |=
            (is_sum && (check->fields[i] == filter->key_field || !has_digit(label))) ||
            (type == SUMMARY_TOTAL && (value * value > sums->sum_of_squares || value == sums->sum)) ||
            (lacks_key && sums->count >= MIN_ROWS_ABOVE &&
             fabs(value * sums->count - sums->sum) <= 1e-3 * fabs(sums->sum));
        check->has_subtotal |= lacks_key && is_sum;
        *sums = (ColumnSums){sums->count + 1, sums->sum + value, sums->sum_of_squares + value * value};
    }
    return is_summary;
}

void footer_check_add_rows(FooterCheck *check, const Chunk *chunk, const Layout *layout,
                           const RowStore *store)
{
    size_t columns[FOOTER_COLUMNS] = {};
    for (size_t i = 0; i < check->field_count; i++)
        while (columns[i] < layout->number_width && layout->number_fields[columns[i]] != check->fields[i])
            columns[i]++;
    for (size_t row = 0; check->field_count && !check->has_subtotal && row < chunk->row_count;
         row++, check->row_count++) {
        if (check->row_count >= MAX_SUMMED_ROWS && row + MAX_FOOTER_ROWS < chunk->row_count) {
            check->row_count += chunk->row_count - MAX_FOOTER_ROWS - row;
            row = chunk->row_count - MAX_FOOTER_ROWS;
        }
        if (add_row(check, chunk, layout, columns, row)) {
            check->summary_row = check->row_count;
            check->summary_location =
                store_locate_row(store, store_row_count(store) - chunk->row_count + row);
        }
    }
}

void footer_check_finish(const FooterCheck *check)
{
    if (check->summary_row >= 2 && check->summary_row + MAX_FOOTER_ROWS >= check->row_count)
        die_at(check->summary_location,
               "this row is a total or an average of the rows above; remove it, or skip it with --comment");
}
