#!/usr/bin/env bats
# What a failed run leaves behind: the #incomplete marker, an intact input under -o, and --keep-going output.

load common
load filters

@test "a filter that fails after writing output ends the output with #incomplete" {
    print_two_level_model 'start low 0.5' 'start high 0.5' >m
    { print_table 'seq x' '1 0' '2 10' '3 0' && print_table '3 ten'; } >rows
    for command in hmm-viterbi 'hmm-viterbi --bed' hmm-forward 'hmm-forward --rows' 'hmm-forward --ahead 1' \
        hmm-posterior gmm-classify 'vq-encode --bare'; do
        # shellcheck disable=SC2086 # a command with options
        assert_error 1 '*rows:5: *' $command -m m rows
        [ "$(wc -l <rejected.out)" -gt 1 ]
        [ "$(tail -n 1 rejected.out)" = '#incomplete' ]
    done
}

@test "a failed run without output writes nothing, except under --stats" {
    print_table roll 7 >rows
    assert_error 1 '*' hmm-forward -m "$CASINO" rows
    [ ! -s rejected.out ]
    for table in rows absent; do
        assert_error 1 '*' hmm-bw --stats -m "$CASINO" "$table"
        [ "$(<rejected.out)" = '#incomplete' ]
    done
}

@test "a terminated filter ends its output with #incomplete" {
    mkfifo input output
    gmm-classify -m "$CASINO" <input >output 3>&- &
    exec 8>input 9<output
    print_table roll 6 6 >&8
    read -r -u 9 _
    kill -TERM $!
    [ "$(tail -n 1 <&9)" = '#incomplete' ]
}

@test "-o replaces an input table only if every line is preserved" {
    print_two_level_model 'start low 0.5' 'start high 0.5' >m
    for table in 'x,note\r\n0,"a, b"\r\n10,c\r\n\r\n' 'x   note\n 0  a \n10  b' 'x\tnote\n0\t\n10\t b \n'; do
        printf '%b' "$table" >rows
        hmm-viterbi -m m -o rows rows
        [ "$(get_column state rows | xargs)" = 'low high' ]
    done
    for table in '# source\nx\n0\n1\n' 'x;y\n0,5;1\n1,5;2\n' 'x\ty\n0\t1\n\n1\t2\n' 'Title\n\nx,y\n0,1\n1,2\n'; do
        printf '%b' "$table" | tee original >rows
        assert_error 2 '*-o would replace the table in rows*' hmm-viterbi -q -m m -o rows rows
        assert_error 2 '*-o would replace the table in rows*' kmeans-init -q -k 1 -f x -p -o rows rows
        cmp original rows
    done
    printf '>chr1\nACGT\n' | tee original >genome
    run -2 hmm-posterior --fasta -m "$EXAMPLES/islands.model" -o genome genome
    cmp original genome
}

@test "-o may replace the model that precedes a passed table" {
    hmm-bw -m "$CASINO" -i 1 -p "$EXAMPLES/rolls" >stream
    hmm-bw -i 1 -p stream >expected
    hmm-bw -i 1 -p -o stream stream
    cmp expected stream
}

@test "--keep-going passes over sequences that cannot stop, are too short or are too long" {
    print_identity_model 'start A 1' 'trans A A 0.5' 'trans A B 0.5' 'stop B 1' >m
    print_table 'seq c' 'open a' 'open a' 'ok a' 'ok b' 'short a' 'long a' 'long b' 'long b' 'last a' 'last b' >rows
    for command in hmm-viterbi hmm-posterior; do
        run -1 --separate-stderr $command --keep-going -m m rows
        [ "$(get_column state <<<"$output" | xargs)" = 'NA NA A B NA NA NA NA A B' ]
        cut -f 1,2 <<<"$output" | diff - rows
        # shellcheck disable=SC2154 # set by run
        [ "$(grep 'sequence' <<<"$stderr" | cut -d : -f 3 | xargs)" = '3 6 9' ]
    done
    run -1 --separate-stderr hmm-forward --rows --keep-going -m m rows
    [ "$(get_column p_A <<<"$output" | xargs)" = '1 1 1 0 1 NA NA NA 1 0' ]
    run -1 --separate-stderr hmm-viterbi --segments --keep c --keep-going -m m rows
    [ "$(tail -n +2 <<<"$output" | xargs)" = 'ok 1 1 A a ok 2 2 B b last 1 1 A a last 2 2 B b' ]
}

@test "--keep-going changes nothing for valid sequences under a model with stop" {
    print_two_level_model 'start low 1' 'trans low low 0.9' 'trans low high 0.1' 'trans high high 0.9' 'stop high 0.1' >m
    hmm-sample -m m --sequences 3000 >rows
    for command in hmm-viterbi 'hmm-viterbi --segments' hmm-posterior 'hmm-forward --rows'; do
        $command --keep-going --memory 1M -m m rows | cmp - <($command -m m rows)
    done
}
