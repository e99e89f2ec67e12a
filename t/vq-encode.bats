#!/usr/bin/env bats
# shellcheck disable=SC2154 # run sets $stderr
load common
load train

setup() {
    common_setup
    printf '%s\n' 'model 1' 'column x gaussian' 'column y gaussian' 'start narrow 1/2' 'start wide 1/2' \
        'mean narrow 1 0 0' 'var narrow 1 1 1' 'mean wide 1 10 0' 'cov wide 1 100 10 10 2' end >codebook
}

@test "Euclidean distance, with ties to the first and missing cells left out" {
    printf 'x\ty\n3\t4\n7\t-4\n5\t0\n9\tNA\nNA\tNA\n' | vq-encode -m codebook >actual
    printf 'x\ty\tcode\tdistance\n3\t4\tnarrow\t5\n7\t-4\twide\t5\n5\t0\tnarrow\t5\n9\tNA\twide\t1\nNA\tNA\tNA\tNA\n' | diff - actual
}

@test "Mahalanobis distance uses each state's covariance" {
    # The inverse of wide's covariance is (0.02 -0.1; -0.1 1).
    printf 'x\ty\n0\t1\n4\t0\n20\t1\n5\tNA\n' | vq-encode -m codebook --mahalanobis --bare | tail -n 4 >actual
    printf 'narrow\t1\nwide\t0.848528\nwide\t1\nwide\t0.5\n' | diff - actual
}

@test "a state of several Gaussians is as near as its nearest" {
    printf '%s\n' 'model 1' 'column x gaussian' 'start ends 1/2' 'start middle 1/2' 'weight ends 1 1/2' \
        'weight ends 2 1/2' 'mean ends 1 -9' 'mean ends 2 9' 'var ends 1 1' 'var ends 2 1' 'mean middle 1 0' \
        'var middle 1 1' end >mixed
    [ "$(printf '%s\n' -8 1 7 | vq-encode -m mixed --bare | xargs)" = 'ends 1 middle 1 ends 2' ]
}

@test "near ties are settled in double precision, far from the origin too" {
    printf '%s\n' 'model 1' 'column x gaussian' 'start a 1/3' 'start b 1/3' 'start c 1/3' 'mean a 1 0' 'mean b 1 1e9' \
        'mean c 1 1000000001' 'var a 1 1' 'var b 1 1' 'var c 1 1' end >far
    [ "$(printf '%s\n' 499999999.999 500000000.001 1000000000.499 1000000000.501 | vq-encode -m far --bare | cut -f 1 | xargs)" = 'a b b c' ]
}

@test "the squared distances sum to the codebook's error" {
    require_hardware_float
    generate_rows 'print "x", "y", "z"; for (i = 0; i < 3000; i++) print normal(), normal(), normal()' >points
    kmeans-init -q -k 19 points >model
    assert_near "$(vq-encode -m model points | awk 'NR > 1 { sum += $NF ^ 2 } END { print sum }')" "$(get_info sse model)" 0.02
}

@test "a codebook feeds a discrete HMM through a pipe" {
    generate_rows 'print "x"; for (i = 0; i < 2000; i++) print normal() + int(i / 50) % 2 * 20' >points
    kmeans-init -q -k 4 -p points | vq-encode | hmm-bw -q -k 2 -f code >model
    [ "$(get_record model column code)" = categorical ]
    assert_all_near "$(get_record model trans s1 s1) $(get_record model trans s2 s2)" '0.98 0.98' 0.002
}

@test "a model without Gaussians is rejected" {
    run --separate-stderr -1 vq-encode -m "$EXAMPLES/casino.model" <<<1
    [[ $stderr == *"'roll' is not Gaussian"* ]]
}
