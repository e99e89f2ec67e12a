/* The emission interface.  An Emission covers one column, or all Gaussian columns, for every pdf.  A pdf is
 * the output distribution of one state or of a set of tied states.  The parameters of a pdf are one block of
 * doubles, and so are its statistics; only the family knows their layout. */
#ifndef EMISSION_EMISSION_H
#define EMISSION_EMISSION_H

#include "emission/design.h"
#include "emission/parameter_list.h"
#include "emission/records.h"
#include "emission/registry.h"
#include "emission/tile.h"
#include "math/random.h"
#include "table/table.h"

typedef enum {
    COVARIANCE_UNSET,
    COVARIANCE_FULL,
    COVARIANCE_DIAG,
    COVARIANCE_TIED,
    COVARIANCE_SPHERICAL
} Covariance;

/* The rules of the M-step.  Under any rules a probability of zero stays zero, and a pdf with no data is
 * unchanged. */
typedef struct {
    double pseudocount;       /* added to each possible event's count */
    double total_pseudocount; /* added to each distribution, divided evenly among its possible events */
    double min_probability;   /* of a possible event */
    bool estimate_other;      /* from the symbols seen once, wherever `other` is not zero */
    bool initializes;         /* the current parameters are not a starting point, so estimate from moments */
    const double *floors;     /* the minimum variance of each number column */
    bool fix_start, fix_transitions, fix_emissions;
    const bool *fixed_states; /* null, or for each state: its emission and outgoing transitions are frozen */
} UpdateRules;

static constexpr double MIN_VARIANCE = 1e-280;
static constexpr double MIN_TOTAL_WEIGHT = 1e-250; /* sums of less weight have lost digits to underflow */
static constexpr double FLOOR_MARGIN =
    1.001; /* a dispersion within this factor of its floor is at the floor */

static inline bool rules_freeze_emission(const UpdateRules *rules, size_t state)
{
    return rules->fix_emissions || (rules->fixed_states && rules->fixed_states[state]);
}

typedef struct EmissionFamily EmissionFamily;
typedef struct Distribution Distribution;

typedef struct {
    const EmissionFamily *family;
    const Column **columns;
    /* Each column's index among the numbers, or the symbols, of a row. */
    size_t *storage_indexes;
    size_t width; /* the number of columns */
    size_t pdf_count;
    double *parameters;
    /* The block of pdf p is parameters[offsets[p]] up to parameters[offsets[p + 1]]. */
    size_t *offsets;
    Covariance covariance; /* the structure that training estimates */
    /* Covariances are stored as matrices, not as variances. */
    bool has_matrices;
    const Design *design;
    const ColumnDesign *details; /* of columns[0] */
    TermList terms;              /* of the linear predictor; see emission/regression.h */
    double
        *coefficients; /* [pdf][coefficient_count]: of the terms, or the probabilities of a context model */
    size_t coefficient_count;
    bool needs_gradient;              /* the statistics must determine the gradient of the log-likelihood */
    SourceLocation origin;            /* for errors about the whole emission, while it is read from a file */
    Scratch cache, coefficient_cache; /* the values that prepare() derives */
} Emission;

typedef struct {
    double mean, variance;
} MeanVariance;

/* The arguments of an M-step, or of a traversal of the parameters that it estimates. */
typedef struct {
    const UpdateRules *rules;
    const bool *is_frozen;    /* of each pdf */
    const double *statistics; /* of all pdfs, in order; a traversal has them only under PARAMETERS_DESCRIBE */
} Estimation;

struct EmissionFamily {
    const char *name;
    /* For CELL_SYMBOL, a block starts with the probability of each symbol, then that of any other. */
    CellType cell_type;
    bool is_joint;                                 /* all columns of this family form one emission */
    const Distribution *(*get_distribution)(void); /* null unless the family is univariate */

    /* Builds and validates the parameters.  May complete the column, which is emission->columns[0]. */
    void (*read)(Emission *emission, Column *column, EmissionRecords *records);
    void (*write)(const Emission *emission, size_t pdf_id, StringView state, Buffer *out);
    /* Gives every pdf the same neutral parameters, with every event possible. */
    void (*reset)(Emission *emission);
    /* Optional.  Must follow any change to the parameters, before the functions below. */
    void (*prepare)(Emission *emission);

    /* Adds log p(cells | pdf) of each row to `scores`.  Missing cells are marginalized. */
    void (*score)(const Emission *emission, size_t pdf_id, Tile *tile, double *scores);
    /* Null for symbols.  See model_compute_tails(). */
    void (*compute_tails)(const Emission *emission, size_t pdf_id, size_t column, Tile *tile, double *below,
                          double *above);
    /* Given the inputs of a row or, if `numbers` is null, typical inputs.  For symbols, the moments of their
     * values if all are numbers, else of their ranks. */
    MeanVariance (*get_moments)(const Emission *emission, size_t pdf_id, size_t column, const double *numbers,
                                const Symbol *symbols);
    /* Optional.  Fills the table, as long as the pdf's block, that sample() takes. */
    void (*tabulate)(const Emission *emission, size_t pdf_id, double *table);
    /* Draws this emission's cells of a row, given the row's inputs.   */
    void (*sample)(const Emission *emission, size_t pdf_id, const double *table, Random *random,
                   double *numbers, Symbol *symbols);

    /* Statistics start at zero, and merge by addition. */
    size_t (*count_statistics)(const Emission *emission, size_t pdf_id);
    /* Must not access memory past the pdf's statistics, which another thread may be writing. */
    void (*accumulate)(const Emission *emission, size_t pdf_id, Tile *tile, const double *weights,
                       double *statistics);
    /* Optional.  If cancellation has made the statistics inaccurate, moves their center and returns true. */
    bool (*recenter)(Emission *emission, const double *statistics);
    void (*update)(Emission *emission, Estimation estimation); /* the M-step */
    /* Adds the parameters that update() estimates.  After an assignment, applies floors and ties. */
    void (*list_parameters)(Emission *emission, Estimation estimation, ParameterList *list);
};

#define DECLARE_FAMILY(name, cell_type) extern const EmissionFamily name##_family;
EACH_FAMILY(DECLARE_FAMILY)

extern const EmissionFamily *const emission_families[]; /* null-terminated */

const EmissionFamily *find_emission_family(StringView name); /* or null */
const EmissionFamily *column_get_family(const Column *column);
bool column_is_gaussian(const Column *column);
Covariance find_covariance(StringView name); /* or COVARIANCE_UNSET */
const char *covariance_get_name(Covariance covariance);

static inline double *emission_get_block(const Emission *emission, size_t pdf_id)
{
    return emission->parameters + emission->offsets[pdf_id];
}

static inline size_t emission_get_block_size(const Emission *emission, size_t pdf_id)
{
    return emission->offsets[pdf_id + 1] - emission->offsets[pdf_id];
}

/* Replaces the parameters by zeroed blocks of `unit_size` doubles times each pdf's entry in `unit_counts`
 * (null for 1 each). */
void emission_allocate_blocks(Emission *emission, size_t unit_size, const size_t *unit_counts);

void emission_allocate_coefficients(Emission *emission, size_t count); /* zeroed, for each pdf */

/* Fails unless records->entries[index] is of one of the two types. */
void emission_require_record_type(const Emission *emission, const EmissionRecords *records, size_t index,
                                  RecordType first_type, RecordType second_type);

#endif
