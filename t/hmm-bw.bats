#!/usr/bin/env bats
# shellcheck disable=SC2154 # run sets $stderr
load common
load train

# Two Gaussian states, and the records given.
print_levels_model() {
    printf '%s\n' 'model 1' 'column x gaussian' 'mean low 1 1' 'var low 1 2' 'mean high 1 4' 'var high 1 2' "$@" end
}

print_sticky_model() {
    print_levels_model 'start low 0.6' 'start high 0.4' 'trans low low 0.7' 'trans low high 0.3' 'trans high low 0.2' 'trans high high 0.8'
}

generate_levels() {
    generate_rows 'print "x"; for (i = 0; i < 600; i++) print normal() + int(i / 20) % 2 * 5'
}

@test "Old Faithful goes through the whole pipe" {
    require_data
    kmeans-init -q -k 2 -p "$DATA/faithful.tsv" | gmm-em -q -p | hmm-bw -q --start free -p >stream
    assert_near "$(get_info loglik stream)" -1096.104 1e-3
    [ "$(hmm-viterbi stream | wc -l)" -eq 273 ]
    assert_near "$(hmm-bw -q --start free -k 2 "$DATA/faithful.tsv" | get_info loglik)" -1096.104 1e-3
}

@test "the earthquakes reach the known optima" {
    require_hardware_float
    require_data
    for seed in 1 2; do
        assert_near "$(hmm-bw -q --start free -k 2 -e poisson --seed $seed "$DATA/earthquakes.tsv" | get_info loglik)" -341.8787 1e-4
        assert_near "$(hmm-bw -q --start free -k 3 -e poisson --seed $seed "$DATA/earthquakes.tsv" | get_info loglik)" -328.5275 1e-4
        assert_at_least "$(hmm-bw -q --start free -k 4 -e poisson --seed $seed "$DATA/earthquakes.tsv" | get_info loglik)" -326.4107
    done
}

@test "returns fall into calm and wild states that last" {
    require_hardware_float
    require_data
    hmm-bw -q --strict -k 2 "$DATA/sp500_daily.tsv" >model
    assert_at_least "$(awk '$1 == "var" { v[n++] = $4 } END { print (v[0] > v[1] ? v[0] / v[1] : v[1] / v[0]) }' model)" 3
    assert_at_least "$(get_record model trans s1 s1)" 0.95
    assert_at_least "$(get_record model trans s2 s2)" 0.95
}

@test "phage lambda falls into a few long stretches" {
    require_hardware_float
    require_data
    segments=$(hmm-bw -q --strict --fasta -k 2 -p "$DATA/lambda.fa" | hmm-viterbi --bed | wc -l)
    assert_at_least "$segments" 3
    assert_at_least 20 "$segments"
}

@test "the weather fits, holes, outlier, zeros and all" {
    require_hardware_float
    require_data
    head -n 3000 "$DATA/weather.tsv" >weather
    hmm-bw -q --strict -k 3 -f temp,humid,wind_speed,precip weather >model
    assert_model_scores model weather
    assert_at_least "$(hmm-viterbi -m model --bare weather | sed 1d | sort | uniq -c | sort -n | awk 'END { print NR * (NR == 3) * (3000 - $1) }')" 1500
}

@test "sampling then training recovers the casino" {
    require_hardware_float
    hmm-sample -m "$EXAMPLES/casino.model" -n 100000 | hmm-bw -q -k 2 >model
    assert_all_near "$(get_record model trans s1 s2) $(get_record model trans s2 s1)" '0.05 0.1' 0.015
    assert_all_near "$(get_record model emit s1 roll 6) $(get_record model emit s2 roll 6)" '0.167 0.5' 0.02
}

@test "the search does as well as EM from the truth, with mixtures and mixed columns" {
    require_hardware_float
    generate_rows 'print "x", "word", "n", "true_state"
        for (i = 0; i < 3000; i++) {
            if (uniform() < 0.1) s = int(3 * uniform())
            print normal() + 4 * s + (uniform() < 0.4) * 14, "w" (uniform() < 0.5 ? s + 0 : 3), int(uniform() * (3 + s)), "t" (s + 0) }' >rows
    truth=$(hmm-count -q -l true_state -M 2 -f x,word,n -e gaussian,categorical,poisson -p rows | hmm-bw -q | get_info loglik)
    hmm-bw -q -k 3 -M 2 -f x,word,n -e gaussian,categorical,poisson rows >model
    assert_at_least "$(get_info loglik model)" "$(awk -v x="$truth" 'BEGIN { print x - 0.5 }')"
    assert_model_scores model rows
}

@test "the log never falls, and ends at the written model's score" {
    hmm-sample -m "$EXAMPLES/casino.model" -n 500 >rolls
    hmm-bw -q -v -m "$EXAMPLES/casino.model" rolls >model 2>log
    awk 'NR > 2 && $2 < last - 1e-9 { exit 1 } { last = $2 } END { exit NR < 6 }' log
    assert_equal "$(tail -n 1 log | cut -f 1,2)" "$(get_info iterations model)"$'\t'"$(get_info loglik model)"
    assert_model_scores model rolls
}

@test "each way of stopping" {
    generate_levels >rows
    print_sticky_model >start
    hmm-bw -q -m start -t 0 -i 40 rows >counted
    [ "$(get_info iterations counted) $(get_info converged counted)" = '40 no' ]
    assert_model_scores counted rows
    [ "$(hmm-bw -q -m start -t 10 rows | get_info iterations)" -eq 1 ]
    hmm-bw -q -m start --start free --param-tolerance 1e-11 rows >still
    [ "$(get_info converged still)" = yes ]
    assert_same_model still counted 1e-9
}

@test "a given start is used, and what is frozen stays frozen" {
    generate_levels >rows
    print_sticky_model >start
    hmm-bw -q -m start -i 0 rows >same
    [ "$(get_record same trans low high) $(get_record same mean high 1)" = '0.3 4' ]
    hmm-bw -q -m start --fix start,trans rows >model
    assert_equal "$(grep -E '^(start|trans)' model)" "$(grep -E '^(start|trans)' same)"
    assert_near "$(get_record model mean high 1)" 5 0.2
    [ "$(get_info parameters model)" -eq 4 ]
    hmm-bw -q -m start --fix emit rows >model
    assert_equal "$(grep -E '^(mean|var)' model)" "$(grep -E '^(mean|var)' same)"
    hmm-bw -q -m start --fix high rows >model
    [ "$(get_record model trans high low) $(get_record model mean high 1) $(get_record model var high 1)" = '0.2 4 2' ]
    assert_near "$(get_record model mean low 1)" 0 0.2
    run -2 hmm-bw -m start --fix middle rows
}

@test "a state that gets no data is kept, with a warning" {
    generate_levels >rows
    print_levels_model 'mean far 1 1e6' 'var far 1 1' 'start low 1/3' 'start high 1/3' 'start far 1/3' >start
    hmm-bw -q -m start rows >model 2>log
    grep -q "'far' there are no rows" log
    [ "$(get_record model mean far 1)" = 1000000 ]
    assert_model_scores model rows
}

@test "a state seen only in a last row, and one-row sequences among long ones" {
    { generate_levels; echo 500; } >last
    hmm-bw -q -k 3 last >model
    assert_model_scores model last
    generate_levels | awk '{ print (NR == 1 ? "seq" : NR > 300 && NR < 350 ? NR : NR > 300) "\t" $0 }' >ragged
    hmm-bw -q --strict -k 2 ragged >model
    assert_model_scores model ragged
    assert_near "$(get_record model mean s2 1)" 5 0.2
}

@test "a ring keeps its zeros, and is found without them" {
    require_hardware_float
    generate_rows 'print "model 1"; print "column x gaussian"; print "start", "r0", 1
        for (s = 0; s < 6; s++) { r = "r" s; print "trans", r, r, 0.5; print "trans", r, "r" (s + 1) % 6, 0.5; print "mean", r, 1, 3 * s; print "var", r, 1, 1 }
        print "end"' >ring
    hmm-sample -m ring -n 1500 >rows
    hmm-bw -q --strict -m ring rows >model
    [ "$(grep -c '^trans' model)" -eq 12 ]
    assert_model_scores model rows
    assert_at_least "$(hmm-bw -q -k 6 --start free rows | get_info loglik)" "$(get_info loglik model)"
}

@test "states that only their order tells apart are found" {
    require_native
    generate_rows 'print "x", "y", "true_state"; for (s = 0; s < 14; s++) { x[s] = 2 * normal(); y[s] = 2 * normal() }
        for (i = 0; i < 2500; i++) { s = (s + (uniform() < 0.3)) % 14; print x[s] + normal(), y[s] + normal(), "t" s }' 3 >rows
    truth=$(hmm-count -q -l true_state -p rows | hmm-bw -q | get_info loglik)
    assert_at_least "$(hmm-bw -q -k 14 rows | get_info loglik)" "$(awk -v x="$truth" 'BEGIN { print x - 5 }')"
}

@test "left-right states come in order of time" {
    generate_rows 'print "seq", "x"; for (s = 0; s < 20; s++) for (i = 0; i < 30 + s; i++) print s, normal() + (i < 5 ? 9 : i < 25 ? 0 : 5)' >rows
    hmm-bw -q -k 3 --topology left-right rows >model
    assert_all_near "$(grep '^mean' model | cut -f 4 | xargs)" '9 0 5' 0.3
    [ "$(grep '^trans' model | cut -f 2,3 | xargs)" = 's1 s1 s1 s2 s2 s2 s2 s3 s3 s3' ]
}

@test "tied states train as one" {
    generate_levels >rows
    print_levels_model 'tie again low' 'start low 1/3' 'start high 1/3' 'start again 1/3' | hmm-bw -q -m - rows >model
    grep -q '^tie' model
    [ "$(grep -c '^mean' model)" -eq 2 ]
    assert_model_scores model rows
}

@test "by default no possible event rounds to zero, and unseen symbols are allowed for" {
    printf '%s\n' word a a a a b b b b once a a >rows
    hmm-bw -q -H -k 2 rows >model
    assert_at_least "$(printf '%s\n' word b never a b once | score_table model)" -200
    hmm-bw -q -H -k 2 --pseudocount 0 rows >plain
    run -1 grep -q '^other' plain
}

@test "a row that the start cannot produce is named" {
    printf '%s\n' 'model 1' 'column w categorical' 'start a 1' 'trans a b 1' 'trans b b 1' 'emit a w x 1' 'emit b w y 1' end >start
    printf '%s\n' w x y x >rows
    run --separate-stderr -1 hmm-bw -m start rows
    [ -z "$output" ]
    [[ $stderr == *'rows:4: the model cannot produce'* ]]
}

@test "weights must be constant within a sequence" {
    printf 'seq\tx\tn\na\t1.5\t2\na\t2.5\t2\nb\t1\t1\nb\t4\t3\n' >rows
    run --separate-stderr -1 hmm-bw -q -k 1 -w n rows
    [[ $stderr == *'rows:5: the weight changes'* ]]
}

@test "too little data and bad usage fail with nothing written" {
    generate_levels >rows
    print_sticky_model >start
    run --separate-stderr -1 hmm-bw -k 2 --min-rows 601 rows
    [ -z "$output" ]
    run -1 hmm-bw -k 601 rows
    run -2 hmm-bw rows
    run -2 hmm-bw -k 3 -m start rows
    run -2 hmm-bw -e poisson -m start rows
    run -2 hmm-bw --topology left-right -m start rows
    run -2 hmm-bw -k 2 --fix trans rows
}

@test "a search gives the same bytes at any number of threads and any memory" {
    require_hardware_float
    print_sticky_model | hmm-sample -n 30000 >rows
    hmm-bw -q -k 3 -j 1 rows >one
    hmm-bw -q -k 3 -j 3 --memory 64K rows | cmp - one
}

@test "sequences of one row each teach no transitions, and are rejected" {
    seq 60 | awk 'BEGIN { print "seq roll tag" } { print NR, NR % 6 + 1, NR < 30 ? "a" : "b" }' >rows
    run -1 hmm-bw -q -k 2 -f roll rows
    [[ $output == *"column 'seq' changes at every row"*' -s'*gmm-em ]]
    run -1 hmm-count -q -l tag rows
    [[ $output == *"column 'seq'"*--independent ]]
    hmm-count --independent -l tag rows >model
    hmm-bw -m "$EXAMPLES/casino.model" --fix trans rows >model
    hmm-bw -m "$EXAMPLES/casino.model" --stats rows 2>&1 >stats | grep "warning: column 'seq'"
    [ "$(hmm-forward --strict -m "$EXAMPLES/casino.model" rows | wc -l)" = 61 ]
}

@test "options that would change frozen parameters are rejected" {
    printf '%s\n' 'model 1' 'column x gaussian' 'column y gaussian' 'start a 1/4' 'start b 3/4' 'mean a 1 0 0' \
        'cov a 1 2 1 1 2' 'mean b 1 5 5' 'cov b 1 3 -1 -1 3' end >start
    seq 40 | awk 'BEGIN { print "x y" } { print $1 % 7 + 0.5, $1 * $1 % 5 + 0.25 }' >rows
    for program in hmm-bw gmm-em; do
        for options in 'emit -c diag' 'emit -c tied' 'a -c spherical'; do
            read -ra words <<<"$options"
            run -2 "$program" -m start --fix "${words[@]}" rows
            [[ $output == *'--fix freezes covariances'* ]]
        done
        [ "$("$program" -m start --fix emit -c full rows | grep ^cov$'\t' | xargs)" = 'cov a 1 2 1 1 2 cov b 1 3 -1 -1 3' ]
    done
    run -2 hmm-bw -m start --fix emit -M 2 rows
    run -2 hmm-bw -m start --fix start --topology left-right rows
    hmm-bw -m start --fix emit -M 1 rows >chained
    run -2 gmm-em -m chained --fix start rows
    hmm-bw -m start --stats -c diag rows >stats
    run -2 hmm-update -m start --fix emit stats
    [[ $output == *'--fix freezes covariances'* ]]
}

@test "--min-rows counts only rows with data" {
    printf '%s\n' 'x y tag w' '1.5 2 a 1' 'NA NA a 1' '2.5 NA b 1' 'NA NA b 1' '4 7 a 0' >rows
    hmm-bw -k 1 -f x,y --min-rows 3 rows >model
    run -1 hmm-bw -k 1 -f x,y --min-rows 4 rows
    [[ $output == *'has 3 rows with data, and at least 4'* ]]
    run -1 hmm-count --independent -l tag -w w --min-rows 3 rows
    [[ $output == *'has 2 rows with data'* ]]
    hmm-bw --stats -m model rows >stats
    hmm-update -m model --min-rows 6 stats stats >next
    run -1 hmm-update -m model --min-rows 7 stats stats
}
