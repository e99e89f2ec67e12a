# awk -f compare.awk WANT GOT: succeeds if GOT is the output that a page shows.  A line `...` stands for any
# lines, and a run of blanks for any other.  Numbers of ten or more digits may differ in the seventh, as
# they do between one processor's vector instructions and another's.

function same_word(a, b) {
    if (a "" == b "")
        return 1
    return a ~ long_number && b ~ number && length(a) > 10 && (a - b) ^ 2 <= (1e-6 * a) ^ 2
}

function same_line(a, b,    left, right, count, i) {
    count = split(a, left)
    if (count != split(b, right))
        return 0
    for (i = 1; i <= count; i++)
        if (!same_word(left[i], right[i]))
            return 0
    return 1
}

function matches(i, j) {
    for (; i <= expected_count && expected[i] != "..."; i++)
        if (j > given || !same_line(expected[i], got[j++]))
            return 0
    if (i > expected_count)
        return j > given
    for (; j <= given + 1; j++)
        if (matches(i + 1, j))
            return 1
    return 0
}

BEGIN {
    number = "^-?[0-9]+(\\.[0-9]+)?(e[-+][0-9]+)?$"
    long_number = "^-?[0-9]+\\.[0-9]+(e[-+][0-9]+)?$"
    while ((getline line <ARGV[1]) > 0)
        expected[++expected_count] = line
    while ((getline line <ARGV[2]) > 0)
        got[++given] = line
    while (expected_count && expected[expected_count] == "")
        expected_count--
    while (given && got[given] == "")
        given--
    exit !matches(1, 1)
}
