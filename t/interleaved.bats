#!/usr/bin/env bats
# --interleaved gives the answers of the same rows grouped by name, and appended output keeps input order.

load common

# The first column numbers the input rows.  `grouped` has the sequences in order of their first rows.
setup() {
    common_setup
    awk -v OFS='\t' 'BEGIN {
        srand(1)
        print "row", "seq", "x", "sky", "tag", "n"
        for (i = 1; i <= 6000; i++) {
            name = i <= 7 ? i : i % 3 ? int(rand() * 7) + 1 : 1
            high[name] = rand() < 0.1 ? !high[name] : high[name]
            print i, "h" name, i % 97 ? sprintf("%.2f", 3 * high[name] + 2 * rand()) : "NA", "w" int(rand() * 5), "t" int(rand() * 3), 2
        }
    }' >mixed
    { sed 1q mixed && sed 1d mixed | LC_ALL=C sort -s -k 2,2; } >grouped
    hmm-bw -q -k 2 -t 0 -i 3 -f x,sky grouped >model
}

@test "appended rows have the answers of grouped input, in input order" {
    for program in hmm-viterbi 'hmm-viterbi --lag 3' hmm-posterior 'hmm-forward --rows' 'hmm-posterior --samples 2' gmm-classify; do
        echo "$program"
        read -ra command <<<"$program -m model"
        "${command[@]}" grouped | sort -n >expected
        "${command[@]}" --interleaved mixed | diff - expected
        "${command[@]}" --interleaved -j 3 --memory 64K --bare <mixed | diff - <(cut -f 7- expected)
    done
}

@test "summaries and figures equal those of grouped input" {
    for program in hmm-forward 'hmm-forward --ahead 2' 'hmm-viterbi --segments --keep row' \
        'hmm-viterbi --segments --coordinates row' 'hmm-viterbi --score'; do
        echo "$program"
        read -ra command <<<"$program -m model"
        diff <("${command[@]}" --interleaved mixed) <("${command[@]}" grouped)
    done
    diff <(hmm-show --svg -m model --interleaved <mixed) <(hmm-show --svg -m model <grouped)
}

@test "trainers write the model of grouped input" {
    for program in 'hmm-bw -k 2 -t 0 -i 3 -f x,sky -w n' 'hmm-count -l tag -f sky' 'hmm-bw -m model --stats' \
        'hmm-bw -k 2 -t 0 -i 2 -f x --order 2 -x sky' 'kmeans-init -k 2 -f x'; do
        echo "$program"
        read -ra command <<<"$program -q"
        diff <("${command[@]}" --interleaved mixed) <("${command[@]}" grouped)
    done
}

@test "-p passes the option on, and names end with their file" {
    sed 40q mixed >short
    hmm-bw -q -m model -i 0 -t 0 -p --interleaved short short | hmm-viterbi >both
    hmm-viterbi -m model --interleaved short >once
    grep . both | diff - <(cat once && sed 1d once)
    assert_equal "$(cat short short | hmm-forward -q -m model --interleaved | wc -l)" 15
    hmm-forward --rows -m model --interleaved short >once
    cat short short | hmm-forward -q --rows -m model --interleaved | diff - <(cat once && sed 1d once)
}

@test "hmm-forward --rows answers an interleaved row before the input ends" {
    coproc hmm-forward --rows -m "$EXAMPLES/casino.model" --interleaved
    printf 'seq\troll\na\t6\nb\t1\na\t6\n' >&"${COPROC[1]}"
    for _ in 1 2 3 4; do
        read -r -t 20 line <&"${COPROC[0]}"
    done
    input=${COPROC[1]} process=$COPROC_PID
    exec {input}>&-
    wait "$process"
    assert_equal "$line" "$(printf 'seq\troll\na\t6\na\t6\n' | hmm-forward --rows -m "$EXAMPLES/casino.model" | tail -n 1)"
}

@test "errors name the input line" {
    printf '%s\n' 'model 1' 'column w categorical' 'start a 1' 'trans a b 1' 'trans b b 1' 'emit a w u 1' 'emit b w v 1' end >chain
    printf '%s\n' seq,w p,u q,u q,u p,v >in
    run -1 hmm-viterbi -m chain --interleaved in
    [[ $output == *in:4:* ]]
    run -1 --separate-stderr hmm-viterbi -m chain --interleaved --keep-going --bare in
    assert_equal "$(xargs <<<"$output")" 'state a a b b'
    cut -d , -f 2 in >unnamed
    run -1 hmm-viterbi -m chain --interleaved unnamed
    [[ $output == *'--interleaved needs a column'* ]]
}

@test "100,000 sequences may be open at once" {
    awk 'BEGIN { print "seq\troll"; for (i = 0; i < 200000; i++) print i % 100000 "\t" (i % 2 ? 6 : 1) }' >wide
    hmm-viterbi -m "$EXAMPLES/casino.model" --interleaved wide | sed 1d | cut -f 2,3 | sort -u >actual
    printf 'seq\troll\na\t1\na\t1\nb\t6\nb\t6\n' | hmm-viterbi -m "$EXAMPLES/casino.model" | sed 1d | cut -f 2,3 | sort -u | diff - actual
}
