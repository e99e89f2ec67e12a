#!/usr/bin/env bats
# The default search of hmm-bw and gmm-em.  t/bench/studies/fit_quality.py measures its hit rates.
# shellcheck disable=SC2154 # run sets $stderr
load common
load train

setup() {
    common_setup
    require_hardware_float
}

# assert_reaches_truth PROGRAM STATES [OPTION...]: the fit of `rows` is within 1 nat of EM from the true labels.
assert_reaches_truth() {
    local expected
    expected=$(hmm-count -q -l true_state "${@:3}" -p rows | "$1" -q | get_info loglik)
    "$1" -q -k "$2" "${@:3}" rows >model
    assert_at_least "$(get_info loglik model)" "$(awk -v loglik="$expected" 'BEGIN { print loglik - 1 }')"
}

@test "a deterministic cycle with overlapping emissions is found" {
    generate_rows 'print "x", "true_state"; for (i = 0; i < 700; i++) print 2 * sin(i % 14 * 0.4488) + normal(), "t" i % 14' >rows
    assert_reaches_truth hmm-bw 14 -f x
}

@test "parallel elongated clusters are found" {
    generate_rows 'print "a", "b", "c", "d", "true_state"
        for (i = 0; i < 600; i++) { u = 20 * normal(); v = 20 * normal(); w = 20 * normal()
            print u, v, w, u - v + w + normal() + 8 * (i % 3), "t" i % 3 }' >rows
    assert_reaches_truth gmm-em 3 -f a,b,c,d
}

@test "sticky states over few symbols are found" {
    generate_rows 'print "base", "true_state"
        for (i = 0; i < 6000; i++) { if (uniform() < 0.02) s = int(4 * uniform())
            print "b" (uniform() < 0.4 ? s + 0 : int(4 * uniform())), "t" (s + 0) }' >rows
    assert_reaches_truth hmm-bw 4 -f base
}

@test "a family with negative parameters is searched like any other" {
    generate_rows 'print "x", "true_state"; for (i = 0; i < 600; i++) print exp(0.3 * normal() - 2 * (int(i / 20) % 3)), "t" int(i / 20) % 3' >rows
    assert_reaches_truth hmm-bw 3 -f x -e lognormal
}

@test "left-right change points at uneven positions are found" {
    generate_rows 'print "x", "true_state"
        for (i = 0; i < 600; i++) { s = (i >= 20) + (i >= 45) + (i >= 70) + (i >= 570); print normal() + s % 2 * 4, "t" s }' >rows
    assert_reaches_truth hmm-bw 5 -f x --topology left-right
}

@test "a point mass gets a state, and stray repeats do not" {
    generate_rows 'print "x"; for (i = 0; i < 1000; i++) { s = int(i / 10) % 10; print s == 0 ? 0 : sprintf("%.1f", (s < 5 ? 30 : 90) + 3 * normal()) }' >levels
    hmm-bw -q --strict -k 3 levels >model
    assert_all_near "$(get_record model mean s1 1) $(get_record model mean s2 1) $(get_record model mean s3 1)" '0 30 90' 0.5
    generate_rows 'print "x"; for (i = 0; i < 1000; i++) print uniform() < 0.04 ? 0 : normal()' >returns
    gmm-em -q --strict -k 3 returns >model
    assert_at_least "$(grep '^var' model | cut -f 4 | sort -g | sed -n 1p)" 1e-6
}

@test "the model records the runs of the search and their steps" {
    generate_rows 'print "x"; for (i = 0; i < 200; i++) print normal() + i % 2 * 20' >rows
    gmm-em -q -k 2 -r 3 rows >model
    assert_equal "$(get_info runs model) $(get_info agreeing_runs model)" '3 3'
    gmm-em -q -m model rows >again
    run -1 get_info runs again
    assert_at_least "$(get_info iterations model)" "$(($(get_info iterations again) + 1))"
}

@test "a range finds the length of a cycle, where plain BIC prefers fewer states" {
    generate_rows 'print "x"; for (row = 0; row < 480; row++) print row % 12 * 0.7 + normal()' >cycle
    hmm-bw -k 10:13 cycle >model 2>comparison
    [ "$(count_states model)" -eq 12 ]
    [ "$(awk '$2 ~ /^[0-9]+$/ { print $5, $2 }' comparison | sort -g | awk 'NR == 1 { print $2 }')" -lt 12 ]
}
