# Loaded by the trainers' tests, after common.

# generate_rows PROGRAM [SEED]: runs awk statements that may call uniform() and normal(), the same in every awk.
generate_rows() {
    awk -v state="${2:-1}" -v OFS='\t' -v OFMT=%.17g -v CONVFMT=%.17g '
        function uniform() { state = state * 48271 % 2147483647; return state / 2147483647 }
        function normal(r) { r = sqrt(-2 * log(uniform())); return r * cos(6.283185307179586 * uniform()) }
        BEGIN { uniform(); uniform(); '"$1"' }'
}

# get_record FILE FIELD...: the rest of the model record that starts with these fields, with spaces between.
get_record() {
    local file=$1 IFS=$'\t'
    shift
    awk -v key="$*"$'\t' 'index($0, key) == 1 { rest = substr($0, length(key) + 1); gsub(/\t/, " ", rest); print rest; found = 1 }
        END { exit !found }' "$file"
}

# assert_all_near "ACTUAL..." "EXPECTED..." TOLERANCE
assert_all_near() {
    local actual expected i
    read -ra actual <<<"$1"
    read -ra expected <<<"$2"
    [ "${#actual[@]}" -eq "${#expected[@]}" ] || return
    for i in "${!expected[@]}"; do
        assert_near "${actual[i]}" "${expected[i]}" "$3" || return
    done
}

# assert_same_model ONE OTHER TOLERANCE: the same records, info aside, with numbers equal to a relative tolerance.
assert_same_model() {
    paste -d '\n' <(grep -v '^info' "$1") <(grep -v '^info' "$2") | awk -F '\t' -v tolerance="$3" '
        NR % 2 { count = split($0, one); next }
        NF != count { bad = 1 }
        { for (i = 1; i <= NF; i++)
            if ($i != one[i] && ($i !~ /^-?[0-9]/ || ($i - one[i]) ^ 2 > tolerance ^ 2 * (1 + $i ^ 2))) { bad = 1; print $0 " has " one[i] } }
        END { exit bad || NR < 8 }'
}

# assert_at_least ACTUAL LEAST
assert_at_least() {
    awk 'BEGIN { if (ARGV[1] !~ /^-?[0-9]/ || ARGV[1] + 0 < ARGV[2] + 0) { print ARGV[1] " is below " ARGV[2]; exit 1 } }' "$1" "$2"
}

# score_table MODEL ARGUMENT...: the log-likelihood of a table, over all its sequences.
score_table() {
    hmm-forward -q -m "$@" | awk 'NR > 1 { total += $3 } END { printf "%.15g\n", total }'
}

# assert_model_scores MODEL ARGUMENT...: the model reads back, and scores its table as it says that it does.
assert_model_scores() {
    local total
    total=$(score_table "$@")
    assert_near "$total" "$(get_info loglik "$1")" "$(awk -v total="$total" 'BEGIN { print 1e-9 * (1 + (total < 0 ? -total : total)) }')"
}

count_states() {
    grep -c '^start' "$@"
}
