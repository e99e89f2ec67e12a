/* SymbolTable: a hash table with linear probing.  A slot stores a short name inline, so a lookup reads one
 * cache line. */
#include "base/cpu.h"
#include "base/memory.h"
#include "base/string.h"

enum { MAX_INLINE_BYTES = 8, INITIAL_SLOTS = 16, SMALL_TABLE_SLOTS = 4096 };

typedef struct {
    uint64_t key;             /* the bytes of a short name, or the hash of a long one */
    uint32_t length;          /* of the name */
    uint32_t symbol_plus_one; /* its symbol plus 1; 0 in an empty slot */
} Slot;

struct SymbolTable {
    Slot *slots;
    size_t mask;   /* slot count - 1 */
    uint64_t seed; /* varies from run to run, so that input cannot be built to cause collisions */
    Buffer names;
    size_t *starts; /* in `names`; count + 1 offsets */
    size_t count, capacity;
};

static inline uint64_t load_word(const char *bytes, size_t size)
{
    uint64_t word = 0;
    memcpy(&word, bytes, size);
    return word;
}

static inline uint64_t mix_bits(uint64_t word)
{
    const Uint128 product = (Uint128)word * 0x9e3779b97f4a7c15;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Overlapping loads cover every byte of a short name, and read none outside it. */
static inline uint64_t compute_key(uint64_t seed, StringView name)
{
    const char *const bytes = name.bytes;
    const size_t length = name.length;
    if (length < 4)
        return length ? load_word(bytes, 1) | load_word(bytes + length / 2, 1) << 8 |
                            load_word(bytes + length - 1, 1) << 16
                      : 0;
    if (length <= MAX_INLINE_BYTES)
        return load_word(bytes, 4) | load_word(bytes + length - 4, 4) << 32;
    uint64_t hash = seed;
    for (size_t index = 0; index + 8 < length; index += 8)
        hash = mix_bits(hash ^ load_word(bytes + index, 8));
    return hash ^ load_word(bytes + length - 8, 8);
}

uint64_t hash_view(StringView text, uint64_t seed)
{
    seed = mix_bits(seed + 1);
    return mix_bits(mix_bits(compute_key(seed, text) ^ seed) + text.length);
}

static inline size_t get_first_probe(const SymbolTable *symbols, uint64_t key, uint32_t length)
{
    return mix_bits(mix_bits(key ^ symbols->seed) + length) & symbols->mask;
}

static bool slot_has_name(const SymbolTable *symbols, const Slot *slot, StringView name)
{
    return memcmp(symbols->names.bytes + symbols->starts[slot->symbol_plus_one - 1], name.bytes,
                  name.length) == 0;
}

/* The slot that holds a name, or else the empty slot for it. */
static inline Slot *find_slot(const SymbolTable *symbols, StringView name, uint64_t key)
{
    for (size_t index = get_first_probe(symbols, key, (uint32_t)name.length);;
         index = (index + 1) & symbols->mask) {
        Slot *slot = &symbols->slots[index];
        if (!slot->symbol_plus_one ||
            (slot->key == key && slot->length == name.length &&
             (name.length <= MAX_INLINE_BYTES || slot_has_name(symbols, slot, name))))
            return slot;
    }
}

static void grow_table(SymbolTable *symbols)
{
    Slot *const old = symbols->slots;
    const size_t old_count = symbols->mask + 1;
    symbols->slots = allocate(2 * old_count, sizeof *old);
    symbols->mask = 2 * old_count - 1;
    for (const Slot *slot = old; slot < old + old_count; slot++) {
        if (!slot->symbol_plus_one)
            continue;
        size_t index = get_first_probe(symbols, slot->key, slot->length);
        while (symbols->slots[index].symbol_plus_one)
            index = (index + 1) & symbols->mask;
        symbols->slots[index] = *slot;
    }
    free(old);
}

SymbolTable *symbol_table_new(void)
{
    SymbolTable *symbols = allocate(1, sizeof *symbols);
    symbols->slots = allocate(INITIAL_SLOTS, sizeof *symbols->slots);
    symbols->mask = INITIAL_SLOTS - 1;
    symbols->seed = mix_bits((uintptr_t)symbols);
    symbols->starts = reserve(nullptr, &symbols->capacity, 1, sizeof *symbols->starts);
    symbols->starts[0] = 0;
    return symbols;
}

void symbol_table_free(SymbolTable *symbols)
{
    if (!symbols)
        return;
    free(symbols->slots);
    free(symbols->names.bytes);
    free(symbols->starts);
    free(symbols);
}

size_t symbol_table_count(const SymbolTable *symbols)
{
    return symbols->count;
}

Symbol symbol_table_add(SymbolTable *symbols, StringView name)
{
    const uint64_t key = compute_key(symbols->seed, name);
    Slot *slot = find_slot(symbols, name, key);
    if (slot->symbol_plus_one)
        return (Symbol)slot->symbol_plus_one - 1;
    if (symbols->count == INT32_MAX)
        die("more than %d distinct names", INT32_MAX);
    buffer_add(&symbols->names, name);
    buffer_add(&symbols->names, (StringView){"", 1});
    const size_t count = ++symbols->count;
    symbols->starts = reserve(symbols->starts, &symbols->capacity, count + 1, sizeof *symbols->starts);
    symbols->starts[count] = symbols->names.length;
    *slot = (Slot){key, (uint32_t)name.length, (uint32_t)count};
    /* A small table has a low load factor, because a mispredicted second probe dominates its lookup time. */
    if (count > symbols->mask / (symbols->mask < SMALL_TABLE_SLOTS ? 8 : 2))
        grow_table(symbols);
    return (Symbol)count - 1;
}

Symbol symbol_table_find(const SymbolTable *symbols, StringView name)
{
    return (Symbol)find_slot(symbols, name, compute_key(symbols->seed, name))->symbol_plus_one - 1;
}

void symbol_table_prefetch(const SymbolTable *symbols, StringView name)
{
    if (symbols->mask > SMALL_TABLE_SLOTS)
        __builtin_prefetch(&symbols->slots[get_first_probe(symbols, compute_key(symbols->seed, name),
                                                           (uint32_t)name.length)]);
}

StringView symbol_table_name(const SymbolTable *symbols, Symbol symbol)
{
    const size_t *start = &symbols->starts[symbol];
    return (StringView){symbols->names.bytes + start[0], start[1] - start[0] - 1};
}

Symbol symbol_table_add_hinted(SymbolTable *symbols, StringView name, Symbol hint)
{
    if ((size_t)hint < symbol_table_count(symbols) && view_equals(symbol_table_name(symbols, hint), name))
        return hint;
    return symbol_table_add(symbols, name);
}
