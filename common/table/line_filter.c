/* Compares a line with the header's names and with the labels that spreadsheets give to summaries. */
#include "table/line_filter.h"

#include "table/date_key.h"
#include "table/dialect.h"

#include <ctype.h>
#include <limits.h>
#include <strings.h>

static const char *const summary_labels[] = {
    [SUMMARY_STATISTIC] = "min|max|minimum|maximum|count|std|stdev|std dev|sd|variance|overall|",
    [SUMMARY_MEAN] = "average|avg|mean|median|mittelwert|durchschnitt|moyenne|promedio|",
    [SUMMARY_TOTAL] =
        "total|totals|subtotal|subtotals|sub-total|grand|sum|summe|gesamt|insgesamt|gesamtergebnis|"
        "totale|totaal|totalt|summa|suma|somme|razem|\u0418\u0442\u043e\u0433\u043e|\u5408\u8a08|"
        "\u5408\u8ba1|\u603b\u8ba1|",
};

SummaryType classify_summary_label(StringView cell)
{
    if (cell.length == 0 ||
        (isdigit((unsigned char)*cell.bytes) && isdigit((unsigned char)cell.bytes[cell.length - 1])))
        return NO_SUMMARY;
    /* "Total sales" and "Mean:" count by their first word, and "Q1 Total" by its last. */
    StringView word = {cell.bytes, 0};
    while (word.length < cell.length && !strchr(" :.(", cell.bytes[word.length]))
        word.length++;
    if (is_listed_word(summary_labels[SUMMARY_TOTAL], word) ||
        (cell.length > 6 && strncasecmp(cell.bytes + cell.length - 6, " total", 6) == 0))
        return SUMMARY_TOTAL;
    if (is_listed_word(summary_labels[SUMMARY_MEAN], word))
        return SUMMARY_MEAN;
    return is_listed_word(summary_labels[SUMMARY_STATISTIC], cell) ? SUMMARY_STATISTIC : NO_SUMMARY;
}

/* Marks the first two bytes of `cell`, in either case, with its delimiter if it has one byte. */
static void add_pair(uint8_t *pairs, StringView cell, uint8_t probes)
{
    for (int variant = 0; cell.length && variant < 4; variant++) {
        const unsigned char first = (unsigned char)cell.bytes[0];
        const unsigned char second = (unsigned char)(cell.length > 1 ? cell.bytes[1] : "\t\n"[variant / 2]);
        pairs[(variant & 1 ? toupper(first) : tolower(first)) |
              (variant & 2 ? toupper(second) : tolower(second)) << 8] |= probes;
    }
}

static StringView take_line(StringView *text)
{
    const StringView line = {text->bytes,
                             (size_t)((const char *)memchr(text->bytes, '\n', text->length) - text->bytes)};
    *text = (StringView){line.bytes + line.length + 1, text->length - line.length - 1};
    return line;
}

void line_filter_prepare(LineFilter *filter)
{
    filter->probe_cell = filter->has_key ? filter->key_field + 1 : filter->width - 1;
    filter->probe_offset = filter->has_key ? -3 : 0;
    uint8_t *pairs = filter->pairs = allocate(UINT16_MAX + 1, sizeof *pairs);
    /* These dates start with a digit. */
    for (size_t second = 0; filter->has_date_key && second <= UCHAR_MAX; second++) {
        memset(pairs + (second << 8), FIRST_PROBE, UCHAR_MAX + 1);
        memset(&pairs[second << 8 | '0'], 0, 10);
    }
    for (StringView header = filter->header; header.length;)
        add_pair(pairs, take_cell(&header), FIRST_PROBE | (filter->has_key ? 0 : SECOND_PROBE));
    for (StringView preamble = filter->preamble; preamble.length;)
        for (StringView line = take_line(&preamble); line.length;)
            add_pair(pairs, take_cell(&line), FIRST_PROBE);
    for (SummaryType type = SUMMARY_STATISTIC; filter->has_key && type <= SUMMARY_TOTAL; type++)
        for (const char *label = summary_labels[type]; *label; label = strchr(label, '|') + 1)
            add_pair(pairs, view_of(label), FIRST_PROBE);
    for (const char *end = "al5%0%"; filter->has_key && *end; end += 2) /* of "Q1 Total", 25% and 50% */
        add_pair(pairs, (StringView){end, 2}, SECOND_PROBE);
}

static bool equals_ignoring_case(StringView a, StringView b)
{
    return a.length == b.length && (a.length == 0 || strncasecmp(a.bytes, b.bytes, a.length) == 0);
}

static bool is_name(StringView header, StringView cell)
{
    while (header.length && cell.length)
        if (equals_ignoring_case(take_cell(&header), cell))
            return true;
    return false;
}

/* Another header starts or ends with a name, and among its first cells it has no number, at least two
 * distinct names, and no fewer names than other cells. */
static bool is_other_header(const LineFilter *filter, StringView line)
{
    enum { MAX_CELLS = 64 };
    StringView rest = line, previous = {}, last = {line.bytes + line.length, 0};
    while (last.bytes > line.bytes && last.bytes[-1] != '\t')
        last = (StringView){last.bytes - 1, last.length + 1};
    if (filter->key_field > 0 ||
        (!is_name(filter->header, take_cell(&rest)) && (filter->has_key || !is_name(filter->header, last))))
        return false;
    size_t cell_count = 0, name_count = 0;
    for (; line.length && cell_count < MAX_CELLS; cell_count++) {
        const StringView cell = take_cell(&line);
        if (cell.length && (isdigit((unsigned char)*cell.bytes) || *cell.bytes == '-'))
            return false;
        name_count += !equals_ignoring_case(cell, previous) && is_name(filter->header, cell);
        previous = cell;
    }
    return name_count >= 2 && 2 * name_count >= cell_count;
}

LineType classify_line(const LineFilter *filter, StringView line)
{
    const StringView header = filter->header;
    /* R omits the empty name of its row names. */
    if (header.length &&
        (equals_ignoring_case(line, header) ||
         (header.bytes[0] == '\t' && view_equals(line, (StringView){header.bytes + 1, header.length - 1}))))
        return LINE_HEADER;
    for (StringView preamble = filter->preamble; preamble.length;)
        if (view_equals(line, take_line(&preamble)))
            return LINE_PREAMBLE;
    StringView rest = line, key = take_cell(&rest);
    for (size_t field = 0; field < filter->key_field; field++)
        key = take_cell(&rest);
    /* After an empty key only a total is a label, because "average" may be a category of a data row. */
    StringView label = key;
    while (filter->key_field == 0 && label.length == 0 && rest.length)
        label = take_cell(&rest);
    if ((filter->has_key &&
         classify_summary_label(label) >= (key.length ? SUMMARY_STATISTIC : SUMMARY_TOTAL) &&
         has_digit(line)) ||
        (filter->has_date_key && is_listed_word("25%|50%|75%|", key)))
        return LINE_SUMMARY;
    if (header.length && filter->width > 1 && is_other_header(filter, line))
        return LINE_OTHER_HEADER;
    double keys[2];
    const bool lacks_date = filter->has_date_key && key.length && (unsigned char)*key.bytes >= 'A' &&
                            classify_cell(filter->syntax, key) == CLASS_TEXT && !parse_date_keys(key, keys);
    return lacks_date ? LINE_WITHOUT_DATE : LINE_ROW;
}
