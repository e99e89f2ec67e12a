#include "speech/train/tree_growth.h"

/* A leaf that may be split.  Its triphones are members[first] up to members[end]. */
typedef struct {
    size_t first, end;
    int position, depth;
    Question question; /* of the best split */
} SplitCandidate;

typedef struct {
    Forest *forest;
    const TriphoneStatistics *statistics;
    TreeGrowthConfig config;
    const TriphoneMoments **members;
    SplitCandidate *candidates;
    NodeStatistics *sums;
    size_t candidate_capacity, sums_capacity;
    Moments *moments_by_value;
} TreeBuilder;

static void find_best_question(TreeBuilder *builder, ContextField field, SplitCandidate *candidate,
                               NodeStatistics *sums)
{
    const double *floors = builder->statistics->floors,
                 parent_loglik = moments_compute_loglik(&sums->moments, floors);
    const double min_frames = MAX(builder->config.min_frames, 1);
    PhoneSet values = {{}};
    for (size_t i = candidate->first; i < candidate->end; i++) {
        const unsigned value = builder->members[i]->triphone.context[field];
        if (!phone_set_has(&values, value))
            builder->moments_by_value[value] = (Moments){{}, {}};
        phone_set_add(&values, value);
        moments_add(&builder->moments_by_value[value], &builder->members[i]->states[candidate->position]);
    }
    const size_t classes =
        field == CONTEXT_WORD_POSITION ? WORD_POSITION_CLASS_COUNT : builder->forest->classes.count;
    for (Question question = {field, 0}; (size_t)question.class < classes; question.class++) {
        Moments yes = {{}, {}};
        Triphone triphone = {};
        FOR_EACH_PHONE (value, &values) {
            triphone.context[field] = (uint8_t)value;
            if (forest_test_question(builder->forest, question, triphone))
                moments_add(&yes, &builder->moments_by_value[value]);
        }
        if (moments_get_count(&yes) < min_frames ||
            moments_get_count(&sums->moments) - moments_get_count(&yes) < min_frames)
            continue;
        const Moments no = moments_subtract(&sums->moments, &yes);
        const double gain =
            moments_compute_loglik(&yes, floors) + moments_compute_loglik(&no, floors) - parent_loglik;
        /* The margin makes the first of several equivalent questions win, regardless of rounding. */
        if (gain > sums->gain * (1 + 1e-9)) {
            sums->gain = gain;
            candidate->question = question;
        }
    }
}

static uint32_t add_candidate(TreeBuilder *builder, SplitCandidate candidate, bool may_split)
{
    NodeStatistics sums = {};
    for (size_t i = candidate.first; i < candidate.end; i++) {
        moments_add(&sums.moments, &builder->members[i]->states[candidate.position]);
        sums.visits += builder->members[i]->visits;
    }
    for (ContextField field = 0; field < CONTEXT_FIELD_COUNT && may_split && candidate.depth < MAX_TREE_DEPTH;
         field++)
        find_best_question(builder, field, &candidate, &sums);
    const uint32_t node = forest_add_leaf(builder->forest, 0);
    builder->candidates =
        reserve(builder->candidates, &builder->candidate_capacity, node + 1, sizeof candidate);
    builder->sums = reserve(builder->sums, &builder->sums_capacity, node + 1, sizeof sums);
    builder->candidates[node] = candidate;
    builder->sums[node] = sums;
    return node;
}

static void split_node(TreeBuilder *builder, size_t node)
{
    SplitCandidate yes = builder->candidates[node];
    const Question question = yes.question;
    yes.depth++;
    SplitCandidate no = yes;
    for (size_t i = no.first; i < no.end; i++)
        if (forest_test_question(builder->forest, question, builder->members[i]->triphone)) {
            const TriphoneMoments *member = builder->members[i];
            builder->members[i] = builder->members[no.first];
            builder->members[no.first++] = member;
        }
    yes.end = no.first;
    TreeNode inner = {.question = question};
    inner.yes = add_candidate(builder, yes, true);
    inner.no = add_candidate(builder, no, true);
    builder->forest->nodes[node] = inner;
}

static void create_roots(TreeBuilder *builder, size_t phones)
{
    const TriphoneStatistics *statistics = builder->statistics;
    size_t member_count = 0;
    for (size_t phone = 0; phone < phones; phone++)
        for (int position = 0; position < PHONE_STATES; position++) {
            const size_t first = member_count;
            for (size_t i = 0; i < statistics->count; i++)
                if (statistics->items[i].triphone.phone == phone)
                    builder->members[member_count++] = &statistics->items[i];
            builder->forest->roots[phone][position] = add_candidate(
                builder, (SplitCandidate){.first = first, .end = member_count, .position = position},
                phone != SILENCE);
        }
}

NodeStatistics *forest_grow(Forest *forest, size_t phones, const TriphoneStatistics *statistics,
                            TreeGrowthConfig config)
{
    TreeBuilder builder = {.forest = forest,
                           .statistics = statistics,
                           .config = config,
                           .members = allocate(statistics->count * PHONE_STATES, sizeof(TriphoneMoments *)),
                           .moments_by_value = allocate(MAX_PHONES, sizeof(Moments))};
    create_roots(&builder, phones);
    for (size_t leaves = phones * PHONE_STATES; leaves < config.max_leaves; leaves++) {
        size_t best = forest->count;
        double best_gain = config.min_gain;
        for (size_t node = 0; node < forest->count; node++)
            if (forest->nodes[node].is_leaf && builder.sums[node].gain > best_gain)
                best_gain = builder.sums[best = node].gain;
        if (best == forest->count)
            break;
        split_node(&builder, best);
    }
    free(builder.members);
    free(builder.moments_by_value);
    free(builder.candidates);
    return builder.sums;
}
