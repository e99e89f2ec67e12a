#!/usr/bin/env bats
# A part of the input that is lost or repeated fails the program that combines the parts.

load common
load filters

@test "a filter that fails before its first row fails the reader of its pipe" {
    local file
    for file in absent "$EXAMPLES/rolls"; do
        hmm-viterbi -m "$CASINO" "$file" 2>>messages || true
    done | cat >stream
    assert_equal "$(head -n 1 stream)" '#incomplete'
    assert_error 1 '*incomplete*' hmm-bw -k 1 stream
}
