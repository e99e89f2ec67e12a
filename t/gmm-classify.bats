#!/usr/bin/env bats

load common
load filters

@test "appends the state, its posterior and the row's log-likelihood" {
    print_two_level_model 'start low 3/4' 'start high 1/4' >m
    print_table 'id x' 'a 0' 'b 5' 'c 5.5' | gmm-classify -m m >out
    diff <(cut -f 1-3 out) <(print_table 'id x state' 'a 0 low' 'b 5 low' 'c 5.5 high')
    [ "$(head -n 1 out)" = "$(print_table 'id x state p loglik')" ]
    assert_column_near p out 1e-6 1 3/4 '1 / (1 + 3 * exp(-5))'
    assert_column_near loglik out 1e-11 'log(3/4) + normal(0)' 'normal(5)' 'normal(4.5) + log(1/4 + 3/4 * exp(-5))'
}

@test "a missing cell is integrated out, and a row with none gets the prior" {
    print_model 'column x gaussian' 'column y gaussian' 'start A 0.4' 'start B 0.6' \
        'mean A 1 0 0' 'cov A 1 1 1.9 1.9 4' 'mean B 1 0 100' 'cov B 1 1 0 0 1' >m
    print_table 'x y' 'NA 2' 'NA NA' | gmm-classify -m m >out
    assert_near "$(get_column loglik out | sed -n 1p)" "$(evaluate_expression 'log(0.4 / 2) + normal(1)')" 1e-11
    [ "$(tail -n 1 out)" = "$(print_table 'NA NA B 0.6 NA')" ]
}

@test "a row far from every state still goes to the nearest" {
    print_two_level_model 'start low 1/2' 'start high 1/2' >m
    [ "$(print_table -1e9 1e9 | gmm-classify --bare -m m | cut -f 1,2 | xargs)" = 'low 1 high 1' ]
}

@test "states that share a label are one class" {
    print_model 'column c categorical' 'start A 0.4' 'start B 0.3' 'start C 0.3' 'emit A c x 1' 'tie B A' 'tie C A' \
        'label B rest' 'label C rest' >m
    [ "$(print_table x | gmm-classify --bare -m m | cut -f 1,2)" = "$(print_table 'rest 0.6')" ]
}

@test "a chain's states weigh by their share of time, or equally if it leaves some for good" {
    print_two_level_model 'start low 1' 'trans low low 0.9' 'trans low high 0.1' 'trans high low 0.3' 'trans high high 0.7' >m
    [ "$(print_table x 5 | gmm-classify -m m | get_column p)" = 0.75 ]
    print_two_level_model 'start low 1' 'trans low low 0.9' 'trans low high 0.1' 'trans high high 1' >m
    print_table x 0 5 10 | gmm-classify -q -m m >out
    [ "$(get_column state out | xargs)" = 'low low high' ]
    assert_column_near p out 1e-9 1 0.5 1
}

@test "takes its model from the stream, and columns by -f" {
    { print_two_level_model 'start low 1/2' 'start high 1/2'; print_table 'x level' '0 10'; } | gmm-classify -f level >out
    [ "$(get_column state out)" = high ]
}

@test "a row that no state can produce is an error at its line, after the rows before it" {
    print_identity_model 'start A 1' 'start B 0' >m
    print_table c a b a >rows
    assert_error 1 'gmm-classify: rows:3: *' gmm-classify -m m rows
    [ "$(get_column c rejected.out | xargs)" = 'a #incomplete' ]
}

@test "a count must be whole and not negative" {
    print_model 'column n poisson' 'start A 1' 'rate A n 2' >m
    for count in 1.5 -1; do
        print_table n 3 "$count" >rows
        assert_error 1 "gmm-classify: rows:3: *$count*" gmm-classify -m m rows
    done
}
