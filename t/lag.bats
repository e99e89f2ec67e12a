#!/usr/bin/env bats
# hmm-viterbi --lag writes only paths of positive probability.

load common
load filters

# A ring of five overlapping states, each of which stays or moves to the next.
print_ring() {
    awk 'BEGIN { print "model 1\ncolumn x gaussian\nstart 0 1"
        for (s = 0; s < 5; s++) printf "trans %d %d 0.8\ntrans %d %d 0.2\nmean %d 1 %d\nvar %d 1 4\n", s, s, s, (s + 1) % 5, s, s, s
        print "end" }'
}

@test "a forced state constrains the rest of its sequence, and no later sequence" {
    print_two_level_model 'start low 1/2' 'start high 1/2' 'trans low low 1' 'trans high high 1' >model
    print_table 'seq x' 'a 0' 'a 0' 'a 10' 'a 10' 'a 10' 'a 10' 'b 10' 'b 10' 'b 0' >rows
    assert_equal "$(hmm-viterbi --lag 1 -m model rows | get_column state | xargs)" 'low low low low low low high high high'
    assert_equal "$(hmm-viterbi --lag 4 -m model rows | get_column state | xargs)" 'high high high high high high high high high'
}

@test "a ring is followed one arc at a time, however the rows arrive" {
    require_hardware_float
    print_ring >model
    hmm-sample -m model -n 30000 --sequences 2 >rows
    for lag in 0 1 7; do
        hmm-viterbi --lag $lag -m model rows >decoded
        get_column state decoded >states
        assert_equal "$(wc -l <states)" 60000
        awk 'NR % 30000 != 1 && $1 != previous && $1 != (previous + 1) % 5 { exit 1 } { previous = $1 }' states
        dd bs=997 status=none <rows | hmm-viterbi -j 3 --lag $lag -m model | cmp decoded -
    done
}

@test "a lag that leaves no possible path is an error at the row" {
    print_reducible_model >model
    print_table c either either either b >rows
    assert_equal "$(hmm-viterbi --lag 3 -m model rows | get_column state | xargs)" 'B B B B'
    assert_error 1 'hmm-viterbi: rows:5: *--lag 1*' hmm-viterbi --lag 1 -m model rows
    print_two_level_model 'start low 1' 'trans low low 0.5' 'trans low high 0.5' 'trans high high 0.5' 'stop high 0.5' >model
    print_table x 0 0 0 >rows
    assert_equal "$(hmm-viterbi --lag 1 -m model rows | get_column state | xargs)" 'low low high'
    assert_error 1 'hmm-viterbi: rows:4: *--lag 0*' hmm-viterbi --lag 0 -m model rows
}
