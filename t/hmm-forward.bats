#!/usr/bin/env bats
# Expected values are worked out from the casino's probabilities.

load common
load filters

SIX_THEN_ONE='(1/12 * 0.95 + 1/4 * 0.1) / 6 + (1/12 * 0.05 + 1/4 * 0.9) / 10'

@test "writes a row for each sequence, with at least 12 digits" {
    print_table 'seq roll' 'first 6' 'first 1' 'second 6' >rows
    hmm-forward -m "$CASINO" rows >out
    diff <(cut -f 1,2 out) <(print_table 'seq rows' 'first 2' 'second 1')
    assert_column_near loglik out 1e-11 "log($SIX_THEN_ONE)" 'log(1/3)'
}

@test "takes its model from the stream or from stdin, and -m wins" {
    print_table roll 6 1 >rows
    hmm-forward -m "$CASINO" rows >expected
    cat "$CASINO" rows | hmm-forward | cmp expected -
    hmm-forward -m - rows <"$CASINO" | cmp expected -
    { print_model 'column roll categorical' 'start A 1' 'emit A roll 6 1'; cat rows; } | hmm-forward -m "$CASINO" | cmp expected -
}

@test "a sequence ends where -s changes, at a blank line with -b, and with each file" {
    print_table 'game roll' 'a 6' 'a 1' 'b 6' | hmm-forward -s game -m "$CASINO" >by-column
    print_table 6 1 '' 6 | hmm-forward -b -m "$CASINO" >by-blank
    hmm-forward -m "$CASINO" <(print_table 6 1) <(print_table 6) >by-file
    for out in by-column by-blank by-file; do
        assert_column_near loglik "$out" 1e-11 "log($SIX_THEN_ONE)" 'log(1/3)'
    done
}

@test "-f, -d, -H, --no-header and --na say what the table is" {
    printf '%s\n' 'n|die' '1|6' '2|1' '3|?' | hmm-forward -d '|' -H -f die --na '?' -m "$CASINO" >named
    print_table '1 6' '2 1' | hmm-forward --no-header -f 2 -m "$CASINO" >numbered
    assert_column_near loglik named 1e-11 "log($SIX_THEN_ONE)"
    assert_column_near loglik numbered 1e-11 "log($SIX_THEN_ONE)"
}

@test "--fasta scores each record, with N missing" {
    print_model 'column base categorical' 'start S 1' 'trans S S 1' 'emit S base A 0.1' 'emit S base C 0.2' \
        'emit S base G 0.3' 'emit S base T 0.4' >m
    printf '%s\n' '>one' ACg Nt '>two' TT | hmm-forward --fasta -m m >out
    diff <(cut -f 1,2 out) <(print_table 'seq rows' 'one 5' 'two 2')
    assert_column_near loglik out 1e-11 'log(0.0024)' 'log(0.16)'
}

@test "--keep carries columns from each sequence's first row" {
    print_table 'seq who roll' '1 ann 6' '1 bob 1' '2 cy 6' | hmm-forward --keep who -m "$CASINO" >out
    [ "$(get_column who out | xargs)" = 'ann cy' ]
}

@test "a sequence that the model cannot produce scores -inf, and the next is unharmed" {
    print_identity_model 'start A 1' 'trans A B 1' 'trans B B 1/2' 'stop B 1/2' >m
    print_table 'seq c' '1 a' '1 a' '1 b' '2 a' '3 a' '3 b' | hmm-forward -m m >out
    [ "$(get_column loglik out | sed -n 1,2p | xargs)" = '-inf -inf' ]
    assert_near "$(get_column loglik out | tail -n 1)" "$(evaluate_expression 'log(1/2)')" 1e-11
}

@test "--rows appends the filtered probabilities and each row's log-likelihood" {
    print_table 'note roll' 'x 6' 'y NA' | hmm-forward --rows -m "$CASINO" >out
    [[ $(<out) == $(print_table 'note roll p_Fair p_Loaded loglik' 'x 6 0.25 0.75 -1.09861228866*' 'y NA 0.3125 0.6875 NA') ]]
}

@test "--rows leaves out the stop, which the sequence's score has" {
    print_identity_model 'start A 1' 'trans A B 1' 'trans B B 3/4' 'stop B 1/4' >m
    print_table c a b b >rows
    hmm-forward --rows -m m rows >out
    assert_column_near loglik out 1e-11 0 0 'log(3/4)'
    assert_near "$(hmm-forward -m m rows | get_column loglik)" "$(evaluate_expression 'log(3/16)')" 1e-11
}

@test "--bare writes only the new columns, and a name that is taken gets a suffix" {
    print_table 'loglik roll' 'x 6' >rows
    [ "$(hmm-forward --rows -m "$CASINO" rows | sed -n 1p)" = "$(print_table 'loglik roll p_Fair p_Loaded loglik_2')" ]
    [ "$(print_table NA | hmm-forward --rows --bare -m "$CASINO")" = "$(print_table '0.5 0.5 NA')" ]
}

@test "several models each get a column, and the best is named" {
    mkdir dice
    print_model 'column roll categorical' 'start A 1' 'emit A roll 1 0.9' 'emit A roll 6 0.1' >dice/ones.v2.model
    print_table 'seq roll' 'a 6' 'b 1' 'b 1' 'c 6' 'c 1' | hmm-forward -m "$CASINO" -m dice/ones.v2.model >out
    [ "$(head -n 1 out)" = "$(print_table 'seq rows loglik_casino loglik_ones.v2 best')" ]
    assert_column_near loglik_ones.v2 out 1e-11 'log(0.1)' 'log(0.81)' 'log(0.09)'
    assert_near "$(get_column loglik_casino out | tail -n 1)" "$(evaluate_expression "log($SIX_THEN_ONE)")" 1e-11
    [ "$(get_column best out | xargs)" = 'casino ones.v2 ones.v2' ]
}

@test "a symbol that none of several models has is bad input" {
    print_model 'column roll categorical' 'start A 1' 'emit A roll 1 0.9' 'emit A roll 7 0.1' >seven.model
    print_table roll 7 x 1 >rows
    assert_error 1 "hmm-forward: rows:3: unknown symbol 'x'*" hmm-forward -m "$CASINO" -m seven.model rows
    run -1 hmm-forward --keep-going -m "$CASINO" -m seven.model rows
    grep -v ^hmm-forward: <<<"$output" >out
    [ "$(get_column loglik_casino out)" = -inf ]
    assert_column_near loglik_seven out 1e-11 'log(0.09)'
}

@test "any of several models may name the sequence column, but not two differently" {
    print_two_level_model 'start low 1' >plain.model
    print_two_level_model 'start low 1' 'sequence unit' >unit.model
    print_two_level_model 'start low 1' 'sequence day' >day.model
    print_table 'unit day x' 'a 1 0' 'b 1 0' >rows
    [ "$(hmm-forward -m plain.model -m unit.model rows | get_column seq | xargs)" = 'a b' ]
    assert_error 2 '*choose one with -s*' hmm-forward -m day.model -m unit.model rows
    [ "$(hmm-forward -s day -m day.model -m unit.model rows | get_column rows)" = 2 ]
}

@test "--ahead warns of a sequence that cannot continue" {
    print_identity_model 'start A 1' 'trans A B 1' 'stop B 1' >m
    print_table c a b >rows
    assert_error 1 '*every path stops*' hmm-forward --strict --ahead 1 -m m rows
}

@test "several models may read different columns" {
    print_two_level_model 'start low 1' >level.model
    print_table 'x roll' '2 6' | hmm-forward -m level.model -m "$CASINO" >out
    assert_column_near loglik_level out 1e-11 'normal(2)'
    assert_column_near loglik_casino out 1e-11 'log(1/3)'
}

@test "--ahead forecasts the states and symbols after each sequence" {
    print_table 'seq who roll' 'a ann 6' | hmm-forward --ahead 2 --keep who -m "$CASINO" >out
    [ "$(get_column ahead out | xargs)" = '1 2' ]
    [ "$(get_column who out | xargs)" = 'ann ann' ]
    [ "$(get_column mode_roll out | xargs)" = '6 6' ]
    assert_column_near p_Fair out 1e-6 0.3125 0.365625
    assert_column_near p_roll_6 out 1e-6 '0.3125 / 6 + 0.6875 / 2' '0.365625 / 6 + 0.634375 / 2'
}

@test "--ahead gives the mean and deviation of numbers, given that the sequence goes on" {
    print_two_level_model 'start low 1' 'trans low low 0.4' 'trans low high 0.1' 'stop low 0.5' 'stop high 1' >m
    print_table x 0 | hmm-forward --ahead 1 -m m >out
    assert_column_near mean_x out 1e-11 2
    assert_column_near sd_x out 1e-11 'sqrt(1 + 0.8 * 0.2 * 100)'
}

@test "--ahead gives a deviation beside a far state that cannot occur" {
    print_model 'column x gaussian' 'start near 1' 'trans near near 1' 'trans far far 1' \
        'mean near 1 0' 'var near 1 4' 'mean far 1 1e200' 'var far 1 1' >m
    print_table x 0 | hmm-forward --ahead 1 -m m >out
    assert_column_near sd_x out 1e-12 2
}

@test "--ahead keeps long forecasts in order" {
    print_table 'seq roll' 'a 6' 'b 1' | hmm-forward --ahead 20000 -j 2 -m "$CASINO" | cut -f 1,2 | tail -n +2 >out
    { seq -f $'a\t%g' 20000 && seq -f $'b\t%g' 20000; } | cmp - out
}

@test "--ahead writes a forecast that memory could not hold as it goes" {
    require_native
    print_table roll 6 >rows
    (ulimit -v 100000 && hmm-forward --ahead 1e9 -m "$CASINO" rows || true) | head -n 3 >out
    [ "$(get_column ahead out | xargs)" = '1 2' ]
}

@test "--ahead warns of impossible sequences in order, with any number of threads" {
    print_reducible_model >m
    awk 'BEGIN { print "seq\tc"; for (i = 1; i <= 3000; i++) print i "\ta\n" i "\tb" }' >rows
    hmm-forward --ahead 1000 -j 4 -m m rows >out 2>err
    cut -d "'" -f 2 err | cmp - <(seq 3000)
}

@test "-o writes the file only on success" {
    print_table roll 6 | hmm-forward -m "$CASINO" -o scores
    print_table roll 6 7 >rows
    assert_error 1 'hmm-forward: rows:3: *7*' hmm-forward -m "$CASINO" -o scores rows
    assert_column_near loglik scores 1e-11 'log(1/3)'
}

@test "bad input and bad usage each get one message" {
    print_two_level_model 'start low 1' >m
    print_table x 1 two >word
    print_table 'x y' '1 2' 3 >ragged
    : >empty
    assert_error 1 'hmm-forward: word:3: *two*' hmm-forward -m m word
    assert_error 1 'hmm-forward: ragged:3: *' hmm-forward -m m ragged
    assert_error 1 'hmm-forward: empty: *' hmm-forward -m m empty
    assert_error 1 'hmm-forward: *-p*' hmm-forward m
    assert_error 2 'hmm-forward: *-m*' hmm-forward word
    assert_error 2 'hmm-forward: *--rows*--ahead*' hmm-forward --rows --ahead 1 -m m word
    assert_error 2 'hmm-forward: *--ahead*' hmm-forward --ahead 0 -m m word
}
