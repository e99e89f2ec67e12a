#!/usr/bin/env bats
# shellcheck disable=SC2154 # run sets $stderr
load common
load speech

setup_file() {
    create_toy_corpus
}

setup() {
    copy_toy_corpus
}

run_tie() {
    phone-tie -m mono.model --text train.tsv "$@" train.frames
}

@test "--leaves sets the number of states, and silence is never split" {
    assert_messages 0 'tied into 40 states' run_tie --leaves 40 --min-count 5 -o model
    [ "$(grep -c '^start' model)" -eq 40 ]
    [ "$(grep -c '^start.SIL' model)" -eq 3 ]
    assert_messages 0 'warning: --leaves 7 is too few; there will be 30' run_tie --leaves 7
}

@test "--min-count keeps states from being split" {
    [ "$(run_tie --leaves 40 --min-count 1000 | grep -c '^start')" -eq 30 ]
}

@test "a first state asks about the left, from which the toy's tones glide" {
    run_tie --leaves 36 --min-count 5 >model
    grep -q '^tree.[A-Z]*.1.left' model
}

@test "triphones that were not in the training data get states from the trees" {
    run_tie -p --leaves 45 --min-count 5 | phone-train --text train.tsv >model
    printf 'toe\tT OW\nget\tG EH T\nnope\tN OW P\n' >>lexicon.tsv
    phone-decode -m model --lexicon lexicon.tsv test.frames | diff - <(cut -f 1,4 test.tsv)
}

@test "--questions gives the classes, and phones that the model lacks are ignored" {
    printf '%s\n' 'name phones' '# comment' 'mine EH OW1 ZH' >questions
    assert_messages 0 'phones that the model lacks are ignored: ZH' run_tie --questions questions --leaves 40 --min-count 5 -o model
    [ "$(grep '^class' model | xargs)" = 'class mine EH OW' ]
    printf '%s\n' '"phones","name"' '"EH OW","mine"' >questions
    run_tie --questions questions --leaves 40 --min-count 5 | cmp - model
}

@test "bad questions are rejected" {
    echo lonely >questions
    assert_messages 1 "questions:1: 'lonely' has no phones" run_tie --questions questions
    echo other a b c >questions
    assert_messages 1 "none of the model's phones" run_tie --questions questions
    seq 10001 | sed 's/$/ N/' >questions
    assert_messages 1 'questions:10001: more than the limit of 10000 classes' run_tie --questions questions
}

@test "phones that are not ARPAbet's get classes from the data" {
    sed -i '2,$s/[A-Z][A-Z]*/&_x/g' lexicon.tsv
    phone-train -p --lexicon lexicon.tsv --text train.tsv train.frames |
        phone-tie --text train.tsv --leaves 45 --min-count 5 >model
    grep -q '^class.*-alike-' model
    phone-decode -m model test.frames | diff - <(cut -f 1,4 test.tsv)
}

@test "a missing model or table is named" {
    assert_messages 2 'no model' phone-tie --text train.tsv train.frames
    assert_messages 1 '-p' phone-tie --text train.tsv mono.model
}

@test "identical output for any --threads and --memory" {
    assert_deterministic run_tie -q -p --leaves 40 --min-count 5
}
