#!/usr/bin/env bats
# The table reader, through the programs.  In xy.model, which is two standard normals, a row's loglik is
# -(x^2 + y^2)/2 - ln(2 pi), and in words.model it is the log of the word's probability.

load common

setup() {
    common_setup
    CASINO=$EXAMPLES/casino.model
    printf '%s\n' 'model 1' 'column x gaussian' 'column y gaussian' 'start s 1' 'mean s 1 0 0' 'var s 1 1 1' end >xy.model
    printf '%s\n' 'model 1' 'column word categorical' 'start s 1' 'emit s word the 1/2' 'emit s word NA 1/4' \
        'emit s word , 1/8' 'other s word 1/8' end >words.model
    CLEAN='x\ty\n1.5\t-2\n0.25\t3\n'
}

# print_format FORMAT: printf, for a format that is an argument.
print_format() {
    # shellcheck disable=SC2059
    printf -- "$1"
}

# echo_rows MODEL INPUT [OPTION...]: the rows as a filter echoes them, less its three new columns.
echo_rows() {
    print_format "$2" | gmm-classify -m "$1" "${@:3}" >echoed.out
    sed -E 's/(\t[^\t]*){3}$//' echoed.out
}

# assert_reads_as EXPECTED INPUT [OPTION...]
assert_reads_as() {
    echo_rows xy.model "${@:2}" | diff - <(print_format "$1")
}

# assert_table_error PATTERN INPUT COMMAND...: one message, and exit 1.
assert_table_error() {
    print_format "$2" >in
    run -1 --separate-stderr "${@:3}" -q in
    # shellcheck disable=SC2154
    echo "$stderr"
    [ "$(wc -l <<<"$stderr")" = 1 ]
    # shellcheck disable=SC2053
    [[ $stderr == *$1* ]]
}

# list_sequences INPUT [OPTION...]: the name and length of each, on one line.
list_sequences() {
    print_format "$1" | hmm-forward -m "$CASINO" "${@:2}" | awk 'NR > 1 { printf "%s:%s ", $1, $2 }'
}

# list_columns [FILE]: a model's columns and kinds, on one line.
list_columns() {
    awk -F '\t' '$1 == "column" { printf "%s:%s ", $2, $3 }' "$@"
}

@test "the clean table gives the right numbers" {
    print_format "$CLEAN" | gmm-classify -m xy.model >out
    assert_near "$(awk 'NR == 2 { print $NF }' out)" -4.962877 1e-5
    assert_near "$(awk 'NR == 3 { print $NF }' out)" -6.369127 1e-5
}

@test "a table reads the same however it was saved" {
    print_format "$CLEAN" | gmm-classify -m xy.model >expected
    for saved in \
        'x\ty\r\n1.5\t-2\r\n0.25\t3' \
        '\xef\xbb\xbfx,y\n1.5,-2\n0.25,3\n\n\n' \
        'x;y\r\n1,5;-2\r\n0,25;3\r\n;\r\n;\r\n' \
        'sep=;\nx;y\n1,5;-2\n0,25;3\n' \
        'x\ty\n1,5\t-2\n0,25\t3\n' \
        '     x    y\n   1.5   -2\n  0.25    3  \n' \
        'x, y\n1.5, -2\n0.25, 3\n' \
        'x|y\n1.5|-2\n0.25|3\n' \
        '"x","y"\n"1.5","-2"\n"0.25","3"\n' \
        'Plot of x and y,\n,\nx,y\n1.5,-2\n0.25,3\n' \
        '# made today\n# by hand\nx\ty\n1.5\t-2\n0.25\t3\n'; do
        echo "$saved"
        print_format "$saved" | gmm-classify -m xy.model | diff - expected
        print_format "$saved" | kmeans-init -k 1 -p | sed '1,/^#table/d' | diff - <(print_format "$CLEAN")
    done
}

@test "commas in text stay as they are" {
    assert_reads_as 'x\ty\tz\n1.5\t2\t10,20\n1.234\t2\t3,4\n' 'x\ty\tz\n1.5\t2\t10,20\n1.234\t2\t3,4\n'
    assert_reads_as 'x\ty\tz\n1\t2\t10,20\n2.5\t2\t3,4\n' 'x\ty\tz\n1\t2\t10,20\n2.5\t2\t3,4\n'
    assert_reads_as 'x\ty\tz\n1.5\t2\t1,5\n' 'x,y,z\n1.5,2,"1,5"\n'
    assert_reads_as 'x\ty\tz\n1.5\t2\t1,5\n' 'x;y;z\n1.5;2;1,5\n'
    assert_reads_as 'x\ty\tz\n1\t2\t2,000\n' 'x;y;z\n1;2;2,000\n'
    for gap in ';' '\t'; do
        saved='x_y_z_note\n1,5_2_2,5_a\n2_0,5_3,125_2,000\n2_1_3_1.234\n'
        assert_reads_as 'x\ty\tz\tnote\n1.5\t2\t2.5\ta\n2\t0.5\t3.125\t2,000\n2\t1\t3\t1.234\n' "${saved//_/$gap}"
        assert_reads_as 'x\ty\tnote\n1.5\t2\ta\n2\t0.5\t2,5\n' "x${gap}y${gap}note\n1,5${gap}2${gap}a\n2${gap}0,5${gap}2,5\n"
    done
    print_format 'x\tz\n1.5\t10,20\n2\t3,4\n' >in
    kmeans-init -k 1 -f x -p in | sed '1,/^#table/d' | diff - in
    assert_table_error "in:2: '10,20' in column z*comma" 'x\tz\n1.5\t10,20\n2\t3,4\n' kmeans-init -k 1
}

@test "a symbol keeps its comma, in training and after" {
    print_format 'word;x\n2,000;1,5\nthe;2\nthe;3\n2,000;1\nthe;0,5\n' | hmm-bw -k 1 -t 0 -i 1 >model
    assert_near "$(awk '$1 == "emit" && $4 == "2,000" { print $5 }' model)" 0.4 1e-12
    assert_near "$(awk '$1 == "mean" { print $4 }' model)" 1.6 1e-12
    [ "$(print_format 'word;x\n2,000;1,5\n' | hmm-viterbi -m model | tail -n 1)" = $'2,000\t1.5\ts1' ]
    print_format 'pair\tx\n1,2\t1.5\n3,4\t2\n' | hmm-bw -k 1 -e categorical,gaussian >model
    [ "$(awk '$1 == "emit" { print $4 }' model | xargs)" = '1,2 3,4' ]
    print_format 't;x;sky\n1;1,5;a\n2;3;b\n3;2;a\n4;1,5;a\n' | hmm-bw -k 1 -e gaussian,categorical >model
    assert_near "$(awk '$1 == "mean" { print $4 }' model)" 2 1e-12
    [ "$(list_sequences 'roll;x\n3,0;1\n6,0;2\n')" = '1:2 ' ]
}

@test "a title is not a header that lacks a name for row names" {
    [ "$(print_format 'sep=,\nx,y,z\n1.5,2,3\n4,5,7\n' | kmeans-init -k 1 | list_columns)" = 'x:gaussian y:gaussian z:gaussian ' ]
    [ "$(list_sequences 'Dice report\n""\nroll\n1\n2\n')" = '1:2 ' ]
}

@test "a header is not split at the spaces in its names" {
    for gap in '\t' ',' ';'; do
        [ "$(print_format "seq id${gap}y pos\n7${gap}2\n1${gap}4\n" | kmeans-init -k 1 | list_columns)" = 'seq id:gaussian y pos:gaussian ' ]
        assert_table_error "no column 'x' in the header (x pos, y pos)" "x pos${gap}y pos\n1${gap}2\n" gmm-classify -m xy.model
    done
    assert_table_error "no column 'x' in the header (max x, y)" 'max x\ty\nq 1\t2\nq 3\t4\n' gmm-classify -m xy.model
    [ "$(print_format 'seq length\n1.5\n2\n7\n' | kmeans-init -k 1 | list_columns)" = 'seq length:gaussian ' ]
    assert_reads_as 'x\ty\n1\t2\n' 'x\ty\n1 2\n' -d space
}

@test "NumPy's commented header names the columns" {
    assert_reads_as 'y\tx\n1\t2\n' '# y x\n1 2\n'
}

@test "R's row names and the index of pandas are a column with no name" {
    for saved in '"x" "y"\n"1" 1.5 -2\n"2" 0.25 3\n' 'x\ty\n1\t1.5\t-2\n2\t0.25\t3\n' ',x,y\n1,1.5,-2\n2,0.25,3\n'; do
        assert_reads_as '\tx\ty\n1\t1.5\t-2\n2\t0.25\t3\n' "$saved"
        [ "$(print_format "$saved" | kmeans-init -k 1 | list_columns)" = 'x:gaussian y:gaussian ' ]
    done
    assert_reads_as '\tx\ty\n0\t1.5\t-2\n1\t0.25\t3\n' 'x,y\n0,1.5,-2\n1,0.25,3\n'
}

@test "one wide row is ragged, not R's row names" {
    assert_table_error 'in:2: 3 fields where the table has 2' 'x\ty\n1\t2\t3\n4\t5\n' gmm-classify -m xy.model
    assert_table_error 'in:2: 3 fields where the table has 2' 'x\ty\n1\t2\t3\n' kmeans-init -k 1
}

@test "columns are found by name, number, range and position" {
    expected=$(print_format '3\t4\n' | gmm-classify -m xy.model --bare)
    assert_near "${expected##*$'\t'}" -14.337877 1e-4
    [ "$(print_format 'Y\tz\t X \n4\t9\t3\n' | gmm-classify -m xy.model --bare | tail -n 1)" = "$expected" ]
    for fields in b,c-d 2,3 2-3 2- b-c-d; do
        [ "$(print_format 'a\tb\tc-d\n9\t3\t4\n' | gmm-classify -m xy.model --bare -f "$fields" | tail -n 1)" = "$expected" ]
    done
    [ "$(print_format 'id\t3\t4\n' | gmm-classify -m xy.model --bare -s 1)" = "$expected" ]
}

@test "columns are never guessed" {
    assert_table_error "no column 'x' in the header (a, b)" 'a\tb\n1\t2\n' gmm-classify -m xy.model
    assert_table_error "3 fields, and no header*-f" '1\t2\t3\n' gmm-classify -m xy.model
    assert_table_error "several columns are named 'x'" 'x\tx\ty\n1\t2\t3\n' gmm-classify -m xy.model
    assert_table_error '-f gives 1 column but the model has 2' "$CLEAN" gmm-classify -m xy.model -f x
    assert_table_error 'there is no field 7' "$CLEAN" gmm-classify -m xy.model -f 1,7
}

@test "a model trained with no header reads the same fields again" {
    print_format 'a\t1.5\t7\nb\t2.5\t9\nc\t0.5\t5\n' >in
    kmeans-init -k 1 in >model
    [ "$(list_columns model)" = '2:gaussian 3:gaussian ' ]
    assert_equal "$(gmm-classify -m model --bare in)" "$(cut -f 2- in | gmm-classify -m model --bare)"
}

@test "a model trained with no header does not guess among more columns" {
    print_format '1.5\t7\n2.5\t9\n0.5\t5\n' | kmeans-init -k 1 >model
    assert_table_error 'this table has 3; choose with -f' 'id\tx\ty\n1\t2\t3\n' gmm-classify -m model
    print_format '1\t2\t3\n' | gmm-classify -m model 2>&1 | grep 'reads fields 1 to 2 of its 3'
}

@test "bad cells and rows are named by line" {
    assert_table_error "in:3: 'oops' in column y is not a number" 'x\ty\n1\t2\n3\toops\n' gmm-classify -m xy.model
    assert_table_error "in:1: 'oops' in column x" 'oops\t2\n3\t4\n' gmm-classify -m xy.model
    assert_table_error "in:2: 'inf'" 'x\ty\ninf\t2\n' gmm-classify -m xy.model
    assert_table_error "in:2: '1,234'*thousands" 'x\ty\n1,234\t2\n' gmm-classify -m xy.model
    assert_table_error 'in:3: a point here may mark thousands' 'x;y\n2,5;1\n1.234;2\n' gmm-classify -m xy.model
    assert_table_error 'in:2: a point here may mark thousands' 'x;y\n53.920;1\n1.234;2\n' gmm-classify -m xy.model
    assert_reads_as 'x\ty\n3.333\t1\n1.8\t2\n' 'x;y\n3.333;1\n1.8;2\n'
    assert_table_error 'in:4: 1 field where the table has 2' 'x,y\n1,2\n\n3\n' gmm-classify -m xy.model
    assert_table_error 'in:2: a quote opens a cell' 'x,y,z\n1,2,"a\n3,4,b\n' gmm-classify -m xy.model
    assert_table_error "in:3: unknown symbol '7' in column roll" 'roll\n1\n7\n' hmm-forward -m "$CASINO"
    assert_table_error "in:3: '-1' is not a weight" 'x\tw\n1.5\t1\n2\t-1\n' kmeans-init -k 1 -w w
    assert_table_error "in:3: '2.5' in column n is not a count" 'n\n1\n2.5\n' hmm-bw -k 1 -e poisson
}

@test "empty input, and input that is not text, are rejected" {
    assert_table_error 'no rows' '' gmm-classify -m xy.model
    assert_table_error 'header but no rows' 'x\ty\n' gmm-classify -m xy.model
    assert_table_error 'iconv' '\xff\xfex\0\t\0y\0\n\0' gmm-classify -m xy.model
    assert_table_error 'zcat' '\x1f\x8b\x08\0\0\0' gmm-classify -m xy.model
    assert_table_error "tr '" 'x\ty\r1\t2\r' gmm-classify -m xy.model
    assert_table_error 'in:3:*NUL' 'x\ty\tz\n1\t2\ta\n1\t2\ta\0b\n' gmm-classify -m xy.model
    run -1 hmm-forward "$CASINO"
    [[ $output == *'no table'*' -p' ]]
}

@test "rolls typed on one line get the command that fixes them" {
    for program in "hmm-forward -m $CASINO" 'hmm-bw -k 2'; do
        read -ra command <<<"$program"
        assert_table_error 'fold -w 1' '3151\n' "${command[@]}"
        assert_table_error "tr -s ' " '3 1 5 1\n' "${command[@]}"
        assert_table_error '--fasta' '>one\nACGT\nAC\n' "${command[@]}"
    done
}

@test "missing cells" {
    print_format 'x,y\n1,NA\n1,\n1,NaN\n1,-999\n1,-999.0\n' | gmm-classify -m xy.model --na -999 --bare | sed 1d | uniq >out
    [ "$(wc -l <out)" = 1 ]
    assert_near "$(cut -f 3 out)" -1.418939 1e-5
    assert_reads_as 'x\ty\n1\t2\n\t\n3\t4\n' 'x,y\n1,2\n,\n3,4\n,\n'
    print_format 'x,y\n1,2\n,\n3,4\n,\n,\n' | gmm-classify -m xy.model >out 2>err
    grep 'stdin:5: skipped the lines of only delimiters at the end' err
    [ "$(wc -l <err)" = 1 ]
    [ "$(list_sequences 'roll\n1\n""\n2\n')" = '1:3 ' ]
}

@test "the 3.0 of pandas is the symbol 3" {
    assert_equal "$(print_format 'roll\n3.0\n6.0\n' | hmm-forward -m "$CASINO")" "$(print_format 'roll\n3\n6\n' | hmm-forward -m "$CASINO")"
    { echo roll && seq 40 | awk '{ print $1 % 2 ($1 % 3 ? ".0" : "") }'; } | hmm-bw -k 1 >model
    [ "$(awk '$1 == "emit" { print $4 }' model | sort | xargs)" = '0 1' ]
}

@test "a column of words may hold anything" {
    words='id\tword\n1\t#\n1\t"\n1\tword\n1\t3.0\n1\t"open\n1\tshut"\n1\t""\n1\tNA\n1\t,\n'
    echo_rows words.model "$words" | diff - <(print_format "$words")
    [ "$(awk -F '\t' 'NR > 1 { printf "%.3f ", exp($NF) }' echoed.out)" = \
        '0.125 0.125 0.125 0.125 0.125 0.125 0.125 0.250 0.125 ' ]
    echo_rows words.model ',\nword\nNew York\n#\n' | diff - <(print_format ',\nword\nNew York\n#\n')
}

@test "a space can be a symbol" {
    echo 'a b a b ab' | fold -w 1 | hmm-bw -k 1 -t 0 -i 1 -p >stream
    assert_near "$(awk -F '\t' '$1 == "emit" && $4 == " " { print $5 }' stream)" 0.4 1e-12
    [ "$(hmm-forward stream | cut -f 2 | tail -n 1)" = 10 ]
}

@test "a quoted tab or newline breaks no row and adds no record" {
    for gap in ',' '\t'; do
        print_format "word${gap}tag\n\"a\nend\"${gap}N\n\"b\tc\"${gap}\"V\nstart\"\n\"\"\"q\"\"\"${gap}N\n" |
            hmm-count -l tag -f word -p >stream
        [ "$(grep -c '^end$' stream)" = 1 ]
        hmm-viterbi stream | diff - <(print_format 'word\ttag\tstate\na\\nend\tN\tN\nb\\tc\tV\\nstart\tV\\nstart\n"""q"""\tN\tN\n')
    done
    assert_table_error 'in:2: a quote here closes on a later line' 'word\n"a\nb"\n' gmm-classify -m words.model
}

@test "sequences end at a change, a blank line, a header or a file" {
    [ "$(list_sequences 'seq\troll\na\t1\na\t2\nb\t3\na\t4\n' --split-repeats)" = 'a:2 b:1 a:1 ' ]
    [ "$(list_sequences 'day\troll\n7\t1\n8\t2\n' -s day)" = '7:1 8:1 ' ]
    [ "$(list_sequences '\n1\n2\n\n\n3\n\n' -b)" = '1:2 2:1 ' ]
    [ "$(list_sequences 'roll\n1\n2\n\xef\xbb\xbfroll\n3\n')" = '1:2 2:1 ' ]
    print_format 't\troll\n1\t1\n' >a
    print_format '# notes\r\nT,Roll\r\n1,2\r\n2,2\r\n' >b
    : >c
    print_format '1\t3\n2\t3\n3\t3' >d
    [ "$(list_sequences '' a b c d)" = '1:1 2:2 3:3 ' ]
    print_format 'roll\tt\n1\t1\n' >e
    run -1 hmm-forward -m "$CASINO" a e
    [[ $output == *'e:1: this header differs from that of a'* ]]
}

@test "a file with no rows among others gets a warning" {
    print_format 'roll\n1\n' >a
    print_format '>one\n12\n' >fasta
    for nothing in '' '\n' 'roll\n'; do
        print_format "$nothing" >none
        for files in 'none a' 'a none' 'a none a'; do
            read -ra names <<<"$files"
            run -1 hmm-forward --strict -m "$CASINO" "${names[@]}"
            [[ $output == *'none: the file has no rows'* ]]
        done
    done
    : >none
    hmm-forward -m "$CASINO" --fasta fasta none 2>&1 | grep 'warning: none: the file has no rows'
    hmm-forward --strict -m "$CASINO" --fasta fasta fasta
    hmm-forward --strict "$CASINO" a a
}

@test "errors in concatenating inputs are reported" {
    print_format 'x\ty\n1\t2\n' >a
    print_format 'y\tx\n1\t2\n' >b
    run -1 gmm-classify -m xy.model a b
    [[ $output == *"b:1: this header differs from that of a, with 'y' for 'x' in field 1"* ]]
    assert_table_error 'in:3: this header differs' "$(cat a b)" gmm-classify -m xy.model
    assert_table_error 'in:8: a model starts here' "$(cat xy.model xy.model a)" gmm-classify
    assert_table_error 'in:8: a model starts here' "$(cat xy.model xy.model a)" gmm-em
    assert_table_error 'in:10: a model starts here' "$(cat xy.model a xy.model a)" gmm-classify
    run -1 gmm-classify xy.model a xy.model
    [[ $output == *'xy.model:1: a model starts here'* ]]
    assert_table_error "-f gives column 'x' twice" "$CLEAN" gmm-classify -m xy.model -f x,x
    assert_table_error "-f gives column 'x' twice" "$CLEAN" kmeans-init -k 1 -f x,1-2
    assert_table_error 'in:3: the cell in column seq is empty' 'seq\troll\na\t1\n\t2\n' hmm-forward -m "$CASINO" --strict
    run -1 gmm-classify -m - <a
    [[ $output == *'-m - reads the model from '* ]]
    print_format 'x\tstate\n1.5\ta\n2\tb\n3\ta\n' | hmm-bw -k 1 2>&1 | grep 'left out state (a label)'
}

@test "appending keeps the ends of sequences under -b, and always in vq-encode" {
    printf '%s\n' 'model 1' 'column roll gaussian' 'start s 1' 'mean s 1 0' 'var s 1 1' end >roll.model
    print_format 'roll\n1\n2\n' >a
    print_format 'roll\n6\n' >b
    print_format '3\n' >c
    print_format 'seq\troll\nu\t1\nv\t2\n' >d
    print_format 'seq\troll\nv\t3\nw\t4\n' >e
    awk 'BEGIN { for (i = 1; i <= 40000; i++) print i % 6 + 1 (i % 8 ? "" : "\n") }' | sed '$d' >long
    for program in hmm-viterbi hmm-posterior 'hmm-forward --rows' gmm-classify vq-encode; do
        read -ra command <<<"$program -m roll.model"
        [ "$(print_format 'roll\n1\n2\n\n\n3\n' | "${command[@]}" -b | cut -f 1)" = $'roll\n1\n2\n\n3' ]
        [ "$("${command[@]}" -b a b | cut -f 1)" = $'roll\n1\n2\n\n6' ]
        [ "$("${command[@]}" --bare a b | wc -l)" = 4 ]
        "${command[@]}" -b long | cut -f 1 | cmp - long
        "${command[@]}" -b --bare long | grep -n '^$' | cmp - <(grep -n '^$' long)
    done
    [ "$(hmm-viterbi -m roll.model a b | cut -f 1)" = $'roll\n1\n2\n6' ]
    [ "$(vq-encode -m roll.model c c | cut -f 1)" = $'3\n\n3' ]
    vq-encode -m roll.model d e >out
    [ "$(list_sequences '' out)" = 'u:1 v:1 v:1 w:1 ' ]
    [ "$(wc -l <out)" = 6 ]
    hmm-bw -k 1 -p a b | vq-encode >out
    [ "$(list_sequences '' out)" = '1:2 2:1 ' ]
}

@test "blank lines between rows get one notice" {
    print_format '1\n\n2\n\n3\n' | hmm-forward -m "$CASINO" 2>err
    [ "$(grep -c 'stdin:2: .*-b' err)" = 1 ]
    [ "$(wc -l <err)" = 1 ]
    print_format '\n1\n2\n\n' | hmm-forward -m "$CASINO" 2>err
    [ ! -s err ]
}

@test "--keep-going takes a bad row as missing" {
    print_format 'seq\troll\na\t1\na\t9\nragged\na\t6\n' >in
    run -1 --separate-stderr hmm-forward -m "$CASINO" --keep-going in
    [ "$output" = "$(print_format 'seq\troll\na\t1\na\tNA\na\tNA\na\t6\n' | hmm-forward -m "$CASINO")" ]
    [[ $stderr == *'in:3: unknown'*'in:4: 1 field'* ]]
}

@test "FASTA is a row a letter" {
    printf '%s\n' 'model 1' 'column nt categorical' 'start s 1' 'emit s nt a 1/2' 'emit s nt c 1/2' end >dna.model
    echo_rows dna.model '>one first\r\nAc\r\nN\r\n\r\n>none\n>two\nC' --fasta |
        diff - <(print_format 'seq\tbase\none\tA\none\tC\none\tN\ntwo\tC\n')
    assert_table_error "in:3: unknown symbol 'G'" '>one\nAC\nAG\n' hmm-forward -m dna.model --fasta
    [ "$(print_format '>dna\nACGTNACGT\n' | hmm-bw -k 1 --fasta | grep -c ^emit)" = 4 ]
    [ "$(print_format '>protein\nMKVNL\n' | hmm-bw -k 1 --fasta | grep -c ^emit)" = 5 ]
}

@test "a table that is passed on scores as the original does" {
    check_stream() {
        hmm-bw -k 2 -i 2 -p "$@" >stream
        sed '/^end$/q' stream >model
        hmm-forward stream | diff - <(hmm-forward -m model "$@")
        hmm-bw -i 0 -t 0 -p stream | hmm-forward | diff - <(hmm-forward stream)
    }
    print_format '1.5\n2\n7\n\n3\n-999\n4.5\n' >blank
    check_stream -b --na -999 blank
    print_format 'seq,x\na,1.5\na,2\nb,7\n' >one
    print_format 'seq,x\nb,3\nb,4.5\n' >two
    check_stream one two
    print_format '>a\nACGTNNAC\n>a\nGGT\n' >fasta
    check_stream --fasta fasta
    print_format '10\t20\n1.5\t2\n3\t9\n4\t4\n0\t1\n' >numbered
    check_stream -H numbered
}

@test "weights are passed on to the next trainer, and filters ignore them" {
    print_format 'x\tn\n1.5\t3\n5.5\t1\n' >in
    kmeans-init -k 1 -w n -p in | gmm-em -p | gmm-em -p >stream
    assert_near "$(awk '$1 == "mean" { print $4 }' stream)" 2.5 1e-12
    hmm-forward stream | diff - <(hmm-forward -m stream in)
}

@test "a first row that only fits as an unseen symbol gets a notice" {
    print_format 'token\nthe\n' | gmm-classify -m words.model 2>&1 | grep 'stdin:1: read this line as a row.*-H'
    [ "$(echo_rows words.model 'token\nthe\n' --no-header 2>&1 | xargs)" = 'token the' ]
    [ "$(echo_rows words.model 'the\ntoken\n' 2>&1 | xargs)" = 'the token' ]
    [ "$(echo_rows words.model 'Report\nword\nthe\n' -q -H 2>&1 | xargs)" = 'word the' ]
}

@test "a last row of totals is an error" {
    for last in 'Total,4,6\n' '"Grand Total",4,6\r\n,,\r\n'; do
        for program in 'gmm-classify -m xy.model' 'kmeans-init -k 1'; do
            read -ra command <<<"$program"
            print_format "day,x,y\nMon,1,2\nTue,3,4\n$last" >in
            run -1 "${command[@]}" in
            [[ $output == *'in:4: this row is a total'* ]]
        done
    done
    print_format 'day,x,y\nTotal,1,2\nTotally,3,4\n' | gmm-classify --strict -m xy.model
    print_format 'word\tn\nthe\t1\nTotal\t2\n' | gmm-classify --strict -m words.model
}

@test "counters may have gaps and fractions, and clocks may jitter" {
    awk -v OFS='\t' 'BEGIN {
        print "year", "seconds", "Time (ms)", "sorted"
        for (i = 0; i < 40; i++)
            print i == 5 ? "NA" : 1900 + i + (i > 20), i / 50, 20 * i + i * i % 7, i * i
    }' >in
    [ "$(hmm-bw -k 1 in | list_columns)" = 'sorted:gaussian ' ]
}

@test "a model in the stream is as good as -m" {
    print_format '\xef\xbb\xbfTitle\r\n\r\nseq,roll\r\na,1\r\nb,6\r\n' >in
    cat "$CASINO" in | hmm-posterior | diff - <(hmm-posterior -m "$CASINO" in)
}

@test "a trainer leaves out labels and results, and guesses kinds from the whole table" {
    awk -v OFS='\t' 'BEGIN {
        print "seq", "t", "id", "die", "late", "size", "sky", "none", "true_state", "p_A", "loglik"
        for (i = 0; i < 3000; i++)
            print int(i / 50), i % 50, "r" i, i * i % 6, i < 2500 ? i % 3 : i % 29, i % 7 / 2, i % 5 ? "sun" : "rain", "NA", "A", i % 2, -i % 9
    }' >in
    [ "$(hmm-bw -k 1 in | list_columns)" = 'die:categorical late:gaussian size:gaussian sky:categorical ' ]
    kmeans-init -k 1 in >model
    [ "$(list_columns model)" = 'die:gaussian late:gaussian size:gaussian ' ]
    assert_near "$(hmm-bw -k 1 -f late in | awk '$1 == "mean" { print $4 }')" \
        "$(awk 'NR > 1 { sum += $5 } END { printf "%.12f", sum / 3000 }' in)" 1e-9
    [ "$(head -n 30 in | hmm-bw -k 1 -f die | list_columns)" = 'die:gaussian ' ]
}

@test "dates and times that repeat are left out, and ranges are not" {
    seq 40 | awk '{ printf "2027-01-0%d\t9:%d0\t%d-99\n", $1 / 10 + 1, $1 / 8, $1 % 3 }' >in
    [ "$(hmm-bw -k 1 in | list_columns)" = '3:categorical ' ]
}

@test "a pixel that takes few values is gaussian like the rest" {
    seq 200 | awk '{ for (i = 1; i <= 16; i++) printf "%d\t", $1 * i % 17; print $1 % 2 }' >in
    [[ $(hmm-bw -k 1 in | list_columns) == *' 17:gaussian ' ]]
    [[ $(hmm-bw -k 1 -f 10-17 in | list_columns) == *' 17:categorical ' ]]
}

@test "a stray word among numbers is an error at its line, however late" {
    for line in 3 2000; do
        { echo roll && seq 2500 | awk '{ print $1 % 6 }'; } | sed "${line}s/.*/six/" >rolls
        run -1 hmm-bw -k 1 rolls
        [[ $output == *"rolls:$line: 'six' in column roll is not a number"* ]]
    done
}

@test "a trainer asks when it cannot tell a header from a row" {
    assert_table_error '-H or --no-header' 'sky\nsun\nrain\nsun\n' hmm-bw -k 1
    [ "$(hmm-bw -k 1 -H in | get_info rows)" = 3 ]
    [ "$(hmm-bw -k 1 --no-header in | get_info rows)" = 4 ]
    [ "$(sed 1d in | hmm-bw -k 1 | get_info rows)" = 3 ]
    assert_table_error 'choose with -f' 'a\tb\ttag\nx\ty\tN\nx\ty\tV\nx\tz\tN\n' hmm-count -l tag
}

@test "output and messages do not depend on threads or on how input arrives" {
    awk 'BEGIN {
        print "\"seq\",roll,note\r"
        for (i = 1; i <= 60000; i++)
            printf "%d,%s,%s\r\n", i / 70, i % 9001 ? i * i % 6 + 1 : "x", i % 5003 ? "n" : "\"two\nlines\""
    }' >in
    for options in --keep-going -q; do
        run -1 hmm-forward --rows -m "$CASINO" -j 1 "$options" <in
        expected=$output
        run -1 hmm-forward --rows -m "$CASINO" -j 3 "$options" <in
        assert_equal "$(sort <<<"$output")" "$(sort <<<"$expected")"
    done
    (head -n 40 in && print_format '0,1,"a\nb"\n,,\n1,2,c') >small
    dd if=small bs=1 status=none | hmm-forward --rows -m "$CASINO" | diff - <(hmm-forward --rows -m "$CASINO" small)
}

@test "a live stream gets each row at once, header or none" {
    for header in '' 'Title\nx,y\n'; do
        coproc gmm-classify -m xy.model --bare -q
        print_format "${header}1,2\n" >&"${COPROC[1]}"
        read -r -t 10 line <&"${COPROC[0]}"
        [ -z "$header" ] || read -r -t 10 line <&"${COPROC[0]}"
        assert_near "${line##*$'\t'}" -4.337877 1e-5
        input=${COPROC[1]} process=$COPROC_PID
        exec {input}>&-
        wait "$process"
    done
}

@test "input past a limit is rejected" {
    seq -s , 100001 >wide
    run -1 kmeans-init -k 1 wide
    [[ $output == *'limit of 100000 columns'* ]]
    run -1 bash -c "head -c 70000000 /dev/zero | tr '\0' 1 | hmm-forward -m '$CASINO'"
    [[ $output == *'stdin:1: the line is longer than the limit of 64 MB'* ]]
}
