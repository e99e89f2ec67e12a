#!/usr/bin/env bats

load common
load filters

setup() {
    common_setup
    print_two_level_model 'start low 1/2' 'start high 1/2' 'trans low low 0.9' 'trans low high 0.1' \
        'trans high low 0.2' 'trans high high 0.8' >levels
    print_table 'seq day x' 'a mon 0' 'a tue 1' 'a wed 10' 'b thu 9' 'b fri 0' 'b sat 0' >days
}

@test "appends the state to each row, unchanged" {
    print_table 'note x' 'first 0.00' 'second +1e1' | hmm-viterbi -m levels >out
    diff out <(print_table 'note x state' 'first 0.00 low' 'second +1e1 high')
}

@test "writes no header if there was none, and only the state with --bare" {
    diff <(print_table 0 10 | hmm-viterbi -m levels) <(print_table '0 low' '10 high')
    diff <(print_table x 0 10 | hmm-viterbi --bare -m levels) <(print_table state low high)
}

@test "its own output can be decoded again" {
    hmm-viterbi -m levels days | hmm-viterbi -m levels >out
    [ "$(head -n 1 out)" = "$(print_table 'seq day x state state_2')" ]
    diff <(get_column state out) <(get_column state_2 out)
}

@test "finds the best whole path, not the best state of each row" {
    print_table x 0 5.2 0 | hmm-viterbi -m levels >out
    [ "$(get_column state out | xargs)" = 'low low low' ]
    print_table x 0 5.5 0 | hmm-viterbi -m levels >out
    [ "$(get_column state out | xargs)" = 'low high low' ]
}

@test "a tie goes to the state that the model names first" {
    print_two_level_model 'start high 1/2' 'start low 1/2' 'trans low low 1/2' 'trans low high 1/2' \
        'trans high low 1/2' 'trans high high 1/2' >even
    [ "$(repeat_line 9000 5 | hmm-viterbi --bare -m even | uniq)" = high ]
}

@test "the path ends in a state that can stop" {
    print_two_level_model 'start low 1' 'trans low low 1/2' 'trans low high 1/2' 'trans high high 1/2' 'stop high 1/2' >m
    [ "$(print_table 0 0 0 | hmm-viterbi --bare -m m | xargs)" = 'low low high' ]
    print_table x 0 >short
    assert_error 1 'hmm-viterbi: short:2: *' hmm-viterbi -m m short
}

@test "--score gives each best path's log probability" {
    hmm-viterbi --score -m levels days >out
    diff <(cut -f 1,2 out) <(print_table 'seq rows' 'a 3' 'b 3')
    assert_column_near logprob out 1e-11 '2 * normal(0) + normal(1) + log(0.5 * 0.9 * 0.1)' \
        '2 * normal(0) + normal(1) + log(0.5 * 0.2 * 0.9)'
}

@test "--segments counts rows from 1 in each sequence, and ends a run with its sequence" {
    hmm-viterbi --segments -m levels days >out
    diff out <(print_table 'seq first last state' 'a 1 2 low' 'a 3 3 high' 'b 1 1 high' 'b 2 3 low')
}

@test "--bed has no header, counts from 0 and leaves the end out" {
    print_table 'a 0 2 low' 'a 2 3 high' 'b 0 1 high' 'b 1 3 low' >expected
    hmm-viterbi --bed -m levels days | diff expected -
    hmm-viterbi --segments --bed -m levels days | diff expected -
}

@test "segments are the runs of the path, however long" {
    hmm-sample -m "$CASINO" -n 20000 --sequences 3 >rolls
    hmm-viterbi --segments -m "$CASINO" rolls | awk 'NR > 1 { print $3 - $2 + 1, $1, $4 }' >actual
    hmm-viterbi -m "$CASINO" rolls | awk 'NR > 1 { print $1, $NF }' | uniq -c | awk '{ print $1, $2, $3 }' | diff actual -
}

@test "--keep carries columns from the first row of each segment or sequence" {
    [ "$(hmm-viterbi --segments --keep day -m levels days | get_column day | xargs)" = 'mon wed thu fri' ]
    [ "$(hmm-viterbi --score --keep day -m levels days | get_column day | xargs)" = 'mon thu' ]
}

@test "states that share a label are reported, and joined, under it" {
    sed 's/^end$/label low any\nlabel high any\nend/' levels >m
    [ "$(hmm-viterbi -m m days | get_column state | uniq)" = any ]
    diff <(hmm-viterbi --segments -m m days) <(print_table 'seq first last state' 'a 1 3 any' 'b 1 3 any')
}

@test "--fasta in and --bed out mark a genome's regions" {
    print_model 'column base categorical' 'start AT 1/2' 'start GC 1/2' 'trans AT AT 0.9' 'trans AT GC 0.1' \
        'trans GC GC 0.9' 'trans GC AT 0.1' 'emit AT base A 1/2' 'emit AT base T 1/2' \
        'emit GC base G 1/2' 'emit GC base C 1/2' >m
    printf '%s\n' '>chr1' ATNat GCgc '>chr2' CCA | hmm-viterbi --fasta --bed -m m >out
    diff out <(print_table 'chr1 0 5 AT' 'chr1 5 9 GC' 'chr2 0 2 GC' 'chr2 2 3 AT')
}

@test "--lag N decides each row from the best path through N more" {
    hmm-sample -m "$CASINO" -n 60 --seed 3 | get_column roll >rolls
    hmm-viterbi --bare -m "$CASINO" rolls >unlimited
    for lag in 0 4; do
        for row in {1..60}; do
            head -n $((row + lag)) rolls | hmm-viterbi --bare -m "$CASINO" | sed -n "${row}p"
        done >expected
        hmm-viterbi --lag "$lag" --bare -m "$CASINO" rolls | diff expected -
        run -1 cmp -s expected unlimited
    done
    hmm-viterbi --lag 60 --bare -m "$CASINO" rolls | diff unlimited -
}

@test "an unknown symbol is named with its line, unless the model has other" {
    print_table roll 6 seven >rows
    assert_error 1 'hmm-viterbi: rows:3: *seven*' hmm-viterbi -m "$CASINO" rows
    print_model 'column roll categorical' 'start A 1/2' 'start B 1/2' 'emit A roll 6 1' 'other B roll 1' >m
    [ "$(hmm-viterbi -m m rows | get_column state | xargs)" = 'A B' ]
}

@test "options that contradict each other are bad usage" {
    assert_error 2 'hmm-viterbi: *--score*--segments*' hmm-viterbi --score --segments -m levels days
    assert_error 2 'hmm-viterbi: *--lag*' hmm-viterbi --lag -1 -m levels days
    assert_error 2 'hmm-viterbi: *-m*' hmm-viterbi -m levels -m levels days
}

@test "a path that only its last row decides is traced back among any number of states" {
    require_hardware_float
    { echo x && repeat_line 150 a && echo z; } >rows
    for states in 256 257 65536 65537; do
        awk -v OFS='\t' -v last="$states" 'BEGIN {
            print "model", 1
            print "column", "x", "categorical"
            for (i = 1; i <= last; i++) print "start", i, "1/" last
            for (i = 1; i <= last; i++) print "trans", i, i % last + 1, 1
            for (i = 1; i <= last; i++) print "emit", i, "x", i < last ? "a" : "z", 1
            print "end"
        }' >ring
        hmm-viterbi --bare -m ring rows | diff <(echo state && seq $((states - 150)) "$states") -
    done
}

@test "among equal paths through a sparse model, each step comes from the lowest state" {
    local states
    for states in 501 20003; do
        # A ring in which staying and moving on are alike, and only state 400 can show z.
        awk -v n=$states 'BEGIN {
            print "model 1\ncolumn x categorical"
            for (s = 0; s < n; s++) print "start", s, "1/" n
            for (s = 0; s < n; s++) {
                print "trans", s, s, 0.5 "\ntrans", s, (s + 1) % n, 0.5
                print "emit", s, "x a 0.5\nemit", s, "x", s == 400 ? "z" : "b", 0.5
            }
            print "end" }' >ring
        { repeat_line 200 a; echo z; } | hmm-viterbi -m ring --bare | cmp - <(seq 200 400)
    done
}
