#!/usr/bin/env bats
# --checkpoint and --interleaved in hmm-monitor and hmm-forward --rows.

load common

setup() {
    common_setup
    cp "$EXAMPLES/machine.model" model
    hmm-sample -m model -n 700 --sequences 3 --seed 4 >grouped
}

MONITOR=(hmm-monitor -m model --false-alarm-rate 0.01)
FORWARD=(hmm-forward -m model --rows)

# run_in_parts TABLE COMMAND...: resumed runs on parts of TABLE, joined under one header.
run_in_parts() {
    local first=2 last
    rm -f state
    for last in 2 3 258 701 1500 '$'; do
        sed -n "1p;$first,${last}p" "$1" | "${@:2}" --checkpoint state | sed "$((first > 2 ? 1 : 99999))d"
        first=$((${last/\$/0} + 1))
    done
}

# Rows in turn from each sequence.
interleave() {
    awk '{ print NR == 1 ? 0 : ++count[$1], $0 }' OFS='\t' grouped | sort -n -s -k 1,1 | cut -f 2-
}

@test "resumed runs give the rows of one run" {
    cut -f 2- grouped >unnamed
    for table in grouped unnamed; do
        run_in_parts $table "${MONITOR[@]}" | cmp - <("${MONITOR[@]}" $table)
        run_in_parts $table "${FORWARD[@]}" | cmp - <("${FORWARD[@]}" $table)
    done
    sed -i '/^trans/d' model
    run_in_parts grouped "${FORWARD[@]}" | cmp - <("${FORWARD[@]}" grouped)
    run_in_parts grouped "${MONITOR[@]}" | cmp - <("${MONITOR[@]}" grouped)
}

@test "lags, covariates, times and durations continue across runs" {
    local options
    cut -f 2- grouped | awk -v OFS='\t' '{ print $0, NR == 1 ? "load\tclock" : NR % 7 "\t" 2 * NR + NR % 2 }' >table
    for options in '-f temp --order 2' '-f true_state --order 2' '-f temp -x load' \
        '-f temp --transition-covariates load' '-f temp --time clock' '-f temp --duration poisson'; do
        # shellcheck disable=SC2086
        hmm-bw -q -k 2 -t 0 -i 2 $options -o model table
        run_in_parts table "${FORWARD[@]}" | cmp - <("${FORWARD[@]}" table)
        [[ $options == *duration* ]] || run_in_parts table "${MONITOR[@]}" | cmp - <("${MONITOR[@]}" table)
    done
}

@test "a damaged or foreign checkpoint is an error, and stays as it is" {
    "${FORWARD[@]}" --checkpoint good grouped >/dev/null
    local size
    size=$(wc -c <good)
    head -c $((size - 1)) good >truncated
    { head -c 70 good && printf '\125' && tail -c +72 good; } >changed
    { echo 'hmm-checkpoint 2' && tail -c +18 good; } >newer
    : >empty
    cp model text
    for file in truncated:damaged changed:damaged newer:'not version 1' {empty,text}:'not a checkpoint'; do
        cp "${file%:*}" before
        run -1 "${FORWARD[@]}" --checkpoint "${file%:*}" grouped
        [[ $output == "hmm-forward: ${file%:*}: "*"${file#*:}"* ]]
        command cmp before "${file%:*}"
    done
    run -1 "${MONITOR[@]}" --checkpoint good grouped
    [[ $output == *'another program'* ]]
    run -1 hmm-forward --rows -m "$EXAMPLES/casino.model" --checkpoint good "$EXAMPLES/rolls"
    [[ $output == *'other columns'* ]]
}

@test "a failed run leaves the checkpoint unchanged" {
    "${FORWARD[@]}" --checkpoint state grouped >/dev/null
    cp state before
    run -1 "${FORWARD[@]}" --checkpoint state <(cat grouped && echo ragged)
    run -1 "${FORWARD[@]}" --checkpoint state -o /dev/full grouped
    cmp before state
}

@test "a retrained model takes over with a notice" {
    "${FORWARD[@]}" --checkpoint forward grouped >/dev/null
    "${MONITOR[@]}" --checkpoint monitor grouped >/dev/null
    hmm-bw -q -m model -o model grouped
    "${FORWARD[@]}" --checkpoint forward grouped 2>notice | cmp - <("${FORWARD[@]}" grouped)
    grep 'model has changed' notice
    hmm-monitor -m model --checkpoint monitor grouped 2>notice | awk '{ alarms += $NF } END { exit NR != 2101 || alarms > 4 }'
    grep 'model has changed' notice
}

@test "of two runs at once, one fails, whether or not the checkpoint exists" {
    local first_status
    for expected_statuses in '1 0' '0 1'; do
        rm -f pipe answers
        mkfifo pipe answers
        "${FORWARD[@]}" --checkpoint state pipe >answers 2>errors &
        exec 8<answers 9>pipe
        sed 20q grouped >&9
        read -r _ <&8 # the first run has opened the checkpoint
        run "${FORWARD[@]}" --checkpoint state grouped 9>&-
        exec 9>&-
        cat <&8 >/dev/null
        wait $! && first_status=0 || first_status=$?
        assert_equal "$first_status $status" "$expected_statuses"
        [[ $output$(cat errors) == *'another run is using the checkpoint'* ]]
    done
}

@test "interleaved rows get the answers of grouped rows, in input order, also when resumed" {
    interleave >mixed
    "${MONITOR[@]}" --interleaved mixed >answers
    cut -f "1-$(awk '{ print NF; exit }' mixed)" answers | cmp - mixed
    { sed 1q answers && sed 1d answers | sort -s -k 1,1; } | cmp - <("${MONITOR[@]}" grouped)
    run_in_parts mixed "${MONITOR[@]}" --interleaved | cmp - answers
    run_in_parts mixed "${FORWARD[@]}" --interleaved | sed 1d | sort -s -k 1,1 | cmp - <("${FORWARD[@]}" grouped | sed 1d)
}
