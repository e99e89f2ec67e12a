/* One byte chooses the options, and the rest is FASTA. */
#include "tables.h"

void fuzz(StringView bytes)
{
    const unsigned way = take_byte(&bytes);
    const TableOptions options = {.fasta = true, .keep_going = (way & 9) == 9};
    const Column base = {.name = "base",
                         .type = CELL_SYMBOL,
                         .symbols = symbol_table_new(),
                         .unseen = way & 2 ? UNSEEN_OTHER : UNSEEN_REJECT};
    for (const char *letter = "ACGT"; *letter; letter++)
        symbol_table_add(base.symbols, (StringView){letter, 1});
    const char *paths[] = {make_input_file(bytes), make_input_file(bytes)};
    read_table((StringList){paths, way & 4 ? 2 : 1}, &options, &base, way & 1);
}
