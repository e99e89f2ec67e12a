# What the tests of the filters and of the model file share.  Load it after common.

CASINO=$EXAMPLES/casino.model
export CASINO

# print_model RECORD...: a model with these records.
print_model() {
    printf '%s\n' 'model 1' "$@" end
}

# print_table ROW...: spaces become tabs.
print_table() {
    printf '%s\n' "$@" | tr ' ' '\t'
}

# repeat_line COUNT LINE
repeat_line() {
    head -n "$1" < <(yes "$2" 2>/dev/null)
}

# get_column NAME [FILE]: a column, less its header.
get_column() {
    awk -F '\t' -v name="$1" '
        NR > 1 { print $at; next }
        { for (i = 1; i <= NF; i++) if ($i == name) at = i }
        !at { print "no column " name > "/dev/stderr"; exit 1 }' "${2:--}"
}

# evaluate_expression EXPRESSION: awk's arithmetic, with the log density of a unit Gaussian as normal(z).
evaluate_expression() {
    awk "function normal(z) { return -z * z / 2 - log(8 * atan2(1, 1)) / 2 } BEGIN { printf \"%.17g\", $1 }"
}

# assert_column_near NAME FILE TOLERANCE EXPRESSION...: the column holds just these values.
assert_column_near() {
    local actual cell tolerance=$3
    mapfile -t actual < <(get_column "$1" "$2")
    shift 3
    [ "${#actual[@]}" -eq $# ]
    for cell in "${actual[@]}"; do
        assert_near "$cell" "$(evaluate_expression "$1")" "$tolerance"
        shift
    done
}

# assert_error STATUS PATTERN COMMAND...: it exits so, with one line on stderr that matches the glob.
assert_error() {
    local expected=$1 pattern=$2 status=0
    shift 2
    "$@" >rejected.out 2>rejected.err || status=$?
    # shellcheck disable=SC2053
    if [ "$status" -ne "$expected" ] || [ "$(wc -l <rejected.err)" -ne 1 ] || [[ $(<rejected.err) != $pattern ]]; then
        echo "expected exit $expected and '$pattern', got exit $status and: $(<rejected.err)"
        return 1
    fi
}

# Two unit Gaussians in a column x, at 0 and 10, and the given chain.
print_two_level_model() {
    print_model 'column x gaussian' "$@" 'mean low 1 0' 'var low 1 1' 'mean high 1 10' 'var high 1 1'
}

# A says only a and B only b, in a column c, and the given chain.
print_identity_model() {
    print_model 'column c categorical' "$@" 'emit A c a 1' 'emit B c b 1'
}

# Two states that are never left.  Both say "either"; only A says a, and only B b.
print_reducible_model() {
    print_model 'column c categorical' 'start A 0.6' 'start B 0.4' 'trans A A 1' 'trans B B 1' \
        'emit A c either 1/2' 'emit A c a 1/2' 'emit B c either 1/2' 'emit B c b 1/2'
}
