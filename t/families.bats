#!/usr/bin/env bats
# The univariate emission families, through the programs.  t/unit/families_test.c checks their numerical properties.

load common
load train

write_lognormal_model() {
    printf '%s\n' 'model 1' 'column x lognormal' 'start a 0.5' 'start b 0.5' 'trans a a 0.9' 'trans a b 0.1' \
        'trans b a 0.2' 'trans b b 0.8' 'param a x meanlog -6' 'param a x sdlog 0.5' 'param b x meanlog -2' \
        'param b x sdlog 0.8' "$@" end
}

@test "a lognormal with a negative meanlog fits as a Gaussian on the logs, plus the Jacobian" {
    write_lognormal_model | hmm-sample -n 1500 | cut -f 2 >table
    awk 'NR == 1; NR > 1 { printf "%.17g\n", log($1) }' table >logs
    hmm-bw -q -k 2 -e lognormal table >lognormal.model
    hmm-bw -q -k 2 logs >gaussian.model
    assert_near "$(get_info loglik lognormal.model)" \
        "$(awk -v total="$(get_info loglik gaussian.model)" 'NR > 1 { total -= $1 } END { printf "%.15g", total }' logs)" 1e-4
    assert_near "$(get_record lognormal.model param s1 x meanlog)" -6 0.1
    assert_equal "$(get_info parameters lognormal.model)" "$(get_info parameters gaussian.model)"
    assert_model_scores lognormal.model table
    hmm-show --svg -m lognormal.model table | assert_match '</svg>'
}

@test "lognormal shards equal one run" {
    write_lognormal_model 'param a x zero 0.1' 'param b x zero 0.01' 'sequence seq' >start.model
    hmm-sample -m start.model -n 200 --sequences 2 | cut -f 1,2 >table
    for shard in 1 2; do
        awk -v shard=$shard 'NR == 1 || $1 == shard' table | hmm-bw -m start.model --stats
    done | hmm-update -m start.model -t 0 >sharded.model
    hmm-bw -m start.model -t 0 -i 1 table >whole.model
    assert_same_model sharded.model whole.model 1e-12
}

@test "zeros in a positive column become a point mass" {
    printf 'x\n0\n1\n0\n2\n4\n0\n8\nNA\n3\n' | gmm-em -q -k 1 -e lognormal >model
    assert_near "$(get_record model param s1 x zero)" 0.375 1e-12
    assert_equal "$(get_info parameters model)" 3
}

@test "a value outside the support is an error that names the line" {
    printf 'x\n1\n2\n-3\n' >table
    run -1 hmm-bw -k 1 -e lognormal table
    [[ $output == *'table:4: column x has the value -3'* ]]
    write_lognormal_model >model
    run -1 hmm-viterbi -m model table
    [[ $output == *'table:4: column x has the value -3'* ]]
    run -1 hmm-forward -m model <<<$'x\n1\n0'
    [[ $output == *'stdin:3: column x has the value 0'*'zero'* ]]
    run -1 --separate-stderr hmm-viterbi -m model --keep-going table
    [ "${#lines[@]}" -eq 4 ]
}

@test "a param record is checked against its family" {
    run -1 hmm-show < <(write_lognormal_model 'param a x shape 1')
    [[ $output == *'stdin:13:'*"no parameter 'shape'"*'meanlog, sdlog, zero' ]]
    run -1 hmm-show < <(write_lognormal_model | sed 's/sdlog 0.5/sdlog 0/')
    [[ $output == *"stdin:10: 'sdlog' must be above 0"* ]]
    run -1 hmm-show < <(write_lognormal_model | grep -v 'b x sdlog')
    [[ $output == *"state 'b' has no 'sdlog' for column 'x'"* ]]
}

@test "-e COLUMN=FAMILY selects the fields, with or without -f and a starting model" {
    printf 'a\tb\tc\n1\t7\t0.5\n3\t8\t0.25\n2\t9\t2\n' >table
    gmm-em -q -k 1 -e c=lognormal,a=poisson table >model
    assert_equal "$(grep '^column' model | cut -f 2,3 | xargs)" 'c lognormal a poisson'
    gmm-em -q -k 1 -f c,a -e a=poisson,c=lognormal table | cmp - model
    gmm-em -q -m model -e a=poisson,c=lognormal table | assert_match $'^rate\ts1\ta\t2$'
    run -2 gmm-em -m model -e a=lognormal table
    run -2 gmm-em -m model -e b=poisson table
    run -2 gmm-em -k 1 -e a=poisson,lognormal table
    run -2 gmm-em -k 1 -e a=normal table
}

@test "--fix on one state freezes a tied covariance for all states" {
    printf '%s\n' 'model 1' 'column x gaussian' 'covariance tied' 'start a 0.5' 'start b 0.5' 'mean a 1 0' 'var a 1 4' \
        'mean b 1 40' 'var b 1 25' end >start.model
    printf 'x\n1\n-1\n50\n52\n' | gmm-em -q -m start.model --fix a >model
    assert_equal "$(get_record model var a 1) $(get_record model var b 1)" '4 4'
    assert_near "$(get_record model mean b 1)" 51 1e-9
    assert_equal "$(get_info parameters model)" 2
}
