#include "cli/option_table.h"

#include "base/limits.h"
#include "emission/registry.h"

#define AT(type, member) OPTION_##type, offsetof(Options, member)
#define WITHIN(low, high) .least = (low), .most = (high)
#define FROM(low) WITHIN(low, 1e18)
#define QUOTED(text) #text
#define SPELLED(number) QUOTED(number)
#define COMMA_THEN(name) ", " #name
#define FAMILY_NAMES (&EACH_FAMILY(COMMA_THEN)[sizeof ", " - 1])

/* In the order of --help. */
const Option option_table[] = {
    {"model", 'm', AT(WORDS, model), "FILE", .help = "the model; - is stdin", "the one before the table"},

    {"length", 'n', AT(WHOLE, length), "ROWS", .help = "rows in each sequence",
     SPELLED(DEFAULT_LENGTH) ", or until the model stops", FROM(1)},
    {"sequences", 0, AT(WHOLE, sequences), "S", .help = "how many sequences", "1", FROM(1)},
    {"rows", 0, AT(FLAG, rows), .help = "append each row's filtered probabilities and log-likelihood"},
    {"ahead", 0, AT(WHOLE, ahead), "H", .help = "forecast H rows past each sequence", WITHIN(1, 1e9)},
    {"score", 0, AT(FLAG, score), .help = "write only the log probability of each best path"},
    {"segments", 0, AT(FLAG, segments), .help = "write a row for each run of one state"},
    {"bed", 0, AT(FLAG, bed), .help = "write those runs as BED"},
    {"lag", 0, AT(WHOLE, lag), "N", .help = "decide each row within N more", "wait until certain", FROM(0)},
    {"trellis", 0, AT(FLAG, trellis), .help = "append the log forward and backward values too"},
    {"mahalanobis", 0, AT(FLAG, mahalanobis), .help = "measure distance by each state's covariance"},
    {"dot", 0, AT(FLAG, dot), .help = "write the state graph, for Graphviz"},
    {"svg", 0, AT(FLAG, svg), .help = "draw the model, and the table if there is one"},
    {"draw", 0, AT(TEXT, draw), "COLUMNS", .help = "the model's columns to draw", "the first 12"},

    {"corpus", 0, AT(TEXT, corpus), "FILE", .help = "table of utterances, with columns utt and path"},
    {"lexicon", 0, AT(TEXT, lexicon), "FILE", .help = "words and their phones", "the model's"},
    {"text", 0, AT(TEXT, text), "FILE", .help = "table of transcripts, with columns utt and text"},
    {"questions", 0, AT(TEXT, questions), "FILE", .help = "classes of phones",
     "ARPAbet's, else from the data"},
    {"leaves", 0, AT(WHOLE, leaves), "N", .help = "most tied states", "by the data", WITHIN(1, MAX_STATES)},
    {"min-count", 0, AT(REAL, min_count), "X", .help = "fewest frames in a tied state",
     SPELLED(DEFAULT_MIN_COUNT), FROM(0)},
    {"words", 0, AT(FLAG, words), .help = "write a row for each word, not each phone"},
    {"lm", 0, AT(TEXT, lm), "FILE", .help = "ARPA language model", "a loop over the lexicon's words"},
    {"isolated", 0, AT(FLAG, isolated), .help = "each utterance is one word"},
    {"lm-weight", 0, AT(REAL, lm_weight), "X", .help = "scale of the language model",
     SPELLED(DEFAULT_LM_WEIGHT), WITHIN(0, 1e6)},
    {"word-penalty", 0, AT(REAL, word_penalty), "X", .help = "cost of each word",
     SPELLED(DEFAULT_WORD_PENALTY), WITHIN(-1e6, 1e6)},
    {"beam", 0, AT(REAL, beam), "X", .help = "drop paths this far behind the best", "to suit the job",
     WITHIN(1e-6, 1e300)},
    {"reference", 0, AT(TEXT, reference), "FILE", .help = "transcripts to report word error against"},

    {"labels", 'l', AT(TEXT, table.labels), "COLUMN", .help = "the column that names each row's state"},
    {"independent", 0, AT(FLAG, independent), .help = "fit no transitions: a classifier"},
    {"states", 'k', AT(RANGE, states), "K", .help = "states or clusters; LOW:HIGH picks the lowest BIC",
     WITHIN(1, MAX_STATES)},
    {"mixtures", 'M', AT(WHOLE, mixtures), "M", .help = "Gaussians in each state", "the model's, else 1",
     WITHIN(1, MAX_COMPONENTS)},
    {"emission", 'e', AT(CHOICES, table.emission), "KINDS", .help = "for all fields, or each", "by the data",
     FAMILY_NAMES},
    {"covariance", 'c', AT(CHOICE, covariance), "KIND", .help = "shape", "the model's, else full",
     "full, diag, tied, spherical"},
    {"topology", 0, AT(CHOICE, topology), "KIND", .help = "allowed transitions", "full", "full, left-right"},
    {"iterations", 'i', AT(WHOLE, iterations), "N", .help = "stop after N steps",
     "as needed, at most " SPELLED(DEFAULT_ITERATIONS), WITHIN(0, 1e9)},
    {"tolerance", 't', AT(REAL, tolerance), "X",
     .help = "stop when log-likelihood per row gains less; 0 runs exactly N textbook steps",
     "by the size of the job", FROM(0)},
    {"param-tolerance", 0, AT(REAL, param_tolerance), "X", .help = "stop when no parameter moves more",
     FROM(0)},
    {"restarts", 'r', AT(WHOLE, restarts), "N", .help = "starting points to try", "by the data",
     WITHIN(0, 1e6)},
    {"seed", 0, AT(WHOLE, seed), "N", .help = "of the random numbers", "a constant", WITHIN(0, 9e18)},
    {"pseudocount", 0, AT(REAL, pseudocount), "X", .help = "add X to each count", "light smoothing", FROM(0)},
    {"var-floor", 0, AT(REAL, var_floor), "X", .help = "least variance", "by the data", WITHIN(0, 1e300)},
    {"fix", 0, AT(TEXT, fix), "LIST", .help = "freeze start, trans, emit or named states"},
    {"weights", 'w', AT(TEXT, table.weights), "COLUMN", .help = "row weights", "all 1"},
    {"min-rows", 0, AT(WHOLE, min_rows), "N", .help = "fail on fewer than N rows", FROM(0)},
    {"stats", 0, AT(FLAG, stats), .help = "write one step's statistics, for hmm-update"},
    {"pass", 'p', AT(FLAG, pass), .help = "after the model, write the table too"},

    {"fields", 'f', AT(TEXT, table.fields), "LIST", .help = "observation columns, by name, number or range"},
    {"sequence", 's', AT(TEXT, table.sequence), "COLUMN", .help = "a sequence starts where this changes",
     "seq"},
    {"blank-lines", 'b', AT(FLAG, table.blank_lines), .help = "a blank line ends a sequence"},
    {"fasta", 0, AT(FLAG, table.fasta), .help = "read FASTA, a row a letter"},
    {"header", 'H', AT(FLAG, table.header), .help = "the first row names the columns"},
    {"no-header", 0, AT(FLAG, table.no_header), .help = "the first row is data"},
    {"delimiter", 'd', AT(CHARACTER, table.delimiter), "C", .help = "the character between cells",
     "detected"},
    {"na", 0, AT(ANY_TEXT, table.na), "LIST", .help = "cells that are missing", "empty, NA, NaN"},
    {"keep", 0, AT(TEXT, table.keep), "COLUMNS", .help = "carry these columns into the table that is made"},
    {"bare", 0, AT(FLAG, bare), .help = "write only the new columns"},
    {"keep-going", 0, AT(FLAG, table.keep_going),
     .help = "report a bad row, treat it as missing, and exit 1 at the end"},

    {"output", 'o', AT(TEXT, output), "FILE", .help = "replace FILE, only on success", "stdout"},
    {"strict", 0, AT(FLAG, strict), .help = "fail on any warning"},
    {"threads", 'j', AT(WHOLE, threads), "N", .help = "threads", "the CPUs allowed", WITHIN(1, 4096)},
    {"memory", 0, AT(SIZE, memory), "SIZE", .help = "stay within SIZE, such as 512M",
     "half of what is allowed", FROM(1024)},
    {"quiet", 'q', AT(FLAG, quiet), .help = "drop notices, but not warnings"},
    {"verbose", 'v', AT(FLAG, verbose), .help = "log each iteration on stderr"},
    {"help", 'h', AT(FLAG, help), .help = "show this help"},
    {"version", 0, AT(FLAG, version), .help = "show the version"},
    {},
};

const Conflict conflict_table[] = {
    {"header", "no-header"},
    {"fasta", "header"},
    {"fasta", "delimiter"},
    {"fasta", "blank-lines"},
    {"rows", "ahead"},
    {"score", "segments"},
    {"score", "bed"},
    {"score", "lag"},
    {"dot", "svg"},
    {"stats", "pass"},
    {"independent", "topology"},
    {"isolated", "lm"},
    {},
};
