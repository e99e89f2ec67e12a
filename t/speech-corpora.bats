#!/usr/bin/env bats
# The recipe of the manual, with its defaults, on whole corpora.
load common

# train_recipe DIRECTORY: a model from its train.tsv and lexicon.tsv.
train_recipe() {
    wav-mfcc --corpus "$1/train.tsv" |
        phone-train -p --lexicon "$1/lexicon.tsv" --text "$1/train.tsv" |
        phone-tie -p --text "$1/train.tsv" |
        phone-train --text "$1/train.tsv" -M 8
}

# assert_word_error_at_most PERCENT WORDS DIRECTORY OPTION...: on its test.tsv, which has so many words.
assert_word_error_at_most() {
    wav-mfcc --corpus "$3/test.tsv" >test.frames
    phone-decode -q --reference "$3/test.tsv" "${@:4}" test.frames 2>&1 >/dev/null | tee score
    [[ $(<score) =~ WER.*\(([0-9]+)/$2\) ]]
    ((100 * BASH_REMATCH[1] <= $1 * $2))
}

# synthesize_digits VOICE...: a corpus table of each voice at several speeds, at 8 kHz with no silence.
synthesize_digits() {
    local voice speed word name
    printf 'utt\tspeaker\tpath\ttext\n'
    for voice; do
        for speed in 130 170 210 250; do
            for word in zero one two three four five six seven eight nine; do
                name=$voice-$speed-$word
                espeak-ng -v "en-us+$voice" -s "$speed" --stdout "$word" |
                    sox -V1 -R - -r 8000 "$name.wav" silence 1 0.005 1% reverse silence 1 0.005 1% reverse
                printf '%s\t%s\t%s.wav\t%s\n' "$name" "$voice" "$name" "$word"
            done
        done
    done
}

@test "AN4's test speakers get at most 7% word error, and under 9% without speaker names" {
    require_data
    require_native
    train_recipe "$DATA/an4" >an4.model
    assert_word_error_at_most 7 773 "$DATA/an4" -m an4.model --lm "$DATA/an4/an4.lm"
    cut -f 1,3- test.frames | phone-decode -q -m an4.model --lm "$DATA/an4/an4.lm" --reference "$DATA/an4/test.tsv" 2>score >/dev/null
    [[ $(<score) =~ WER\ ([0-9]+) ]]
    ((BASH_REMATCH[1] < 9))
}

@test "tightly trimmed digits at 8 kHz, in new voices, get at most 1%" {
    require_program espeak-ng sox
    require_native
    printf '%s\n' 'zero Z IH R OW' 'one W AH N' 'two T UW' 'three TH R IY' 'four F AO R' 'five F AY V' \
        'six S IH K S' 'seven S EH V AH N' 'eight EY T' 'nine N AY N' >lexicon.tsv
    synthesize_digits m1 m2 m3 m5 m6 m7 f1 f2 f4 klatt klatt3 croak >train.tsv
    synthesize_digits m4 m8 f3 f5 klatt2 >test.tsv
    train_recipe . >digits.model
    assert_word_error_at_most 1 200 . -m digits.model --isolated
    [ "$(cut -f 1 test.frames | uniq -c | sed 1d | sort -n | awk 'NR == 1 { print $1 }')" -le 14 ]
}

@test "a model trained on one long recording alone puts TIMIT's phone boundaries within 20 ms" {
    require_data
    require_native
    wav-mfcc --corpus "$DATA/timit/corpus.tsv" >timit.frames
    awk -F '\t' -v OFS='\t' 'NR == FNR { if (FNR > 1 && FNR <= 41) chosen[$1]; next } FNR == 1; $1 in chosen { $1 = $2 = "all"; print }' \
        "$DATA/timit/corpus.tsv" timit.frames >long.frames
    printf 'utt\ttext\nall\t%s\n' "$(sed -n 2,41p "$DATA/timit/typed.tsv" | cut -f 4 | paste -s -d ' ')" >text
    phone-train --lexicon "$DATA/timit/lexicon.txt" --text text long.frames |
        phone-train -m - --text "$DATA/timit/typed.tsv" -i 3 timit.frames >timit.model
    phone-align -m timit.model --text "$DATA/timit/typed.tsv" timit.frames >phones
    [[ $("$DATA/timit/score-boundaries" phones phones | tee /dev/stderr) =~ \<=20ms\ ([0-9]+) ]]
    ((BASH_REMATCH[1] >= 80))
}
