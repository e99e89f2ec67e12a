#!/usr/bin/env bats
# The start distribution (--start), and the stationary distribution of large chains.

load common
load filters
load train

# Sequences of the given lengths that begin at level 0, and alternate between 0 and 10 every five rows.
generate_alternating_rows() {
    generate_rows 'print "seq", "x", "label"; count = split("'"$*"'", lengths, " ")
        for (s = 1; s <= count; s++) for (i = 0; i < lengths[s]; i++)
            print s, normal() + int(i / 5) % 2 * 10, int(i / 5) % 2 ? "high" : "low"'
}

print_sticky_levels() {
    print_two_level_model "$@" 'trans low low 0.9' 'trans low high 0.1' 'trans high high 0.7' 'trans high low 0.3'
}

# assert_prior MODEL STATE EXPECTED: gmm-classify gives a row of missing cells this state and probability.
assert_prior() {
    print_table x NA | gmm-classify -m "$1" >classes
    assert_equal "$(get_column state classes)" "$2"
    assert_column_near p classes 1e-6 "$3"
}

@test "a smoothed start bounds each visited state, and a free start does not" {
    generate_alternating_rows 40 >one
    generate_alternating_rows 40 40 40 >three
    hmm-bw -q -k 2 -f x one >model
    assert_near "$(get_record model start s2)" 0.25 1e-12
    hmm-bw -q -k 2 -f x three >model
    assert_near "$(get_record model start s2)" 0.125 1e-12
    hmm-count -q -l label --pseudocount 1e-6 one >model
    assert_near "$(get_record model start high)" 0.25 1e-12
    for arguments in 'hmm-bw -k 2 -f x --start free' 'hmm-bw -k 2 -f x --pseudocount 0' 'hmm-count -l label --start free'; do
        $arguments -q one >model
        assert_near "$(awk '$1 == "start" { value = $3 } END { print value }' model)" 0 1e-9
    done
}

@test "a smoothed start keeps a zero, and adds nothing to a state that no row visits" {
    generate_alternating_rows 40 >rows
    print_sticky_levels 'start low 1' >start
    hmm-bw -q -m start rows >model
    assert_equal "$(get_record model start high)" 0
    print_sticky_levels 'sequence seq' 'start low 0.5' 'start high 0.5' >start
    awk '$3 != "high"' rows | hmm-bw -q -m start --fix emit >model
    assert_near "$(get_record model start high)" 0 1e-9
}

@test "a stationary record replaces the start records" {
    print_sticky_levels stationary 'start high 1' >model
    print_table x NA | hmm-forward --rows -m model >filtered
    assert_column_near p_low filtered 1e-6 '0.3 / 0.4'
}

@test "a stationary start maximizes the likelihood of labeled sequences" {
    # Two low starts, one high, and the steps low-low, low-high, high-low and high-high once each.  The
    # log-likelihood is log a + log(1 - a) + log b + log(1 - b) + log a + 2 log b - 3 log(a + b).
    print_table 'seq x label' '1 0 low' '1 1 low' '1 9 high' '2 10 high' '2 11 high' '2 2 low' '3 1 low' >rows
    hmm-count -q -l label --start stationary --pseudocount 0 rows >model
    a=$(get_record model trans low high) b=$(get_record model trans high low)
    assert_near "$(evaluate_expression "2 / $a - 1 / (1 - $a) - 3 / ($a + $b)")" 0 1e-4
    assert_near "$(evaluate_expression "3 / $b - 1 / (1 - $b) - 3 / ($a + $b)")" 0 1e-4
    assert_equal "$(get_info parameters model)" 6
}

@test "the earthquakes reach the published optima with a stationary start" {
    require_hardware_float
    require_data
    hmm-bw -q -k 2 -e poisson --start stationary "$DATA/earthquakes.tsv" >model
    assert_near "$(get_info loglik model)" -342.31827 1e-4
    assert_equal "$(get_info parameters model)" 4
    assert_model_scores model "$DATA/earthquakes.tsv"
    assert_near "$(hmm-bw -q -m model "$DATA/earthquakes.tsv" | get_info loglik)" -342.31827 1e-4
    assert_near "$(hmm-bw -q -k 3 -e poisson --start stationary "$DATA/earthquakes.tsv" | get_info loglik)" -329.46028 1e-4
}

@test "shards equal one run under each kind of start" {
    generate_alternating_rows 23 31 17 >rows
    print_sticky_levels 'sequence seq' 'start low 0.5' 'start high 0.5' >start
    for kind in smoothed free stationary; do
        for sequence in 1 2 3; do
            awk -v name=$sequence 'NR == 1 || $1 == name' rows | hmm-bw -q -m start --stats --start $kind
        done | hmm-update -m start --start $kind >sharded
        hmm-bw -q -m start -i 1 --start $kind rows >whole
        assert_same_model sharded whole 1e-7
    done
}

@test "a stationary start that does not exist is an error" {
    generate_alternating_rows 40 >rows
    assert_error 2 '*--start stationary*cannot be reached*' hmm-bw -q -k 2 -f x --topology left-right --start stationary rows
    print_two_level_model stationary 'trans low high 1' 'trans high low 0.5' 'stop high 0.5' >model
    assert_error 1 "*model:3: 'stationary'*'stop'*" hmm-forward -m model rows
    print_sticky_levels 'start low 1' >model
    assert_error 2 '*--fix*--start*' hmm-bw -q -m model --fix start --start free rows
}

# print_large_chain STATES PROGRAM: the awk statements call arc(to, probability) for each state s of k.
print_large_chain() {
    awk -v k="$1" 'function arc(to, p) { printf "trans q%d q%d %.17g\n", s, to, p }
        BEGIN { print "model 1\ncolumn x poisson\nstart q0 1\nrate q0 x 1"
            for (s = 0; s < k; s++) { if (s) print "tie q" s " q0"; '"$2"' }
            print "end" }'
}

@test "gmm-classify weights any number of states by the stationary distribution" {
    require_hardware_float
    # A cycle spends time in proportion to each state's mean duration.
    print_large_chain 20000 'if (s == 7) { arc(s, 0.99999); arc(s + 1, 0.00001) } else arc((s + 1) % k, 1)' >cycle
    assert_prior cycle q7 '100000 / 119999'
    # A reflecting random walk has geometric weights, of which most underflow.
    print_large_chain 3000 'arc(s ? s - 1 : 0, 0.25); arc(s < k - 1 ? s + 1 : s, 0.75)' >walk
    assert_prior walk q2999 '2 / 3'
    # Three permutations give a doubly stochastic chain whose elimination fills in.  One state also loops.
    print_large_chain 10007 'p = s == 5 ? 1e-4 / 3 : 1 / 3; if (s == 5) arc(s, 1 - 1e-4)
        delete sum; sum[(s + 1) % k] += p; sum[(101 * s + 7) % k] += p; sum[(4999 * s + 13) % k] += p
        for (to in sum) arc(to, sum[to])' >expander
    assert_prior expander q5 '10000 / 20006'
}
