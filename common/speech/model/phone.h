/* Phones, phone sets and triphones. */
#ifndef SPEECH_MODEL_PHONE_H
#define SPEECH_MODEL_PHONE_H

#include <stdint.h>

typedef uint8_t Phone;

enum { SILENCE = 0, MAX_PHONES = 256, PHONE_STATES = 3 };
#define SILENCE_NAME "SIL"

/* The position of a phone in its word. */
typedef enum { WORD_INITIAL, WORD_INTERNAL, WORD_FINAL, WORD_SINGLETON } WordPosition;

/* The properties of a triphone that a tree question can test. */
typedef enum { CONTEXT_LEFT, CONTEXT_RIGHT, CONTEXT_WORD_POSITION, CONTEXT_FIELD_COUNT } ContextField;

typedef struct {
    Phone phone;
    uint8_t context[CONTEXT_FIELD_COUNT]; /* the left phone, the right phone and a WordPosition */
} Triphone;

typedef struct {
    uint64_t bits[MAX_PHONES / 64];
} PhoneSet;

static inline WordPosition get_word_position(unsigned index, unsigned length)
{
    if (index == 0)
        return length == 1 ? WORD_SINGLETON : WORD_INITIAL;
    return index + 1 == length ? WORD_FINAL : WORD_INTERNAL;
}

static inline bool is_word_start(WordPosition word_position)
{
    return word_position == WORD_INITIAL || word_position == WORD_SINGLETON;
}

static inline bool is_word_end(WordPosition word_position)
{
    return word_position == WORD_FINAL || word_position == WORD_SINGLETON;
}

static inline bool phone_set_has(const PhoneSet *set, unsigned member)
{
    return set->bits[member / 64] >> member % 64 & 1;
}

static inline void phone_set_add(PhoneSet *set, unsigned member)
{
    set->bits[member / 64] |= (uint64_t)1 << member % 64;
}

static inline void phone_set_merge(PhoneSet *set, const PhoneSet *other)
{
    for (unsigned i = 0; i < MAX_PHONES / 64; i++)
        set->bits[i] |= other->bits[i];
}

static inline PhoneSet phone_set_of(unsigned member)
{
    PhoneSet set = {{}};
    phone_set_add(&set, member);
    return set;
}

/* Returns the smallest member not below `from`, or MAX_PHONES. */
static inline unsigned phone_set_find_next(const PhoneSet *set, unsigned from)
{
    for (; from < MAX_PHONES; from = (from / 64 + 1) * 64) {
        const uint64_t remaining_bits = set->bits[from / 64] >> from % 64;
        if (remaining_bits)
            return from + (unsigned)__builtin_ctzll(remaining_bits);
    }
    return MAX_PHONES;
}

#define FOR_EACH_PHONE(member, set)                                          \
    for (unsigned member = phone_set_find_next(set, 0); member < MAX_PHONES; \
         member = phone_set_find_next(set, member + 1))

#endif
