/* Two bytes choose the options, and the rest is a table. */
#include "tables.h"

static void copy_cells(void *context, const StringView *cells, SourceLocation)
{
    buffer_add(context, cells[0]);
    buffer_add(context, cells[1]);
}

void fuzz(StringView bytes)
{
    static const char *const fields[] = {nullptr, "x,w", "1-2", "2-"}, *const delimiters[] = {nullptr, ",",
                                                                                              ";", " "};
    const unsigned way = take_byte(&bytes), form = take_byte(&bytes);
    const TableOptions options = {.fields = fields[form & 3],
                                  .delimiter = delimiters[form >> 2 & 3],
                                  .header = (form >> 4 & 3) == 1,
                                  .no_header = (form >> 4 & 3) == 2,
                                  .na = form & 128 ? "?,-99" : nullptr,
                                  .blank_lines = way & 4,
                                  .keep_going = (way & 9) == 9,
                                  .weights = way & 16 ? "n" : nullptr,
                                  .labels = way & 32 ? "3" : nullptr,
                                  .interleaved = (way & 20) == 16,
                                  .comment = (form & 96) == 96 ? "%" : nullptr,
                                  .decimal = (form & 112) == 48 ? "comma" : nullptr,
                                  .keep = way & 128 ? "1" : nullptr};
    const Column columns[] = {{.name = "x", .type = CELL_NUMBER},
                              {.name = "w",
                               .type = CELL_SYMBOL,
                               .symbols = symbol_table_new(),
                               .unseen = way & 2 ? UNSEEN_ADD : UNSEEN_REJECT,
                               .position = 1}};
    symbol_table_add(columns[1].symbols, view_of("a"));
    const char *paths[] = {make_input_file(bytes), make_input_file(bytes)};
    if ((way & 3) == 2) {
        Input *input = input_open_file(paths[0]);
        table_visit(input, (StringList){(const char *[]){"w", "x"}, 2}, 1, copy_cells, &(Buffer){});
        input_close(input);
    } else
        read_table((StringList){paths, way & 64 ? 1 : 2}, &options, columns, way & 1 ? 2 : 0);
}
