/* The declarations of all command-line options.  A new option needs a member of Options and a row. */
#ifndef CLI_OPTION_TABLE_H
#define CLI_OPTION_TABLE_H

#include "cli/options.h"

/* Each comment gives the type of the member of Options. */
typedef enum {
    OPTION_FLAG,        /* bool */
    OPTION_TEXT,        /* const char *, not empty */
    OPTION_ANY_TEXT,    /* const char *, possibly empty */
    OPTION_CHARACTER,   /* const char *, of one byte */
    OPTION_CHOICE,      /* const char *, one of `choices` */
    OPTION_CHOICES,     /* const char *, a comma-separated list of `choices` */
    OPTION_STRING_LIST, /* StringList, with one item for each occurrence */
    OPTION_INTEGER,     /* long */
    OPTION_SIZE,        /* long, in bytes */
    OPTION_RANGE,       /* Range */
    OPTION_REAL,        /* double */
} OptionType;

typedef struct {
    const char *name;
    char letter;
    OptionType type;
    size_t offset;           /* of the member in Options */
    const char *placeholder; /* for the value in --help */
    const char *help;
    const char *default_text; /* describes the default in --help */
    const char *choices;      /* separated by ", " */
    double minimum, maximum;
} Option;

/* Two long option names. */
typedef struct {
    const char *first, *second;
} OptionPair;

/* Each table ends with a zeroed row. */
extern const Option option_table[];
extern const OptionPair conflict_table[];   /* the two options are mutually exclusive */
extern const OptionPair dependency_table[]; /* the first option requires the second */

#endif
