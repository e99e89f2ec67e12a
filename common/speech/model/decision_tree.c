#include "speech/model/decision_tree.h"

const WordPositionClass word_position_classes[WORD_POSITION_CLASS_COUNT] = {
    {"first", 1 << WORD_INITIAL},
    {"inner", 1 << WORD_INTERNAL},
    {"last", 1 << WORD_FINAL},
    {"alone", 1 << WORD_SINGLETON},
    {"opening", 1 << WORD_INITIAL | 1 << WORD_SINGLETON},
    {"closing", 1 << WORD_FINAL | 1 << WORD_SINGLETON},
};

const char *const context_field_names[CONTEXT_FIELD_COUNT] = {"left", "right", "place"};

void phone_classes_add(PhoneClasses *classes, StringView name, const PhoneSet *phones)
{
    phone_set_merge(keyed_array_insert(classes, name, sizeof *phones), phones);
}

void forest_free(Forest *forest)
{
    keyed_array_clear(&forest->classes);
    free(forest->nodes);
}

uint32_t forest_add_leaf(Forest *forest, State state)
{
    forest->nodes = reserve(forest->nodes, &forest->capacity, forest->count + 1, sizeof(TreeNode));
    forest->nodes[forest->count] = (TreeNode){.is_leaf = true, .state = state};
    return (uint32_t)forest->count++;
}

size_t forest_count_leaves(const Forest *forest, uint32_t index)
{
    const TreeNode *node = &forest->nodes[index];
    return node->is_leaf ? 1 : forest_count_leaves(forest, node->yes) + forest_count_leaves(forest, node->no);
}

bool forest_test_question(const Forest *forest, Question question, Triphone triphone)
{
    const unsigned value = triphone.context[question.field];
    if (question.field == CONTEXT_WORD_POSITION)
        return word_position_classes[question.class].position_mask >> value & 1;
    return phone_set_has(phone_classes_get(&forest->classes, question.class), value);
}

StringView forest_get_class_name(const Forest *forest, Question question)
{
    if (question.field == CONTEXT_WORD_POSITION)
        return view_of(word_position_classes[question.class].name);
    return symbol_table_name(forest->classes.keys, question.class);
}

State forest_find_state(const Forest *forest, Triphone triphone, unsigned position)
{
    const TreeNode *node = &forest->nodes[forest->roots[triphone.phone][position]];
    while (!node->is_leaf)
        node = &forest->nodes[forest_test_question(forest, node->question, triphone) ? node->yes : node->no];
    return node->state;
}

static bool have_same_states(const PhoneVariant *a, const PhoneVariant *b)
{
    return memcmp(a->states, b->states, sizeof a->states) == 0;
}

/* Appends the variants for one left phone. */
static void add_left_context_variants(const Forest *forest, Triphone triphone, const PhoneSet *rights,
                                      PhoneVariants *variants)
{
    const size_t first = variants->count;
    FOR_EACH_PHONE (right, rights) {
        PhoneVariant variant = {.lefts = phone_set_of(triphone.context[CONTEXT_LEFT])};
        triphone.context[CONTEXT_RIGHT] = (Phone)right;
        for (unsigned position = 0; position < PHONE_STATES; position++)
            variant.states[position] = forest_find_state(forest, triphone, position);
        size_t index = first;
        while (index < variants->count && !have_same_states(&variants->items[index], &variant))
            index++;
        if (index == variants->count) {
            variants->items =
                reserve(variants->items, &variants->capacity, ++variants->count, sizeof variant);
            variants->items[index] = variant;
        }
        phone_set_add(&variants->items[index].rights, right);
    }
}

void forest_add_variants(const Forest *forest, Phone phone, WordPosition word_position, const PhoneSet *lefts,
                         const PhoneSet *rights, PhoneVariants *variants)
{
    const size_t first = variants->count;
    FOR_EACH_PHONE (left, lefts) {
        const size_t row = variants->count;
        add_left_context_variants(
            forest,
            (Triphone){phone,
                       {[CONTEXT_LEFT] = (Phone)left, [CONTEXT_WORD_POSITION] = (uint8_t)word_position}},
            rights, variants);
        PhoneVariant *const items = variants->items;
        size_t kept_end = row;
        for (size_t added = row; added < variants->count; added++) {
            size_t match = first;
            while (match < row && !(have_same_states(&items[match], &items[added]) &&
                                    memcmp(&items[match].rights, &items[added].rights, sizeof *rights) == 0))
                match++;
            if (match < row)
                phone_set_add(&items[match].lefts, left);
            else
                items[kept_end++] = items[added];
        }
        variants->count = kept_end;
    }
}
