#!/usr/bin/env bats
# The bounds that hmm-viterbi --segments and --bed report.

load common
load filters

setup() {
    common_setup
    print_identity_model 'start A 0.5' 'start B 0.5' 'trans '{A,B}' '{A,B}' 0.5' >m
}

# assert_segments OPTIONS LINE...: decodes the file `rows`.
assert_segments() {
    # shellcheck disable=SC2086 # OPTIONS is a list
    hmm-viterbi -m m $1 rows | diff - <(print_table "${@:2}")
}

@test "--bed takes the chromosome, start and end from conventional column names" {
    for header in 'chrom start end c' 'seq Start End c' 'chrom chromStart chromEnd c'; do
        print_table "$header" 'X 100 150 a' 'X 150 300 a' 'X 400 500 b' 'Y 7 9 b' >rows
        assert_segments --bed 'X 100 300 A' 'X 400 500 B' 'Y 7 9 B'
    done
    assert_segments '--bed --coordinates none' 'X 0 2 A' 'X 2 3 B' 'Y 0 1 B'
    assert_segments '--bed --bin-size 20' 'X 100 170 A' 'X 400 420 B' 'Y 7 27 B'
    assert_segments '--segments -s chrom' 'seq first last state' 'X 1 2 A' 'X 3 3 B' 'Y 1 1 B'
}

@test "--coordinates accepts timestamps, one column or two" {
    print_table 'from to c' '2020-01-01 2020-01-05 a' '2020-01-06 2020-01-09 a' '2020-02-01 2020-02-03 b' >rows
    assert_segments '--segments --coordinates from,to' 'seq start end state' '1 2020-01-01 2020-01-09 A' \
        '1 2020-02-01 2020-02-03 B'
    assert_segments '--segments --coordinates from --keep c' 'seq start end state c' '1 2020-01-01 2020-01-06 A a' \
        '1 2020-02-01 2020-02-01 B b'
    assert_error 1 "*rows:2: the coordinate '2020-01-01'*integer*" hmm-viterbi -m m --bed --coordinates from rows
    assert_error 2 "*no column 'day'" hmm-viterbi -m m --segments --coordinates day rows
    assert_error 2 '*--coordinates requires --segments' hmm-viterbi -m m --coordinates from rows
}

@test "--bin-size scales row indexes" {
    print_table c a a b >rows
    assert_segments '--bed --bin-size 200' '1 0 400 A' '1 400 600 B'
    assert_segments '--segments --bin-size 200' 'seq start end state' '1 0 400 A' '1 400 600 B'
}

@test "--bed asks for the coordinate and chromosome columns that it cannot identify" {
    print_table 'X 100 200 a' 'X 200 300 b' >rows
    assert_error 1 '*rows:1: *--coordinates 2,3*' hmm-viterbi -m m --bed -f 4 -s 1 rows
    assert_error 1 '*rows:1: *-s 1' hmm-viterbi -m m --bed -f 4 --coordinates 2,3 rows
    assert_segments '--bed -f 4 -s 1 --coordinates 2,3' 'X 100 200 A' 'X 200 300 B'
    print_table 'chr POS c' 'X 1e3 a' 'X 1500 a' >rows
    assert_error 1 '*--coordinates POS*' hmm-viterbi -m m --bed -s chr rows
    assert_error 1 '*-s chr' hmm-viterbi -m m --bed --coordinates POS rows
    assert_segments '--bed -s chr --coordinates POS' 'X 1000 1501 A'
}

@test "--bed rejects descending positions and unusable chromosome names" {
    print_table 'chrom start end c' 'X 500 600 a' 'X 100 200 a' >rows
    assert_error 1 '*rows:3: *sort*' hmm-viterbi -m m --bed rows
    printf 'c,chrom\na,#1\n' >rows
    assert_error 1 '*rows:2: *chromosome name*' hmm-viterbi -m m --bed rows
    printf '>first\nAC\n>\nGT\n' >rows
    run -1 hmm-viterbi -m "$EXAMPLES/islands.model" --fasta --bed rows
    [[ $output == *'rows:4: a BED chromosome name'* ]]
}

@test "a segment's end survives the release of its rows" {
    awk 'BEGIN { print "start\tend\tc"; for (i = 0; i < 60000; i++) print 10 * i "\t" 10 * i + 7 "\t" (i < 50000 ? "a" : "b") }' |
        hmm-viterbi -m m --bed | diff - <(print_table '1 0 499997 A' '1 500000 599997 B')
}
