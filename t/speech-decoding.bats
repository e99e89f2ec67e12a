#!/usr/bin/env bats
# Word times, N-best lists, live decoding, padding and bandwidths.
# shellcheck disable=SC2154 # run sets $stderr
load common
load speech

setup_file() {
    create_toy_corpus
}

setup() {
    copy_toy_corpus
}

# print_samples FILE...: the samples of toy recordings, which are 8-bit mono at 8 kHz.
print_samples() {
    tail -q -c +45 "$@"
}

print_silence() {
    head -c "$1" /dev/zero | tr '\0' '\200'
}

# The WAV header of the toy recordings, which declares no length.
print_header() {
    head -c 44 wav/test1.wav
}

@test "a speech model of format 2 decodes a single utterance with its normalization, basis and unadapted means" {
    # The values go in d0.  Without normalization, the 20 in c1 would select other states.
    print_frames 'u 160 160 200 120 140 120 100 100 100' | awk -v OFS='\t' 'NR > 1 { $15 = $2; $2 = 0; $3 = 20 } 1' >table
    assert_equal "$(phone-decode -m "$ROOT/t/models/speech-2.model" table | xargs)" 'utt text u b a'
    assert_equal "$(phone-decode -m <(grep -v ^basis "$ROOT/t/models/speech-2.model") table | xargs)" 'utt text u b a'
    # The direction has a prior deviation of 2, and six frames of weight 0.5 count: it removes 12/13 of an
    # offset of 6, which then costs 6 (6/13)² / 2 nats.
    score_with_offset() {
        awk -v OFS='\t' -v offset="$1" 'NR > 1 { $15 += offset } NR <= 7' table |
            phone-decode -m "$ROOT/t/models/speech-2.model" --nbest 1 | awk 'END { print $3 }'
    }
    assert_near "$(awk "BEGIN { print $(score_with_offset 0) - $(score_with_offset 6) }")" 0.639 0.015
    sed '/^unadapted b /d' "$ROOT/t/models/speech-2.model" >model
    assert_messages 1 '5 unadapted records where 6 are needed' phone-decode -m model table
}

@test "--words gives the true times, and low confidence only where two words compete" {
    phone-decode -m mono.model --words test.frames >actual
    assert_equal "$(sed -n 1p actual | xargs)" 'utt start end word confidence'
    grep ^test truth.tsv | paste - <(tail -n +2 actual) |
        awk '$1 != $4 || $3 != $7 || ($2 - $5) ^ 2 > 0.03 ^ 2 || $8 < 0.9 || $8 > 1 { print; failed = 1 } END { exit failed || NR != 13 }'
    phone-decode -m mono.model --format ctm test.frames | awk '{ print $1, $3, $5, $6 }' |
        diff - <(awk 'NR > 1 { print $1, $2, $4, $5 }' actual)
    # The model sees 2 c0 + 1 of the previous frame.  `twice` and `a a` differ only in two middle states.
    print_frames 'u 15 15 15 15 15 15' >table
    phone-decode -m "$SPEECH_1" --lm-weight 0 --words table | awk 'NR > 1 && $5 < 0.7 { count++ } END { exit !count }'
}

@test "--nbest lists distinct texts by exact score" {
    phone-decode -m mono.model --nbest 4 --beam 2000 test.frames >actual
    assert_equal "$(sed -n 1p actual | xargs)" 'utt rank score text'
    awk -F '\t' '$2 == 1 { print $1 "\t" $4 }' actual | diff - <(tail -n +2 test.tsv | cut -f 1,4)
    awk -F '\t' 'NR > 1 { if ($2 != ++count[$1] || seen[$1, $4]++ || ($2 > 1 && $3 > score)) exit 1; score = $3 }
        END { if (count["test2"] != 4) exit 1 }' actual
    # With one word allowed, its score lacks only the uniform cost of 12 log(5).
    grep -E '^(utt|test1)\s' test.frames >table
    read -r _ _ score word < <(phone-decode -m mono.model --isolated --nbest 2 --beam 2000 table | tail -n 1)
    grep -w "^$word" lexicon.tsv >other
    read -r _ _ alone _ < <(phone-decode -m mono.model --isolated --nbest 1 --beam 2000 --lexicon other table | tail -n 1)
    assert_near "$(awk "BEGIN { print $alone - $score }")" 19.313 0.02
    assert_messages 2 '--nbest cannot be used with --words' phone-decode -m mono.model --nbest 2 --words table
}

@test "padding with digital silence changes no word and shifts the times" {
    for name in test{1..6}; do
        { print_header && print_silence 24000 && print_samples "wav/$name.wav" && print_silence 8000; } >padded
        mv padded "wav/$name.wav"
    done
    wav-mfcc --corpus test.tsv >padded.frames
    phone-decode -m mono.model padded.frames | diff - <(cut -f 1,4 test.tsv)
    assert_near "$(phone-align -m mono.model --text test.tsv --words padded.frames | awk '$1 == "test1" && $4 == "no" { print $2 }')" 3.1 0.03
    assert_equal "$({ print_header && print_silence 16000; } | wav-mfcc | phone-decode -m mono.model | xargs)" 'utt text stdin'
}

@test "--live writes an utterance after half a second of pause, while the input is still open" {
    mkfifo audio results
    wav-mfcc --live <audio | phone-decode --live -m mono.model >results &
    exec 7>audio 8<results
    # The recording ends with 0.1 s of its own pause.
    { print_header && print_samples wav/test2.wav && print_silence 3200; } >&7
    read -r -t 60 _ <&8
    read -r -t 60 name text <&8
    assert_equal "$name: $text" 'stdin-1: ten stop go'
    { print_silence 16000 && print_samples wav/test1.wav; } >&7
    exec 7>&-
    read -r -t 60 name text <&8
    assert_equal "$name: $text" 'stdin-2: no'
    wait $!
}

@test "wider features are converted to the model's bandwidth, and narrower ones are an error" {
    wav-mfcc --bandwidth 3500 --corpus train.tsv >narrow.frames
    phone-train --lexicon lexicon.tsv --text train.tsv narrow.frames >narrow.model
    phone-decode -m narrow.model test.frames | diff - <(cut -f 1,4 test.tsv)
    assert_messages 1 'end at 3500 Hz*model needs 4000 Hz*--bandwidth 3500' phone-decode -m mono.model narrow.frames
    assert_messages 1 'below twice the --bandwidth' wav-mfcc --bandwidth 5000 wav/test1.wav
}

@test "lexicons of Kaldi, MFA and HTK give the same model" {
    for annotation in 1.0 1 '0.99\t0.17\t1\t1.0' '1\t0.2\t1.0\t1' '[OUT] 5e-1' '[]'; do
        awk -F '\t' -v annotation="$annotation" 'NR > 1 { print $1 " " annotation " " $2 " sp" }' lexicon.tsv |
            sed 's/^\([a-z]*\) 1 /\1\t1\t/' >annotated
        phone-train --lexicon annotated --text train.tsv train.frames | cmp - mono.model
    done
    printf '<unk>\tSPN\n' >>lexicon.tsv
    phone-train --lexicon lexicon.tsv --text train.tsv train.frames >model
    assert_equal "$(diff model mono.model | grep '^[<>]' | xargs)" '< word <unk> SPN'
    phone-decode -m model test.frames | diff - <(cut -f 1,4 test.tsv)
}

@test "a no-break space is part of an ARPA word" {
    printf '%s\n' "\\data\\" 'ngram 1=2' '\1-grams:' '-1 no' $'-1 go\302\240on -0.5' "\\end\\" >lm
    assert_messages 0 $'1 word not in the lexicon*: go\302\240on' phone-decode -m mono.model --lm lm test.frames
}
