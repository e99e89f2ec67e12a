#!/usr/bin/env bats
# Published answers, and closed forms for cases in which scaled arithmetic fails.

load common
load filters

@test "the casino's best path is the book's at all 300 rolls" {
    require_data
    hmm-viterbi -m "$CASINO" "$DATA/casino.tsv" >out
    [ "$(get_column state out | wc -l)" -eq 300 ]
    diff <(get_column state out | cut -c 1) <(get_column book_viterbi "$DATA/casino.tsv")
}

@test "the casino's rolls and their best path have the known scores" {
    require_data
    assert_near "$(hmm-forward -m "$CASINO" "$DATA/casino.tsv" | get_column loglik)" -516.9277122794 1e-9
    assert_near "$(hmm-viterbi --score -m "$CASINO" "$DATA/casino.tsv" | get_column logprob)" -539.4940026458 1e-9
}

# print_spreadsheet_model STEP
print_spreadsheet_model() {
    awk -v step="$1" '
        BEGIN { print "model 1\ncolumn ice_creams categorical" }
        $1 != step { next }
        $2 == "start" { print "start", $4, $5 }
        $2 == "trans" { print $4 == "STOP" ? "stop " $3 : "trans " $3 " " $4, $5 }
        $2 == "emit" { print "emit", $3, "ice_creams", $4, $5 }
        END { print "end" }' "$DATA/icecream/params_by_iteration.tsv"
}

# assert_pairs_agree TOLERANCE COUNT: each of that many lines holds two numbers whose ratio is this near 1.
assert_pairs_agree() {
    awk -v tolerance="$1" -v count="$2" '
        NF != 2 || !(($1 - $2) ^ 2 <= (tolerance * $2) ^ 2) { print "line " NR ": " $0; bad = 1 }
        END { exit bad || NR != count }'
}

list_parameters() {
    awk '$1 ~ /^(start|trans|stop|emit)$/ { $1 = $1; print }' | sort | awk '{ print $NF }'
}

@test "each of ten Baum-Welch steps on Eisner's ice creams is the spreadsheet's, trellis included" {
    require_data
    local days=$DATA/icecream/observations.tsv step state
    print_spreadsheet_model 0 >start.model
    for step in {0..10}; do
        hmm-bw -m start.model -t 0 -i "$step" "$days" >step.model
        paste <(list_parameters <step.model) <(print_spreadsheet_model "$step" | list_parameters) | assert_pairs_agree 1e-9 14
        assert_near "$(get_info loglik step.model)" \
            "$(awk -v step="$step" '$1 == step { print $3 }' "$DATA/icecream/likelihood_by_iteration.tsv")" 1e-9

        hmm-posterior --trellis -m step.model "$days" >actual
        awk -v step="$step" 'NR == 1 || $1 == step' "$DATA/icecream/trellis_by_iteration.tsv" >expected
        for state in C H; do
            paste <(get_column "log_forward_$state" actual; get_column "log_backward_$state" actual) \
                <(get_column "alpha_$state" expected; get_column "beta_$state" expected) |
                awk '{ printf "%.17g %s\n", exp($1), $2 }' | assert_pairs_agree 1e-9 66
            paste <(get_column "p_$state" actual) <(get_column "post_$state" expected) | assert_pairs_agree 1e-9 33
        done
    done
}

@test "a left-right model's first state falls 5000 nats behind and then wins" {
    print_two_level_model 'start low 1' 'trans low low 1/2' 'trans low high 1/2' 'trans high high 1' >m
    { echo x; repeat_line 100 10; repeat_line 300 0; } >rows
    expected=$(evaluate_expression '100 * normal(10) + 300 * normal(0) + 399 * log(1/2)')
    assert_near "$(hmm-forward -m m rows | get_column loglik)" "$expected" 1e-8
    assert_near "$(hmm-viterbi --score -m m rows | get_column logprob)" "$expected" 1e-8
    [ "$(hmm-viterbi -m m rows | get_column state | uniq)" = low ]
    [ "$(hmm-posterior -m m rows | get_column p_low | uniq)" = 1 ]
    [ "$(hmm-forward --rows -m m rows | get_column p_high | sed -n '100p')" = 1 ]
    [ "$(hmm-forward --rows -m m rows | get_column p_low | tail -n 1)" = 1 ]
    hmm-bw -t 0 -i 1 -m m rows >trained
    assert_near "$(awk '$1 == "mean" && $2 == "low" { print $4 }' trained)" 2.5 1e-9
}

@test "a row a million standard deviations out costs what it should, and leaves its neighbours exact" {
    print_two_level_model 'start low 1/2' 'start high 1/2' 'trans low low 0.9' 'trans low high 0.1' \
        'trans high low 0.2' 'trans high high 0.8' >m
    print_table x 5 1000010 5 >rows
    assert_near "$(hmm-forward -m m rows | get_column loglik)" "$(evaluate_expression 'normal(1e6) + 2 * normal(5) + log(0.45)')" 0.6
    [ "$(hmm-viterbi -m m rows | get_column state | uniq)" = high ]
    hmm-posterior -m m rows >smoothed
    assert_column_near p_high smoothed 1e-6 8/9 1 0.8
    hmm-forward --rows -m m rows >filtered
    assert_column_near p_high filtered 1e-6 0.5 1 0.8
    assert_near "$(get_column loglik filtered | tail -n 1)" "$(evaluate_expression 'normal(5)')" 1e-11
}

@test "states that share an emission keep their odds across a row a million deviations out" {
    print_model 'column x gaussian' 'start A 0.3' 'start B 0.7' 'trans A A 1' 'trans B B 1' \
        'mean A 1 0' 'var A 1 1' 'tie B A' >m
    print_table x 0 1e6 0 >rows
    hmm-posterior -m m rows >smoothed
    assert_column_near p_A smoothed 1e-6 0.3 0.3 0.3
}

@test "a transition of 1e-300 can be taken at every row" {
    print_identity_model 'start A 1' 'trans A A 1' 'trans A B 1e-300' 'trans B B 1' 'trans B A 1e-300' >m
    { echo c; repeat_line 5000 $'a\nb'; } >rows
    expected=$(evaluate_expression '4999 * log(1e-300)')
    assert_near "$(hmm-forward -m m rows | get_column loglik)" "$expected" 1e-5
    assert_near "$(hmm-viterbi --score -m m rows | get_column logprob)" "$expected" 1e-5
    diff <(hmm-posterior -m m rows | get_column p_A) <(repeat_line 5000 $'1\n0')
}

@test "two paths that each take a transition of 1e-300 twice share the posterior by their odds" {
    print_model 'column c categorical' 'start A 1' 'trans A A 1' 'trans A B 1e-300' 'trans A C 3e-300' \
        'trans B B 1' 'trans B D 1e-300' 'trans C C 1' 'trans C D 1e-300' 'trans D D 1' \
        'emit A c a 1' 'emit B c b 1' 'tie C B' 'emit D c d 1' >m
    print_table c a b d >rows
    assert_near "$(hmm-forward -m m rows | get_column loglik)" "$(evaluate_expression 'log(4) + 2 * log(1e-300)')" 1e-8
    hmm-posterior -m m rows >smoothed
    assert_column_near p_C smoothed 1e-6 0 3/4 0
}

@test "two paths that merge are both counted, from 400 to 900 nats behind a state that cannot start" {
    print_model 'column x gaussian' 'start B 1/2' 'start C 1/2' 'trans A D 1' 'trans B D 1' 'trans C D 1' 'trans D D 1' \
        'mean A 1 100' 'var A 1 1' 'mean B 1 0' 'var B 1 1' 'mean C 1 -0.03' 'var C 1 1' 'tie D A' >m
    seq 54000 5 59000 | sed 's/$/e-3\nNA\n/' >rows
    paste <(hmm-forward -b -m m rows | get_column loglik) <(grep e rows) |
        awk -v peak="$(evaluate_expression 'normal(0)')" '{
            printf "%s %.17g\n", $1, peak - $2 ^ 2 / 2 + log((1 + exp(($2 ^ 2 - ($2 + 0.03) ^ 2) / 2)) / 2) }' |
        assert_pairs_agree 1e-12 1001
}

@test "ten million sixes score as the leading eigenvalue says" {
    require_hardware_float
    repeat_line 10000000 6 >sixes
    # A step is the matrix (a b; c d) of each transition times the chance of a six after it.
    local a='(0.95 / 6)' b='(0.05 / 2)' c='(0.1 / 6)' d='(0.9 / 2)' root left right
    root=$(evaluate_expression "($a + $d + sqrt(($a - $d) ^ 2 + 4 * $b * $c)) / 2")
    left=$(evaluate_expression "($root - $a) / $c")
    right=$(evaluate_expression "($root - $a) / $b")
    assert_near "$(hmm-forward -m "$CASINO" sixes | get_column loglik)" \
        "$(evaluate_expression "9999999 * log($root) + log((1/12 + $right / 4) * (1 + $left) / (1 + $left * $right))")" 2e-5
    assert_near "$(hmm-viterbi --score -m "$CASINO" sixes | get_column logprob)" "$(evaluate_expression 'log(1/4) + 9999999 * log(0.45)')" 2e-5
    hmm-posterior --bare -m "$CASINO" sixes | uniq -c | sort -n | tail -n 1 >commonest
    read -r count _ fair _ <commonest
    [ "$count" -gt 9999900 ]
    assert_near "$fair" "$(evaluate_expression "1 / (1 + $left * $right)")" 1e-8
}
