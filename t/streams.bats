#!/usr/bin/env bats
# Filters on live input, in bounded memory, and under any division of the work.

load common
load filters

# start_coprocess COMMAND...: starts it between two FIFOs, for say and hear.
start_coprocess() {
    mkfifo questions answers
    "$@" <questions >answers 3>&- &
    listener=$!
    exec 7>questions 8<answers
}

send_line() {
    print_table "$@" >&7
}

# expect_line GLOB...: the next lines, with spaces for tabs.  The time limit only ends a hang.
expect_line() {
    local line pattern
    for pattern; do
        IFS= read -r -t 60 line <&8
        echo "heard $line"
        # shellcheck disable=SC2053
        [[ ${line//$'\t'/ } == $pattern ]]
    done
}

# stop_coprocess GLOB...: ends the input; only these lines may follow.
stop_coprocess() {
    exec 7>&-
    expect_line "$@"
    [ -z "$(cat <&8)" ]
    wait "$listener"
}

@test "hmm-forward --rows answers each row before the next is written" {
    start_coprocess hmm-forward --rows -m "$CASINO"
    send_line roll 6
    expect_line 'roll p_Fair p_Loaded loglik' '6 0.25 0.75 -1.09861228866*'
    for _ in {1..20}; do
        send_line 1
        expect_line '1 0.* 0.* -[12].*'
    done
    stop_coprocess
}

@test "a live stream needs no header, and may start with its model" {
    start_coprocess hmm-forward --rows
    cat "$CASINO" >&7
    send_line 6
    expect_line '6 0.25 0.75 -1.09861228866*'
    send_line NA
    expect_line 'NA 0.3125 0.6875 NA'
    stop_coprocess
}

@test "hmm-forward scores each sequence as soon as the next begins" {
    start_coprocess hmm-forward -m "$CASINO"
    send_line 'seq roll' 'a 6' 'b 1'
    expect_line 'seq rows loglik' 'a 1 -1.0986122886*'
    stop_coprocess 'b 1 -2.0149030205*'
}

@test "gmm-classify answers each row before the next is written" {
    print_two_level_model 'start low 1/2' 'start high 1/2' >m
    start_coprocess gmm-classify -m m
    send_line x 0
    expect_line 'x state p loglik' '0 low 1 -1.61208571376*'
    send_line 10
    expect_line '10 high 1 -1.61208571376*'
    stop_coprocess
}

@test "hmm-viterbi writes rows once their path is settled, and no sooner" {
    print_reducible_model >m
    start_coprocess hmm-viterbi -m m
    send_line c either either b either
    expect_line 'c state' 'either B' 'either B' 'b B'
    send_line either
    expect_line 'either B'
    stop_coprocess 'either B'
}

@test "hmm-viterbi --lag decides an unsettled row when that many more have come" {
    print_reducible_model >m
    start_coprocess hmm-viterbi --lag 2 -m m
    send_line 'n c' '1 either' '2 either' '3 either'
    expect_line 'n c state' '1 either A'
    send_line '4 either'
    expect_line '2 either A'
    stop_coprocess '3 either A' '4 either A'
}

# assert_peak_memory KILOBYTES COMMAND...: its peak resident memory.
assert_peak_memory() {
    local most=$1
    shift
    env time -f %M -o peak "$@"
    echo "peak: $(<peak) kB" >&2
    [ "$(<peak)" -lt "$most" ]
}

require_peak_memory() {
    require_native
    env time -f %M true 2>/dev/null || skip "GNU time is not installed"
}

@test "50 million rolls stream through hmm-forward and hmm-viterbi in under 16 MB" {
    require_peak_memory
    set -o pipefail
    hmm-sample -m "$CASINO" -n 1000000 | cut -f 2 | tail -n +2 >million
    local fifty=()
    mapfile -t fifty < <(repeat_line 50 million)
    cat "${fifty[@]}" | assert_peak_memory 16384 hmm-forward -j 2 -m "$CASINO" >score
    [ "$(get_column rows score)" -eq 50000000 ]
    cat "${fifty[@]}" | assert_peak_memory 16384 hmm-viterbi -j 2 -m "$CASINO" | wc -l >count
    [ "$(<count)" -eq 50000000 ]
}

@test "a path that never settles spills to TMPDIR, leaves nothing there, and is exact" {
    print_reducible_model >m
    { repeat_line 500000 either; echo b; } >rows
    mkdir spill
    TMPDIR=spill hmm-viterbi --memory 1M -m m <rows >out
    cmp out <(repeat_line 500000 $'either\tB'; print_table 'b B')
    [ -z "$(ls -A spill)" ]
    assert_error 1 '*absent*' env TMPDIR=absent hmm-viterbi --memory 1M -m m rows
}

@test "an unsettled path and a smoothed sequence stay near --memory" {
    require_peak_memory
    set -o pipefail
    print_reducible_model >m
    { repeat_line 5000000 either; echo b; } >rows
    assert_peak_memory 24000 hmm-viterbi -j 2 --memory 8M -m m rows | uniq -c >out
    [ "$(xargs <out)" = '5000000 either B 1 b B' ]
    assert_peak_memory 24000 hmm-posterior -j 2 --memory 8M -m m rows | uniq -c >out
    [ "$(xargs <out)" = '5000000 either B 0 1 1 b B 0 1' ]
}

# assert_same_output MODEL TABLE COMMAND...
assert_same_output() {
    local model=$1 rows=$2 command
    shift 2
    for command; do
        echo "$command"
        $command -m "$model" -j 1 "$rows" >expected
        $command -m "$model" -j 5 "$rows" | cmp expected -
        $command -m "$model" -j 2 --memory 256K "$rows" | cmp expected -
        dd if="$rows" bs=1021 2>/dev/null | $command -m "$model" -j 3 | cmp expected -
    done
}

FILTERS=('hmm-forward' 'hmm-forward --rows' 'hmm-forward --ahead 2' 'hmm-viterbi' 'hmm-viterbi --score'
    'hmm-viterbi --segments' 'hmm-viterbi --lag 3' 'hmm-posterior' 'hmm-posterior --trellis')

@test "one long sequence gives the same bytes at any -j, --memory and chunking" {
    require_hardware_float
    hmm-sample -m "$CASINO" -n 60000 >rows
    assert_same_output "$CASINO" rows "${FILTERS[@]}"
}

@test "so does one under a model that barely mixes" {
    require_hardware_float
    print_model 'column x gaussian' 'start A 1' 'trans A A 0.9999' 'trans A B 0.0001' 'trans B B 0.9999' \
        'trans B C 0.0001' 'trans C C 1' 'mean A 1 0' 'var A 1 1' 'mean B 1 0.05' 'var B 1 1' \
        'mean C 1 3' 'var C 1 2' >m
    hmm-sample -m m -n 30000 >rows
    assert_same_output m rows "${FILTERS[@]}"
}

@test "so do ragged sequences with every kind of column and missing cells" {
    hmm-sample -m "$ROOT/t/models/format-1.model" --sequences 1500 |
        awk -F '\t' -v OFS='\t' 'NR > 1 && NR % 7 == 0 { $(2 + NR % 4) = "NA" } 1' >rows
    assert_same_output "$ROOT/t/models/format-1.model" rows "${FILTERS[@]}"
}

@test "so do independent rows" {
    print_two_level_model 'start low 0.3' 'start high 0.7' >m
    hmm-sample -m m -n 30000 >rows
    assert_same_output m rows gmm-classify hmm-forward hmm-viterbi hmm-posterior
}

@test "input written a byte at a time gives the same bytes" {
    hmm-sample -m "$CASINO" -n 700 --sequences 2 >rows
    for command in "${FILTERS[@]}"; do
        dd if=rows bs=1 2>/dev/null | $command -m "$CASINO" | cmp - <($command -m "$CASINO" rows)
    done
}

@test "a closed pipe ends a filter of endless input quietly" {
    for command in 'hmm-forward --rows' hmm-viterbi; do
        head -n 1 < <(yes 6 2>/dev/null | $command -m "$CASINO" 2>errors) >out
        wait $! || [ $? -eq 141 ]
        [ -s out ]
        [ ! -s errors ]
    done
}

@test "an impossible row is an error at its line, wherever it lies in a long sequence" {
    print_reducible_model >m
    for before in 0 510 4095 20000; do
        { echo a; repeat_line "$before" either; echo b; repeat_line 9000 either; } >rows
        for command in 'hmm-forward --rows' hmm-viterbi 'hmm-viterbi --segments' hmm-posterior; do
            # shellcheck disable=SC2086
            assert_error 1 "hmm-*: rows:$((before + 2)): *" $command -m m rows
        done
    done
}

# assert_keeps_going MODEL COMMAND...: the lines of `bad` that differ from `blank` are reported and taken as missing.
assert_keeps_going() {
    local model=$1 command status
    shift
    for command; do
        echo "$command"
        status=0
        $command --keep-going -m "$model" bad >actual 2>errors || status=$?
        [ "$status" -eq 1 ]
        $command -m "$model" blank | cmp - actual
        diff <(cut -d : -f 3 errors | sort -n) <(paste bad blank | awk '$1 != $2 { print NR }')
    done
}

@test "--keep-going reports each impossible or bad row, takes it as missing, and exits 1" {
    print_reducible_model >m
    { print_table c a b either unknown; repeat_line 6000 either; print_table b b; repeat_line 6000 a; echo b; } >bad
    sed -e 's/^b$/NA/' -e 's/^unknown$/NA/' bad >blank
    assert_keeps_going m 'hmm-forward --rows --bare' 'hmm-viterbi --bare' 'hmm-viterbi --segments' \
        'hmm-viterbi --lag 1 --bare' 'hmm-posterior --bare' 'hmm-posterior --trellis --bare'
}

@test "--keep-going does so for independent rows too" {
    print_identity_model 'start A 1' 'start B 0' >m
    { print_table c b a; repeat_line 3000 a; print_table b b unknown a; } >bad
    sed -e 's/^b$/NA/' -e 's/^unknown$/NA/' bad >blank
    assert_keeps_going m 'gmm-classify --bare' 'hmm-viterbi --bare' 'hmm-posterior --bare'
}

@test "--keep-going echoes the bad row as it came, and exits 0 if there was none" {
    print_table roll 6 seven 6 >rows
    run -1 --separate-stderr hmm-viterbi --keep-going -m "$CASINO" rows
    [ "$output" = "$(print_table 'roll state' '6 Loaded' 'seven Loaded' '6 Loaded')" ]
    print_table roll 6 | hmm-viterbi --keep-going -m "$CASINO"
}
