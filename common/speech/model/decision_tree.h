/* Phonetic decision trees, one per state position of each phone, which map a triphone to model states.  In a
 * monophone model every tree is a single leaf. */
#ifndef SPEECH_MODEL_DECISION_TREE_H
#define SPEECH_MODEL_DECISION_TREE_H

#include "model/model.h"
#include "speech/keyed_array.h"
#include "speech/model/phone.h"

enum { MAX_TREE_DEPTH = 100 };

typedef KeyedArray PhoneClasses; /* of PhoneSet, keyed by class name */

/* Tests whether a context field is in a phone class or, for CONTEXT_WORD_POSITION, in
 * word_position_classes[class]. */
typedef struct {
    ContextField field;
    Symbol class;
} Question;

typedef struct {
    bool is_leaf;
    State state; /* of a leaf */
    Question question;
    uint32_t yes, no; /* node indexes */
} TreeNode;

/* Zero-initialize it. */
typedef struct {
    PhoneClasses classes;
    uint32_t roots[MAX_PHONES][PHONE_STATES];
    TreeNode *nodes;
    size_t count, capacity;
} Forest;

typedef struct {
    const char *name;
    unsigned position_mask; /* one bit per WordPosition */
} WordPositionClass;

enum { WORD_POSITION_CLASS_COUNT = 6 };
extern const WordPositionClass word_position_classes[WORD_POSITION_CLASS_COUNT];
extern const char *const context_field_names[CONTEXT_FIELD_COUNT];

/* Adds `phones` to the class `name`, creating the class if necessary. */
void phone_classes_add(PhoneClasses *classes, StringView name, const PhoneSet *phones);

static inline const PhoneSet *phone_classes_get(const PhoneClasses *classes, Symbol class)
{
    return (const PhoneSet *)classes->items + class;
}

void forest_free(Forest *forest);
uint32_t forest_add_leaf(Forest *forest, State state);
size_t forest_count_leaves(const Forest *forest, uint32_t index); /* in the subtree */
bool forest_test_question(const Forest *forest, Question question, Triphone triphone);
StringView forest_get_class_name(const Forest *forest, Question question);
State forest_find_state(const Forest *forest, Triphone triphone, unsigned position);

/* The states of a phone whose left context is in `lefts` and whose right context is in `rights`. */
typedef struct {
    State states[PHONE_STATES];
    PhoneSet lefts, rights;
} PhoneVariant;

/* Zero-initialize it, and free `items`. */
typedef struct {
    PhoneVariant *items;
    size_t count, capacity;
} PhoneVariants;

/* Appends variants that partition the pairs in `lefts` × `rights`. */
void forest_add_variants(const Forest *forest, Phone phone, WordPosition word_position, const PhoneSet *lefts,
                         const PhoneSet *rights, PhoneVariants *variants);

#endif
