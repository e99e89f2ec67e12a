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

run_decode() {
    phone-decode -m mono.model "$@" test.frames
}

# print_unigram_lm 'LOG10 WORD'...: an ARPA file.
print_unigram_lm() {
    printf '%s\n' "\\data\\" "ngram 1=$(($# + 2))" '\1-grams:' '-99 <s>' '-1 </s>' "$@" "\\end\\"
}

@test "a speech model of format 1 with every record opens, and decodes frames made from its means" {
    print_frames 'joined 10 10 40 30 30 30' 'apart 10 20 10 40 30 30 30' 'before 30 30 50 10 20 10 0 0 0 0' \
        'doubled 10 10 10 10 10 10' 'nothing 0 0 0 0' >table
    phone-decode -m "$SPEECH_1" table >actual
    printf '%s\t%s\n' utt text joined ab apart 'a b' before 'b a' doubled twice nothing '' | diff - actual
}

@test "a model of a later speech format, or with a broken record, is rejected at its line" {
    assert_rejected_edit() {
        sed "$1" "$SPEECH_1" >model
        assert_messages 1 "$2" phone-decode -m model test.frames
    }
    assert_rejected_edit 's/^speech 1/speech 3/' 'model:[0-9]*newer*upgrade'
    assert_rejected_edit 's/^word b B/word b C/' "model:[0-9]*no phone 'C'"
    assert_rejected_edit 's/a_alone a$/a_alone/' 'model:[0-9]*the tree is truncated'
    assert_rejected_edit '/^tree B 2/d' "phone 'B' has no tree for position 2"
    assert_rejected_edit '/^transform 2/d' '38 transform records'
}

@test "the general programs reject a speech model by name" {
    assert_messages 1 'speech model' hmm-viterbi -m mono.model test.frames
}

@test "a word loop finds the words, from -m or from the stream" {
    run_decode | diff - <(cut -f 1,4 test.tsv)
    cat mono.model test.frames | phone-decode | diff - <(cut -f 1,4 test.tsv)
}

@test "--isolated gives exactly one word" {
    run_decode --isolated >actual
    [ "$(awk 'NF == 2' actual | wc -l)" -eq 7 ]
    grep -qx 'test1.no' actual
}

@test "--reference counts substitutions, deletions and insertions" {
    # test1 is `no`, and test2 `ten stop go`.
    printf 'utt\ttext\ntest1\tyes no unheard\ntest2\tten no\n' >reference
    assert_messages 0 '4 utterances with no reference*WER 80.00% (4/5)' run_decode --reference reference
}

@test "the language model chooses between homophones" {
    printf 'know\tN OW\n' >>lexicon.tsv
    print_unigram_lm '-1 know' '-2 no' >lm
    run_decode -q --lexicon lexicon.tsv --lm lm | assert_match -x 'test1.know'
    run_decode --lexicon lexicon.tsv | assert_match -x 'test1.no'
    run_decode --lexicon <(grep know lexicon.tsv && sed '1d;$d' lexicon.tsv) | assert_match -x 'test1.know'
    print_unigram_lm '-2 know' '-1 no' >lm
    run_decode -q --lexicon lexicon.tsv --lm lm | assert_match -x 'test1.no'
}

@test "where the language model has no preference, training bigram counts choose between homophones" {
    printf 'goh\tG OW\n' >>lexicon.tsv
    sed 's/stop go/stop goh/g' train.tsv >edited.tsv
    phone-train --lexicon lexicon.tsv --text edited.tsv train.frames >mono.model
    grep -qx "pair.stop.goh.$(grep -o 'stop goh' edited.tsv | wc -l)" mono.model
    run -1 grep 'pair.ten.stop' mono.model

    grep -v '^pair\|^end$' mono.model >plain.model
    printf 'pair\t%s\t%s\t%s\n' stop goh 2 go '</s>' 1 | cat plain.model - <(echo end) >mono.model
    run_decode | assert_match -x 'test2.ten stop goh'
    print_unigram_lm '-1 ten' '-1 stop' '-1 go' '-1 goh' >lm
    run_decode -q --lm lm | assert_match -x 'test2.ten stop goh'
    print_unigram_lm '-1 ten' '-1 stop' '-1 go' '-1.001 goh' >lm
    run_decode -q --lm lm | assert_match -x 'test2.ten stop go'
    printf 'pair\t%s\t%s\t%s\n' stop goh 2 go '</s>' 3 | cat plain.model - <(echo end) >mono.model
    run_decode | assert_match -x 'test2.ten stop go'
}

@test "a trigram chooses between homophones" {
    printf 'goh\tG OW\n' >>lexicon.tsv
    printf '%s\n' "\\data\\" 'ngram 1=6' 'ngram 2=1' 'ngram 3=1' '\1-grams:' '-99 <s>' '-1 </s>' '-1 ten 0' '-1 stop 0' \
        '-1 go' '-2 goh' '\2-grams:' '-1 ten stop 0' '\3-grams:' '-0.1 ten stop goh' "\\end\\" >lm
    run_decode -q --lexicon lexicon.tsv --lm lm | assert_match -x 'test2.ten stop goh'
}

@test "words that only the lexicon or the language model has are named" {
    print_unigram_lm '-1 no' '-1 maybe' '-1 yes' '-1 go' '-1 stop' >lm
    assert_messages 0 '1 word not in the lexicon*: maybe*lacks 1 word of the lexicon, never recognised: ten' run_decode --lm lm
    print_unigram_lm '-1 NO' >lm
    assert_messages 1 'check their letter case' run_decode --lm lm
}

@test "--word-penalty and --lm-weight penalize words" {
    [ "$(run_decode --word-penalty 1e6 --beam 1e9 | awk 'NF > 1' | wc -l)" -eq 1 ]
    [ "$(run_decode --lm-weight 1e6 --beam 1e9 | awk 'NF > 1' | wc -l)" -eq 1 ]
}

@test "an utterance too short for any word is named" {
    print_frames 'blip 0 0' >table
    assert_messages 0 '1 utterance with no complete path*: blip' phone-decode -m "$SPEECH_1" table
}

@test "a damaged ARPA file is rejected at its line" {
    print_unigram_lm 'likely no' >lm
    assert_messages 1 "lm:6: 'likely' is not a log probability" run_decode --lm lm
    print_unigram_lm '0.5 no' >lm
    assert_messages 1 "lm:6: '0.5' is above 0" run_decode --lm lm
    print_unigram_lm '-1 no' | sed '$d' >lm
    assert_messages 1 'truncated' run_decode --lm lm
    assert_messages 1 'ARPA format' run_decode --lm lexicon.tsv
}

@test "an ARPA file past the limit is rejected run_with_limits, and a declared size allocates no memory" {
    require_native
    { printf '%s\n' "\\data\\" && seq 10 | sed 's/.*/ngram &=1000000000000/'; } >lm
    assert_messages 1 'lm:11: *limit of 9 words' run_with_limits phone-decode -m mono.model --lm lm test.frames
    print_unigram_lm '-1 no' | sed 's/=3/=900000000000/' >lm
    assert_messages 1 'declares 900000000000 1-grams but the file has 3' run_with_limits phone-decode --strict -m mono.model --lm lm test.frames
    assert_messages 1 '/dev/zero' run_with_limits phone-decode -m mono.model --lm /dev/zero test.frames
}

@test "identical output for any --threads and --memory" {
    assert_deterministic phone-decode -m mono.model train.frames
}

@test "-o cannot replace a recording, lexicon, language model or transcripts" {
    print_unigram_lm '-1 no' >lm
    cksum wav/test1.wav lexicon.tsv lm test.tsv >before
    assert_messages 2 'would replace' wav-mfcc --corpus test.tsv -o wav/test1.wav
    assert_messages 2 'would replace' wav-mfcc --corpus test.tsv -o test.tsv
    assert_messages 2 'would replace' run_decode --lexicon lexicon.tsv -o lexicon.tsv
    assert_messages 2 'would replace' run_decode --lm lm -o lm
    assert_messages 2 'would replace' run_decode --reference test.tsv -o test.tsv
    cksum wav/test1.wav lexicon.tsv lm test.tsv | diff - before
}
