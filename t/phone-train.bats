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

run_train() {
    phone-train --lexicon lexicon.tsv --text train.tsv "$@" train.frames
}

@test "the whole recipe, from WAV files through one pipe, recognises a new speaker" {
    wav-mfcc --corpus train.tsv | phone-train -p --lexicon lexicon.tsv --text train.tsv |
        phone-tie -p --text train.tsv --leaves 33 --min-count 10 | phone-train --text train.tsv -M 2 >toy.model
    grep -q '^adapt' toy.model
    wav-mfcc --corpus test.tsv | phone-decode -m toy.model | diff - <(cut -f 1,4 test.tsv)
}

@test "a flat start gives three states to silence and each phone, and no step loses likelihood" {
    run_train -v >model 2>log
    [ "$(grep -c '^start' model)" -eq 30 ]
    awk 'NR > 2 && $5 < last - 0.01 { exit 1 } { last = $5 } NR == 2 { first = $5 } END { exit last < first + 10 }' log
}

@test "mixtures grow up to -M, where there are frames for them" {
    phone-train -m mono.model --text train.tsv -M 3 train.frames >model
    awk '$1 == "mean" && $2 !~ /^SIL/ { count[$2]++ } END { for (state in count) print count[state] }' model | sort -nu >sizes
    [ "$(head -n 1 sizes) $(tail -n 1 sizes)" = '1 3' ]
}

@test "-i adds steps at the end" {
    for steps in 1 4; do
        phone-train -v -i $steps -m mono.model --text train.tsv train.frames 2>log.$steps >model
    done
    [ $(($(wc -l <log.4) - $(wc -l <log.1))) -eq 3 ]
}

@test "-p passes the table on" {
    run_train -p | sed '1,/^end$/d' | grep -v '^#' | cmp - train.frames
}

@test "a word missing from the lexicon is listed, its utterance is kept, and the model does not gain it" {
    sed '/^train3\t/s/\t[a-z]*\( .*\)\?$/\tmaybe\1/' train.tsv >text
    assert_messages 0 '1 word missing from the lexicon*: maybe' run_train --text text -o model
    [[ $stderr != *'left out'* ]]
    run -1 grep maybe model
    phone-decode -m model test.frames | diff - <(cut -f 1,4 test.tsv)
    replace_transcripts 'train.*' 'oui non' >text
    assert_messages 1 '48 of its 48 words are missing from the lexicon' run_train --text text
}

@test "an utterance that is too short or has no transcript is named and counted" {
    replace_transcripts train3 "$(printf 'stop %.0s' {1..30})" | grep -vw train5 >text
    assert_messages 0 "train3 is left out: it is too short*needs 360*train5 is left out: it has no transcript*\
2 of 24 utterances left out (1 with no transcript, 1 too short for the transcript)" run_train --text text
}

@test "an utterance that fails to align is named and counted" {
    replace_transcripts train1 'stop stop stop stop stop stop stop stop' >text
    assert_messages 0 'train1 is left out: it failed to align*1 of 24 utterances left out (1 that failed to align)' \
        phone-train -m mono.model --text text train.frames
}

@test "a phone with no training data gets a warning" {
    printf 'zoo\tZ UW\n' >>lexicon.tsv
    assert_messages 0 'warning: 2 phones with no data*: Z UW' run_train
    echo "$output" >model
    phone-decode -m model test.frames | diff - <(cut -f 1,4 test.tsv)
}

@test "a run that drops many fails, as does one that drops any under --strict, and -o keeps the old file" {
    echo old >model
    grep -v '^train[123]\s' train.tsv >text
    assert_messages 1 '3 of 24 utterances left out*too many' run_train --text text -o model
    grep -vw train1 train.tsv >text
    assert_messages 1 'train1 is left out' run_train --text text -o model --strict
    assert_messages 1 'fewer than --min-rows' run_train --min-rows 100000 -o model
    [ "$(cat model)" = old ]
}

@test "-q drops notices and keeps warnings" {
    printf 'extra\tx\tx\tgo\n' >>train.tsv
    assert_messages 0 '1 transcript with no features: extra' run_train
    grep -vw train1 train.tsv >text
    assert_messages 0 'train1 is left out' run_train -q --text text
    [[ $stderr != *extra* ]]
}

@test "a lexicon in the style of CMUdict gives the same model" {
    printf '%s\r\n' ';;; comment' 'yes  Y EH1 S' 'no  N OW1' 'no(2)  N OW0 # again' 'stop  S T AA1 P' 'go  G OW2' \
        'ten  T EH1 N' >cmudict
    run_train --lexicon cmudict | cmp - mono.model
}

@test "a lexicon from a spreadsheet, with a title, or with no-break spaces gives the same model" {
    run_train --lexicon <(awk -F '\t' '{ print "\"" $2 "\";" NR ";" $1 }' lexicon.tsv) | cmp - mono.model
    run_train --lexicon <(printf 'My words\n\n' && cat lexicon.tsv) | cmp - mono.model
    run_train --lexicon <(sed $'s/ /\302\240/g' lexicon.tsv) | cmp - mono.model
    run_train --lexicon <(tr ' ' '\t' <lexicon.tsv) | cmp - mono.model
}

@test "a bad lexicon is rejected at its line" {
    printf 'maybe\n' >>lexicon.tsv
    assert_messages 1 "lexicon.tsv:7: 'maybe' has no phones" run_train
    : >lexicon.tsv
    assert_messages 1 'no usable words' run_train
}

@test "a lexicon past a limit is rejected run_with_limits" {
    require_native
    assert_limit_error() {
        awk "BEGIN { $2 }" >big
        assert_messages 1 "big:$1" run_with_limits phone-train --lexicon big --text train.tsv train.frames
    }
    assert_limit_error '256: more than the limit of 255 different phones' 'for (i = 0; i < 100000; i++) print "w" i, "p" i'
    assert_limit_error '1: *limit of 255 phones' 'printf "w"; for (i = 0; i < 256; i++) printf " A"; print ""'
    assert_limit_error '101: *limit of 100 pronunciations' 'for (i = 0; i < 10000; i++) print "w", "p" i % 100, "p" int(i / 100)'
    assert_messages 1 '/dev/zero' run_with_limits phone-train --lexicon /dev/zero --text train.tsv train.frames
}

@test "what is missing from the command or the table is named" {
    assert_messages 2 '--text' phone-train --lexicon lexicon.tsv train.frames
    assert_messages 2 '--lexicon' phone-train --text train.tsv train.frames
    assert_messages 1 'names none of the utterances' run_train --text test.tsv
    assert_messages 1 "no column 'text'*; add it" run_train --text <(cut -f 1-3 train.tsv)
    assert_messages 1 'every utterance is empty' run_train --text <(replace_transcripts 'train.*' '')
    assert_messages 1 'not a speech model' phone-train -m "$EXAMPLES/casino.model" --text train.tsv train.frames
    awk -v OFS='\t' 'NR == 9 { $5 = "NA" } 1' test.frames >train.frames
    assert_messages 1 'train.frames:9: c2 is missing' run_train
}

@test "enough speech gets a transform, and identical output for any --threads and --memory" {
    require_hardware_float
    awk 'NR == 1; NR > 1 { for (i = 0; i < 10; i++) print "copy" i $0 }' "$BATS_FILE_TMPDIR/train.tsv" >train.tsv
    wav-mfcc --corpus train.tsv >train.frames
    phone-tie -q -m mono.model --text train.tsv --leaves 33 train.frames >tied.model
    assert_deterministic phone-train -m tied.model --text train.tsv -M 2 train.frames
    grep -q '^transform' one
    phone-decode -m one test.frames | diff - <(cut -f 1,4 test.tsv)
}
