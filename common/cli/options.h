/* Program start and exit: parses the command line against the option table and generates --help. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "table/options.h"

typedef struct {
    long low, high;
} Range;

/* Numeric defaults.  These are macros so that --help can show them. */
#define DEFAULT_ITERATIONS 1000
#define DEFAULT_LENGTH 100
#define DEFAULT_LEVEL 0.95
#define DEFAULT_FALSE_ALARM_RATE 0.0005
#define DEFAULT_HALF_LIFE 2000
#define DEFAULT_MIN_COUNT 100
#define DEFAULT_LM_WEIGHT 12
#define DEFAULT_WORD_PENALTY 0

/* The member for an absent option is false, null, empty, UNSET or NaN, according to its type. */
typedef struct {
    StringList files, model;
    TableOptions table;
    /* Output. */
    const char *output, *draw, *coordinates;
    bool bare, pass, rows, score, segments, bed, trellis, stats, dot, svg, verbose;
    long ahead, lag, bin_size;
    /* Uncertainty. */
    long nbest, samples, bootstrap;
    double level;
    bool residuals;
    /* Monitoring. */
    const char *checkpoint;
    double false_alarm_rate, half_life, prior_weight;
    bool alarms_only, fail_on_alarm;
    /* Training. */
    Range states;
    const char *covariance, *topology, *start, *duration, *fix;
    long mixtures, iterations, restarts, folds, seed, min_rows;
    double tolerance, param_tolerance, pseudocount, var_floor, unlabeled_weight;
    bool independent, mahalanobis;
    /* The design. */
    const char *covariates, *transition_covariates, *time, *trials, *zero_inflated;
    long order;
    bool shared_coefficients, degrees;
    /* Sampling. */
    long length, sequences;
    const char *template;
    /* Speech. */
    const char *corpus, *lexicon, *text, *questions, *lm, *reference;
    const char *format, *output_directory;
    long leaves, bandwidth;
    double min_count, lm_weight, word_penalty, beam, min_score;
    bool isolated, words, scores, live;
    /* Applied by program_start(). */
    long threads, memory;
    bool strict, quiet, help, version;
} Options;

/* Lists of long option names, for Program.options. */
#define TABLE_OPTIONS                                                                                \
    " fields sequence blank-lines split-repeats any-order fasta header no-header delimiter decimal " \
    "interleaved skip comment na "
#define FILTER_OPTIONS " model" TABLE_OPTIONS "keep-going "
#define TRAINER_OPTIONS " model" TABLE_OPTIONS "weights pass min-rows seed verbose "

typedef struct {
    const char *name;
    const char *operands; /* such as "[FILE...]"; null if the program takes none */
    const char *purpose;  /* one line */
    const char *options;  /* long names, in addition to the options that every program has */
    const char *example;
    bool several_models; /* whether -m may be repeated */
} Program;

/* Parses the command line, then configures diagnostics, threads, the memory limit and the output. */
const Options *program_start(const Program *program, int argc, char **argv);

/* Closes the output and returns the exit status: `return program_finish();`. */
int program_finish(void);

#endif
