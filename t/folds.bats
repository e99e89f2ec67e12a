#!/usr/bin/env bats
# Selection of the state count by held-out log-likelihood.
# shellcheck disable=SC2154 # run sets $stderr
load common
load train

@test "the held-out log-likelihood is that of models trained without each sequence" {
    generate_rows 'print "seq", "x"; for (i = 0; i < 240; i++) print "q" int(i / 80), normal() + int(i / 8) % 2 * 5' >rows
    hmm-bw -k 1:2 --folds 3 rows >model 2>log
    for fold in q0 q1 q2; do
        grep -v "^$fold" rows | hmm-bw -q -k 2 >partial
        grep -E "^(seq|$fold)" rows | score_table partial
    done >scores
    assert_near "$(awk '$2 == 2 && NF == 5 { print $3 }' log)" "$(awk '{ sum += $1 } END { printf "%.4f", sum }' scores)" 0.01
    hmm-bw -q -k 2 rows >direct
    assert_same_model model direct 1e-4
}

@test "folds reject the states that BIC fits to dependent rows" {
    require_hardware_float
    # Each sequence repeats one draw from a single Gaussian, with little noise.
    generate_rows 'print "seq", "x"; for (s = 0; s < 20; s++) { x = normal(); for (i = 0; i < 30; i++) print "q" s, x + normal() / 20 }' >rows
    assert_equal "$(gmm-em -q -k 1:3 rows | count_states)" 3
    assert_equal "$(gmm-em -q -k 1:3 --folds 4 rows | count_states)" 1
}

@test "one sequence is cut into blocks, even if it is sorted" {
    require_hardware_float
    generate_rows 'print "x"; for (i = 0; i < 300; i++) print normal() + int(i / 150) * 8' >rows
    assert_equal "$(gmm-em -q -k 1:3 --folds 3 rows | count_states)" 2
    run --separate-stderr -1 hmm-bw -k 1:2 --folds 3 --topology left-right rows
    [[ $stderr == *'needs whole sequences'* ]]
    run -1 gmm-em -k 1:2 --folds 301 rows
    run -2 gmm-em -k 1:2 --folds 1 rows
}
