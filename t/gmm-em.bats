#!/usr/bin/env bats
# shellcheck disable=SC2154 # run sets $stderr
load common
load train

generate_two_clusters() {
    generate_rows 'print "x", "y"; for (i = 0; i < 400; i++) { x = normal(); print x + i % 2 * 6, x / 2 + normal() }'
}

@test "Old Faithful has the known likelihood under each covariance" {
    require_hardware_float
    require_data
    while read -r covariance loglik; do
        assert_near "$(gmm-em -q -k 2 -c "$covariance" "$DATA/faithful.tsv" | get_info loglik)" "$loglik" 1e-3
    done <<<$'full -1130.264\ntied -1140.187\ndiag -1147.806\nspherical -1709.529'
    assert_near "$(gmm-em -q -k 2 -c tied -f waiting "$DATA/faithful.tsv" | get_info loglik)" -1034.002 1e-3
    assert_near "$(kmeans-init -q -k 2 -p "$DATA/faithful.tsv" | gmm-em -q | get_info loglik)" -1130.264 1e-3
}

@test "BIC picks two for Old Faithful, and shows the comparison" {
    require_hardware_float
    require_data
    gmm-em -k 1:5 "$DATA/faithful.tsv" >model 2>log
    [ "$(count_states model)" -eq 2 ]
    assert_near "$(get_info bic model)" 2322.2 0.05
    [ "$(get_info parameters model)" -eq 11 ]
    grep -Eq ' 2 +-1130.264 +11 +2322.2$' log
}

@test "iris has the known likelihood, and not that of a spurious component" {
    require_hardware_float
    require_data
    for seed in 1 2 3; do
        assert_near "$(gmm-em -q -k 3 --seed $seed "$DATA/iris.tsv" | get_info loglik)" -180.185 1e-3
    done
    assert_near "$(kmeans-init -q -k 3 -p "$DATA/iris.tsv" | gmm-em -q | get_info loglik)" -180.185 1e-3
}

@test "the search does as well as EM from the planted clusters" {
    require_hardware_float
    generate_rows 'print "x", "y", "true_state"
        for (c = 0; c < 25; c++) for (i = 0; i < (c % 4 ? 30 : 200); i++) {
            x = normal() * (c % 3 ? 0.07 : 0.2); print c % 5 + x, int(c / 5) + (c % 2 - 0.5) * x + 0.1 * normal(), "c" c }' >points
    planted=$(hmm-count -q --independent -l true_state -p points | gmm-em -q | get_info loglik)
    assert_at_least "$(gmm-em -q -k 25 points | get_info loglik)" "$(awk -v x="$planted" 'BEGIN { print x - 0.5 }')"
}

@test "a component collapsed on repeated values wins neither a search nor a comparison" {
    require_hardware_float
    generate_rows 'print "x"; for (i = 0; i < 400; i++) print normal() + i % 2 * 6; for (i = 0; i < 15; i++) print 0.8125' >points
    [ "$(gmm-em -q -k 1:5 points | count_states)" -eq 2 ]
    generate_rows 'print "x"; for (i = 0; i < 2000; i++) print int(20.5 + 1.2 * normal())' >whole
    [ "$(gmm-em -q -k 1:7 whole | count_states)" -eq 1 ]
    generate_rows 'print "x"; for (i = 0; i < 600; i++) print normal() + i % 3 * 3; for (i = 0; i < 15; i++) print 0.8125' >three
    gmm-em -q --strict -k 3 three >model
    assert_at_least "$(grep '^var' model | cut -f 4 | sort -g | sed -n 1p)" 0.3
}

@test "a value that fills most of a column may have a state to itself" {
    require_hardware_float
    generate_rows 'print "x"; for (i = 0; i < 500; i++) print i % 4 ? 0 : 5 + normal()' >points
    gmm-em -q --strict -k 1:4 points >model
    [ "$(count_states model)" -eq 2 ]
    assert_all_near "$(get_record model start s1) $(get_record model mean s1 1)" '0.75 0' 1e-6
}

@test "a fit does not depend on units or offset" {
    require_hardware_float
    generate_two_clusters >plain
    awk -v OFS='\t' -v OFMT=%.17g 'NR == 1 { print; next } { print $1 * 1e-9, $2 * 1e-9 }' plain >small
    awk -v OFS='\t' -v OFMT=%.17g 'NR == 1 { print; next } { print $1 + 1e9, $2 + 1e9 }' plain >far
    for program in gmm-em hmm-bw; do
        loglik=$($program -q -k 2 plain | get_info loglik)
        assert_near "$($program -q -k 2 far | get_info loglik)" "$loglik" 1e-4
        assert_near "$($program -q -k 2 small | get_info loglik)" "$(awk -v x="$loglik" 'BEGIN { printf "%.15g", x + 800 * log(1e9) }')" 1e-6
    done
}

@test "clusters 1e9 apart keep their own variances" {
    printf '%s\n' x 0.001 0.002 0.003 0.004 0.005 1000000000 1000000002 1000000004 1000000006 1000000008 >points
    gmm-em -q -k 2 points >model
    assert_near "$(get_record model var s1 1)" 2e-6 1e-15
    assert_near "$(get_record model var s2 1)" 8 1e-9
}

@test "a start 1e9 from the data loses no digits in one step" {
    printf '%s\n' 'model 1' 'column x gaussian' 'start only 1' 'mean only 1 0' 'var only 1 1' end >start
    printf '%s\n' x 1000000001 1000000002 1000000006 | gmm-em -q -m start -t 0 -i 1 >model
    assert_near "$(get_record model var only 1)" 4.666666666667 1e-9
}

@test "awkward tables give usable models" {
    require_hardware_float
    { generate_two_clusters; printf '1e7\t-1e7\n'; } >outlier
    generate_two_clusters | sed '1s/$/\tz/; 2,$s/$/\t7/' >constant
    generate_two_clusters | awk -v OFS='\t' -v OFMT=%.17g '{ print $0, NR == 1 ? "z" : 2 * $1 - $2 }' >collinear
    generate_rows 'print "x", "y"; for (i = 0; i < 60; i++) print cos(i / 9.5), sin(i / 9.5)' >circle
    generate_rows 'for (i = 0; i < 6; i++) { for (j = 0; j < 19; j++) printf "%g\t", normal(); print normal() }' >wide
    printf '%s\n' x 1.5 1.5 4.5 4.5 4.5 1.5 >repeats
    for table in outlier constant collinear circle wide repeats; do
        for program in gmm-em hmm-bw; do
            $program -q -k 3 $table >model
            assert_model_scores model $table
        done
    done
}

@test "warnings name an outlier's state and a constant column, and fail --strict" {
    { generate_two_clusters; printf '1e7\t-1e7\n'; } >outlier
    run --separate-stderr -0 gmm-em -q -k 3 outlier
    [[ $stderr == *"'s3' a Gaussian has collapsed"* ]]
    generate_two_clusters | sed '1s/$/\tz/; 2,$s/$/\t7/' >constant
    run --separate-stderr -1 gmm-em -q --strict -k 2 -f x,y,z constant
    [ -z "$output" ]
    [[ $stderr == *"column 'z' is constant"* ]]
}

@test "a notice names a far value that widens a state, and nothing in sound data" {
    generate_two_clusters | sed '50s/\t.*/\t-999/; 90s/\t.*/\t-999/' >coded
    gmm-em -k 1 coded 2>&1 | grep 'coded:50: -999 is an outlier in column y'
    [ "$(gmm-em -k 1 --na -999 coded 2>&1 | grep -c 'is an outlier')" -eq 0 ]
}

@test "a collinear column does not mislead BIC" {
    require_hardware_float
    generate_two_clusters | awk -v OFS='\t' -v OFMT=%.17g '{ print $0, NR == 1 ? "z" : 2 * $1 - $2 }' >collinear
    [ "$(gmm-em -q -k 1:4 collinear | count_states)" -eq 2 ]
}

@test "a column that is all missing is an error that names it" {
    generate_two_clusters | sed '1s/$/\tz/; 2,$s/$/\tNA/' >points
    run --separate-stderr -1 gmm-em -q -k 2 -f x,y,z points
    [[ $stderr == *'column z'*missing* ]]
}

@test "missing cells under full covariance reach the closed-form estimate" {
    # With only y missing, its mean is the regression's value at the mean of all x: 1 + 1.4 * 3.
    printf 'x\ty\n0\t1\n1\t3\n2\t2.6\n3\t5.8\n5\tNA\n7\tNA\n' | gmm-em -q -k 1 -t 1e-14 >model
    assert_all_near "$(get_record model mean s1 1)" '3 5.2' 1e-5
}

@test "a weight counts as that many copies" {
    generate_two_clusters | awk -v OFS='\t' '{ print $0, NR == 1 ? "n" : NR % 3 }' >weighted
    awk -v OFS='\t' '{ for (i = 0; i < (NR == 1 ? 1 : $3); i++) print $1, $2 }' weighted >copies
    kmeans-init -q -k 2 copies >start
    gmm-em -q -m start -t 0 -i 4 -w n weighted >one
    gmm-em -q -m start -t 0 -i 4 copies >other
    assert_same_model one other 1e-9
    assert_near "$(get_info bic one)" "$(get_info bic other)" 1e-8
}

@test "--var-floor holds" {
    generate_two_clusters | gmm-em -q -k 2 -c diag --var-floor 50 >model
    [ "$(get_record model var s1 1)" = '50 50' ]
}

@test "weights that are shares give the fit that counts give" {
    generate_rows 'print "x", "tag", "w"
        for (i = 0; i < 200; i++) print normal() + 9 * (i % 4 == 0), i % 4 ? "low" : "high", 1 / 200' >rows
    gmm-em -k 1:4 -w w rows >model 2>err
    grep 'scaled from a sum of 1 to average 1' err
    [ "$(grep -c ^start model)" = 2 ]
    assert_near "$(get_info bic model)" "$(gmm-em -q -k 2 -f x rows | get_info bic)" 1e-6
    hmm-count -q --independent -l tag -w w rows >model
    assert_near "$(awk '$1 == "start" && $2 == "high" { printf "%.12f", $3 * 201 }' model)" 50.5 1e-9
    assert_near "$(gmm-em -q -k 2 -t 0 -i 1 -w w rows | get_info rows)" 1 1e-12
}
