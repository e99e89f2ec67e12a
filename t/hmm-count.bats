#!/usr/bin/env bats
# shellcheck disable=SC2154 # run sets $stderr
load common
load train

setup() {
    common_setup
    printf '%s\t%s\t%s\n' seq word tag 1 the D 1 dog N 1 barks V 2 the D 2 dog N 2 food N 3 dog N >tagged
}

@test "--pseudocount 0 gives the plain ratios" {
    hmm-count -q -l tag --pseudocount 0 tagged >model
    assert_all_near "$(get_record model start D) $(get_record model start N) $(get_record model trans D N) $(get_record model trans N V)" \
        '0.666666666667 0.333333333333 1 0.5' 1e-12
    assert_all_near "$(get_record model emit N word dog) $(get_record model emit N word food)" '0.75 0.25' 1e-12
    run -1 grep -Eq '^(other|trans.D.D)' model
    assert_model_scores model tagged
}

@test "a state seen only in a last row can be left" {
    hmm-count -q -l tag --pseudocount 0 tagged >model
    assert_near "$(awk '$1 == "trans" && $2 == "V" { sum += $4 } END { print sum }' model)" 1 1e-5
}

@test "--pseudocount X adds X to each count" {
    hmm-count -q -l tag --pseudocount 1 tagged >model
    assert_all_near "$(get_record model start V) $(get_record model trans D N)" '0.166666666667 0.6' 1e-12
}

@test "by default an unseen word and an unseen move are possible" {
    hmm-count -q -l tag tagged >model
    assert_at_least "$(printf '%s\n' word barks cat the the | score_table model)" -30
}

@test "English is tagged at 90% from the words alone" {
    require_data
    hmm-count -q -l tag -s sent_id -f word "$DATA/ewt/train.tsv" | hmm-viterbi -m - "$DATA/ewt/dev.tsv" >tags
    assert_at_least "$(awk -F '\t' 'NR > 1 { right += $3 == $5 } END { print right / (NR - 1) }' tags)" 0.9
}

@test "the class purple has its published means" {
    printf '%s\t%s\t%s\t%s\n' r g b colour 135 38 224 purple 104 74 141 purple 128 28 177 purple 66 47 133 purple \
        167 0 255 purple | hmm-count -q --independent -l colour >model
    assert_all_near "$(get_record model mean purple 1)" '120 37.4 186' 1e-12
    assert_near "$(get_record model cov purple 1 | cut -d ' ' -f 1)" 1134 1e-9
    run -1 grep -q '^trans' model
}

@test "Poisson rates and weights" {
    printf '%s\t%s\t%s\n' n w class 1 3 a 5 1 a 7 2 b 9 2 b |
        hmm-count -q --independent -l class -w w -e poisson --pseudocount 0 >model
    assert_all_near "$(get_record model rate a n) $(get_record model rate b n) $(get_record model start a)" '2 8 0.5' 1e-12
}

@test "a column that is constant within a class does not veto a row one step away" {
    generate_rows 'print "x", "y", "class"; for (i = 0; i < 200; i++) {
        x = int(10 * normal()); print x, 5, "flat"; print x + 100, int(5 + 3 * normal()), "round"; print x - 100, x - 100, "slanted" }' >points
    for covariance in full diag; do
        hmm-count -q --independent -l class -c $covariance points >model
        [ "$(printf 'x\ty\n0\t6\n-100\t-99\n' | gmm-classify -m model | sed 1d | cut -f 3 | xargs)" = 'flat slanted' ]
    done
}

@test "missing cells under full covariance reach the closed-form estimate" {
    printf '%s\t%s\ta\n' x y 0 1 1 3 2 2.6 3 5.8 5 NA 7 NA | hmm-count -q --independent -l a -t 1e-14 >model
    assert_all_near "$(get_record model mean a 1)" '3 5.2' 1e-5
}

@test "-M finds each class's own clusters" {
    generate_rows 'print "x", "class"; for (i = 0; i < 1200; i++) print normal() + i % 6 * 10, i % 2 ? "odd" : "even"' >points
    hmm-count -q --independent -l class -M 3 points >model
    assert_all_near "$(get_record model mean odd | cut -d ' ' -f 2 | sort -g | xargs)" '10 30 50' 0.25
    assert_all_near "$(get_record model mean even | cut -d ' ' -f 2 | sort -g | xargs)" '0 20 40' 0.25
    assert_model_scores model points
}

@test "a starting model gives the structure: stops, ties and zeros" {
    printf '%s\n' 'model 1' 'column word categorical' 'start D 1/2' 'start N 1/2' 'trans D N 1' 'trans N N 1/3' \
        'trans N V 1/3' 'stop N 1/3' 'stop V 1' 'emit D word the 1' 'emit N word dog 1/3' 'emit N word food 1/3' \
        'emit N word barks 1/3' 'tie V N' end >start
    hmm-count -q -l tag -m start --pseudocount 0 tagged >model
    assert_all_near "$(get_record model stop N) $(get_record model trans N V) $(get_record model emit N word barks)" '0.5 0.25 0.2' 1e-12
    printf '3\tthe\tD\n' >>tagged
    run --separate-stderr -1 hmm-count -l tag -m start tagged
    [[ $stderr == *'tagged:9: the model does not allow'* ]]
    printf '3\tthe\tX\n' >>tagged
    run --separate-stderr -1 hmm-count -l tag -m start tagged
    [[ $stderr == *"tagged:10: the starting model has no state 'X'"* ]]
}

@test "rows without a label are left out, with a warning" {
    printf '%s\t%s\n' x class 1.5 a 100 NA 2.5 a | hmm-count -q -l class >model 2>log
    grep -q '1 row has no label' log
    [ "$(get_record model mean a 1)" = 2 ]
}

@test "-l is required" {
    run -2 hmm-count tagged
}

@test "threads that count neighbouring states lose none of each other's rows" {
    local width covariance
    for width in 3 5 7 9; do
        generate_rows 'printf "state"; for (d = 0; d < '$width'; d++) printf "\tx%d", d; print ""
            for (row = 0; row < 8000; row++) {
                x = normal(); sum[row % 8] += x; printf "s%d\t%.17g", row % 8, x
                for (d = 1; d < '$width'; d++) printf "\t%s", d == 2 && row % 97 == 0 ? "NA" : sprintf("%.3f", normal())
                print ""
            }
            for (s = 0; s < 8; s++) print sum[s] / 1000 >"means"' >table
        for covariance in full diag; do
            hmm-count -q -j 1 -l state -c $covariance table >one
            hmm-count -q -j 8 -l state -c $covariance table | cmp - one
        done
        assert_all_near "$(awk '$1 == "mean" { printf "%s ", $4 }' one)" "$(paste -sd ' ' means)" 1e-12
    done
}
