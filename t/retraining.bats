#!/usr/bin/env bats
# Training again from a trained model: new symbols, unused states and --prior-weight.

load common

# get_value PATTERN: the last field of the first record of `model` that matches.
get_value() {
    tr '\t' ' ' <model | awk "/^$1/ && !found++ { print \$NF }"
}

@test "retraining learns a new symbol, except where the model is to stay as it is" {
    printf 'status\n' >monday
    printf '%s\n' 200{,,,,,,,,,,,,,,} 404{,,,,} >>monday
    printf '%s\n' status 200{,,,,,} 503{,} >tuesday
    hmm-bw -q -k 1 -o old monday
    hmm-bw -q --strict -m old -o model tuesday
    assert_near "$(get_value 'emit s1 status 503')" 0.25 1e-9
    hmm-bw -q --strict -m old --prior-weight 12 -o model tuesday
    assert_near "$(get_value 'emit s1 status 503')" 0.1 1e-8
    assert_near "$(get_value 'emit s1 status 404')" 0.15 1e-8
    for option in '--fix emit' --stats '-t 0'; do
        # shellcheck disable=SC2086
        run -1 hmm-bw -m old $option tuesday
        [[ $output == *"unknown symbol '503'"* ]]
    done
}

@test "--prior-weight gives the estimates of the pooled rows" {
    printf '%s\n' 'x y n' '1 2 3' '3 1 5' '2 7 0' '6 3 4' >monday
    printf '%s\n' 'x y n' '9 1 9' '7 4 11' >tuesday
    local options=(-q -k 1 -e 'gaussian,gaussian,poisson') record actual
    gmm-em "${options[@]}" monday >old
    gmm-em -q -m old --prior-weight 4 tuesday >retrained
    gmm-em "${options[@]}" monday tuesday >pooled
    for record in mean cov rate; do
        actual=$(grep -w "^$record" retrained | cut -f 4-)
        paste <(tr '\t' '\n' <<<"$actual") <(grep -w "^$record" pooled | cut -f 4- | tr '\t' '\n') |
            awk -v tolerance="$([ $record = rate ] && echo 2e-3 || echo 1e-9)" \
                '($1 - $2) ^ 2 > tolerance ^ 2 || $1 == "" { exit 1 }'
    done
    assert_equal "$(get_info rows retrained)" 2
    assert_near "$(get_info loglik retrained)" "$(hmm-forward -m retrained tuesday | awk 'END { print $NF }')" 1e-9
    run -2 hmm-bw -k 2 --prior-weight 4 monday
}

@test "a heavy prior keeps the transitions" {
    hmm-bw -q -m "$EXAMPLES/casino.model" --prior-weight 1e9 -o model "$EXAMPLES/rolls"
    assert_near "$(get_value 'trans Fair Loaded')" 0.05 1e-6
}

@test "a state that a night leaves empty or collapsed keeps its parameters" {
    seq 300 | awk 'BEGIN { print "x" } { print ($1 % 100 < 50 ? 0 : 500) + $1 * 37 % 101 / 50 }' >monday
    hmm-bw -q -k 2 -o old monday
    awk 'NR == 1 || $1 < 100' monday >low
    { cat low && echo 501.25; } >single
    awk 'NR > 1 { $1 = 1.5 } 1' monday >constant
    for night in low single constant; do
        hmm-bw -q --strict -m old -o model $night
        diff <(grep -E '^(mean|var).s2' old) <(grep -E '^(mean|var).s2' model)
    done
}
