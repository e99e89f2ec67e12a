/* Parses, classifies and explains single cells.  The vector kernel converts plain numbers, so only the
 * other cells of a numeric column come here. */
#include "table/cell.h"

#include "base/limits.h"
#include "table/dialect.h"
#include "text/number.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

void cell_syntax_set_missing(CellSyntax *syntax, const char *list)
{
    list = list ? list : "NA,NaN,nan";
    syntax->missing_tokens = symbol_table_new();
    syntax->missing_numbers = allocate(strlen(list) + 1, sizeof(double));
    static const char *const never_words[] = {"\\N", "#N/A", "<NA>"};
    for (size_t i = 0; i < LENGTH(never_words); i++)
        symbol_table_add(syntax->missing_tokens, view_of(never_words[i]));
    for (StringView token; list_next_item(&list, &token);) {
        symbol_table_add(syntax->missing_tokens, token);
        syntax->missing_number_count +=
            parse_number(token, &syntax->missing_numbers[syntax->missing_number_count]);
    }
}

void cell_syntax_free(CellSyntax *syntax)
{
    symbol_table_free(syntax->missing_tokens);
    free(syntax->missing_numbers);
}

bool is_missing_number(const CellSyntax *syntax, double value)
{
    for (size_t i = 0; i < syntax->missing_number_count; i++)
        if (syntax->missing_numbers[i] == value)
            return true;
    return false;
}

static bool is_missing_token(const CellSyntax *syntax, StringView cell)
{
    return cell.length == 0 || symbol_table_find(syntax->missing_tokens, cell) != NO_SYMBOL;
}

bool is_listed_word(const char *list, StringView cell)
{
    for (const char *end; cell.length && (end = strchr(list, '|')); list = end + 1)
        if ((size_t)(end - list) == cell.length && strncasecmp(list, cell.bytes, cell.length) == 0)
            return true;
    return false;
}

/* Removes one of `affixes`, which ends with null, and adjacent spaces from the start or the end of `cell`. */
static bool strip_affix(StringView *cell, const char *const *affixes, bool may_be_suffix)
{
    for (; *affixes; affixes++) {
        const size_t length = strlen(*affixes);
        const bool is_prefix = view_starts_with(*cell, *affixes);
        if (is_prefix || (may_be_suffix && cell->length > length &&
                          memcmp(cell->bytes + cell->length - length, *affixes, length) == 0)) {
            *cell = view_trim((StringView){cell->bytes + is_prefix * length, cell->length - length});
            return true;
        }
    }
    return false;
}

#define NO_BREAK_SPACES "\u00a0", "\u202f", "\u2009"

/* Parses digits in groups of three, or in India's groups of two, and an optional fraction. */
static bool parse_grouped_number(StringView text, char decimal_mark, double *value)
{
    const char *const separators[] = {
        decimal_mark == ',' ? "." : ",", " ", "'", "\u2019", NO_BREAK_SPACES, nullptr};
    char plain[64];
    size_t length = 0, group_length = 0, group_count = 0;
    while (text.length && length < sizeof plain) {
        if (isdigit((unsigned char)*text.bytes)) {
            plain[length++] = *text.bytes;
            text = (StringView){text.bytes + 1, text.length - 1};
            group_length++;
        } else if (group_length > (group_count > 0) && group_length <= 3 && *plain != '0' &&
                   strip_affix(&text, separators, false)) {
            group_length = 0;
            group_count++;
        } else {
            break;
        }
    }
    if ((group_count && group_length != 3) || length + text.length > sizeof plain ||
        (text.length && *text.bytes == '.' && decimal_mark == ','))
        return false;
    memcpy(plain + length, text.bytes, text.length);
    if (text.length && *text.bytes == decimal_mark)
        plain[length] = '.';
    return (length || (text.length && *text.bytes == decimal_mark)) &&
           parse_number((StringView){plain, length + text.length}, value);
}

/* A number as a spreadsheet displays it.  A cell whose mark may be either decimal or a thousands separator
 * is rejected, unless the table's syntax or a currency symbol decides. */
static bool parse_formatted_number(const CellSyntax *syntax, StringView cell, double *value)
{
    static const char *const minus_signs[] = {"-", "\u2212", nullptr}, *const plus_signs[] = {"+", nullptr};
    static const char *const point_currencies[] = {"$", "\u00a3", "\u00a5", "\u20b9", nullptr};
    static const char *const other_units[] = {"%", "\u20ac", "R$", nullptr}, *const spaces[] = {
                                                                                 NO_BREAK_SPACES, nullptr};
    bool is_negative = cell.length > 2 && cell.bytes[0] == '(' && cell.bytes[cell.length - 1] == ')';
    cell = is_negative ? (StringView){cell.bytes + 1, cell.length - 2} : cell;
    is_negative =
        is_negative || (!strip_affix(&cell, plus_signs, false) && strip_affix(&cell, minus_signs, false));
    const bool is_percentage = cell.length && cell.bytes[cell.length - 1] == '%';
    const bool uses_points = strip_affix(&cell, point_currencies, false);
    const bool has_unit = uses_points || strip_affix(&cell, other_units, true);
    strip_affix(&cell, spaces, true);
    is_negative = is_negative || (has_unit && strip_affix(&cell, minus_signs, false));
    if (!uses_points && !syntax->has_thousands_commas &&
        (may_group_thousands(cell, ',') || (has_unit && !is_percentage && may_group_thousands(cell, '.'))))
        return false;
    /* A bare 3,25 is left to the dialect, and 192.168.100.200 is no number. */
    const bool may_have_comma =
        memchr(cell.bytes, ',', cell.length) && (has_unit || !has_decimal_comma(cell));
    if (!parse_grouped_number(cell, '.', value) &&
        !(may_have_comma && parse_grouped_number(cell, ',', value)))
        return false;
    *value = is_negative ? -*value : *value;
    return true;
}

bool parse_numeric_cell(const CellSyntax *syntax, StringView cell, double *value)
{
    static const char tokens[] = "na|nan|null|none|n/a|#n/a|<na>|.|..|:|-|--|$-|$ "
                                 "-|?|\"\"|nil|nat|-nan|n.a.|#na|(null)|<null>|missing|"
                                 "#null!|#div/0!|#value!|#num!|#ref!|\u2013|\u2014|";
    if (!parse_number(cell, value)) {
        const bool is_missing =
            view_is(cell, "NA") || is_missing_token(syntax, view_trim(cell)) || is_listed_word(tokens, cell);
        if (is_missing || !has_digit(cell) || !parse_formatted_number(syntax, cell, value)) {
            *value = NAN;
            return is_missing;
        }
    }
    *value = is_missing_number(syntax, *value) ? NAN : *value;
    return true;
}

bool is_count(double value)
{
    return isnan(value) || (value >= 0 && value == floor(value));
}

static bool has_only(StringView cell, const char *characters)
{
    for (size_t i = 0; i < cell.length; i++)
        if (!strchr(characters, cell.bytes[i]))
            return false;
    return true;
}

bool has_digit(StringView cell)
{
    for (size_t i = 0; i < cell.length; i++)
        if (isdigit((unsigned char)cell.bytes[i]))
            return true;
    return false;
}

CellClass classify_cell(const CellSyntax *syntax, StringView cell)
{
    double value;
    if (parse_numeric_cell(syntax, cell, &value))
        return isnan(value) ? CLASS_MISSING : CLASS_NUMBER;
    if (has_decimal_comma(cell) || is_listed_word("-inf|+inf|-infinity|", cell))
        return CLASS_NUMBER;
    const bool has_separator = memchr(cell.bytes, ',', cell.length) || may_group_thousands(cell, '.');
    if (has_separator && has_digit(cell) && has_only(cell, "0123456789,. '%$-\u20ac"))
        return CLASS_NUMBER;
    const bool is_date =
        cell.length >= 4 && isdigit((unsigned char)cell.bytes[0]) && has_only(cell, "0123456789-/:.,+ TZAPM");
    return is_date ? CLASS_DATE : CLASS_TEXT;
}

static bool is_integer(double value)
{
    return value == floor(value) && fabs(value) < 0x1p53;
}

SymbolColumn make_symbol_column(Column column)
{
    enum { SAMPLE_SIZE = 100 };
    const size_t count = column.is_verbatim ? 0 : symbol_table_count(column.symbols),
                 step = count / SAMPLE_SIZE + 1;
    size_t sampled_count = 0, integer_count = 0;
    double value;
    for (size_t symbol = 0; symbol < count; symbol += step, sampled_count++)
        integer_count +=
            parse_number(symbol_table_name(column.symbols, (Symbol)symbol), &value) && is_integer(value);
    return (SymbolColumn){column, sampled_count > 0 && 2 * integer_count >= sampled_count};
}

bool is_known_symbol(const Column *column, StringView cell)
{
    Buffer unquoted = {};
    const bool is_known = column->type == CELL_SYMBOL &&
                          symbol_table_find(column->symbols, unquote_cell(cell, &unquoted)) != NO_SYMBOL;
    free(unquoted.bytes);
    return is_known;
}

bool accepts_any_text(const Column *column)
{
    return column->type == CELL_SYMBOL && column->unseen != UNSEEN_REJECT &&
           !make_symbol_column(*column).is_integer;
}

static Symbol get_unseen_symbol(const Column *column, StringView name)
{
    const size_t count = symbol_table_count(column->symbols);
    if (column->unseen == UNSEEN_OTHER)
        return (Symbol)count;
    return column->unseen == UNSEEN_ADD && count < MAX_SYMBOLS ? symbol_table_add(column->symbols, name)
                                                               : UNKNOWN_SYMBOL;
}

Symbol parse_symbol_cell(SymbolColumn *symbol_column, const CellSyntax *syntax, StringView cell)
{
    const Column *column = &symbol_column->column;
    const size_t count = symbol_table_count(column->symbols);
    if (column->unseen == UNSEEN_ADD && !symbol_column->is_integer && count > 0 && count < MAX_SYMBOLS &&
        !is_missing_token(syntax, cell))
        return symbol_table_add(column->symbols, cell); /* the hot path: one hash lookup */
    Symbol symbol = symbol_table_find(column->symbols, cell);
    if (symbol != NO_SYMBOL || is_missing_token(syntax, cell) ||
        (column->unseen == UNSEEN_REJECT && (view_is(cell, " ") || view_is(cell, "\"\""))))
        return symbol;
    double value;
    if (column->unseen == UNSEEN_ADD && count == 0 && !column->is_verbatim)
        symbol_column->is_integer = parse_number(cell, &value) && is_integer(value);
    if (!symbol_column->is_integer || !parse_numeric_cell(syntax, cell, &value))
        return get_unseen_symbol(column, cell);
    if (isnan(value))
        return NO_SYMBOL;
    /* New codes such as 007 keep their zeros. */
    if (!is_integer(value) || (column->unseen == UNSEEN_ADD && has_only(cell, "0123456789")))
        return get_unseen_symbol(column, cell);
    char digits[NUMBER_CAPACITY + 1] = "-";
    const char *end = format_count(digits + (value < 0), (uint64_t)fabs(value));
    const StringView canonical = {digits, (size_t)(end - digits)};
    symbol = symbol_table_find(column->symbols, canonical);
    return symbol != NO_SYMBOL ? symbol : get_unseen_symbol(column, canonical);
}

bool is_run_of_symbols(const SymbolTable *symbols, StringView cell)
{
    enum { MAX_LETTERS = 256 };
    const size_t count = symbol_table_count(symbols);
    if (cell.length < 3 || count > MAX_LETTERS)
        return false;
    for (size_t symbol = 0; symbol < count; symbol++)
        if (symbol_table_name(symbols, (Symbol)symbol).length != 1)
            return false;
    for (size_t i = 0; i < cell.length; i++)
        if (symbol_table_find(symbols, (StringView){cell.bytes + i, 1}) == NO_SYMBOL)
            return false;
    return true;
}

static bool is_list_of_symbols(const SymbolTable *symbols, StringView cell)
{
    size_t start = 0, symbol_count = 0;
    for (size_t at = 0; at <= cell.length; at++) {
        if (at < cell.length && cell.bytes[at] != ' ' && cell.bytes[at] != ',')
            continue;
        if (at > start &&
            symbol_table_find(symbols, (StringView){cell.bytes + start, at - start}) == NO_SYMBOL)
            return false;
        symbol_count += at > start;
        start = at + 1;
    }
    return symbol_count > 1;
}

static const char *get_symbol_advice(const SymbolTable *symbols, StringView cell)
{
    if (is_run_of_symbols(symbols, cell) && has_only(cell, "0123456789"))
        return "if it is a count, retrain with -e poisson or -e gaussian; if the line holds many "
               "rows, " SPLIT_LETTERS_ADVICE;
    if (is_run_of_symbols(symbols, cell))
        return ONE_ROW_PER_LINE ", so " SPLIT_LETTERS_ADVICE;
    if (is_list_of_symbols(symbols, cell))
        return ONE_ROW_PER_LINE ", so " SPLIT_WORDS_ADVICE;
    if (cell.bytes[0] == '>')
        return "if this is FASTA, give --fasta";
    return "correct it, list it in --na, or give the model `other` records";
}

static const char *get_number_advice(const Column *column, StringView cell)
{
    if (view_is(cell, column->name))
        return "if this line is a header, give all parts of the table the same header";
    if (has_digit(cell) && has_only(cell, "0123456789,. '%$-\u20ac"))
        return "its comma or point may mark decimals or thousands; give --decimal point or --decimal comma";
    return "correct it, list it in --na if it means missing, or train with -e categorical";
}

void describe_cell_error(const Column *column, StringView cell, Buffer *message)
{
    double value;
    if (column->type == CELL_SYMBOL && column->unseen == UNSEEN_ADD)
        buffer_printf(message, "column %s has more than the limit of %d symbols; exclude it with -f",
                      column->name, MAX_SYMBOLS);
    else if (column->type == CELL_SYMBOL)
        buffer_printf(message, "unknown symbol '%.*s' in column %s; %s", VIEW_ARGS(cell), column->name,
                      get_symbol_advice(column->symbols, cell));
    else if (column->type == CELL_TIME)
        buffer_printf(message,
                      "'%.*s' in column %s is not a time; give a number, or an ISO 8601 date such as "
                      "2027-01-31 or 2027-01-31T12:30:00Z",
                      VIEW_ARGS(cell), column->name);
    else if (parse_number(cell, &value))
        buffer_printf(message, "'%.*s' in column %s is not a count; %s requires non-negative integers",
                      VIEW_ARGS(cell), column->name,
                      column->family_name ? column->family_name : "that column");
    else
        buffer_printf(message, "'%.*s' in column %s is not a number; %s", VIEW_ARGS(cell), column->name,
                      get_number_advice(column, cell));
}
