#!/usr/bin/env bats

load common

CASINO=$EXAMPLES/casino.model
MACHINE=$EXAMPLES/machine.model

# assert_shows LINE...: stdin has each line, runs of spaces aside.
assert_shows() {
    tr -s ' ' >shown
    for line; do
        grep -qxF -- "$line" shown || { echo "no line '$line' in:" && cat shown && false; }
    done
}

# print_chain_model RECORD...: a model of states a, b and c, which all emit x.
print_chain_model() {
    printf '%s\n' 'model 1' 'column v categorical' 'emit '{a,b,c}' v x 1' "$@" end
}

# print_ring_model STATES: each state is a Gaussian about its number, and stays or moves to the next.
print_ring_model() {
    awk -v n="$1" 'BEGIN {
        print "model 1\ncolumn x gaussian\nstart q0 1"
        for (i = 0; i < n; i++)
            printf "trans q%d q%d 0.9\ntrans q%d q%d 0.1\nmean q%d 1 %d\nvar q%d 1 1\n", i, i, i, (i + 1) % n, i, i, i
        print "end"
    }'
}

# The words of a figure, which must be well-formed and have only finite coordinates.
get_svg_text() {
    xmllint --noout "$1"
    [ "$(grep -ciE '="[^"]*(nan|inf)' "$1")" -eq 0 ]
    sed -n 's/^<text[^>]*>\(.*\)<\/text>$/\1/p' "$1"
}

# assert_draws FIGURE LINE...
assert_draws() {
    get_svg_text "$1" >words.txt
    assert_shows "${@:2}" <words.txt
}

@test "the casino's shares are its stationary distribution, and its stays 1 / (1 - p)" {
    hmm-show "$CASINO" | assert_shows 'Fair 0.5 66.7% 20' 'Loaded 0.5 33.3% 10' 'Loaded 0.1 0.9' \
        'Loaded 0.1 0.1 0.1 0.1 0.1 0.5'
}

@test "shares are right for periodic, sticky and absorbing chains, and with stop" {
    print_chain_model 'start a 1' 'trans a b 1' 'trans b c 1' 'trans c a 1' | hmm-show | assert_shows 'a 1 33.3% 1' 'c 0 33.3% 1'
    print_chain_model 'start c 1' 'trans c a 1' 'trans a a 1' 'trans a b 1e-40' 'trans b b 1' 'trans b a 3e-40' |
        hmm-show | assert_shows 'a 0 75.0% inf' 'b 0 25.0% inf' 'c 1 0.0% 1'
    print_chain_model 'start a 1' 'trans a a 0.5' 'trans a b 0.1' 'trans a c 0.4' 'trans b b 1' 'trans c c 1' |
        hmm-show | assert_shows 'a 1 0.0% 2' 'b 0 20.0% inf' 'c 0 80.0% inf'
    # A sequence spends 2, 1 and 5 rows in the three states.
    print_chain_model 'start a 1' 'trans a a 0.5' 'trans a b 0.5' 'trans b c 1' 'trans c c 0.8' 'stop c 0.2' |
        hmm-show | assert_shows 'a 1 0 25.0% 2' 'b 0 0 12.5% 1' 'c 0 0.2 62.5% 5'
}

@test "moments, components, correlations, ties, labels and the fit are shown" {
    hmm-show "$MACHINE" | assert_shows 'Strained 68 (6) 8 (1.5)' 'Running temp~shake 0.60' 'Strained temp~shake -0.33'
    printf '%s\n' 'model 1' 'column x gaussian' 'column n poisson' 'start a 0.9996' 'start b 0.0004' \
        'weight a 1 0.5' 'weight a 2 0.5' 'mean a 1 1000000003' 'mean a 2 999999997' 'var a 1 16' 'var a 2 16' \
        'rate a n 9' 'tie b a' 'label b twin' 'info loglik -12.3456789012' 'trans a a 1' 'trans b a 1' end |
        hmm-show | assert_shows 'a 1000000000 (5)' ' 1: 50.0% 1000000003 (4)' 'b 9 (3)' 'a a 0.9996 100.0% inf' \
        'b twin a 0.0004 0.0% 1' 'loglik -12.34568'
}

@test "a large model is shown by what is likeliest" {
    print_ring_model 40 | hmm-show | assert_shows 'q39 0 2.5% 10' 'q39 q39 0.9 q0 0.1'
    print_ring_model 3000 | hmm-show | assert_shows 'q2999 0 0.0% 10'
    { echo tag word && seq 30 | sed 's/^/t w/' && seq 70 | sed 's/.*/t often/'; } |
        hmm-count -q -l tag -f word --pseudocount 0 | hmm-show | assert_shows 't often 0.7 w1 0.01 w10 0.01 w11 0.01 +27'
}

@test "a space and a negligible probability are shown as such" {
    printf '%s\n' 'model 1' 'column v categorical' 'start a 1' $'emit\ta\tv\t \t1' 'emit a v x 1e-12' end |
        hmm-show | assert_shows 'v (space) x' 'a 1 ~0'
}

@test "--dot gives each arrow, and counts those too faint to draw" {
    require_program dot
    hmm-show --dot "$CASINO" | dot -Tplain | awk '$1 == "edge" { print $2, $3, $(NF - 4) }' | sort >edges
    printf '%s\n' 'n1 n1 0.95' 'n1 n2 0.05' 'n2 n1 0.1' 'n2 n2 0.9' 'start n1 0.5' 'start n2 0.5' | diff - edges
    print_chain_model 'start a 1' 'trans a a 1' 'trans a b 1e-9' 'trans a c 1e-12' 'trans b b 1' 'trans c c 1' |
        hmm-show --dot >faint.dot
    grep -q 'n1 -> n2' faint.dot
    grep -q 'not drawn: 1 arrow below' faint.dot
}

@test "names stay text in every form" {
    require_program dot xmllint
    LC_ALL=C sed "s/Fair/<b>\\&\"/g; s/Loaded/$(printf '\033\377\302\233')\\\\N\\&lt;é/g" "$CASINO" >odd.model
    hmm-show odd.model | assert_shows '<b>&" 0.5 66.7% 20' '\x1b\xff\xc2\x9b\N&lt;é 0.5 33.3% 10'
    hmm-show --dot odd.model | dot -Tsvg >graph.svg
    get_svg_text graph.svg | sed 's/&quot;/"/' | assert_shows '&lt;b&gt;&amp;"' '\x1b\xff\xc2\x9b\N&amp;lt;é'
    hmm-show --svg odd.model >alone.svg
    assert_draws alone.svg '&lt;b&gt;&amp;" (66.7%)' '\x1b\xff\xc2\x9b\N&amp;lt;é (33.3%)'
    hmm-show --svg odd.model "$EXAMPLES/rolls" >series.svg
    assert_draws series.svg '&lt;b&gt;&amp;"'
}

@test "the legend gives the table's mean posteriors" {
    require_program xmllint
    hmm-sample -m "$MACHINE" -n 5000 --sequences 3 >rows
    hmm-show --svg -m "$MACHINE" rows >figure.svg
    share=$(hmm-posterior --bare -m "$MACHINE" rows | awk 'NR > 1 { sum += $4 } END { printf "%.1f", sum / 150 }')
    assert_draws figure.svg "Strained ($share%)" 'Hidden Markov model: 3 states, 2 columns; 15000 rows in 3 sequences'
}

@test "an ellipse has the axes of its covariance" {
    printf '%s\n' 'model 1' 'column x gaussian' 'column y gaussian' 'start a 1' 'mean a 1 0 0' \
        'cov a 1 1 0.8 0.8 1' end | hmm-show --svg >figure.svg
    # Each axis spans 7 deviations, over 696 and 310 pixels.  The area is pi chi2(95%) sqrt(det), and the
    # sum of the squared radii is chi2 times the trace.
    read -r turn long short < <(sed -n 's/^<ellipse.*rotate(\([^)]*\))" rx="\([^"]*\)" ry="\([^"]*\)".*/\1 \2 \3/p' figure.svg)
    assert_near "$(awk "BEGIN { print $long * $short / (696 / 7 * 310 / 7) / 0.6 }")" 5.991 0.02
    assert_near "$(awk "BEGIN { print ($long ^ 2 + $short ^ 2) / ((696 / 7) ^ 2 + (310 / 7) ^ 2) }")" 5.991 0.02
    assert_near "$turn" -20.8 0.1
}

@test "the table may come in the stream, on stdin or as a file, and is optional" {
    hmm-show --svg -m "$CASINO" "$EXAMPLES/rolls" >file.svg
    cat "$CASINO" "$EXAMPLES/rolls" | hmm-show --svg | cmp - file.svg
    hmm-show --svg -m "$CASINO" <"$EXAMPLES/rolls" | cmp - file.svg
    hmm-show --svg -m "$CASINO" </dev/null >alone.svg
    hmm-show --svg -m - <"$CASINO" | cmp - alone.svg
    grep -q '<circle' alone.svg
    # Text needs no table, so it leaves a loop's input alone.
    [ "$(echo kept | { hmm-show -m "$CASINO" >/dev/null && cat; })" = kept ]
    run -0 --separate-stderr hmm-show -m "$CASINO" "$EXAMPLES/rolls"
    # shellcheck disable=SC2154
    [[ $stderr == *"table is not used"* ]]
}

@test "a million rows make a small figure, the same at any -j and --memory" {
    require_hardware_float
    hmm-sample -m "$MACHINE" -n 1000000 >rows
    hmm-show --svg -j 1 -m "$MACHINE" rows >series.svg
    hmm-show --svg -j 3 --memory 8M -m "$MACHINE" rows | cmp - series.svg
    grep -v ^trans "$MACHINE" | hmm-show --svg -m - rows >scatter.svg
    [ "$(wc -c <series.svg)" -lt 100000 ]
    [ "$(wc -c <scatter.svg)" -lt 200000 ]
}

@test "awkward tables and models still give well-formed figures" {
    require_program xmllint
    grep -v ^trans "$MACHINE" >mixture.model
    for rows in '30 2' 'NA NA' '30 NA:31 NA' '30 2:30 2:30 2' '1e150 2:-1e150 3' '1e-310 0:0 1e-320'; do
        for model in "$MACHINE" mixture.model; do
            echo "temp shake:$rows" | tr : '\n' | hmm-show --svg -m "$model" >figure.svg
            assert_draws figure.svg temp shake
        done
    done
    print_ring_model 200 >ring.model
    hmm-show --svg ring.model >alone.svg
    assert_draws alone.svg '(rest)' 'to state'
    hmm-sample -m ring.model -n 3000 | hmm-show --svg -m ring.model >series.svg
    assert_draws series.svg '(rest)' row
}

@test "a far outlier is counted, and does not set the scale" {
    require_program xmllint
    { hmm-sample -m "$MACHINE" -n 3000 && printf '1\t9999\t5\tIdle\n'; } | hmm-show --svg -m "$MACHINE" >figure.svg
    assert_draws figure.svg 'temp: 1 outlier beyond the axis.' 60
}

@test "states at their floor do not flatten the one that is not" {
    require_program xmllint
    # The wide state's density peaks at 0.133, and the others' at 40.
    printf '%s\n' 'model 1' 'column x gaussian' 'start a 1' 'trans '{a,b,c}' '{a,b,c}' 1/3' 'mean '{a,b,c}' 1 100' \
        'var '{a,b}' 1 0.0001' 'var c 1 9' end | hmm-show --svg >figure.svg
    assert_draws figure.svg 0.1
}

@test "--draw chooses the columns, and --keep labels the rows" {
    require_program xmllint
    printf '%s\n' 'day temp shake' 'Mon 30 2' 'Tue 55 5' 'Wed 56 5' >rows
    hmm-show --svg -m "$MACHINE" --draw shake --keep day rows >figure.svg
    assert_draws figure.svg shake day Mon Wed "Drawn: 1 of the model's 2 columns."
    run -1 grep -x temp words.txt
    run -2 hmm-show --svg -m "$MACHINE" --draw speed rows
    [[ $output == *"no column 'speed'"* ]]
    run -2 hmm-show --draw temp "$MACHINE"
}

@test "a speech model shows its phones, trees and tied states" {
    require_program dot xmllint
    "$EXAMPLES/toy-speech"
    wav-mfcc --corpus train.tsv | phone-train -q -p --lexicon lexicon.tsv --text train.tsv |
        phone-tie -q --text train.tsv >speech.model
    hmm-show speech.model | assert_match '^Speech model: 10 phones'
    [ "$(hmm-show --dot speech.model | dot -Tplain | grep -c '^node n.* ellipse ')" -eq "$(grep -c ^start speech.model)" ]
    hmm-show --svg speech.model >figure.svg
    assert_draws figure.svg OW 'tied states'
}

@test "no model, or rows that it cannot produce, is an error with no output" {
    run -2 hmm-show "$EXAMPLES/rolls"
    [[ $output == *"no model"* ]]
    run -1 hmm-show </dev/null
    print_chain_model 'start a 1' 'trans a b 1' 'trans b c 1' 'stop c 1' >short.model
    run -1 --separate-stderr hmm-show --svg -m short.model <<<$'v\nx\nx\nx\nx'
    [ -z "$output" ]
}

@test "a wide model gets a heat map in place of its binary panels" {
    require_program xmllint
    printf '%s\n' 'model 1' 'column '{p,q,r,s}' categorical' 'column x gaussian' 'start '{a,b}' 0.5' \
        'emit a '{p,q,r,s}' yes 0.85' 'emit a '{p,q,r,s}' no 0.15' 'emit b '{p,q,r,s}' yes 0.4' \
        'emit b '{p,q,r,s}' no 0.6' 'mean a 1 37.5' 'mean b 1 41.25' 'var '{a,b}' 1 1' end >wide.model
    hmm-show --svg wide.model >figure.svg
    assert_draws figure.svg 's = yes' 0.85 0.40 37.5 41.25 density
    run -1 grep -x -e probability -e 'Drawn.*' words.txt
    assert_match 'fill="white">0.85<' figure.svg
    assert_match 'fill="black">0.40<' figure.svg
    hmm-show --svg --draw p wide.model >figure.svg
    assert_draws figure.svg probability
}

@test "a large vocabulary is shown by each state's typical symbols, and sequences by name" {
    require_program xmllint
    {
        echo text tag word
        seq 40 | sed 's/^/first noun n/' && seq 40 | sed 's/.*/first noun the/; 1,30s/the/cat/'
        seq 40 | sed 's/.*/second verb the/; 1,18s/the/runs/'
    } >rows
    hmm-count -q -s text -l tag -f word --pseudocount 0 -p rows | hmm-show --svg >figure.svg
    assert_draws figure.svg first second sequence
    [ "$(grep -A 2 -x verb words.txt | tail -n 2 | xargs)" = 'the 0.55' ]
    [ "$(grep -A 2 -x noun words.txt | tail -n 2 | xargs)" = 'cat 0.38' ]
    run -1 grep -F '(rest)' words.txt
}

@test "several outliers in a short table do not extend the axis" {
    require_program xmllint
    { hmm-sample -m "$MACHINE" -n 200 && printf '1\t%s\t5\tIdle\n' 900 5000 9999; } | hmm-show --svg -m "$MACHINE" >figure.svg
    assert_draws figure.svg 'temp: 3 outliers beyond the axis.' 60
}

@test "--residuals plots the autocorrelation within sequences" {
    require_program xmllint
    printf '%s\n' 'model 1' 'column x gaussian' 'start a 1' 'mean a 1 0' 'var a 1 1' end >normal.model
    # Each sequence is (1, 1) or (-1, -1): the correlation at lag 1 is 1 within sequences, and 0 overall.
    { echo seq x && seq 400 | awk '{ print $1, $1 % 2 * 2 - 1; print $1, $1 % 2 * 2 - 1 }'; } >rows
    hmm-show --svg --residuals -m normal.model rows >figure.svg
    assert_draws figure.svg 'residual of x' 'normal quantile' autocorrelation
    # The only bar has a height of 1 on an axis from -1.1 to 1.1 of 290 pixels.
    assert_near "$(sed -n 's/^<rect.*height="\([^"]*\)" fill="#0072b2".*/\1/p' figure.svg)" 131.8 0.1
    printf '%s\n' x NA 1e9 | hmm-show --svg --residuals -m normal.model >figure.svg
    assert_draws figure.svg '1 residual beyond ±10, drawn at that limit.'
    run -2 hmm-show --svg --residuals normal.model
    run -2 hmm-show --svg --residuals -m "$CASINO" "$EXAMPLES/rolls"
}
