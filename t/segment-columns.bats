#!/usr/bin/env bats
# Coordinate and chromosome columns that hmm-viterbi --segments and --bed must not ignore.

load common
load filters

setup() {
    common_setup
    print_identity_model 'start A 1' 'trans A A 1' 'trans B B 1' >m
}

@test "--bed asks about any unread integer column that may be a position" {
    local header
    for header in 'chrom bin_start bin_end c' 'chrom txStart txEnd c' 'chrom left right c' 'seq BP n c'; do
        print_table "$header" 'X 100 200 a' >rows
        assert_error 1 "*--coordinates $(cut -d ' ' -f 2 <<<"$header"),*" hmm-viterbi -m m --bed rows
    done
    print_table 'X 100 a' 'X 200 a' >rows
    assert_error 1 '*--coordinates 2, *' hmm-viterbi -m m --bed -f 3 -s 1 rows
    print_table 'seq t c' '1 1 a' '1 2 a' >rows
    assert_equal "$(hmm-viterbi -m m --bed rows | xargs)" '1 0 2 A'
}

@test "a segment never spans chromosomes, and ends at the maximum of nested intervals" {
    print_table '#chr start end c' 'X 0 900 a' 'X 100 200 a' 'Y 500 600 a' >rows
    assert_error 1 '*-s chr' hmm-viterbi -m m --bed rows
    assert_error 1 '*-s chr' hmm-viterbi -m m --segments --coordinates start,end rows
    assert_equal "$(hmm-viterbi -m m --bed -s chr rows | xargs)" 'X 0 900 A Y 500 600 A'
    print_table 'from c' '5 a' '9 a' '1 a' '12 a' >rows
    assert_error 1 '*rows:4: the coordinate 1 is below the earlier 9*' hmm-viterbi -m m --segments --coordinates from rows
}
