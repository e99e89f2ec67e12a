#!/usr/bin/env bats
# Statistics of samples must lie within five standard errors of the model's.

load common
load filters

# assert_mean FILE CONDITION VALUE MEAN VARIANCE: of an awk expression, over the rows that meet the condition.
assert_mean() {
    local count mean
    read -r count mean < <(awk -F '\t' "
        NR > 1 && ($2) { count++; sum += ($3) }
        { last = \$NF }
        END { printf \"%d %.17g\\n\", count, sum / count }" "$1")
    [ "$count" -ge 500 ]
    assert_near "$mean" "$(evaluate_expression "$4")" "$(evaluate_expression "5 * sqrt(($5) / $count)")"
}

# assert_frequency FILE CONDITION EVENT PROBABILITY
assert_frequency() {
    assert_mean "$@" "($4) * (1 - ($4))"
}

@test "writes seq, the model's columns and true_state, -n rows in each of --sequences" {
    hmm-sample -m "$CASINO" -n 3 --sequences 2 >out
    [ "$(head -n 1 out)" = "$(print_table 'seq roll true_state')" ]
    [ "$(get_column seq out | xargs)" = '1 1 1 2 2 2' ]
    [ "$(grep -cE $'^[12]\t[1-6]\t(Fair|Loaded)$' out)" -eq 6 ]
}

@test "the seed, which has a default, alone decides the sample" {
    hmm-sample -m "$CASINO" -n 20000 --sequences 3 -j 1 >first
    hmm-sample -n 20000 --sequences 3 -j 4 --memory 1M <"$CASINO" | cmp first -
    hmm-sample -m "$CASINO" -n 20000 --sequences 3 --seed 2 -o second
    run -1 cmp -s first second
    run -1 cmp -s <(grep '^1' first | cut -f 2) <(grep '^2' first | cut -f 2)
}

# shellcheck disable=SC2016
@test "starts, transitions and symbols come at the model's rates" {
    hmm-sample -m "$CASINO" -n 100000 >long
    assert_frequency long 'last == "Fair"' '$3 == "Loaded"' 0.05
    assert_frequency long 'last == "Loaded"' '$3 == "Fair"' 0.1
    assert_frequency long '$3 == "Loaded"' '$2 == 6' 1/2
    assert_frequency long '$3 == "Loaded"' '$2 == 1' 1/10
    for face in {1..6}; do
        assert_frequency long '$3 == "Fair"' "\$2 == $face" 1/6
    done
    hmm-sample -m "$CASINO" -n 1 --sequences 20000 >short
    assert_frequency short 1 '$3 == "Fair"' 1/2
}

@test "a long sample never makes a move that the model lacks" {
    print_model 'column c categorical' 'start A 1' 'trans A B 1' 'trans B C 1' 'trans C A 1' \
        'emit A c a 1' 'emit B c b 1' 'emit C c a 0' 'emit C c c 1' >m
    hmm-sample -m m -n 100000 -j 3 | tail -n +2 | cmp - <(repeat_line 100000 "$(print_table '1 a A' '1 b B' '1 c C')")
}

# shellcheck disable=SC2016
@test "Gaussians have their means, covariances and tails, and rows are independent without transitions" {
    print_model 'column x gaussian' 'column y gaussian' 'start A 0.7' 'start B 0.3' 'mean A 1 1 -2' \
        'cov A 1 4 -3 -3 9' 'mean B 1 1e9 0' 'var B 1 1 1e-12' >m
    hmm-sample -m m -n 60000 >out
    assert_frequency out 'last == "B"' '$4 == "B"' 0.3
    assert_mean out '$4 == "A"' '$2' 1 4
    assert_mean out '$4 == "A"' '$3' -2 9
    assert_mean out '$4 == "A"' '($2 - 1) ^ 2' 4 '2 * 4 ^ 2'
    assert_mean out '$4 == "A"' '($3 + 2) ^ 2' 9 '2 * 9 ^ 2'
    assert_mean out '$4 == "A"' '($2 - 1) * ($3 + 2)' -3 '4 * 9 + 3 ^ 2'
    assert_frequency out '$4 == "A"' '$2 > 1 + 2 * 1' 0.158655
    assert_frequency out '$4 == "A"' '$2 < 1 - 2 * 3' 0.0013499
    assert_mean out '$4 == "B"' '($2 - 1e9) ^ 2' 1 2
    assert_mean out '$4 == "B"' '($3 * 1e6) ^ 2' 1 2
}

# shellcheck disable=SC2016
@test "components come by their weights" {
    print_model 'column x gaussian' 'start A 1' 'weight A 1 0.2' 'mean A 1 -50' 'var A 1 1' \
        'weight A 2 0.8' 'mean A 2 50' 'var A 2 4' >m
    hmm-sample -m m -n 20000 >out
    assert_frequency out 1 '$2 < 0' 0.2
    assert_mean out '$2 > 0' '($2 - 50) ^ 2' 4 32
}

# shellcheck disable=SC2016
@test "counts are Poisson at small and large rates" {
    for rate in 0.3 9 40 1e7; do
        print_model 'column n poisson' 'start A 1' "rate A n $rate" >m
        hmm-sample -m m -n 20000 >out
        assert_frequency out 1 '$2 ~ /^[0-9]+$/' 1
        assert_mean out 1 '$2' "$rate" "$rate"
        assert_mean out 1 "(\$2 - $rate) ^ 2" "$rate" "$rate + 2 * $rate ^ 2"
    done
}

# shellcheck disable=SC2016
@test "under stop, sequences end by it" {
    print_identity_model 'start A 1' 'trans A A 1/2' 'trans A B 1/2' 'trans B B 3/4' 'stop B 1/4' >m
    hmm-sample -m m --sequences 5000 | hmm-forward -m m >lengths
    assert_mean lengths 1 '$2' '2 + 4' '2 + 12'
    run -1 grep inf lengths
}

@test "a sequence that -n truncates where it cannot stop gets a notice, and a stray operand is rejected" {
    print_identity_model 'start A 1' 'trans A B 1' 'stop B 1' >m
    assert_error 0 '*truncated at 1 rows*' hmm-sample -m m -n 1
    [ -z "$(hmm-sample -m m -n 2 2>&1 >/dev/null)" ]
    assert_error 2 '*with -n*' hmm-sample m 10
}

@test "a sample, with its labels and sequence column, is what the model's filters read" {
    local m=$ROOT/t/models/format-1.model
    hmm-sample -m "$m" --sequences 200 >sample
    [ "$(get_column true_state sample | sort -u | xargs)" = 'calm rough' ]
    hmm-forward -m "$m" sample >scores 2>errors
    [ "$(get_column loglik scores | grep -c '^-[0-9]')" -eq 200 ]
    [ ! -s errors ]
}

@test "training on a sample recovers the casino" {
    require_hardware_float
    hmm-sample -m "$CASINO" -n 100000 | hmm-bw -q -k 2 >learned
    assert_near "$(awk '$1 == "trans" && $2 == "s1" && $3 == "s2" { print $4 }' learned)" 0.05 0.015
    assert_near "$(awk '$1 == "trans" && $2 == "s2" && $3 == "s1" { print $4 }' learned)" 0.1 0.02
    assert_near "$(awk '$1 == "emit" && $2 == "s1" && $4 == 6 { print $5 }' learned)" 0.1667 0.02
    assert_near "$(awk '$1 == "emit" && $2 == "s2" && $4 == 6 { print $5 }' learned)" 0.5 0.03
}

@test "bad usage gets one message" {
    assert_error 2 'hmm-sample: *--length*' hmm-sample -m "$CASINO" -n 0
    assert_error 2 'hmm-sample: *--sequences*' hmm-sample -m "$CASINO" -n 1 --sequences many
    assert_error 1 'hmm-sample: stdin: *no model*' hmm-sample -n 1 </dev/null
}

@test "a second model is rejected, not ignored" {
    assert_error 2 'hmm-sample: more than one model*' hmm-sample "$CASINO" "$CASINO"
    assert_error 2 'hmm-sample: more than one model*' hmm-sample -m "$CASINO" "$CASINO"
}

@test "a model's column named seq keeps its name, so the model reads the sample back" {
    print_model 'column seq categorical' 'start A 1' 'emit A seq x 1' >m
    hmm-sample m -n 3 >out
    [ "$(head -n 1 out)" = "$(print_table 'seq_2 seq true_state')" ]
    hmm-forward -m m out >scores
    assert_column_near loglik scores 0 0
}
