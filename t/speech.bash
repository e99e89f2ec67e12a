# Loaded by the speech programs' tests, after common.
# shellcheck disable=SC2154 # run sets $stderr

SPEECH_1=$ROOT/t/models/speech-1.model
export SPEECH_1

# For setup_file: the toy corpus, its features (train.frames, test.frames) and monophones (mono.model).
create_toy_corpus() {
    cd "$BATS_FILE_TMPDIR" || return
    "$EXAMPLES/toy-speech" 24
    wav-mfcc --corpus train.tsv >train.frames
    wav-mfcc --corpus test.tsv >test.frames
    phone-train --lexicon lexicon.tsv --text train.tsv train.frames >mono.model
}

# For setup.
copy_toy_corpus() {
    common_setup
    cp -R "$BATS_FILE_TMPDIR"/. .
}

# print_frames 'NAME C0...'...: a table of features that are 0 but for c0.
print_frames() {
    printf '%s\n' "$@" | awk -v OFS='\t' '
        NR == 1 {
            printf "utt"
            for (i = 0; i < 39; i++) printf "\t%s%d", i < 13 ? "c" : i < 26 ? "d" : "dd", i % 13
            for (i = 1; i < 39; i++) rest = rest "\t0"
            print ""
        }
        { for (i = 2; i <= NF; i++) print $1, $i rest }'
}

# replace_transcripts UTTERANCES TEXT: train.tsv, with this text for the utterances whose names match.
replace_transcripts() {
    awk -F '\t' -v OFS='\t' -v names="^($1)\$" -v text="$2" '$1 ~ names { $4 = text } 1' train.tsv
}

# assert_messages STATUS GLOB COMMAND...: asserts the exit status, that stderr matches GLOB, and that a failed command writes no rows.
assert_messages() {
    run --separate-stderr "-$1" "${@:3}"
    echo "$stderr"
    # shellcheck disable=SC2053 # a glob is expected
    [[ $stderr == *$2* ]]
    [[ $1 -eq 0 || -z $output || $output == '#incomplete' ]]
}

# run_with_limits COMMAND...: with a second of processor time and 256 MB.
run_with_limits() (
    ulimit -t 1 -v 262144
    exec "$@"
)

# assert_deterministic COMMAND...: at any number of threads, with the table spilled, and through -o.
assert_deterministic() {
    "$@" -j 1 >one
    "$@" -j 3 | cmp - one
    "$@" -j 2 --memory 64K -o spilled
    cmp spilled one
}
