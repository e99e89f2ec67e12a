#!/usr/bin/env bats
# Expected values are worked out from the casino's probabilities.

load common
load filters

# The chance of a one at the next roll, from each state.
AFTER_FAIR='(0.95 / 6 + 0.05 / 10)'
AFTER_LOADED='(0.1 / 6 + 0.9 / 10)'

@test "appends the most probable state and the probability of each" {
    print_table roll 6 1 | hmm-posterior -m "$CASINO" >out
    diff <(cut -f 1,2 out) <(print_table 'roll state' '6 Loaded' '1 Loaded')
    [ "$(head -n 1 out)" = "$(print_table 'roll state p_Fair p_Loaded')" ]
    local total="($AFTER_FAIR / 12 + $AFTER_LOADED / 4)"
    assert_column_near p_Fair out 1e-6 "$AFTER_FAIR / 12 / $total" "(0.95 / 12 + 0.1 / 4) / 6 / $total"
}

@test "--trellis appends the log forward and backward values" {
    print_table roll 6 1 | hmm-posterior --trellis -m "$CASINO" >out
    assert_column_near log_forward_Fair out 1e-11 'log(1/12)' 'log((0.95 / 12 + 0.1 / 4) / 6)'
    assert_column_near log_forward_Loaded out 1e-11 'log(1/4)' 'log((0.05 / 12 + 0.9 / 4) / 10)'
    assert_column_near log_backward_Fair out 1e-11 "log($AFTER_FAIR)" 0
    assert_column_near log_backward_Loaded out 1e-11 "log($AFTER_LOADED)" 0
}

@test "evidence reaches back to its sequence's first row, and not into another" {
    print_reducible_model >m
    { print_table 'seq c' '1 either'; repeat_line 20000 $'2\teither'; print_table '2 b' '3 either'; } >rows
    [ "$(hmm-posterior -m m rows | get_column p_B | uniq -c | xargs)" = '1 0.4 20001 1 1 0.4' ]
}

@test "a missing row is filled in from both sides" {
    print_identity_model 'start A 1' 'trans A A 0.9' 'trans A B 0.1' 'trans B B 0.6' 'trans B A 0.4' >m
    print_table c a NA b | hmm-posterior -m m >out
    assert_column_near p_A out 1e-6 1 '0.09 / (0.09 + 0.06)' 0
}

@test "states that share a label are summed before the most probable is chosen" {
    print_model 'column c categorical' 'start A 0.4' 'start B 0.3' 'start C 0.3' 'trans A A 1' 'trans B B 1' \
        'trans C C 1' 'emit A c x 1' 'tie B A' 'tie C A' 'label B rest' 'label C rest' >m
    diff <(print_table c x | hmm-posterior -m m) <(print_table 'c state p_A p_rest' 'x rest 0.4 0.6')
}

@test "--bare writes only the new columns, and names that are taken get a suffix" {
    [ "$(print_table 6 | hmm-posterior --bare -m "$CASINO")" = "$(print_table 'Loaded 0.25 0.75')" ]
    print_table roll 6 | hmm-posterior -m "$CASINO" | hmm-posterior -m "$CASINO" >out
    [ "$(head -n 1 out | cut -f 5-)" = "$(print_table 'state_2 p_Fair_2 p_Loaded_2')" ]
}

@test "a sequence that cannot stop where it ends is an error at its last row" {
    print_identity_model 'start A 1' 'trans A A 1/2' 'trans A B 1/2' 'stop B 1' >m
    print_table 'seq c' '1 a' '1 b' '2 a' '2 a' '3 a' '3 b' >rows
    assert_error 1 'hmm-posterior: rows:5: *' hmm-posterior -m m rows
}
