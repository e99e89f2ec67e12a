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

@test "words start within 30 ms of where the toy corpus put them" {
    phone-align -m mono.model --text test.tsv --words test.frames | grep -v '<sil>' | tail -n +2 >actual
    grep ^test truth.tsv | paste - actual >both
    [ "$(wc -l <both)" -eq 13 ]
    awk '$1 != $4 || $3 != $7 || ($2 - $5) ^ 2 > 0.031 ^ 2 { print; bad = 1 } END { exit bad }' both
}

@test "phones cover each utterance, up to the end of its last 25 ms frame" {
    phone-align -m mono.model --text test.tsv test.frames >actual
    [ "$(head -n 1 actual | xargs)" = 'utt start end word phone' ]
    awk 'NR > 1 { if ($2 != end[$1] + 0) exit 1; end[$1] = $3 } END { print end["test2"] }' actual >length
    assert_near "$(cat length)" "$((10 * $(grep -c ^test2 test.frames) + 15))e-3" 1e-9
}

@test "times between frame centers, a choice of pronunciation, and a repeated word" {
    # The model sees the previous frame, so the first frame counts twice and the last not at all.
    print_frames 'u 0 0 0 10 20 20 10 10 20 20 10 40 10 30 30 30 30 0' >table
    printf 'utt\ttext\nu\t<s> a pause a twice </s>\n' >text
    phone-align -m "$SPEECH_1" --text text table | tail -n +2 >actual
    printf '%s\n' '0 <sil> SIL' '0.0475 a A' '0.0875 a A' '0.1275 twice B' '0.1575 twice B' | paste - actual |
        awk '$2 != $7 || $3 != $8 || ($1 - $5) ^ 2 > 0.0101 ^ 2 { print; failed = 1 } END { exit failed || NR != 5 }'
    [ "$(phone-align -m "$SPEECH_1" --text text --words table | cut -f 4,5 | xargs)" = 'word phone <sil> SIL a A a A twice B B' ]
}

@test "an utterance that cannot be aligned is named, counted and left out" {
    replace_transcripts train1 'stop stop stop stop stop stop stop stop' >text
    assert_messages 0 'train1 is left out: it failed to align*1 of 24' phone-align -m mono.model --text text --beam 20 train.frames
    [[ $output == *train2$'\t'* && $output != *train1$'\t'* ]]
    grep -v '^train[1-4]\s' train.tsv >text
    assert_messages 1 '4 of 24*too many' phone-align -m mono.model --text text train.frames
}

@test "a missing model or transcript is named" {
    assert_messages 2 'no model' phone-align --text test.tsv test.frames
    assert_messages 2 '--text' phone-align -m mono.model test.frames
}

@test "identical output for any --threads and --memory" {
    assert_deterministic phone-align -m mono.model --text train.tsv train.frames
}
