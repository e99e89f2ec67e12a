#!/usr/bin/env bats
# Interleaved sequences and descending dates are errors wherever the order of the rows matters.

load common
load filters

setup() {
    common_setup
    cp "$EXAMPLES/casino.model" chain
    grep -v '^trans' chain >mixture
}

# print_dated DATE...: a table with one roll for each date.
print_dated() {
    printf 'when\troll\n'
    printf '%s\t6\n' "$@"
}

@test "a sequence name that recurs is an error under a model with transitions only" {
    local program
    printf 'seq\troll\na\t1\na\t2\nb\t6\nb\t6\na\t3\n' >table
    for program in hmm-forward hmm-viterbi hmm-posterior hmm-bw 'hmm-bw --stats' 'hmm-show --svg'; do
        # shellcheck disable=SC2086
        run -1 $program -m chain table
        [[ $output == *"table:6: sequence 'a' continues"*--interleaved*--split-repeats* ]]
    done
    assert_equal "$(hmm-forward -m chain --split-repeats table | cut -f 1,2 | xargs)" 'seq rows a 2 b 2 a 1'
    hmm-viterbi -m mixture table
    gmm-em -m mixture table
}

@test "names may recur in a later file or after a repeated header, also through -p" {
    printf 'seq\troll\na\t1\na\t2\nb\t6\nb\t6\n' >table
    assert_equal "$(hmm-forward -m chain table table | cut -f 1 | xargs)" 'seq a b a b'
    assert_equal "$(cat table table | hmm-forward -m chain | cut -f 1 | xargs)" 'seq a b a b'
    assert_equal "$(hmm-bw -m chain -i 0 -p table table | hmm-forward | cut -f 1 | xargs)" 'seq a b a b'
}

@test "interleaving is found among more names than the check can hold" {
    awk 'BEGIN { print "seq\troll"; for (i = 0; i < 400010; i++) print "h" i % 400000 "\t6" }' >table
    run -1 hmm-forward -m chain -o scores table
    [[ $output == *"table:400002: sequence 'h0' continues"* ]]
}

@test "descending dates are an error in each notation" {
    local dates list
    for list in '2027-01-02,2027-01-01,2027-01-01,2026-12-31' '02/01/2027,01/01/2027,31/12/2026' \
        '1/2/27,1/1/27,12/31/26' '2 Jan 2027,1 Jan 2027,31 Dec 2026' '1:05 PM,12:30 PM,11:59 AM' \
        '2027-01-01T10:00:02Z,2027-01-01T10:00:01Z,2027-01-01T09:59:59Z' '2027-02,2027-01,2026-12'; do
        IFS=, read -ra dates <<<"$list"
        print_dated "${dates[@]}" >table
        run -1 hmm-viterbi -m chain table
        [[ $output == *'table:3: the dates in column when descend'*--any-order* ]]
        hmm-viterbi -m chain --any-order table
        hmm-viterbi -m mixture table
        { sed 1q table && sed 1d table | tac; } | hmm-viterbi -m chain
    done
    print_dated 1700000900 1700000500 1700000000 | sed 1s/when/time/ >table
    run -1 hmm-forward -m chain table
}

@test "ties, a clock change, and sequences that are listed newest first are accepted" {
    print_dated 01:30 01:45 01:00 01:15 01:15 01:30 | hmm-viterbi -m chain
    print_dated 01:45 01:00 | hmm-viterbi -m chain
    printf 'seq\tdate\troll\n' >table
    printf '%s\t2027-0%s-0%s\t6\n' c 3 1 c 3 2 b 2 1 b 2 2 a 1 1 a 1 2 >>table
    hmm-viterbi -m chain table
    printf '%s\t2027-0%s-0%s\t6\n' z 1 3 z 1 2 z 1 1 >>table
    run -1 hmm-viterbi -m chain table
    [[ $output == *table:9:* ]]
}

@test "a message escapes control characters and invalid UTF-8, and keeps other text" {
    printf 'roll\ncaf\xc3\xa9\x1b\x85\xc2\x9b\xe2\x81\xa6\n' >table
    run -1 hmm-viterbi -m chain table
    [[ $output == *"'café"'\x1b\x85\xc2\x9b\xe2\x81\xa6'"'"* ]]
}

# generate ROWS HEADER AWK_EXPRESSIONS: writes `table`, with a last column of rolls.  i is the row index, and
# date(n) is day n of a calendar with months of 28 days.
generate() {
    awk -v OFS=, "
        function date(n) { return sprintf(\"%d-%02d-%02d\", 2020 + n / 336, 1 + n / 28 % 12, 1 + n % 28) }
        BEGIN { print \"$2,roll\"; for (i = 0; i < $1; i++) print $3, 1 + i * i % 7 % 6 }" >table
}

# assert_rejected PATTERN ROWS HEADER AWK_EXPRESSIONS
assert_rejected() {
    generate "${@:2}"
    assert_error 1 "$1" hmm-forward -m chain table
    hmm-forward -m chain --any-order table
}

# assert_accepted ROWS HEADER AWK_EXPRESSIONS
assert_accepted() {
    generate "$@"
    assert_equal "$(hmm-forward -m chain table | cut -f 2 | xargs)" "rows $1"
}

@test "shuffled dates, stacked series and descending days are errors" {
    local pattern='*the dates in column when are out of order*-s*'
    assert_rejected "$pattern" 101 when 'date(i * 37 % 101)'
    assert_rejected "$pattern" 40 when 'date(i % 20)'
    assert_rejected "$pattern" 20000 when 'date(i % 10000)'
    assert_rejected "$pattern" 120 when 'date(9 - int(i / 24)) " " i % 24 ":00"'
    assert_rejected "$pattern" 336 when 'sprintf("%02d/%02d/2020", 1 + i / 12, 1 + i % 12)'
}

@test "descending calendar fields, weeks, periods and counters are errors" {
    assert_rejected '*column day descend*' 50 year,month,day '2020, 2 - int(i / 28), 28 - i % 28'
    assert_rejected '*column t descend*' 20 t '20 - i'
    local format
    for format in 2020-W%02d 2020M%02d 2020-%03d 2020年01月%02d日; do
        assert_rejected '*column when descend*' 12 when "sprintf(\"$format\", 12 - i)"
    done
}

@test "long format is an error that names the column of the series" {
    assert_rejected "*table:3: each time repeats*-s 'sensor' --interleaved*" 30 date,site,sensor 'date(int(i / 3)), "a", i % 3'
    assert_accepted 300 date,hour 'date(int(i / 24)), i % 24'
    assert_accepted 300 date,side 'date(int(i / 2)), i * i % 11 < 4 ? "buy" : "sell"'
}

@test "typing errors, clock changes, versions and secondary dates are no evidence of disorder" {
    assert_accepted 300 when 'date(i == 20 ? 9000 : i == 90 || i == 150 ? 0 : i + 5)'
    assert_accepted 120 when '"2020-10-25 01:" sprintf("%02d", i % 60)'
    assert_accepted 60 when '"1/15/" sprintf("%02d", (60 + i) % 100)'
    assert_accepted 200 born,visit 'date(i * 37 % 101), date(int(i / 2))'
    assert_accepted 50 day,sunrise 'i, "7:" sprintf("%02d", 59 - i)'
    assert_accepted 9 version '9 - i ".1.10"'
    assert_accepted 50 time_to_failure '50 - i'
}
