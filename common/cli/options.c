/* The command-line parser and the --help text. */
#include "cli/options.h"

#include "base/memory.h"
#include "base/output.h"
#include "base/thread_pool.h"
#include "cli/option_table.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <strings.h>

#define COMMON_OPTIONS "output strict threads memory quiet help version"

enum { HELP_INDENT = 27, HELP_WIDTH = 80 };

static const Program *current_program;
static Options options;

static bool list_contains(const char *list, StringView word, const char *separators)
{
    while (list && *(list += strspn(list, separators))) {
        const size_t length = strcspn(list, separators);
        if (view_equals((StringView){list, length}, word))
            return true;
        list += length;
    }
    return false;
}

static bool is_supported(const Option *option)
{
    const StringView name = view_of(option->name);
    return list_contains(current_program->options, name, " ") || list_contains(COMMON_OPTIONS, name, " ");
}

static void *get_member(const Option *option)
{
    return (char *)&options + option->offset;
}

static void reset_member(const Option *option)
{
    if (option->type == OPTION_INTEGER || option->type == OPTION_SIZE)
        *(long *)get_member(option) = UNSET;
    else if (option->type == OPTION_RANGE)
        *(Range *)get_member(option) = (Range){UNSET, UNSET};
    else if (option->type == OPTION_REAL)
        *(double *)get_member(option) = NAN;
}

static void append_string(StringList *words, const char *word)
{
    words->items = resize(words->items, words->count + 1, sizeof *words->items);
    words->items[words->count++] = word;
}

[[noreturn]] static void reject_value(const Option *option, const char *value, const char *expected)
{
    die_usage("--%s takes %s, not '%s'", option->name, expected, value);
}

static void check_bounds(const Option *option, const char *value, double number)
{
    if (number < option->minimum)
        die_usage("--%s must be at least %.15g, not '%s'", option->name, option->minimum, value);
    if (number > option->maximum)
        die_usage("--%s must be at most %.15g, not '%s'", option->name, option->maximum, value);
}

static double parse_real(const Option *option, const char *value)
{
    char *end;
    const double number = strtod(value, &end);
    if (end == value || *end || isnan(number))
        reject_value(option, value, "a number");
    check_bounds(option, value, number);
    return number;
}

/* Parses the substring of `value` from `start` to `stop`.  Exponent notation, such as 1e6, is accepted. */
static long parse_integer(const Option *option, const char *value, const char *start, const char *stop)
{
    char *end;
    const double number = strtod(start, &end);
    if (end == start || end != stop || number != floor(number))
        reject_value(option, value, option->type == OPTION_RANGE ? "an integer or LOW:HIGH" : "an integer");
    check_bounds(option, value, number);
    const long exact = strtol(start, &end, 10);
    return end == stop ? exact : (long)number;
}

static Range parse_range(const Option *option, const char *value)
{
    const char *colon = strchr(value, ':'), *end = value + strlen(value);
    const long low = parse_integer(option, value, value, colon ? colon : end);
    const long high = colon ? parse_integer(option, value, colon + 1, end) : low;
    if (high < low)
        reject_value(option, value, "LOW:HIGH with LOW <= HIGH");
    return (Range){low, high};
}

static long parse_size(const Option *option, const char *value)
{
    static const char units[] = "KMGT";
    char *end;
    double bytes = strtod(value, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : nullptr;
    if (unit) {
        bytes = ldexp(bytes, 10 * (int)(unit - units + 1));
        end++;
    }
    if (!(bytes >= option->minimum) || (*end && strcasecmp(end, "B") != 0 && strcasecmp(end, "iB") != 0))
        reject_value(option, value, "a size such as 512M or 4G");
    return (long)fmin(bytes, option->maximum);
}

static void check_choices(const Option *option, const char *value)
{
    const char *rest = value;
    do {
        StringView word = {rest, strcspn(rest, option->type == OPTION_CHOICES ? "," : "")};
        rest += word.length;
        for (const char *at = word.bytes; option->type == OPTION_CHOICES && at < rest; at++)
            if (*at == '=') /* the choice of a NAME=CHOICE pair */
                word = (StringView){at + 1, (size_t)(rest - at - 1)};
        if (!list_contains(option->choices, word, ", "))
            die_usage("--%s has no choice '%.*s'; choose from %s", option->name, VIEW_ARGS(word),
                      option->choices);
    } while (*rest++);
}

static const char *parse_text(const Option *option, const char *value)
{
    if (option->choices)
        check_choices(option, value);
    if (option->type != OPTION_CHARACTER)
        return value;
    if (strcmp(value, "\\t") == 0 || strcmp(value, "tab") == 0)
        return "\t";
    if (strcmp(value, "space") == 0)
        return " ";
    if (strlen(value) != 1 || strchr("\n\r\"", *value))
        reject_value(option, value, "one character, such as ',' or '\\t'");
    return value;
}

static void store_value(const Option *option, const char *value)
{
    if (!value || (!*value && option->type != OPTION_ANY_TEXT))
        die_usage("--%s requires a value, as in --%s %s", option->name, option->name, option->placeholder);
    switch (option->type) {
    case OPTION_STRING_LIST:
        append_string(get_member(option), value);
        break;
    case OPTION_INTEGER:
        *(long *)get_member(option) = parse_integer(option, value, value, value + strlen(value));
        break;
    case OPTION_SIZE:
        *(long *)get_member(option) = parse_size(option, value);
        break;
    case OPTION_RANGE:
        *(Range *)get_member(option) = parse_range(option, value);
        break;
    case OPTION_REAL:
        *(double *)get_member(option) = parse_real(option, value);
        break;
    default:
        *(const char **)get_member(option) = parse_text(option, value);
    }
}

typedef struct {
    char **rest;  /* the unread arguments, null-terminated */
    Buffer given; /* the long names of the parsed options, separated by spaces */
} Parser;

/* Looks up a long name if `dashes` is "--" and a letter if it is "-", and records the option as given. */
static const Option *find_option(Parser *parser, const char *dashes, StringView name)
{
    for (const Option *option = option_table; option->name; option++)
        if ((dashes[1] ? view_is(name, option->name) : *name.bytes == option->letter) &&
            is_supported(option)) {
            buffer_printf(&parser->given, " %s", option->name);
            return option;
        }
    die_usage("unknown option '%s%.*s'; see '%s --help'", dashes, VIEW_ARGS(name), current_program->name);
}

static void parse_long_option(Parser *parser, const char *word)
{
    const size_t length = strcspn(word, "=");
    const Option *option = find_option(parser, "--", (StringView){word, length});
    if (option->type != OPTION_FLAG)
        store_value(option, word[length] ? word + length + 1 : *parser->rest++);
    else if (word[length])
        die_usage("--%s takes no value", option->name);
    else
        *(bool *)get_member(option) = true;
}

static void parse_short_options(Parser *parser, const char *letters)
{
    for (; *letters; letters++) {
        const Option *option = find_option(parser, "-", (StringView){letters, 1});
        if (option->type != OPTION_FLAG) {
            store_value(option, letters[1] ? letters + 1 : *parser->rest++);
            return;
        }
        *(bool *)get_member(option) = true;
    }
}

static void check_constraints(const char *given)
{
    for (const OptionPair *pair = dependency_table; pair->first; pair++)
        if (list_contains(given, view_of(pair->first), " ") &&
            !list_contains(given, view_of(pair->second), " "))
            die_usage("--%s requires --%s", pair->first, pair->second);
    for (const OptionPair *conflict = conflict_table; conflict->first; conflict++)
        if (list_contains(given, view_of(conflict->first), " ") &&
            list_contains(given, view_of(conflict->second), " "))
            die_usage("--%s and --%s are mutually exclusive", conflict->first, conflict->second);
    if (options.model.count > 1 && !current_program->several_models)
        die_usage("--model is given %zu times; give it once", options.model.count);
    if (options.files.count && !current_program->operands)
        die_usage("'%s' is not an option; see '%s --help'", options.files.items[0], current_program->name);
}

static void parse_arguments(char **arguments)
{
    Parser parser = {.rest = arguments};
    for (const Option *option = option_table; option->name; option++)
        reset_member(option);
    for (bool only_files = false; *parser.rest;) {
        const char *word = *parser.rest++;
        if (only_files || word[0] != '-' || !word[1])
            append_string(&options.files, word);
        else if (word[1] != '-')
            parse_short_options(&parser, word + 1);
        else if (word[2])
            parse_long_option(&parser, word + 2);
        else
            only_files = true;
    }
    if (options.bed) {
        options.segments = true;
        options.table.implied_sequence = "chrom";
        buffer_printf(&parser.given, " segments");
    }
    if (!options.help && !options.version)
        check_constraints(parser.given.bytes);
    free(parser.given.bytes);
}

/* Appends `words` to the line that starts at offset `line`, wrapping at HELP_WIDTH. */
static void append_wrapped(Buffer *out, size_t line, const char *words)
{
    while (*words) {
        const int length = (int)strcspn(words, " ");
        if (out->length - line + (size_t)length >= HELP_WIDTH) {
            buffer_add(out, view_of("\n"));
            line = out->length;
        }
        buffer_printf(out, "%*s%.*s", MAX(1, HELP_INDENT - (int)(out->length - line)), "", length, words);
        words += length + (words[length] == ' ');
    }
    buffer_add(out, view_of("\n"));
}

static void append_option_help(Buffer *out, const Option *option)
{
    const size_t line = out->length;
    if (option->letter)
        buffer_printf(out, "  -%c, --%s", option->letter, option->name);
    else
        buffer_printf(out, "      --%s", option->name);
    if (option->placeholder)
        buffer_printf(out, " %s", option->placeholder);
    Buffer words = {};
    buffer_printf(&words, "%s", option->help);
    if (option->choices)
        buffer_printf(&words, ": %s", option->choices);
    if (option->type == OPTION_STRING_LIST && current_program->several_models)
        buffer_printf(&words, "; repeat the option to compare models");
    if (option->default_text)
        buffer_printf(&words, " (default: %s)", option->default_text);
    append_wrapped(out, line, words.bytes);
    free(words.bytes);
}

static void write_help(void)
{
    Buffer out = {};
    buffer_printf(&out, "usage: %s [OPTION...]%s%s\n%s\n\n", current_program->name,
                  current_program->operands ? " " : "",
                  current_program->operands ? current_program->operands : "", current_program->purpose);
    for (const Option *option = option_table; option->name; option++)
        if (is_supported(option))
            append_option_help(&out, option);
    if (current_program->example)
        buffer_printf(&out, "\nexample: %s\n", current_program->example);
    buffer_printf(&out, "See 'man %s', and 'man 7 hmm' for the whole suite.\n", current_program->name);
    output_drain(&out);
    free(out.bytes);
}

const Options *program_start(const Program *program, int argc, char **argv)
{
    static Program program_copy;
    program_copy = *program;
    current_program = &program_copy;
    diag_setup(program->name, false, false);
    parse_arguments(argv + (argc > 0));
    if (options.help || options.version) {
        if (options.help) {
            write_help();
        } else {
            output_write(view_of(program->name));
            output_write(view_of(" " HMM_VERSION "\n"));
        }
        exit(program_finish());
    }
    diag_setup(program->name, options.quiet, options.strict);
    progress_enable(!options.quiet && !options.verbose);
    if (options.threads != UNSET)
        pool_set_threads((size_t)options.threads);
    if (options.memory != UNSET)
        memory_set_limit((size_t)options.memory);
    output_open(options.output);
    if (options.stats)
        output_mark_started();
    if (strstr(program->options, FILTER_OPTIONS))
        output_mark_pipe_started();
    return &options;
}

int program_finish(void)
{
    const uint64_t rejected = get_rejected_row_count();
    progress_clear();
    if (rejected && output_is_temporary())
        die_at((SourceLocation){options.output, 0},
               "not written, because of %" PRIu64 " invalid row%s; redirect stdout to keep the output",
               rejected, rejected == 1 ? "" : "s");
    output_close();
    return rejected ? 1 : 0;
}
