#include "speech/train/phone_classes.h"

#include "speech/model/arpabet.h"

#include <math.h>
#include <stdio.h>

enum { MAX_CLASSES = 10000 };

typedef struct {
    const SymbolTable *phones;
    PhoneClasses *classes;
    NameList unknown;
    bool has_known;
} ClassReader;

/* `cells` holds a class name and its phones. */
static void add_class(void *entry, const StringView *cells, SourceLocation location)
{
    ClassReader *reader = entry;
    PhoneSet set = {{}};
    for (StringView rest = cells[1], member; split_next_word(&rest, &member);) {
        const Symbol phone = find_phone(reader->phones, member);
        if (phone == NO_SYMBOL)
            name_list_add(&reader->unknown, member);
        else
            phone_set_add(&set, (unsigned)phone);
        reader->has_known |= phone != NO_SYMBOL;
    }
    phone_classes_add(reader->classes, cells[0], &set);
    if (reader->classes->count > MAX_CLASSES)
        die_at(location, "more than the limit of %d classes", MAX_CLASSES);
}

void phone_classes_read(const char *path, const SymbolTable *phones, PhoneClasses *classes)
{
    ClassReader reader = {.phones = phones, .classes = classes};
    phone_list_visit(path, "name", add_class, &reader);
    if (!reader.has_known)
        die_at((SourceLocation){path, 0},
               "it names none of the model's phones; write a name and its phones on each line");
    if (reader.unknown.count)
        notice("%s: phones that the model lacks are ignored: %s", path, reader.unknown.shown);
}

typedef struct {
    PhoneSet phones;
    Moments moments;
    double loglik;
} Cluster;

static double compute_merge_loss(const Cluster *a, const Cluster *b, const double *floors)
{
    Moments merged = a->moments;
    moments_add(&merged, &b->moments);
    return a->loglik + b->loglik - moments_compute_loglik(&merged, floors);
}

/* Creates one cluster for each phone that has frames, with its moments at `position`. */
static size_t initialize_clusters(const TriphoneStatistics *statistics, int position, Cluster *clusters)
{
    size_t count = 0;
    for (const TriphoneMoments *entry = statistics->items; entry < statistics->items + statistics->count;
         entry++)
        moments_add(&clusters[entry->triphone.phone].moments, &entry->states[position]);
    for (unsigned phone = 0; phone < MAX_PHONES; phone++) {
        const Moments moments = clusters[phone].moments;
        if (moments_get_count(&moments) > 0)
            clusters[count++] =
                (Cluster){phone_set_of(phone), moments, moments_compute_loglik(&moments, statistics->floors)};
    }
    return count;
}

/* Agglomerative clustering: repeatedly merges the two clusters that lose the least likelihood.  Each merge
 * defines a class. */
static void add_clusters(const TriphoneStatistics *statistics, int position, PhoneClasses *classes)
{
    static const char *const prefixes[PHONE_STATES] = {"start", "middle", "end"};
    Cluster *clusters = allocate(MAX_PHONES, sizeof *clusters);
    for (size_t count = initialize_clusters(statistics, position, clusters), merge_number = 1; count > 2;
         merge_number++) {
        size_t first = 0, second = 1;
        double min_loss = INFINITY;
        for (size_t a = 0; a < count; a++)
            for (size_t b = a + 1; b < count; b++) {
                const double loss = compute_merge_loss(&clusters[a], &clusters[b], statistics->floors);
                if (loss < min_loss) {
                    min_loss = loss;
                    first = a;
                    second = b;
                }
            }
        moments_add(&clusters[first].moments, &clusters[second].moments);
        clusters[first].loglik += clusters[second].loglik - min_loss;
        phone_set_merge(&clusters[first].phones, &clusters[second].phones);
        clusters[second] = clusters[--count];
        char name[40];
        snprintf(name, sizeof name, "%s-alike-%zu", prefixes[position], merge_number);
        phone_classes_add(classes, view_of(name), &clusters[first].phones);
    }
    free(clusters);
}

void phone_classes_add_defaults(const SymbolTable *phones, const TriphoneStatistics *statistics,
                                PhoneClasses *classes)
{
    if (arpabet_contains_all(phones))
        arpabet_add_classes(phones, classes);
    else
        for (int position = 0; position < PHONE_STATES; position++)
            add_clusters(statistics, position, classes);
    for (unsigned phone = 0; phone < symbol_table_count(phones); phone++) {
        const PhoneSet singleton = phone_set_of(phone);
        phone_classes_add(classes, symbol_table_name(phones, (Symbol)phone), &singleton);
    }
}
