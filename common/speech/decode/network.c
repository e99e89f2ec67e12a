#include "speech/decode/network.h"

typedef struct {
    uint32_t first, count;
} NodeRange;

/* Identifies a phone node group that several words can share. */
typedef struct {
    uint32_t parent; /* the junction before an inner phone; 0 for any other */
    Triphone triphone;
} PhoneKey;

typedef struct {
    Network *network;
    const Forest *forest;
    size_t phones;
    PhoneSet lefts, rights; /* the possible contexts before and after a word */
    /* Of NodeRange, keyed by PhoneKey: a phone's variants.  Unless it ends a word, the next node is its
     * junction. */
    KeyedArray shared;
    PhoneVariants variants;
} NetworkBuilder;

static uint32_t add_node(Network *network, const State *states)
{
    network->nodes = reserve(network->nodes, &network->capacity, network->count + 1, sizeof(NetworkNode));
    NetworkNode *node = &network->nodes[network->count];
    *node = (NetworkNode){.links = NO_LINK};
    if (states)
        memcpy(node->states, states, sizeof node->states);
    return (uint32_t)network->count++;
}

static void add_link(Network *network, uint32_t from, NodeRange to, Symbol word)
{
    int32_t *head = &network->nodes[from].links;
    Link *latest = *head == NO_LINK ? nullptr : &network->links[*head];
    if (latest && latest->word == word && latest->first + latest->count == to.first) {
        latest->count += to.count;
        return;
    }
    network->links = reserve(network->links, &network->link_capacity, network->link_count + 1, sizeof(Link));
    network->links[network->link_count] = (Link){to.first, to.count, word, *head};
    *head = (int32_t)network->link_count++;
}

/* The first nodes are the word boundary junctions, one for each pair of phones. */
static uint32_t get_boundary_node(const NetworkBuilder *builder, unsigned left, unsigned right)
{
    return (uint32_t)(left * builder->phones + right);
}

/* Adds the variants of a phone with their outgoing links and, unless the phone ends a word, their incoming
 * links. */
static NodeRange add_phone_nodes(NetworkBuilder *builder, PhoneKey key)
{
    Network *network = builder->network;
    const Triphone triphone = key.triphone;
    const WordPosition word_position = triphone.context[CONTEXT_WORD_POSITION];
    const bool is_last = is_word_end(word_position);
    const PhoneSet lefts =
        word_position == WORD_INITIAL ? builder->lefts : phone_set_of(triphone.context[CONTEXT_LEFT]);
    const PhoneSet rights = is_last ? builder->rights : phone_set_of(triphone.context[CONTEXT_RIGHT]);
    builder->variants.count = 0;
    forest_add_variants(builder->forest, triphone.phone, word_position, &lefts, &rights, &builder->variants);
    const NodeRange range = {(uint32_t)network->count, (uint32_t)builder->variants.count};
    for (const PhoneVariant *variant = builder->variants.items;
         variant < builder->variants.items + range.count; variant++) {
        const uint32_t node = add_node(network, variant->states);
        if (word_position == WORD_INITIAL)
            FOR_EACH_PHONE (left, &variant->lefts)
                add_link(network, get_boundary_node(builder, left, triphone.phone), (NodeRange){node, 1},
                         NO_SYMBOL);
        FOR_EACH_PHONE (right, &variant->rights) {
            const uint32_t after =
                is_last ? get_boundary_node(builder, triphone.phone, right) : range.first + range.count;
            add_link(network, node, (NodeRange){after, 1}, NO_SYMBOL);
        }
    }
    if (!is_last)
        add_node(network, nullptr);
    if (word_position == WORD_INTERNAL)
        add_link(network, key.parent, range, NO_SYMBOL);
    return range;
}

static NodeRange find_phone_nodes(NetworkBuilder *builder, uint32_t parent, Phone left, Phone phone,
                                  Phone right, WordPosition word_position)
{

    const PhoneKey key = {
        parent,
        {phone,
         {[CONTEXT_LEFT] = left, [CONTEXT_RIGHT] = right, [CONTEXT_WORD_POSITION] = (uint8_t)word_position}}};
    NodeRange *range = keyed_array_insert(&builder->shared, OBJECT_KEY(key), sizeof *range);
    if (!range->count)
        *range = add_phone_nodes(builder, key);
    return *range;
}

static void add_pronunciation(NetworkBuilder *builder, Pronunciation pronunciation, double lookahead)
{
    Network *network = builder->network;
    const Phone *phones = pronunciation.phones;
    const unsigned last = pronunciation.length - 1;
    if (last == 0) {
        FOR_EACH_PHONE (left, &builder->lefts)
            add_link(network, get_boundary_node(builder, left, phones[0]),
                     find_phone_nodes(builder, 0, (Phone)left, phones[0], SILENCE, WORD_SINGLETON),
                     pronunciation.word);
        return;
    }
    uint32_t junction = 0;
    for (unsigned i = 0; i < last; i++) {
        const NodeRange index = find_phone_nodes(builder, junction, i ? phones[i - 1] : SILENCE, phones[i],
                                                 phones[i + 1], get_word_position(i, pronunciation.length));
        junction = index.first + index.count;
        for (NetworkNode *node = &network->nodes[index.first]; node <= &network->nodes[junction]; node++) {
            node->lookahead = node->has_lookahead ? MAX(node->lookahead, lookahead) : lookahead;
            node->has_lookahead = true;
        }
    }
    add_link(network, junction,
             find_phone_nodes(builder, 0, phones[last - 1], phones[last], SILENCE, WORD_FINAL),
             pronunciation.word);
}

static uint32_t add_silence(NetworkBuilder *builder)
{
    State states[PHONE_STATES];
    for (unsigned position = 0; position < PHONE_STATES; position++)
        states[position] = forest_find_state(builder->forest, (Triphone){.phone = SILENCE}, position);
    const uint32_t node = add_node(builder->network, states);
    builder->network->nodes[node].is_silence = true;
    return node;
}

/* Silence may repeat.  An isolated word is followed by a separate silence that leads to no further word. */
static void add_silences(NetworkBuilder *builder, bool isolated)
{
    Network *network = builder->network;
    const uint32_t initial_silence = network->start = add_silence(builder);
    uint32_t final_silence = initial_silence, end = get_boundary_node(builder, SILENCE, SILENCE);
    add_link(network, initial_silence, (NodeRange){end, (uint32_t)builder->phones}, NO_SYMBOL);
    add_link(network, end, (NodeRange){initial_silence, 1}, NO_SYMBOL);
    if (isolated) {
        final_silence = add_silence(builder);
        end = add_node(network, nullptr);
        add_link(network, final_silence, (NodeRange){end, 1}, NO_SYMBOL);
        add_link(network, end, (NodeRange){final_silence, 1}, NO_SYMBOL);
    }
    network->nodes[end].is_final = true;
    for (unsigned left = 1; left < builder->phones; left++) {
        network->nodes[get_boundary_node(builder, left, SILENCE)].is_final = true;
        add_link(network, get_boundary_node(builder, left, SILENCE), (NodeRange){final_silence, 1},
                 NO_SYMBOL);
    }
}

Network *network_new(const SpeechModel *speech, const LanguageModel *lm, bool isolated)
{
    const Lexicon *lexicon = speech->lexicon;
    const Symbol entries = (Symbol)symbol_table_count(lexicon->entries);
    NetworkBuilder builder = {.network = allocate(1, sizeof(Network)),
                              .forest = &speech->forest,
                              .phones = symbol_table_count(speech->phones),
                              .lefts = phone_set_of(SILENCE),
                              .rights = phone_set_of(SILENCE)};
    for (Symbol entry = 0; entry < entries && !isolated; entry++) {
        const Pronunciation pronunciation = lexicon_get_entry(lexicon, entry);
        phone_set_add(&builder.lefts, pronunciation.phones[pronunciation.length - 1]);
        phone_set_add(&builder.rights, pronunciation.phones[0]);
    }
    for (size_t pair = 0; pair < builder.phones * builder.phones; pair++)
        add_node(builder.network, nullptr);
    add_silences(&builder, isolated);
    /* The most recently added link wins ties, so reverse order makes the first of two homophones win. */
    for (Symbol entry = entries; entry--;) {
        const Pronunciation pronunciation = lexicon_get_entry(lexicon, entry);
        if (lm_has_word(lm, pronunciation.word))
            add_pronunciation(&builder, pronunciation, lm_get_lookahead(lm, pronunciation.word));
    }
    keyed_array_clear(&builder.shared);
    free(builder.variants.items);
    return builder.network;
}

void network_free(Network *network)
{
    free(network->nodes);
    free(network->links);
    free(network);
}
