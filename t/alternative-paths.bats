#!/usr/bin/env bats
# hmm-viterbi --nbest, hmm-posterior --samples, and --residuals.  t/unit has the comparison with all paths.

load common
load filters

# Prints each column of stdin after the first as one word.
print_paths() {
    awk 'NR > 1 { for (i = 2; i <= NF; i++) path[i] = path[i] $i } END { for (i = 2; i <= NF; i++) print path[i] }'
}

@test "--nbest orders tied paths by their last differing state, and fills missing ranks with NA" {
    print_model 'column c categorical' 'start '{A,B}' 0.5' 'trans '{A,B}' '{A,B}' 0.5' 'emit '{A,B}' c x 1' >m
    print_table c x x x >rows
    [ "$(hmm-viterbi -m m --nbest 9 rows | print_paths | xargs)" = 'AAA BAA ABA BBA AAB BAB ABB BBB NANANA' ]
    [ "$(hmm-viterbi -m m --nbest 5 rows | print_paths | xargs)" = 'AAA BAA ABA BBA AAB' ]
    hmm-viterbi -m m --nbest 9 --score --keep c rows >scores
    [ "$(get_column rank scores | xargs)" = '1 2 3 4 5 6 7 8' ]
    assert_near "$(get_column logprob scores | uniq)" "$(evaluate_expression 'log(1 / 8)')" 1e-12
    [ "$(get_column c scores | uniq)" = x ]
}

@test "long sequences give the Viterbi path first, and the same paths at any -j and --memory" {
    hmm-sample -m "$CASINO" -n 40000 --sequences 2 >rows
    hmm-viterbi -m "$CASINO" --nbest 3 -j 1 rows >ranked
    get_column state_1 ranked | cmp - <(hmm-viterbi -m "$CASINO" rows | get_column state)
    hmm-viterbi -m "$CASINO" --nbest 1 rows | cmp - <(cut -f 1-4 ranked)
    hmm-viterbi -m "$CASINO" --nbest 3 -j 3 --memory 256K <rows | cmp - ranked
    hmm-posterior -m "$CASINO" --samples 2 -j 1 rows >sampled
    hmm-posterior -m "$CASINO" --samples 2 -j 3 --memory 256K <rows | cmp - sampled
    run -1 cmp -s sampled <(hmm-posterior -m "$CASINO" --samples 2 --seed 2 rows)
}

@test "an impossible sequence is an error for --nbest, and scores -inf" {
    print_reducible_model >m
    print_table 'seq c' '1 a' '2 a' '2 b' '2 a' >rows
    assert_error 1 'hmm-viterbi: rows:4: *' hmm-viterbi -m m --nbest 2 rows
    [ "$(xargs <rejected.out)" = 'seq c state_1 state_2 1 a A NA #incomplete' ]
    [ "$(hmm-viterbi -m m --nbest 2 --score rows | tail -n 1)" = $'2\t1\t3\t-inf' ]
    run -1 --separate-stderr hmm-viterbi -m m --nbest 2 --keep-going rows
    [ "$(get_column state_1 <<<"$output" | xargs)" = 'A A A A' ]
    assert_error 2 '*--nbest and --segments are mutually exclusive' hmm-viterbi -m m --nbest 2 --bed rows
}

@test "the residual of an outlier uses the state that the other rows imply" {
    print_two_level_model 'start low 1' 'trans low low 1' 'trans high high 1' >m
    print_table x 0 30 NA -30 >rows
    for command in hmm-posterior 'hmm-forward --rows'; do
        [ "$($command --residuals -m m rows | get_column residual_x | xargs)" = '0 30 NA -30' ]
    done
    assert_error 2 '*--residuals requires --rows' hmm-forward --residuals -m m rows
    assert_error 2 '*numeric observation column' hmm-posterior --residuals -m "$CASINO" "$EXAMPLES/rolls"
}
