#!/usr/bin/env bats
# Covariates, lags, trials and loglik columns, through the programs.  t/unit/design_test.c enumerates their paths.
# shellcheck disable=SC2030,SC2031

load common
load train

write_model() {
    printf '%s\n' 'model 1' 'sequence seq' 'start a 0.5' 'start b 0.5' 'trans a a 0.95' 'trans a b 0.05' 'trans b a 0.1' \
        'trans b b 0.9' "$@" end
}

@test "one state is least squares, with an indicator for each level but the first in byte order" {
    printf 'y\tx\tg\n3\t1\tm\n4\t1\tz\n5\t2\tm\n1\t1\tb\n8\t3\tz\n3\t2\tb\n7.5\t3\tm\n4.5\t3\tb\n6\t2\tz\n' >table
    hmm-bw -q -k 1 -x x,g table >model
    # The design is balanced, so each effect is a difference of means.
    assert_near "$(get_record model coefficient s1 y x)" 2 1e-9
    assert_near "$(get_record model coefficient s1 y g=m)" 2.333333333 1e-8
    assert_near "$(get_record model coefficient s1 y g=z)" 3.166666667 1e-8
    assert_near "$(get_record model mean s1 1)" -1.166666667 1e-8
    run -1 hmm-forward -m model <<<$'y\tx\tg\n1\t1\tb\n1\t1\tq'
    [[ $output == *"stdin:3: unknown symbol 'q' in column g"* ]]
}

@test "a covariate with a large offset keeps its digits" {
    generate_rows 'print "y", "t"; for (i = 0; i < 200; i++) print 5 + 0.01 * i + normal(), i' >small
    awk 'NR > 1 { $2 += 1700000000 } 1' OFS='\t' CONVFMT=%.17g small >large
    generate_rows 'print "y", "year"; for (i = 0; i < 60; i++) print int(exp(i / 12) + 3 * uniform()), 2000 + i / 3' >trend
    hmm-bw -q -k 1 -e poisson -x year trend >model
    assert_near "$(get_record model coefficient s1 y year)" 0.25 0.03
    assert_model_scores model trend
    for family in gaussian student; do
        assert_near "$(hmm-bw -q -k 1 -e $family -x t large 2>/dev/null | get_info loglik)" \
            "$(hmm-bw -q -k 1 -e $family -x t small 2>/dev/null | get_info loglik)" 1e-3
    done
}

@test "hmm-count fits a family that needs iteration, and lags from unlabeled rows" {
    write_model 'column y weibull' 'param a y scale 1' 'param a y shape 0.7' 'param b y scale 5' 'param b y shape 3' |
        hmm-sample -n 400 >table
    hmm-count -q -l true_state -e y=weibull table >counted
    awk 'NR == 1 || $3 == "b"' table | gmm-em -q -k 1 -e y=weibull >single
    assert_near "$(get_record counted param b y shape)" "$(get_record single param s1 y shape)" 1e-5
    printf 'y\tlabel\n1\tNA\n3\ta\n7.5\ta\n4\tNA\n8.5\ta\n' | hmm-count -q -l label -e y=gaussian --order 1 >counted 2>warnings
    assert_near "$(get_record counted coefficient a y 'y[-1]')" 1.892857143 1e-8
}

@test "symbol contexts are relative frequencies under -t 0, and back off by default" {
    printf '>x\nAACAACAAGAG\n' >dna
    hmm-bw -q -k 1 -t 0 -i 2 --order 2 --fasta dna >model
    assert_near "$(get_record model emit-after s1 base A A C)" 0.666666667 1e-8
    assert_near "$(get_info loglik model)" -1.909542505 1e-8
    hmm-bw -q -k 1 --order 2 --fasta dna >model
    assert_model_scores model --fasta dna
    # The nine pairs after AA include unseen contexts, and their probabilities sum to 1.
    printf '>%s\nAA%s\n' AA AA AC AC AG AG CA CA CC CC CG CG GA GA GC GC GG GG | hmm-forward -m model --fasta |
        awk 'NR > 1 { total += exp($3) } END { print total }' >total
    assert_near "$(cat total)" 1 1e-5
}

@test "loglik columns name the states, and fit as the model that produced them" {
    write_model 'column y poisson' 'rate a y 2' 'rate b y 7' >poisson.model
    hmm-sample -m poisson.model -n 300 | awk -v OFS='\t' -v OFMT=%.17g 'NR == 1 { print "nn_low", "y", "nn_high"; next }
        { f = 0; for (k = 2; k <= $2; k++) f += log(k); print $2 * log(2) - 2 - f, $2, $2 * log(7) - 7 - f }' >table
    hmm-bw -q -k 2 --start free -e nn=loglik table >model
    hmm-bw -q -m poisson.model --start free --fix emit table >expected
    assert_near "$(get_info loglik model)" "$(get_info loglik expected)" 1e-5
    assert_near "$(get_record model trans high low)" "$(get_record expected trans b a)" 1e-4
    assert_model_scores model table
    assert_equal "$(hmm-viterbi --bare -m model <<<$'nn_low\tnn_high\n-inf\t-90\n-1\t-Inf' | xargs)" 'state high low'
    run -1 hmm-viterbi -m model <<<$'nn_low\tnn_high\n-1\tNA'
    [[ $output == *'stdin:2: only some of the columns nn_STATE are missing'* ]]
    run -2 hmm-bw -k 3 -e nn=loglik table
    run -1 hmm-sample -m model
}

# assert_rejected STATUS PATTERN TABLE OPTION...
assert_rejected() {
    run "-$1" hmm-bw -k 1 "${@:4}" < <(printf '%b' "$3")
    # shellcheck disable=SC2053
    [[ $output == *$2* ]]
}

@test "bad rows are errors that name the line" {
    assert_rejected 1 'stdin:3: column y has 7 successes in 5 trials' 'y\tn\n1\t5\n7\t5\n' -e y=binomial --trials n
    assert_rejected 1 'stdin:3: column y has 7 successes in 6 trials' 'y\n1\n7\n' -e binomial --trials 6
    assert_rejected 1 'stdin:2: *trials in column n are missing' 'y\tn\n1\tNA\n2\t5\n' -e y=binomial --trials n
    assert_rejected 1 'stdin:3: column y has the value 1, but beta' 'y\n0.5\n1\n' -e beta
    assert_rejected 1 'stdin:4: the covariate x is missing' 'y\tx\n1.5\t1\nNA\tNA\n2.5\tNA\n3\t2\n' -x x
    assert_rejected 1 "stdin:2: the term 'z' is collinear" 'y\tx\tz\n1.5\t1\t3\n2\t2\t5\n7\t4\t9\n3\t5\t11\n' -x x,z
    assert_rejected 1 "stdin:2: the term 'x' is collinear*constant" 'y\tx\n1.5\t1\n2\t1\n7\t1\n' -x x
    assert_rejected 1 "no column 'w'" 'y\tx\n1.5\t1\n2\t1\n7\t1\n' -x w
}

@test "options that do not apply are rejected by name" {
    local table='y\tx\n1\t1\n2\t4\n7\t2\n3\t3\n'
    assert_rejected 2 '--trials' "$table" -e y=binomial
    assert_rejected 2 '--trials needs' "$table" -e y=poisson --trials 9
    assert_rejected 2 '--degrees needs' "$table" -e y=gamma --degrees
    assert_rejected 2 '--zero-inflated' "$table" -e y=gaussian --zero-inflated y
    assert_rejected 2 '--order needs' "$table" -e y=poisson --order 1
    assert_rejected 2 '-x needs' "$table" -e y=categorical -x x
    assert_rejected 2 '--shared-coefficients needs' "$table" -e y=gaussian --shared-coefficients
    assert_rejected 2 '-M cannot be combined with -x' "$table" -e y=gaussian -x x -M 2
    assert_rejected 2 'cannot also be an observation' "$table" -f y,x -x x
    printf '%b' "$table" | hmm-bw -q -k 1 -e y=gaussian >model
    assert_rejected 2 '-x differs from the starting model' "$table" -m model -x x
    printf '%b' "$table" | hmm-bw -q -k 1 -e y=gaussian -x x >model
    run -2 kmeans-init -m model < <(printf '%b' "$table")
    assert_rejected 1 'only supply lags' "$table" -e y=gaussian --order 4
}

@test "a parameter that goes to infinity gives a usable model and a warning" {
    generate_rows 'print "u", "count", "hit", "x"; for (i = 0; i < 200; i++) print uniform(), 4 + i % 3, (i >= 100), i' >table
    hmm-bw -q -k 1 -e u=student table >model 2>warnings
    assert_match "'df' of column 'u' goes to infinity" <warnings
    assert_near "$(score_table model table)" "$(hmm-bw -q -k 1 -f u table | get_info loglik)" 0.01
    hmm-bw -q -k 1 -e count=negbinomial table >model 2>warnings
    assert_match "'size' of column 'count' goes to infinity" <warnings
    assert_near "$(score_table model table)" "$(hmm-bw -q -k 1 -e count=poisson table | get_info loglik)" 0.01
    hmm-bw -q -k 1 -e hit=binomial --trials 1 -x x table >model 2>warnings
    assert_match "coefficient of 'x' for column 'hit' diverges" <warnings
    assert_at_least "$(score_table model table)" -1
}

@test "models with different inputs score one table together" {
    generate_rows 'print "y", "x"; for (i = 0; i < 50; i++) { x = normal(); print exp(x + normal()), x }' >table
    hmm-bw -q -k 1 -e y=gamma -x x table >gamma.model
    hmm-bw -q -k 1 -e y=lognormal table >plain.model
    hmm-bw -q -k 1 -e y=gaussian --order 2 -x x table >lags.model
    assert_all_near "$(hmm-forward -m plain.model -m gamma.model -m lags.model table | sed -n 2p | cut -f 3-5)" \
        "$(get_info loglik plain.model) $(get_info loglik gamma.model) $(get_info loglik lags.model)" 1e-8
}
