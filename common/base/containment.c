/* A line-by-line subsequence test between two files. */
#include "base/containment.h"

#include "base/input.h"

static bool is_preserved(StringView original, StringView rewritten)
{
    const char *next = rewritten.bytes, *const end = next + rewritten.length;
    for (const char *c = original.bytes; c < original.bytes + original.length; c++)
        if (next < end && (*next == *c || (*next == '\t' && strchr(",;| ", *c))))
            next++;
        else if (*c != ' ' && *c != '"')
            return false;
    return next == end || (next > rewritten.bytes && (*next == '\t' || next[-1] == '\t'));
}

uint64_t find_lost_line(const char *original_path, bool starts_with_model, const char *rewritten_path)
{
    Input *const original = input_open_file(original_path), *const rewritten =
                                                                input_open_file(rewritten_path);
    StringView line, candidate;
    while (starts_with_model && input_read_line(original, &line) && !view_is(view_trim(line), "end"))
        continue;
    uint64_t lost_line = 0, blank_line = 0;
    const bool has_table = !starts_with_model || !input_is_exhausted(original);
    for (bool is_first = true; has_table && !lost_line && input_read_line(original, &line);) {
        if (!view_trim(line).length) {
            blank_line = is_first ? 0 : input_location(original).line;
            continue;
        }
        bool is_found = false;
        while (!is_found && input_read_line(rewritten, &candidate)) {
            blank_line = view_trim(candidate).length ? blank_line : 0;
            is_found = is_preserved(line, candidate);
        }
        lost_line = is_found ? blank_line : input_location(original).line;
        is_first = false;
    }
    input_close(original);
    input_close(rewritten);
    return lost_line;
}
