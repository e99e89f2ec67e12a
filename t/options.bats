#!/usr/bin/env bats
# The command line that all programs share.

load common

setup() {
    common_setup
    cp "$EXAMPLES/casino.model" "$EXAMPLES/rolls" .
}

# assert_usage_error TEXT COMMAND...: COMMAND exits 2 and writes one line that contains TEXT to stderr.
assert_usage_error() {
    run --separate-stderr -2 "${@:2}" </dev/null
    [ -z "$output" ]
    # shellcheck disable=SC2154 # set by run
    [[ $stderr == "$2: "*"$1"* && $stderr != *$'\n'* ]]
}

@test "every program has --help and --version, and rejects an unknown option" {
    local source name
    for source in "$ROOT"/cmd/*.c; do
        name=$(basename "$source" .c)
        "$name" --help >text
        grep -q "^usage: $name " text
        grep -q -- '-o, --output FILE .*(default: stdout)' text
        [[ $("$name" --version) =~ ^$name\ [0-9]+\.[0-9]+ ]]
        assert_usage_error "unknown option '--bogus'; see '$name --help'" "$name" --bogus
    done
}

@test "all spellings of a command line are equivalent" {
    hmm-bw -q -k 2 -i 3 -f roll rolls >expected
    [ "$(grep -c '^start' expected)" -ge 1 ]
    hmm-bw -qk2 -i3 -froll rolls | cmp - expected
    hmm-bw --quiet --states=2 --iterations 3 --fields=roll rolls | cmp - expected
    hmm-bw rolls -k 5 -k 2 -i 3e0 -q -f roll | cmp - expected
    hmm-bw -q -k 2 -i 3 -f roll - <rolls | cmp - expected
    cp rolls ./-k
    hmm-bw -q -k 2 -i 3 -f roll -- -k | cmp - expected
}

@test "a value of the wrong type or range is rejected" {
    assert_usage_error "--states requires a value" hmm-bw -k
    assert_usage_error "--fields requires a value" hmm-bw --fields=
    assert_usage_error "--pass takes no value" hmm-bw --pass=yes
    assert_usage_error "an integer or LOW:HIGH, not 'two'" hmm-bw -k two
    assert_usage_error "an integer or LOW:HIGH, not '2:'" hmm-bw -k 2:
    assert_usage_error "LOW <= HIGH" hmm-bw -k 5:2
    assert_usage_error "--states must be at least 1" hmm-bw -k 0
    assert_usage_error "--states must be at most 1000000" hmm-bw -k 99999999999999999999
    assert_usage_error "an integer, not '2.5'" hmm-bw -i 2.5
    assert_usage_error "a number, not 'nan'" hmm-bw -t nan
    assert_usage_error "a number, not '0,1'" hmm-bw -t 0,1
    assert_usage_error "--tolerance must be at least 0" hmm-bw -t -1
    assert_usage_error "--threads must be at least 1" hmm-bw -j 0
    assert_usage_error "a size such as 512M" hmm-bw --memory 256
    assert_usage_error "a size such as 512M" hmm-bw --memory 1X
    assert_usage_error "one character" hmm-bw -d ab
    assert_usage_error "has no choice 'ful'; choose from full, diag, tied, spherical" hmm-bw -c ful
    assert_usage_error "has no choice 'normal'" hmm-bw -e poisson,normal
}

@test "conflicting options are rejected" {
    assert_usage_error "--header and --no-header are mutually exclusive" hmm-viterbi -H --no-header
    assert_usage_error "--score and --segments are mutually exclusive" hmm-viterbi --segments --score
    assert_usage_error "--stats and --pass are mutually exclusive" hmm-bw -p --stats
    assert_usage_error "--model is given 2 times" hmm-viterbi -m casino.model -m casino.model
    assert_usage_error "unknown option '-k'" hmm-viterbi -k 2
}

@test "sizes and tabs accept the common notations" {
    local word
    hmm-viterbi -m casino.model rolls >expected
    for word in --memory=64M --memory=1.5g --memory=2GiB --memory=100000000 '-d\t' -dtab; do
        hmm-viterbi -m casino.model "$word" rolls | cmp - expected
    done
}

@test "a message shows control bytes as escapes" {
    assert_usage_error "'--a\\x1b[2J\\nb\\xc2\\x9bé'" hmm-bw $'--a\e[2J\nb\xc2\x9bé'
}

@test "an unknown vector level is rejected" {
    HMM_SIMD=fastest assert_usage_error "set it to baseline, avx2 or avx512" hmm-forward -m casino.model rolls
}
