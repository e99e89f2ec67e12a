#!/usr/bin/env bats
# Typed and wrong transcripts, long recordings, segments, and the CTM and TextGrid formats.
# shellcheck disable=SC2154 # run sets $stderr
load common
load speech

setup_file() {
    create_toy_corpus
}

setup() {
    copy_toy_corpus
}

align_words() {
    phone-align -m mono.model --words "$@"
}

# Joins the training utterances, in four different orders, into long.frames.  long.words has the utterance
# number, true start time and name of each word.
create_long_recording() {
    awk -F '\t' -v OFS='\t' '
        FILENAME == "truth.tsv" { words[$1, ++word_count[$1]] = $3; starts[$1, word_count[$1]] = $2; next }
        FNR == 1 { print; next }
        { name = $1; $1 = "long"; $2 = "everyone"; rows[name, ++row_count[name]] = $0 }
        END {
            split("1 7 13 19", strides, " ")
            for (n = 0; n < 96; n++) {
                name = "train" (n * strides[1 + int(n / 24)] % 24 + 1)
                for (i = 1; i <= word_count[name]; i++) print n, frames / 100 + starts[name, i], words[name, i] >"long.words"
                for (i = 1; i <= row_count[name]; i++) print rows[name, i]
                frames += row_count[name]
            }
        }' truth.tsv train.frames >long.frames
}

# print_long_transcript: the words on stdin, in the form of long.words, as a table.
print_long_transcript() {
    printf 'utt\ttext\nlong\t%s\n' "$(cut -f 3 | xargs)"
}

# assert_word_starts EXPECTED: stdin has the words of that file, each within 40 ms of its time.
assert_word_starts() {
    grep -v '<' | tail -n +2 | paste "$1" - |
        awk '$3 != $7 || ($2 - $5) ^ 2 > 0.04 ^ 2 { print; failed = 1 } END { exit failed || NR < 100 }'
}

@test "capitals, punctuation and typographic characters do not change an alignment" {
    align_words --text test.tsv test.frames >expected
    for text in 'Ten, STOP: go!' '“Ten”—stop… (go?)' "'ten-stop' -- go." 'Ten/stop,go' '"Ten\nstop\tgo"'; do
        sed "s|\tten stop go$|\t$text|" test.tsv >typed.tsv
        run -1 cmp typed.tsv test.tsv
        align_words --strict --text typed.tsv test.frames | cmp - expected
    done
}

@test "case folds beyond ASCII, and an exact match wins" {
    printf '%s\n' "t'én T EH N" 'стоп S T AA P' 'go N OW' 'Go G OW' >other
    # shellcheck disable=SC1112 # the typographic apostrophe is the input
    printf 'utt\ttext\ntest2\tT’ÉN СТОП Go.\n' >text
    grep -E '^(utt|test2)\s' test.frames | align_words --strict --lexicon other --text text | grep -v '<sil>' >actual
    assert_equal "$(cut -f 4,5 actual | tr '\t\n' '  ')" "word phone t'én T EH N стоп S T AA P Go G OW "
}

@test "the garbage model aligns an unknown word, and a noise word needs no warning" {
    sed 's/\tten stop go$/\tten Stoop, go/' test.tsv >text
    assert_messages 0 '1 word missing from the lexicon*: Stoop' align_words --text text test.frames
    read -r _ start _ _ phone < <(grep Stoop <<<"$output")
    assert_equal "$phone" SPN
    assert_near "$start" "$(awk '$1 == "test2" && $3 == "stop" { print $2 }' truth.tsv)" 0.04
    echo 'Stoop spn' >>lexicon.tsv
    align_words --strict --lexicon lexicon.tsv --text text test.frames | assert_match 'Stoop.SPN'
}

@test "a wrong transcript fails to align, and --scores shows why" {
    sed 's/\tten stop go$/\tyes no yes/' test.tsv >text
    assert_messages 0 'test2 is left out: it failed to align, with a score of -*1 of 6' align_words --text text test.frames
    [[ $output == *test1* && $output != *test2* ]]
    assert_messages 0 'test2: it failed to align' align_words --scores --text text test.frames
    assert_equal "$(sed -n 1p <<<"$output" | xargs)" 'utt start end word phone score'
    awk 'NR > 1 && $4 != "<sil>" { count[$1 == "test2"]++; if (($NF < 0) != ($1 == "test2")) failed = 1 }
        END { exit failed || !count[0] || !count[1] }' <<<"$output"
    assert_messages 1 '6 of 6' align_words --min-score 1000 --text test.tsv test.frames
}

@test "a long recording aligns, also if its transcript omits or adds a passage" {
    create_long_recording
    print_long_transcript <long.words >text
    align_words --strict --text text long.frames | assert_word_starts long.words

    awk '$1 < 40 || $1 >= 50' long.words >spoken
    print_long_transcript <spoken >text
    assert_messages 0 'the transcript lacks the speech from' align_words --text text long.frames
    assert_word_starts spoken <<<"$output"
    assert_near "$(awk '$4 == "<speech>" { print $2; exit }' <<<"$output")" "$(awk '$1 == 40 { print $2; exit }' long.words)" 0.1

    printf 'nest\tN EH S T\n' >>lexicon.tsv
    awk '$1 == 60 && !done++ { for (i = 0; i < 30; i++) print "\t\tnest" } 1' long.words | print_long_transcript >text
    assert_messages 0 'lacks 30 words of the transcript: nest' align_words --lexicon lexicon.tsv --text text long.frames
    assert_word_starts long.words <<<"$output"
}

@test "a long recording gives identical output for any --threads and --memory, and trains a model further" {
    require_hardware_float
    create_long_recording
    awk '$1 < 40 || $1 >= 50' long.words | print_long_transcript >text
    assert_deterministic align_words --text text long.frames
    assert_messages 0 'long: * s and 0 words do not match' phone-train -m mono.model --text text -o model long.frames
    phone-decode -m model test.frames | diff - <(cut -f 1,4 test.tsv)
    assert_equal "$(phone-decode -m model long.frames | tail -n +2 | cut -f 2)" "$(cut -f 3 long.words | xargs)"
}

# Two overlapping segments of test2, whose words are `ten stop go`, listed in reverse order.
create_segments() {
    printf '%s\t%s\t%s\t%s\t%s\t%s\n' utt speaker path start end text late 'b "B"' wav/test2.wav 0.4 '' 'stop go' \
        early a wav/test2.wav 0 0.8 'ten stop' >segments.tsv
    wav-mfcc --corpus segments.tsv >segments.frames
}

@test "the times of a segment count from the start of its recording, and CTM is sorted by them" {
    create_segments
    align_words --text segments.tsv segments.frames >table
    assert_near "$(awk '$4 == "go" { print $2 }' table)" "$(awk '$1 == "test2" && $3 == "go" { print $2 }' truth.tsv)" 0.03
    awk 'NR > 1 && $4 != "<sil>" { printf "test2 1 %s %.4f %s\n", $2, $3 - $2, $4 }' table | sort -k 3,3n >expected
    align_words --text segments.tsv --format ctm segments.frames | diff - expected
}

@test "Praat reads a TextGrid with a pair of tiers per speaker" {
    require_program praat
    create_segments
    align_words --text segments.tsv segments.frames | awk '$4 != "<sil>" && NR > 1 { print $2, $4 }' | sort >expected
    phone-align -m mono.model --text segments.tsv --format textgrid --output-directory grids segments.frames
    cat >list.praat <<'END'
Read from file: "grids/test2.TextGrid"
tier_count = Get number of tiers
for tier to tier_count
    name$ = Get tier name: tier
    appendInfoLine: "tier ", name$
    interval_count = Get number of intervals: tier
    for interval to interval_count
        label$ = Get label of interval: tier, interval
        start = Get start time of interval: tier, interval
        if label$ <> "" and tier mod 2 = 1
            appendInfoLine: fixed$(start, 4), " ", label$
        endif
    endfor
endfor
END
    HOME=$PWD praat --run list.praat >actual
    assert_equal "$(grep ^tier actual | cut -c 6- | paste -s -d ,)" 'a - words,a - phones,b "B" - words,b "B" - phones'
    grep -v ^tier actual | sort | diff - expected
}

@test "a name cannot leave the output directory or split a CTM line" {
    grep -E '^(utt|test1)\s' test.frames | sed 's|^test1|../a b|' >table
    printf 'utt\ttext\n../a b\tno\n' >text
    phone-align -m mono.model --text text --format textgrid --output-directory grids table
    assert_equal "$(ls -A grids)" '%2E.%2Fa b.TextGrid'
    align_words --text text --format ctm table | assert_match '^\.\./a%20b 1 '
    assert_messages 2 'require each other' align_words --text text --format textgrid table
}
