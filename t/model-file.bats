#!/usr/bin/env bats
# The model file: what people may type, what is rejected, and what survives being written.

load common
load filters

FORMAT_1=$ROOT/t/models/format-1

@test "a model of format 1 with every record opens, and scores as the sum over its paths" {
    local scores
    hmm-forward -m "$FORMAT_1.model" "$FORMAT_1.tsv" >forward
    mapfile -t scores < <(get_column loglik "$FORMAT_1.scores")
    assert_column_near loglik forward 1e-9 "${scores[@]}"
    hmm-viterbi --score -m "$FORMAT_1.model" "$FORMAT_1.tsv" >best
    mapfile -t scores < <(get_column logprob "$FORMAT_1.scores")
    assert_column_near logprob best 1e-9 "${scores[@]}"
    [ "$(hmm-viterbi -m "$FORMAT_1.model" "$FORMAT_1.tsv" | get_column state | xargs)" = \
        "$(get_column path "$FORMAT_1.scores" | xargs)" ]
}

@test "a model that is written and read again is the same to the last bit" {
    hmm-bw -t 0 -i 0 -m "$FORMAT_1.model" "$FORMAT_1.tsv" >once
    hmm-bw -t 0 -i 0 -m once "$FORMAT_1.tsv" | cmp once -
    hmm-posterior --trellis -m "$FORMAT_1.model" "$FORMAT_1.tsv" >expected
    hmm-posterior --trellis -m once "$FORMAT_1.tsv" | cmp expected -
    print_two_level_model 'start low 1/3' 'start high 2/3' | sed 's/low 1 0$/low 1 0.30000000000000004/' >m
    print_table x 1 2 | gmm-em -t 0 -i 0 -m m >out
    awk '$1 == "start" && $2 == "low" && $3 == 1 / 3 { n++ } $1 == "mean" && $4 == 0.1 + 0.2 { n++ }
        END { exit n != 2 }' out
}

# assert_scores_as_casino: the model on stdin.
assert_scores_as_casino() {
    print_table roll 6 6 1 3 6 2 4 5 >rolls
    cat >typed
    assert_near "$(hmm-forward -m typed rolls | get_column loglik)" "$(hmm-forward -m "$CASINO" rolls | get_column loglik)" 1e-11
}

@test "spaces, indentation, comments, blank lines, CRLF, a BOM and no final newline are all fine" {
    expand "$CASINO" | assert_scores_as_casino
    expand "$CASINO" | sed 's/.*/  & /' | assert_scores_as_casino
    sed 's/$/\n\n# a note/' "$CASINO" | assert_scores_as_casino
    sed 's/$/\r/' "$CASINO" | assert_scores_as_casino
    { printf '\357\273\277'; cat "$CASINO"; } | assert_scores_as_casino
    printf %s "$(<"$CASINO")" | assert_scores_as_casino
}

@test "so are the empty cells that a spreadsheet pads short records with" {
    sed 's/$/\t\t/' "$CASINO" | assert_scores_as_casino
}

@test "records may come in any order, and numbers in any spelling" {
    { echo 'model 1'; grep -v -e '^model' -e '^end' "$CASINO" | sort -r; echo end; } | assert_scores_as_casino
    sed -e 's|0\.95|19/20|' -e 's|0\.05|5E-2|' -e 's|0\.9$|.9|' -e 's|1/10|0.5/5|' "$CASINO" | assert_scores_as_casino
}

@test "a distribution that is within 1e-3 of 1 is normalised" {
    sed -e 's|1/6|0.1666|' -e '/^start/s|1/2|0.5004|' "$CASINO" | assert_scores_as_casino
}

@test "what is left out is zero" {
    print_identity_model 'start A 1' 'trans A B 1' 'trans B B 1' >m
    print_table 'seq c' '1 b' '2 a' '2 a' '3 a' '3 b' | hmm-forward -m m >out
    [ "$(get_column loglik out | xargs)" = '-inf -inf 0' ]
}

@test "odd names of states, columns and symbols survive a write and a read" {
    local names=('two words' '<b>&"' '#1' end model 1/2 'é☃' "a\\tb" '%s%n' "'" $'\xff\xfe' '"q"') name
    {
        printf 'model\t1\ncolumn\t%s\tcategorical\n' 'the # column'
        for name in "${names[@]}"; do
            printf 'start\t%s\t1/%d\n' "$name" "${#names[@]}"
            printf 'emit\t%s\tthe # column\t%s\t1\n' "$name" "$name"
        done
        echo end
    } >m
    unset 'names[-1]' # a table would take its quotes off
    { printf 'n\tthe # column\n'; printf '1\t%s\n' "${names[@]}"; } >rows
    hmm-bw -t 0 -i 0 -m m rows >written
    diff -a <(grep -a '^emit' m | LC_ALL=C sort) <(LC_ALL=C grep -a '^emit.*1$' written | LC_ALL=C sort)
    cmp <(hmm-viterbi --bare -m written rows) <(printf '%s\n' state "${names[@]}")
}

# assert_model_error LINE GLOB: the model on stdin, with a message for that line.
assert_model_error() {
    cat >bad
    assert_error 1 "hmm-sample: bad:$1: $2" hmm-sample -n 1 -m bad
    [ ! -s rejected.out ]
}

# Each of these adds records to a model of four lines, from line 5 on.
print_categorical_model() {
    print_model 'column c categorical' 'start A 1' 'emit A c a 1' "$@"
}

print_gaussian_model() {
    print_model 'column x gaussian' 'column y gaussian' 'start A 1' "$@"
}

print_poisson_model() {
    print_model 'column n poisson' 'start A 1' 'trans A A 1' "$@"
}

@test "a model that is truncated anywhere is rejected" {
    local size
    size=$(wc -c <"$FORMAT_1.model")
    for ((length = 0; length < size - 1; length += 37)); do
        head -c "$length" "$FORMAT_1.model" >bad
        assert_error 1 'hmm-sample: bad*' hmm-sample -m bad
    done
    print_categorical_model | sed -n 1,4p | assert_model_error 4 '*truncated*'
}

@test "what is no model of this format is rejected" {
    print_table roll 6 | assert_model_error 1 '*model*'
    print_categorical_model | sed '1s/1/2/' | assert_model_error 1 '*2*'
    print_model | assert_model_error 2 '*'
    print_model 'start A 1' | assert_model_error 3 '*column*'
    print_model 'column c categorical' | assert_model_error 3 '*state*'
    assert_error 1 'hmm-sample: *absent*' hmm-sample -n 1 -m absent
}

@test "a malformed record is rejected at its line" {
    print_categorical_model 'transition A A 1' | assert_model_error 5 '*transition*'
    print_categorical_model 'trans A 1' | assert_model_error 5 '*FROM TO P*'
    print_categorical_model 'trans A A 1 1' | assert_model_error 5 '*FROM TO P*'
    print_categorical_model 'column d cauchy' | assert_model_error 5 '*cauchy*'
    print_categorical_model 'emit A d a 1' | assert_model_error 5 "*'d'*"
    print_categorical_model 'rate A c 1' | assert_model_error 5 '*categorical*rate*'
    print_categorical_model 'mean A 1 0' | assert_model_error 5 '*mean*'
    print_gaussian_model 'covariance round' | assert_model_error 5 '*round*'
}

@test "a bad number is rejected at its line" {
    for number in one 1x 0,5 nan inf 1/0 1/ 1e999 -0.1 1.5; do
        print_categorical_model "trans A A $number" | assert_model_error 5 "*$number*"
    done
    print_poisson_model 'rate A n -1' | assert_model_error 5 '*'
    print_gaussian_model 'mean A 1 0 nan' 'var A 1 1 1' | assert_model_error 5 '*nan*'
    print_gaussian_model 'mean A 0 0 0' 'var A 0 1 1' | assert_model_error 5 '*'
    print_gaussian_model 'mean A 1.5 0 0' | assert_model_error 5 '*1.5*'
}

@test "a distribution that does not sum to 1 is rejected, with its state and its sum" {
    print_categorical_model 'start B 0.002' 'tie B A' | assert_model_error '[35]' '*1.002*'
    print_categorical_model 'trans A A 0.998' | assert_model_error 5 '*A*0.998*'
    print_categorical_model 'trans A A 1' 'stop A 0.5' | assert_model_error '[56]' '*A*1.5*'
    print_categorical_model 'emit A c b 0.25' | assert_model_error '[45]' '*A*1.25*'
    print_categorical_model 'other A c 0.25' | assert_model_error '[45]' '*A*1.25*'
    print_gaussian_model 'weight A 1 0.5' 'mean A 1 0 0' 'var A 1 1 1' | assert_model_error '[567]' '*A*0.5*'
}

@test "a record given twice is rejected at the second" {
    print_categorical_model 'start A 1' | assert_model_error 5 '*'
    print_categorical_model 'emit A c a 0' | assert_model_error 5 '*'
    print_categorical_model 'column c poisson' | assert_model_error 5 '*'
    print_categorical_model 'trans A A 1/2' 'trans A A 1/2' | assert_model_error 6 '*'
    print_categorical_model 'other A c 0' 'other A c 0' | assert_model_error 6 '*'
    print_categorical_model 'label A x' 'label A y' | assert_model_error 6 '*'
    print_poisson_model 'rate A n 1' 'rate A n 2' | assert_model_error 6 '*'
    print_gaussian_model 'mean A 1 0 0' 'mean A 1 1 1' 'var A 1 1 1' | assert_model_error 6 '*'
    print_gaussian_model 'mean A 1 0 0' 'var A 1 1 1' 'cov A 1 1 0 0 1' | assert_model_error 7 '*'
}

@test "a state that lacks a part, as a misspelt one does, is named" {
    print_categorical_model 'trans A A 1/2' 'trans A Bee 1/2' | assert_model_error '*' '*Bee*'
    print_categorical_model 'trans A A 1/2' 'trans A Bee 1/2' 'trans Bee A 1' | assert_model_error '*' '*Bee*'
    print_categorical_model 'trans A Bee 1' 'tie Bee A' | assert_model_error '*' '*Bee*'
    print_poisson_model | assert_model_error '*' '*A*rate*'
    print_gaussian_model 'mean A 1 0 0' | assert_model_error '*' '*A*var*'
    print_gaussian_model 'var A 1 1 1' | assert_model_error '*' '*A*mean*'
    print_gaussian_model 'weight A 2 1' 'mean A 2 0 0' 'var A 2 1 1' | assert_model_error '*' '*A*'
}

@test "a Gaussian of the wrong size or shape is rejected at its line" {
    print_gaussian_model 'mean A 1 0' 'var A 1 1 1' | assert_model_error 5 '*'
    print_gaussian_model 'mean A 1 0 0' 'cov A 1 1 0 1' | assert_model_error 6 '*'
    print_gaussian_model 'mean A 1 0 0' 'var A 1 1 0' | assert_model_error 6 '*'
    print_gaussian_model 'mean A 1 0 0' 'var A 1 1 -1' | assert_model_error 6 '*'
    print_gaussian_model 'mean A 1 0 0' 'cov A 1 1 0.5 0.2 1' | assert_model_error 6 '*symmetric*'
    print_gaussian_model 'mean A 1 0 0' 'cov A 1 1 2 2 1' | assert_model_error 6 '*positive*'
}

@test "a tie must lead to an emission, and a tied state has none of its own" {
    print_categorical_model 'tie B C' 'tie C B' | assert_model_error '[56]' '*'
    print_categorical_model 'tie B nobody' | assert_model_error '*' '*nobody*'
    print_categorical_model 'tie B A' 'emit B c a 1' | assert_model_error '[56]' '*B*'
}

# assert_early_error GLOB: the file `bad`, with a second of processor time and 256 MB.
assert_early_error() {
    assert_error 1 "hmm-sample: bad:$1" bash -c 'ulimit -t 1 -v 262144; exec hmm-sample -n 1 -m bad'
    run -1 grep -i 'out of memory' rejected.err
}

@test "a model past a limit is rejected within a second and 256 MB" {
    require_native
    { echo 'model 1'; seq -f 'column c%.0f poisson' 100001; echo end; } >bad
    assert_early_error '100002: *100000*'
    { printf 'model 1\ncolumn c categorical\n'; seq -f 'start s%.0f 0' 1000001; echo end; } >bad
    assert_early_error '1000003: *1000000*'
    print_gaussian_model 'mean A 65537 0 0' >bad
    assert_early_error '5: *65536*'
    { echo 'model 1'; head -c 70000000 /dev/zero | tr '\0' x; } >bad
    assert_early_error '2: *'
}

@test "so is a small file that claims a huge size" {
    require_native
    print_gaussian_model 'mean A 99999999999999999999 0 0' >bad
    assert_early_error '5: *'
    # The last of 65536 components, in each of 1000 states.
    { print_gaussian_model | head -n -1; seq -f 'mean s%.0f 65536 0 0' 1000; echo end; } >bad
    assert_early_error '*'
    # A covariance matrix of 20000 columns, with one number.
    { echo 'model 1'; seq -f 'column c%.0f gaussian' 20000; printf '%s\n' 'start A 1' 'cov A 1 1' end; } >bad
    assert_early_error '*'
    # 30000 states, each with a symbol of its own.
    { print_categorical_model | head -n -1; seq 30000 | sed 's/.*/emit s& c w& 1/'; echo end; } >bad
    assert_early_error '*'
    # 20000 states by 20000 columns, with no emissions.
    for kind in gaussian poisson categorical; do
        { echo 'model 1'; seq -f "column c%.0f $kind" 20000; seq -f 'start s%.0f 1/20000' 20000; echo end; } >bad
        assert_early_error '*'
    done
}
