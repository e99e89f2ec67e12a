/* Reads FASTA as a table with the columns seq and base.  It reads bytes, because a line may hold a genome. */
#include "table/reader.h"

#include <ctype.h>
#include <limits.h>

enum {
    READ_ROWS = 128 << 10,
    READ_LINE_BYTES = 2 << 20, /* of echoed text */
    BATCH_ROWS = 8 << 10,
    SAMPLE_BYTES = 4 << 10,
    NOT_LOOKED_UP = UNKNOWN_SYMBOL - 1,
};

struct Fasta {
    size_t width;
    SymbolColumn *columns;
    Symbol (*letter_symbols)[UCHAR_MAX + 1]; /* for each column */
    const char *missing_letters;

    Buffer name;
    SourceLocation name_location;
    bool is_mid_line, is_record_empty, has_record;

    size_t rows; /* not yet in the store */
    Symbol *symbols;
    uint32_t *starts;
    Buffer text;
};

static SourceLocation locate_next_line(const Table *table)
{
    const SourceLocation location = input_location(table->input);
    return (SourceLocation){location.file, location.line + 1};
}

/* IUPAC's codes for an uncertain base, and X for a masked one.  In a protein most are amino acids. */
static const char ambiguity_codes[] = "NRYSWKMBDHVX";

static bool starts_with_nucleotides(Input *input)
{
    const size_t first = input_await_line(input, 0);
    while (input_unread(input).length < first + SAMPLE_BYTES && input_await(input))
        continue;
    const StringView unread = input_unread(input);
    size_t letter_count = 0, base_count = 0, code_count = 0;
    bool is_name = false;
    for (size_t at = 0; at < MIN(unread.length, first + SAMPLE_BYTES); at++) {
        const int letter = toupper((unsigned char)unread.bytes[at]);
        is_name = letter == '>' || letter == ';' || (is_name && letter != '\n');
        if (is_name || !isalpha(letter))
            continue;
        letter_count++;
        base_count += strchr("ACGTUN", letter) != nullptr;
        code_count += strchr(ambiguity_codes + 1, letter) != nullptr;
    }
    return 10 * base_count >= 9 * letter_count ||
           (base_count + code_count == letter_count && base_count >= code_count);
}

/* The letters that are missing unless the model has them as symbols. */
static const char *choose_missing_letters(Input *input, const SymbolTable *symbols)
{
    if (symbol_table_count(symbols) == 0)
        return starts_with_nucleotides(input) ? ambiguity_codes : "";
    for (size_t symbol = 0; symbol < symbol_table_count(symbols); symbol++) {
        const int letter = toupper((unsigned char)*symbol_table_name(symbols, (Symbol)symbol).bytes);
        if (!strchr("ACGTU-.*", letter) && !strchr(ambiguity_codes, letter))
            return "N";
    }
    return ambiguity_codes;
}

void fasta_open(Table *table)
{
    static const char *names[] = {"seq", "base"};
    const TableRequest *request = &table->request;
    if (table->options.weights || table->options.labels)
        die_usage("FASTA has no column for -w or -l; convert it to a table first");
    for (size_t i = 0; i < request->column_count; i++)
        if (request->columns[i].type != CELL_SYMBOL || request->columns[i].position > 0)
            die("--fasta takes a model with one categorical column, and this one has %s",
                request->columns[i].name);
    table->options.fields = "base";
    table->options.sequence = "seq";
    table->header = (StringList){names, LENGTH(names)};
    table->format.dialect.width = LENGTH(names);
    table->format.location = locate_next_line(table);
    table->fasta = allocate(1, sizeof *table->fasta);
    if (request->column_count)
        fasta_set_columns(table, request->columns, request->column_count);
}

void fasta_set_columns(Table *table, const Column *columns, size_t count)
{
    Fasta *fasta = table->fasta;
    fasta->width = count;
    fasta->columns = allocate(count, sizeof *fasta->columns);
    fasta->letter_symbols = allocate(count, sizeof *fasta->letter_symbols);
    fasta->symbols = allocate(count * BATCH_ROWS, sizeof *fasta->symbols);
    fasta->starts = allocate(BATCH_ROWS + 1, sizeof *fasta->starts);
    for (size_t i = 0; i < count; i++) {
        fasta->columns[i] = make_symbol_column(columns[i]);
        for (size_t letter = 0; letter <= UCHAR_MAX; letter++)
            fasta->letter_symbols[i][letter] = NOT_LOOKED_UP;
    }
    fasta->missing_letters = choose_missing_letters(table->input, columns[0].symbols);
}

void fasta_free(Fasta *fasta)
{
    if (!fasta)
        return;
    free(fasta->columns);
    free(fasta->letter_symbols);
    free(fasta->symbols);
    free(fasta->starts);
    free(fasta->name.bytes);
    free(fasta->text.bytes);
    free(fasta);
}

const char *fasta_get_missing_letters(const Fasta *fasta)
{
    return fasta->missing_letters;
}

static Symbol look_up_letter(Table *table, size_t column, unsigned char letter)
{
    Fasta *fasta = table->fasta;
    const SymbolTable *symbols = fasta->columns[column].column.symbols;
    const char upper = (char)toupper(letter), lower = (char)tolower(letter);
    Symbol symbol = symbol_table_find(symbols, (StringView){&upper, 1});
    if (symbol == NO_SYMBOL)
        symbol = symbol_table_find(symbols, (StringView){&lower, 1});
    if (symbol != NO_SYMBOL || strchr(fasta->missing_letters, upper))
        return symbol;
    return parse_symbol_cell(&fasta->columns[column], &table->syntax, (StringView){&upper, 1});
}

static void flush_rows(Table *table, RowStore *store)
{
    Fasta *fasta = table->fasta;
    if (table->request.keep_lines && fasta->rows)
        store_add_lines(store, fasta->text.bytes, fasta->starts, 1, fasta->rows);
    store_append(store, (Rows){.count = fasta->rows, .symbol_width = fasta->width, .symbols = fasta->symbols},
                 false);
    fasta->rows = fasta->text.length = 0;
}

static void add_lines(Fasta *fasta, const char *letters, size_t count)
{
    enum { SHORT = 32 };
    const StringView name = {fasta->name.bytes, fasta->name.length};
    uint32_t *ends = fasta->starts + fasta->rows + 1;
    char *out = buffer_reserve(&fasta->text, count * (name.length + 3));
    const char *const text = fasta->text.bytes;
    for (size_t i = 0; i < count; i++, out += 3) {
        if (name.length <= SHORT)
            memcpy(out, name.bytes, SHORT);
        else
            memcpy(out, name.bytes, name.length);
        out += name.length;
        out[0] = '\t';
        out[1] = (char)(letters[i] >= 'a' && letters[i] <= 'z' ? letters[i] - 'a' + 'A' : letters[i]);
        out[2] = '\n';
        ends[i] = (uint32_t)(out + 3 - text);
    }
    buffer_commit(&fasta->text, out);
}

/* Converts the leading letters whose symbols have been looked up, and returns their count. */
static size_t convert_known_letters(Fasta *fasta, const char *letters, size_t max_count)
{
    const size_t width = fasta->width;
    for (size_t column = 0; column < width; column++) {
        const Symbol *letter_symbols = fasta->letter_symbols[column];
        Symbol *out = fasta->symbols + fasta->rows * width + column;
        size_t count = 0;
        for (Symbol symbol;
             count < max_count && (symbol = letter_symbols[(unsigned char)letters[count]]) >= NO_SYMBOL;
             count++)
            out[count * width] = symbol;
        max_count = count;
    }
    return max_count;
}

static void commit_letters(Table *table, RowStore *store, const char *letters, size_t count)
{
    Fasta *fasta = table->fasta;
    if (fasta->is_record_empty)
        store_start_sequences(store, &(SequenceStart){fasta->rows, 0}, 1, buffer_view(&fasta->name));
    if (!fasta->is_mid_line)
        store_mark(store, store_row_count(store) + fasta->rows, locate_next_line(table), UINT64_MAX);
    if (table->request.keep_lines)
        add_lines(fasta, letters, count);
    fasta->rows += count;
    fasta->is_record_empty = false;
    fasta->is_mid_line = true;
    input_skip(table->input, count, 0);
}

static bool is_letter(unsigned char byte)
{
    return isalpha(byte) || byte == '*' || byte == '-' || byte == '.' || isdigit(byte);
}

/* False, with a message in table->error, if the letter is invalid. */
static bool resolve_letter(Table *table, const char *letter)
{
    Fasta *fasta = table->fasta;
    const unsigned char byte = (unsigned char)*letter;
    if (!is_letter(byte)) {
        buffer_printf(&table->error, "byte 0x%02x is not a letter of a sequence; remove it", byte);
        return false;
    }
    for (size_t column = 0; column < fasta->width; column++)
        if ((fasta->letter_symbols[column][byte] = look_up_letter(table, column, byte)) == UNKNOWN_SYMBOL) {
            describe_cell_error(&fasta->columns[column].column, (StringView){letter, 1}, &table->error);
            return false;
        }
    return true;
}

static void store_invalid_letter(Table *table, RowStore *store)
{
    Fasta *fasta = table->fasta;
    reject_at(table->options.keep_going, locate_next_line(table), "%s", table->error.bytes);
    table->error.length = 0;
    for (size_t column = 0; column < fasta->width; column++)
        fasta->symbols[column] = NO_SYMBOL;
    const char *letter = input_unread(table->input).bytes;
    commit_letters(table, store, is_letter((unsigned char)*letter) ? letter : "?", 1);
}

static void end_record(Table *table, RowStore *store)
{
    Fasta *fasta = table->fasta;
    if (fasta->is_record_empty)
        notice("%s:%ju: skipped record %.*s, which has no letters", fasta->name_location.file,
               (uintmax_t)fasta->name_location.line, VIEW_ARGS(buffer_view(&fasta->name)));
    fasta->is_record_empty = fasta->has_record = false;
    store_end_sequence(store);
}

/* A name, a comment, or any line before the first name. */
static void read_whole_line(Table *table, RowStore *store)
{
    Fasta *fasta = table->fasta;
    StringView line;
    input_read_line(table->input, &line);
    line = view_trim(line);
    if (line.length == 0 || line.bytes[0] == ';' || line.bytes[0] == '#' ||
        (table->options.comment && view_starts_with(line, table->options.comment)))
        return;
    if (line.bytes[0] != '>')
        die_at(input_location(table->input),
               "FASTA starts with a line such as >name; add one, or omit --fasta");
    end_record(table, store);
    StringView name = view_trim((StringView){line.bytes + 1, line.length - 1});
    size_t length = 0;
    while (length < name.length && (unsigned char)name.bytes[length] > ' ')
        length++;
    table->has_hidden_boundaries |=
        fasta->name.bytes && view_equals((StringView){name.bytes, length}, buffer_view(&fasta->name));
    fasta->name.length = 0;
    buffer_add(&fasta->name, (StringView){name.bytes, length});
    fasta->name_location = input_location(table->input);
    fasta->is_record_empty = fasta->has_record = true;
}

/* Any other line may block or be a fatal error, so the rows before it must be returned first. */
static bool starts_with_plain_name(StringView unread)
{
    size_t at = 0;
    while (at < unread.length && ((unsigned char)unread.bytes[at] >= ' ' || unread.bytes[at] == '\t'))
        at++;
    at += at < unread.length && unread.bytes[at] == '\r';
    return unread.bytes[0] == '>' && at < unread.length && unread.bytes[at] == '\n';
}

/* Consumes a line, a space or a run of letters.  False if that would block, or if a letter is invalid. */
static bool read_token(Table *table, RowStore *store, size_t max_rows, bool may_wait)
{
    Fasta *fasta = table->fasta;
    const StringView unread = input_unread(table->input);
    const char byte = unread.bytes[0];
    const char *comment = table->options.comment;
    if (!fasta->is_mid_line &&
        (!fasta->has_record || strchr(">;#", byte) ||
         (comment && byte == *comment && !isalpha((unsigned char)byte)) || byte == BYTE_ORDER_MARK[0])) {
        if (!may_wait && !starts_with_plain_name(unread))
            return false;
        read_whole_line(table, store);
        return true;
    }
    if (byte == '\n' || byte == '\r' || byte == ' ' || byte == '\t') {
        fasta->is_mid_line &= byte != '\n';
        input_skip(table->input, 1, byte == '\n');
        return true;
    }
    const size_t count = convert_known_letters(fasta, unread.bytes, MIN(unread.length, max_rows));
    if (count)
        commit_letters(table, store, unread.bytes, count);
    return count || resolve_letter(table, unread.bytes);
}

static size_t limit_row_count(const Table *table, size_t max_count)
{
    const size_t line_bytes = table->request.keep_lines ? table->fasta->name.length + 3 : 1;
    return MIN(max_count, READ_LINE_BYTES / line_bytes + 1);
}

/* Reads the input that has arrived, and blocks only if it has no rows. */
static void read_letters(Table *table, RowStore *store)
{
    Fasta *fasta = table->fasta;
    const uint64_t rows_before = store_row_count(store);
    input_read_available(table->input, READ_ROWS);
    for (size_t rows = fasta->rows;
         rows < limit_row_count(table, READ_ROWS) && input_unread(table->input).length;
         rows = (size_t)(store_row_count(store) - rows_before) + fasta->rows) {
        if (!read_token(table, store, limit_row_count(table, BATCH_ROWS - fasta->rows), rows == 0))
            break;
        if (fasta->rows == BATCH_ROWS || fasta->text.length > READ_LINE_BYTES)
            flush_rows(table, store);
    }
    flush_rows(table, store);
}

void fasta_read(Table *table, RowStore *store)
{
    const uint64_t rows_before = store_row_count(store);
    const bool was_open = store_is_open(store);
    if (table->error.length) {
        store_invalid_letter(table, store);
        flush_rows(table, store);
    }
    while (!table->has_ended && store_row_count(store) == rows_before && store_is_open(store) == was_open &&
           !table->error.length) {
        if (input_unread(table->input).length || input_await(table->input)) {
            read_letters(table, store);
            continue;
        }
        end_record(table, store);
        table->has_ended = !was_open && !table_open_next_file(table);
    }
}
