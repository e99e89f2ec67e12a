/* Converts the text of one cell to a number or a symbol, and explains why a cell is invalid. */
#ifndef TABLE_CELL_H
#define TABLE_CELL_H

#include "table/table.h"

/* How one table spells missing values and numbers. */
typedef struct {
    SymbolTable *missing_tokens;
    double *missing_numbers; /* the values of the tokens that are numbers */
    size_t missing_number_count;
    bool has_thousands_commas; /* 1,234 is an integer */
} CellSyntax;

void cell_syntax_set_missing(CellSyntax *syntax,
                             const char *list); /* that of --na, or null for the default */
void cell_syntax_free(CellSyntax *syntax);
bool is_missing_number(const CellSyntax *syntax, double value);

/* Parses a plain or formatted number, such as $2,968.90 or 49.5%.  Sets NaN if the cell is missing.  False
 * if it is neither a number nor missing. */
bool parse_numeric_cell(const CellSyntax *syntax, StringView cell, double *value);
bool is_count(double value); /* true for NaN too */

/* For format detection.  CLASS_NUMBER includes cells that are meant as numbers but do not parse. */
typedef enum { CLASS_MISSING, CLASS_NUMBER, CLASS_DATE, CLASS_TEXT } CellClass;

CellClass classify_cell(const CellSyntax *syntax, StringView cell);
bool has_digit(StringView cell);
/* Whether `cell` is in `list`, ignoring case.  A | ends each word of the list. */
bool is_listed_word(const char *list, StringView cell);

/* In a column of integer symbols, 3.0 is the symbol 3. */
typedef struct {
    Column column;
    bool is_integer;
} SymbolColumn;

enum { UNKNOWN_SYMBOL = -2 };

SymbolColumn make_symbol_column(Column column);
bool is_known_symbol(const Column *column, StringView cell);
bool accepts_any_text(const Column *column);

/* The symbol as a store holds it, or UNKNOWN_SYMBOL if the cell is invalid or the column is full.  Under
 * UNSEEN_ADD this is not thread-safe. */
Symbol parse_symbol_cell(SymbolColumn *symbol_column, const CellSyntax *syntax, StringView cell);

/* Whether all of the column's symbols are single letters and the cell concatenates several, as 3151 does. */
bool is_run_of_symbols(const SymbolTable *symbols, StringView cell);

#define ONE_ROW_PER_LINE "each row needs a line of its own"
#define SPLIT_WORDS_ADVICE "pipe it through tr -s ' ,\\t' '\\n'"
#define SPLIT_LETTERS_ADVICE "pipe it through fold -w 1"

/* Appends to `message` why `cell` is invalid in `column`, and the remedy. */
void describe_cell_error(const Column *column, StringView cell, Buffer *message);

#endif
