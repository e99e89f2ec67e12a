/* What the name of a column suggests about its contents. */
#ifndef TABLE_DETECT_COLUMN_NAME_H
#define TABLE_DETECT_COLUMN_NAME_H

typedef enum {
    NAME_RESULT,      /* appended by a program of this suite */
    NAME_PROBABILITY, /* a result, or an observation such as p_rain */
    NAME_LABEL,
    NAME_IDENTIFIER,
    NAME_CODE,
    NAME_KEY, /* an identifier if its values are unique, or an observation such as lipid */
    NAME_TIMESTAMP,
    NAME_CALENDAR, /* a unit of time, such as month */
    NAME_TIME,     /* a time or position, or an observation such as reaction_time */
    NAME_END,      /* of an interval */
    NAME_OTHER,
} NameClass;

/* Whether the snake_case form of `name` matches one of the comma-separated glob `patterns`. */
bool match_column_name(const char *name, const char *patterns);
NameClass classify_column_name(const char *name);

/* Whether whole numbers under such a name are labels or codes rather than quantities. */
static inline bool is_nominal_name(NameClass name_class)
{
    return name_class == NAME_LABEL || name_class == NAME_IDENTIFIER || name_class == NAME_CODE;
}

static inline bool is_time_name(NameClass name_class)
{
    return name_class >= NAME_CALENDAR && name_class <= NAME_END;
}

#endif
