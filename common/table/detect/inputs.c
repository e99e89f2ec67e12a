/* Finds the fields of the inputs that a trainer requests. */
#include "table/detect/schema.h"

typedef struct {
    Candidate *items;
    size_t count, capacity;
} CandidateList;

static void add_input(CandidateList *list, const StringList *header, size_t field,
                      const InputRequest *request)
{
    const bool is_inferred = request->type == CELL_SYMBOL;
    const Column column = {.name = keep_until_exit(copy_field_name(header, field)),
                           .type = request->type,
                           .symbols = is_inferred ? symbol_table_new() : nullptr,
                           .unseen = UNSEEN_ADD,
                           .is_verbatim = true,
                           .position = NO_POSITION};
    list->items = reserve(list->items, &list->capacity, list->count + 1, sizeof *list->items);
    list->items[list->count++] = (Candidate){column, field, .is_numeric = !is_inferred, .input = request};
}

static void add_prefixed_fields(CandidateList *list, const Table *table, const InputRequest *request)
{
    const StringList *const header = table_get_header(table);
    const size_t previous_count = list->count, length = strlen(request->name);
    for (size_t field = 0; header && field < header->count; field++) {
        const char *const name = header->items[field];
        if (strncmp(name, request->name, length) == 0 && name[length] == '_' && name[length + 1] != '\0')
            add_input(list, header, field, request);
    }
    if (list->count == previous_count)
        die_at(table->format.location,
               "the header has no column named %s_STATE; give each state such a column", request->name);
}

Candidate *list_inputs(const SchemaInference *inference, size_t *count)
{
    const Table *const table = inference->table;
    CandidateList list = {allocate(0, sizeof(Candidate)), 0, 0};
    for (size_t i = 0; i < inference->rules.input_count; i++) {
        const InputRequest *const request = &inference->rules.inputs[i];
        if (table->fasta)
            die_usage("FASTA has no column '%s'; convert it to a table", request->name);
        if (request->type == CELL_LOG) {
            add_prefixed_fields(&list, table, request);
            continue;
        }
        const Column column = {request->name, .position = NO_POSITION};
        Fields fields = fields_find(&(TableRequest){&(TableOptions){}, &column, .column_count = 1},
                                    table_get_header(table), table->format.dialect.width);
        if (fields.error.length > 0)
            die_at(table->format.location, "%s", fields.error.bytes);
        add_input(&list, table_get_header(table), fields.observed.items[0], request);
        fields_free(&fields);
    }
    *count = list.count;
    return list.items;
}
