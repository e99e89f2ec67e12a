#!/usr/bin/env bats
# Partly labeled training: -l in hmm-bw and gmm-em.
# shellcheck disable=SC2154 # run sets $stderr
load common
load train

# Three levels in runs of 10 rows; every $1th row of the two lower levels has a label.
print_levels() {
    generate_rows 'print "x", "tag"
        for (i = 0; i < 600; i++) { s = int(i / 10) % '"$2"'; print normal() + 6 * s, i % '"$1"' || s == 2 ? "NA" : s ? "high" : "low" }'
}

@test "one EM step equals the posterior computed by hand" {
    printf '%s\n' 'model 1' 'column w categorical' 'start a 1/2' 'start b 1/2' 'emit a w x 3/4' 'emit a w y 1/4' \
        'emit b w x 1/4' 'emit b w y 3/4' end >start
    printf '%s\t%s\n' w tag x b y a x NA x NA >rows
    # Each unlabeled x is in a with probability 3/4, so a gets 1.5 x and 1 y.
    gmm-em -q -m start -l tag -t 0 -i 1 rows >model
    assert_all_near "$(get_record model start a) $(get_record model emit a w x)" '0.625 0.6' 1e-12
    gmm-em -q -m start -l tag -t 0 -i 1 --unlabeled-weight 0.5 rows >model
    assert_all_near "$(get_record model start a) $(get_record model emit a w x)" '0.583333333333 0.428571428571' 1e-11
    # In a chain that stays with probability 3/4, the middle of a, ?, a is in a with odds 9 * 3 to 1.
    sed 's/^end/trans a a 3\/4\ntrans a b 1\/4\ntrans b a 1\/4\ntrans b b 3\/4\nend/' start >chain
    printf '%s\t%s\n' w tag x a x NA y a | hmm-bw -q -m chain -l tag -t 0 -i 1 >model
    assert_near "$(get_record model trans a a)" 0.981818181818 1e-11
}

@test "with every row labeled, the estimate is that of hmm-count" {
    print_levels 1 2 >rows
    hmm-bw -q -l tag rows >trained
    hmm-count -q -l tag rows >counted
    assert_same_model trained counted 1e-9
}

@test "labels name the states, and -k adds unnamed states" {
    print_levels 53 3 >rows
    for program in hmm-bw gmm-em; do
        $program -q -k 3 -l tag rows >model
        assert_all_near "$(get_record model mean low 1) $(get_record model mean high 1) $(get_record model mean s1 1)" '0 6 12' 0.25
        assert_model_scores model rows
    done
    assert_equal "$(hmm-bw -q -k 2:4 -l tag rows | count_states)" 3
}

@test "too few states, an unknown label and unsupported pairs are errors" {
    print_levels 7 2 >rows
    run -2 hmm-bw -k 1 -l tag rows
    [[ $output == *'has 2 labels'* ]]
    hmm-bw -q -k 2 -f x rows >unnamed
    run -1 hmm-bw -m unnamed -l tag rows
    [[ $output == *"rows:2: the starting model has no state 'low'"* ]]
    run -2 hmm-bw -m unnamed -l tag --stats rows
    run -2 hmm-bw -k 2:3 -l tag --folds 3 rows
    run -2 hmm-bw -k 2 --unlabeled-weight 0.5 rows
}

@test "unlabeled sentences do not make a tagger worse" {
    require_data
    require_native
    sed -n 1,20000p "$DATA/ewt/train.tsv" | awk -F '\t' -v OFS='\t' 'NR > 1 && $1 % 10 { $3 = "NA" } 1' >rows
    get_accuracy() {
        "$1" -q -l tag -s sent_id -f word rows | hmm-viterbi -m - "$DATA/ewt/dev.tsv" |
            awk -F '\t' 'NR > 1 { correct += $3 == $5 } END { print correct / (NR - 1) }'
    }
    assert_at_least "$(get_accuracy hmm-bw)" "$(get_accuracy hmm-count)"
}
