/* Chooses the delimiter of a table. */
#include "table/detect/detector.h"

#include "text/number.h"

#include <ctype.h>

static const Dialect single_column = {.delimiter = '\t', .width = 1, .has_unknown_delimiter = true};

size_t list_dialects(const TableOptions *options, Dialect *dialects)
{
    if (options->delimiter || options->is_passthrough) {
        dialects[0] = (Dialect){.delimiter = options->is_passthrough ? '\t' : *options->delimiter,
                                .has_literal_quotes = options->is_passthrough};
        return 1;
    }
    size_t count = 0;
    for (const char *delimiter = "\t;,| "; *delimiter; delimiter++)
        dialects[count++] = (Dialect){.delimiter = *delimiter};
    dialects[count] = single_column;
    return count + 1;
}

/* Whether `delimiter` occurs outside quotes.  Any tab counts, because quotes between tabs may be data. */
static bool has_delimiter(StringView text, char delimiter)
{
    for (const char *at = text.bytes, *end = at + text.length; at < end; at++) {
        if (*at == delimiter)
            return true;
        if (*at == '"' && delimiter != '\t' && (at == text.bytes || !isalnum((unsigned char)at[-1]))) {
            const char *closing = memchr(at + 1, '"', (size_t)(end - at - 1));
            at = closing ? closing : at;
        }
    }
    return false;
}

Dialect choose_dialect(Detector *detector, size_t line)
{
    Dialect dialects[MAX_DIALECTS];
    const size_t count = list_dialects(detector->request->options, dialects);
    for (size_t i = 0;; i++) {
        if (i + 1 < count &&
            !has_delimiter(lookahead_get_text(&detector->lookahead, line), dialects[i].delimiter))
            continue;
        lookahead_split(&detector->lookahead, line, dialects[i], &detector->line);
        dialects[i].width = detector->line.count;
        if (dialects[i].width > 1 || i + 1 == count)
            return dialects[i];
    }
}

Dialect vote_on_dialect(Detector *detector)
{
    Lookahead *lookahead = &detector->lookahead;
    const size_t first = lookahead->comment_count, count = lookahead->count - first;
    Dialect *line_dialects = allocate(count, sizeof *line_dialects);
    for (size_t i = 0; i < count; i++)
        line_dialects[i] = choose_dialect(detector, first + i);
    /* The first line decides if its dialect fits every line, or if it is one name above cells such as 3,6. */
    double value;
    bool first_decides = line_dialects[0].width > 1
                             ? line_dialects[0].delimiter != ' '
                             : !parse_number(lookahead_get_text(lookahead, first), &value);
    size_t best = 0, max_votes = 0;
    for (size_t i = 0; i < count; i++) {
        size_t votes = 0;
        for (size_t j = 0; j < count; j++)
            votes += line_dialects[j].delimiter == line_dialects[i].delimiter &&
                     line_dialects[j].width == line_dialects[i].width;
        best = votes > max_votes ? i : best;
        max_votes = MAX(votes, max_votes);
        if (first_decides && line_dialects[0].width == 1) {
            first_decides =
                line_dialects[i].width == 1 || has_decimal_comma(lookahead_get_text(lookahead, first + i));
        } else if (first_decides && line_dialects[i].delimiter != line_dialects[0].delimiter) {
            lookahead_split(lookahead, first + i, line_dialects[0], &detector->line);
            first_decides =
                detector->line.count == line_dialects[0].width && line_dialects[i].delimiter != '\t';
        } else {
            first_decides &= line_dialects[i].width == line_dialects[0].width;
        }
    }
    const Dialect dialect = line_dialects[first_decides ? 0 : best];
    free(line_dialects);
    return dialect;
}

/* Splits the record that follows `record`, and advances `*line` to it. */
static bool split_next_record(Lookahead *lookahead, size_t *line, const SplitLine *record, Dialect dialect,
                              SplitLine *next)
{
    while (lookahead_await(lookahead, ++*line))
        if (lookahead->lines[*line].start >= record->end) {
            lookahead_split(lookahead, *line, dialect, next);
            return true;
        }
    return false;
}

/* A header below a title is also one cell wider than the line above, but it has text above numbers. */
static bool have_row_names(const CellSyntax *syntax, const SplitLine *first, const SplitLine *second)
{
    for (size_t i = 0; i < first->count; i++)
        if (classify_cell(syntax, view_of(second->cells[i])) == CLASS_NUMBER &&
            classify_cell(syntax, view_of(first->cells[i])) == CLASS_TEXT)
            return false;
    double index, next_index;
    if (parse_number(view_of(first->cells[0]), &index))
        return (index == 0 || index == 1) && parse_number(view_of(second->cells[0]), &next_index) &&
               next_index == index + 1;
    return strcmp(first->cells[0], second->cells[0]) != 0;
}

static void insert_empty_cell(SplitLine *split, size_t index)
{
    memmove(split->cells + index + 1, split->cells + index, (split->count++ - index) * sizeof *split->cells);
    split->cells[index] = "";
}

bool split_as_header(Detector *detector, size_t line, Dialect dialect)
{
    SplitLine *header = &detector->line, *row = &detector->next_line;
    lookahead_split(&detector->lookahead, line, dialect, header);
    dialect.width = header->count;
    if (!split_next_record(&detector->lookahead, &line, header, dialect, row))
        return false;
    if (row->count != header->count + 1)
        return true;
    if (header->starts_quoted && row->starts_quoted && *row->cells[header->count]) {
        insert_empty_cell(header, 0);
    } else if (header->count > 1 || dialect.delimiter == '\t') {
        /* A single wide row may be malformed, so a second row must confirm the width. */
        SplitLine second = {};
        const bool has_second = split_next_record(&detector->lookahead, &line, row, dialect, &second);
        const bool agrees = has_second && second.count == row->count;
        if (!*row->cells[header->count] && (!has_second || (agrees && !*second.cells[header->count])))
            insert_empty_cell(header, header->count);
        else if (agrees && have_row_names(detector->syntax, row, &second))
            insert_empty_cell(header, 0);
        split_line_free(&second);
    }
    return true;
}
