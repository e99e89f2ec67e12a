/* Random tables, saved in random ways, must read back to the rows that they were made from. */
#include "text_file.h"

#include "base/thread_pool.h"
#include "table/table.h"

typedef struct {
    size_t sequence, name, word;
    uint64_t line;
    double x;
} ExpectedRow;

/* One row in `special_period` has quoting, padding or a blank line, so only some chunks are canonical. */
typedef struct {
    char delimiter;
    const char *ending;
    bool quotes_all;
    size_t special_period;
} Style;

typedef struct {
    Style style;
    ExpectedRow *rows;
    size_t count;
    Buffer raw, clean;
    uint64_t lines;
} Sample;

static const struct {
    const char *saved, *clean;
} special_words[] = {{"\"a, b; c\"", "a, b; c"},
                     {"\"say \"\"no\"\"\"", "say \"no\""},
                     {"\"two\nlines\"", "two\\nlines"},
                     {"\"a\ttab\"", "a\\ttab"},
                     {"#", "#"},
                     {"word", "word"}};

enum { PLAIN_WORDS = 3000 };

static size_t draw_integer(size_t bound)
{
    return (size_t)lrand48() % bound;
}

static void add_word(Buffer *out, size_t word)
{
    if (word < PLAIN_WORDS)
        buffer_printf(out, word % 2 ? "w%zu" : "a-long-word-%zu", word);
    else
        buffer_printf(out, "%s", special_words[word - PLAIN_WORDS].clean);
}

static void save_header(Sample *sample)
{
    const char delimiter = sample->style.delimiter;
    buffer_printf(&sample->raw, "seq%cword%cX%s", delimiter, delimiter, sample->style.ending);
    sample->lines++;
}

static void save_row(Sample *sample, ExpectedRow *row)
{
    const Style style = sample->style;
    const char *quote = style.quotes_all ? "\"" : "";
    char number[32] = "NA";
    if (draw_integer(50))
        snprintf(number, sizeof number, "%.*g", 1 + (int)draw_integer(17), (drand48() - 0.5) * 200);
    row->x = number[0] == 'N' ? NAN : strtod(number, nullptr);
    row->line = ++sample->lines;
    buffer_printf(&sample->clean, "n%zu\t", row->name);
    if (row->word >= PLAIN_WORDS && strchr(special_words[row->word - PLAIN_WORDS].clean, '"'))
        buffer_printf(&sample->clean, "%s", special_words[row->word - PLAIN_WORDS].saved);
    else
        add_word(&sample->clean, row->word);
    buffer_printf(&sample->clean, "\t%s\n", number);

    buffer_printf(&sample->raw, "%sn%zu%s%c", quote, row->name, quote, style.delimiter);
    if (row->word < PLAIN_WORDS) {
        buffer_printf(&sample->raw, "%s%s", draw_integer(style.special_period) ? "" : " ", quote);
        add_word(&sample->raw, row->word);
        buffer_printf(&sample->raw, "%s", quote);
    } else {
        buffer_printf(&sample->raw, "%s", special_words[row->word - PLAIN_WORDS].saved);
        sample->lines += strchr(special_words[row->word - PLAIN_WORDS].saved, '\n') != nullptr;
    }
    if (style.delimiter == ';' && strchr(number, '.'))
        *strchr(number, '.') = ',';
    buffer_printf(&sample->raw, "%c%s%s", style.delimiter, number, style.ending);
}

static Sample make_sample(size_t count)
{
    static const size_t special_periods[] = {3, 100, 10000};
    Sample sample = {{"\t,; "[draw_integer(4)], draw_integer(2) ? "\n" : "\r\n", draw_integer(2),
                      special_periods[draw_integer(3)]},
                     .rows = allocate(count, sizeof(ExpectedRow)),
                     .count = count};
    save_header(&sample);
    ExpectedRow row = {};
    for (size_t i = 0; i < count; i++) {
        const bool renames = i > 0 && !draw_integer(40),
                   has_blank = i > 0 && !draw_integer(sample.style.special_period);
        const bool has_header = i > 0 && !draw_integer(10 * sample.style.special_period);
        if (has_blank)
            buffer_printf(&sample.raw, "%s", sample.style.ending);
        sample.lines += has_blank;
        if (has_header)
            save_header(&sample);
        row.name += renames;
        row.sequence += renames || has_blank || has_header;
        row.word = i == 0 || draw_integer(sample.style.special_period)
                       ? draw_integer(PLAIN_WORDS)
                       : PLAIN_WORDS + draw_integer(LENGTH(special_words));
        save_row(&sample, &row);
        sample.rows[i] = row;
    }
    return sample;
}

typedef struct {
    const Sample *sample;
    const SymbolTable *words;
    uint64_t row;
    size_t clean_offset, symbols_seen;
    StoreScratch scratch;
    Buffer actual, expected;
} Checker;

static void check_text(Checker *checker)
{
    CHECK(checker->actual.length == checker->expected.length);
    CHECK(memcmp(checker->actual.bytes, checker->expected.bytes, checker->actual.length) == 0);
    checker->actual.length = checker->expected.length = 0;
}

static void check_row(Checker *checker, const RowStore *store)
{
    const uint64_t row = checker->row++;
    const ExpectedRow expected_row = checker->sample->rows[row];
    const Rows rows = store_rows(store, row, 1, &checker->scratch);
    CHECK(isnan(expected_row.x) ? isnan(rows.numbers[0]) : rows.numbers[0] == expected_row.x);
    CHECK((size_t)rows.symbols[0] <= checker->symbols_seen);
    checker->symbols_seen += (size_t)rows.symbols[0] == checker->symbols_seen;
    buffer_add(&checker->actual, symbol_table_name(checker->words, rows.symbols[0]));
    add_word(&checker->expected, expected_row.word);
    check_text(checker);

    CHECK(store_sequence_start(store, expected_row.sequence) <= row &&
          row < store_sequence_start(store, expected_row.sequence + 1));
    store_add_sequence_name(store, expected_row.sequence, &checker->actual);
    buffer_printf(&checker->expected, "n%zu", expected_row.name);
    check_text(checker);

    CHECK(store_locate_row(store, row).line == expected_row.line);
    const StringView line = lines_at(store_lines(store, row, 1, &checker->scratch), 0);
    CHECK(memcmp(line.bytes, checker->sample->clean.bytes + checker->clean_offset, line.length + 1) == 0);
    checker->clean_offset += line.length + 1;
}

/* Reads as a filter does, or else as a trainer whose store spills. */
static void check_reading(const Sample *sample, const char *path, bool releases)
{
    SymbolTable *words = symbol_table_new();
    const Column columns[] = {
        {.name = "x", .type = CELL_NUMBER},
        {.name = "word", .type = CELL_SYMBOL, .symbols = words, .unseen = UNSEEN_ADD, .position = 1}};
    const TableOptions options = {.blank_lines = true};
    Input *input = input_open_file(path);
    Table *table = table_open(input, &(TableRequest){&options, columns, LENGTH(columns), .keep_lines = true});
    RowStore *store = store_new(releases ? 1 << 30 : 1 << 18);
    Checker checker = {.sample = sample, .words = words};
    for (bool more = true; more;) {
        more = table_read(table, store);
        while ((releases || !more) && checker.row < store_row_count(store))
            check_row(&checker, store);
        store_release(store, checker.row);
    }
    CHECK(checker.row == sample->count && !store_is_open(store));
    CHECK(store_sequence_count(store) == sample->rows[sample->count - 1].sequence + 1);
    store_scratch_free(&checker.scratch);
    free(checker.actual.bytes);
    free(checker.expected.bytes);
    store_free(store);
    table_close(table);
    input_close(input);
    symbol_table_free(words);
}

static void test_table_round_trip(void)
{
    srand48(1);
    diag_setup("table_test", true, false);
    for (int trial = 0; trial < 120; trial++) {
        Sample sample = make_sample(trial % 10 ? 1 + draw_integer(300) : 15000);
        const size_t length = sample.raw.length - (draw_integer(2) ? strlen(sample.style.ending) : 0);
        const TextFile file = text_file((StringView){sample.raw.bytes, length});
        pool_set_threads(1 + draw_integer(3));
        check_reading(&sample, file.path, draw_integer(3));
        fclose(file.stream);
        free(sample.rows);
        free(sample.raw.bytes);
        free(sample.clean.bytes);
    }
    pool_set_threads(1);
}

int main(void)
{
    RUN_TEST(test_table_round_trip());
    return 0;
}
