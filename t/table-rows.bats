#!/usr/bin/env bats
# Which lines of a table are rows, how cells are spelled, and incomplete input.

load common

setup() {
    common_setup
    CASINO=$EXAMPLES/casino.model
    printf '%s\n' 'model 1' 'column x gaussian' 'start s 1' 'mean s 1 0' 'var s 1 1' end >x.model
}

# summarize_fit [OPTION...]: the row count, the column names and the means of a one-state fit to stdin.
summarize_fit() {
    hmm-bw -q -k 1 -t 0 -i 1 "$@" | awk -F '\t' '
        $1 == "info" && $2 == "rows" { printf "%s", $3 }
        $1 == "column" { printf " %s", $2 }
        $1 == "mean" { for (i = 4; i <= NF; i++) printf " %.6g", $i }'
}

# assert_fails PATTERN COMMAND...: exits 1 with a message that contains PATTERN.
assert_fails() {
    run -1 --separate-stderr "${@:2}"
    # shellcheck disable=SC2154
    echo "$stderr"
    [[ $stderr == *"$1"* ]]
}

# Twelve rows whose columns have the means 3.5 and 20.25.
print_rows() {
    for _ in 1 2 3; do
        printf '1.5%s19.25\n5.5%s22.25\n4.5%s18.25\n2.5%s21.25\n' "$1" "$1" "$1" "$1"
    done
}

# The values 100.5, 103.5, 101.5 and 106.5 three times, under distinct labels.  Their sum is 1236.
print_sales() {
    local values=(100.5 103.5 101.5 106.5) row=0 label
    echo item,x
    for label; do
        echo "$label,${values[row++ % 4]}"
    done
}

@test "titles, units and comments around the header are not rows" {
    for top in 'x,y\nm,m/s' 'x,y\n(furlong),(stone)' 'x,y\n,degC' 'x,y\nfloat,float\nmm,kg' 'K562,chrX\nx,y' \
        'Run 7,2024\nx,y' '# x,y' '# logger 2\n# x,y\n# s,V' 'Export\n\nx,y\n#km,kg'; do
        echo "$top"
        { printf '%b\n' "$top" && print_rows ,; } >in
        assert_equal "$(summarize_fit <in)" '12 x y 3.5 20.25'
        assert_equal "$(summarize_fit -f x <in)" '12 x 3.5'
        assert_equal "$(hmm-forward -q -m x.model in in | cut -f 2 | xargs)" 'rows 12 12'
    done
    assert_equal "$({ printf 'Sales report\n""\nx\n' && print_rows , | cut -d , -f 1; } | summarize_fit)" '12 x 3.5'
    printf 'day,x\n,-\n2024-01-01,1.5\n' | hmm-forward -q -m x.model | assert_match -P '^1\t1\t'
    assert_equal "$({ echo '# x y' && print_rows ' '; } | summarize_fit)" '12 x y 3.5 20.25'
    printf 'Price,x\nTicker,7203.T\nDate,\n2024-01-01,1.5\n' | hmm-forward -q -m x.model | assert_match -P '^1\t1\t'
}

@test "an invalid first row is an error rather than a unit" {
    printf 'day,x\nd1,ERR\nd2,1.5\nd3,2.5\n' >in
    assert_fails "in:2: 'ERR'" hmm-forward -m x.model in
    assert_fails "in:2: 'ERR'" hmm-bw -k 1 -f x in
    for row in 30.1C,1.2g ERR,ERR; do
        { printf 'x,y\n%s\n' $row && print_rows ,; } >in
        assert_fails 'in:2:' hmm-bw -k 1 in
    done
}

@test "a title or a track line may precede a table without a header" {
    for top in 'browser position chr1:1-900\ntrack name="a b" type=bedGraph' 'Measurements'; do
        assert_equal "$({ printf '%b\n' "$top" && print_rows $'\t'; } | summarize_fit)" '12 1 2 3.5 20.25'
    done
}

@test "a first row may start with #" {
    assert_equal "$(printf '#a\t1.5\n#b\t4.5\nc\t3\n' | summarize_fit -f 2)" '3 2 3'
    assert_equal "$(printf '#order,x\n#1,1.5\n#2,4.5\n#3,3\n' | hmm-forward -m x.model | cut -f 2 | xargs)" 'rows 3'
    assert_equal "$(seq 1500 | sed 's/.*/#&,&.5/' | hmm-forward -m x.model -f 2 | cut -f 2 | xargs)" 'rows 1500'
    assert_equal "$(printf '#order,x\n#1,1.5\n#2,4.5\n#3,3\n' | summarize_fit)" '3 x 3'
    printf '# of items,3.5\nb,2.5\nc,0.5\n' >in
    assert_fails 'in:1: cannot tell whether this line is a comment' hmm-bw -k 1 -f 2 in
    assert_equal "$(printf '#N/A\n1.5\n2.5\n' | hmm-forward -m x.model | cut -f 2 | xargs)" 'rows 3'
    assert_equal "$(printf '#\ta\nb\tc\nb\ta\n' | hmm-count -q --no-header -l 2 | get_info rows)" 3
    assert_equal "$(printf '#note\n1.5\n2.5\n' | hmm-forward -m x.model | cut -f 2 | xargs)" 'rows 2'
}

@test "--skip and --comment apply to each file" {
    printf '9,9\nx,x\nx,y\n1.5,2\n%% pause\n2.5,2\n%%,\n' >in
    assert_equal "$(summarize_fit -f x --skip 2 --comment % in in)" '4 x 2'
    printf '1\n;;\n2\n' | hmm-forward -m "$CASINO" --comment ';;' | assert_match -P '^1\t2\t'
    printf 'junk\n>a\n12\n%% note\n3\n' | hmm-forward -m "$CASINO" --fasta --skip 1 --comment % | assert_match -P '^a\t3\t'
    printf 'x\n1\n// note\noops\n' >in
    assert_fails "in:4: 'oops'" hmm-forward -m x.model --comment // in
}

@test "a header of numbers is not a row" {
    { echo 1990,1991 && print_rows ,; } >in
    assert_equal "$(summarize_fit <in)" '12 1990 1991 3.5 20.25'
    hmm-bw -q -k 1 in >model
    assert_equal "$(cat in in | hmm-forward -q -m model | cut -f 2 | xargs)" 'rows 12 12'
    assert_equal "$(printf 'site,2019,2020\na,1.5,2.5\nb,3.5,1\nc,1,7\n' | summarize_fit)" '3 2019 2020 2 3.5'
    assert_equal "$(printf ',0\n0,1.5\n1,3.5\n2,1\n' | summarize_fit)" '3 0 2'
    assert_equal "$({ echo rate,inf && print_rows ,; } | summarize_fit)" '12 rate inf 3.5 20.25'
    for top in 450,700 0,1; do
        { echo $top && print_rows ,; } >in
        assert_fails '-H or --no-header' hmm-bw -k 1 in
    done
    assert_equal "$({ echo 3,21 && print_rows ,; } | summarize_fit | cut -d ' ' -f 1)" 13
}

@test "a row that equals the header is data if the header's names are values" {
    printf '0,1\n1,1\n0,1\n1,0\n' | hmm-bw -q -k 1 -H -e categorical | assert_match -P '^info\trows\t3$'
    printf 'A,B\nA,C\nC,B\nA,B\nB,A\n' | hmm-bw -q -k 1 -H -f 1,2 | assert_match -P '^info\trows\t4$'
}

@test "a later header that differs is an error" {
    printf 'word,pos,tag\nthe,x,D\ndog,y,N\n' >first
    for header in tag,pos,word token,pos,tag; do
        printf '%s\nthe,x,D\n' $header >second
        assert_fails 'second:1: this header differs' hmm-count -f word -l tag first second
        cat first second >both
        assert_fails 'both:4: this header differs' hmm-count -f word -l tag both
    done
    printf 'a,b,c\nthe,x,D\n' >second
    assert_fails 'second:1: this header differs' hmm-count -f word -l tag first second
    printf 'cat,y,N\nWORD,POS,TAG\nthe,x,D\n' >second
    assert_equal "$(hmm-count -q -f word -l tag first second | get_info rows)" 4
}

@test "labelled summaries in a column of keys are skipped" {
    print_sales 2024-01-{01..12} >table
    for footer in 'TOTAL,1236' '"Total:",1236\nMean,103\nMax,106.5' 'Gesamt,1236\n,' 'Avg.,103'; do
        { cat table && printf '%b\n' "$footer"; } >in
        assert_equal "$(summarize_fit <in)" '12 x 103'
        assert_equal "$(hmm-forward -q -m x.model in | cut -f 2 | xargs)" 'rows 12'
    done
    assert_equal "$(sed '5a January Total,412' table | summarize_fit)" '12 x 103'
}

@test "any other summary at the end is an error" {
    print_sales {a..l} >table
    for footer in Total,1236 Yhteensä,1236 ,1236 Average,103; do
        { cat table && echo "$footer"; } >in
        assert_fails 'in:14: this row is a total' hmm-bw -k 1 in
        assert_fails 'in:14: this row is a total' hmm-forward -m x.model in
    done
    { cut -d , -f 2 table && echo 1236; } >in
    assert_fails 'in:14: this row is a total' hmm-bw -k 1 in
    assert_equal "$(print_sales good average poor good poor good poor good poor good poor average | summarize_fit -f x)" '12 x 103'
    assert_equal "$(print_sales {a..k} 'Total Wine' | summarize_fit -f x)" '12 x 103'
    assert_equal "$(print_sales a Total {c..l} | summarize_fit -f x)" '12 x 103'
}

@test "a word in a column of dates is a summary or an error" {
    print_sales 2024-01-{01..12} | sed 's/^/north,/; 1s/north/region/' >table
    for line in 1a 5a 13a; do
        assert_equal "$(sed "$line north,Total,1236" table | summarize_fit -f x)" '12 x 103'
        assert_equal "$(sed "$line north,75%,104" table | summarize_fit -f x)" '12 x 103'
        sed "$line north,Budget,1300" table >in
        assert_fails 'field 2 has a word among dates' hmm-bw -k 1 -f x in
    done
    { cat table && echo north,,1236 && sed 1d table; } >in
    assert_fails 'in:14: this row is a total' hmm-forward -m x.model in
    assert_equal "$(sed '5a north,unknown,103' table | summarize_fit -f x --na unknown)" '13 x 103'
    { print_sales 2024-01-{01..12} | sed '1a Total,1236'; } | hmm-forward -q -m x.model | assert_match -P '^1\t12\t'
    assert_equal "$(print_sales 2024-01-{01..12} | sed '1a Ticker,7203\nDate,' | summarize_fit)" '12 x 103'
}

@test "rules, row counts and repeated units are not rows" {
    printf ' sky | x\n-----+-----\n sun | 1.5\n fog | 2.5\n(2 rows)\n\n' >in
    assert_equal "$(summarize_fit -f x <in)" '2 x 2'
    assert_equal "$(printf 'sky\n---\nsun\nfog\nsun\n(3 rows)\n\032' | summarize_fit)" '3 sky'
    assert_equal "$({ printf 'x\ty\n5s\t14n\n' && print_rows $'\t'; } | summarize_fit)" '12 x y 3.5 20.25'
    { printf 'Report,\nx,y\nm,kg\n' && print_rows ,; } >in
    assert_equal "$(cat in in | summarize_fit)" '24 x y 3.5 20.25'
    assert_equal "$({ echo '# created 2023, by me' && print_rows ,; } | summarize_fit)" '12 1 2 3.5 20.25'
}

@test "--decimal resolves an ambiguous mark" {
    printf 'n\tx\na\t775\nb\t2.831\nc\t694\nd\t1.700\n' >in
    assert_fails 'in:3: a point here may mark thousands' hmm-bw -k 1 -f x in
    assert_equal "$(summarize_fit -f x --decimal comma <in)" '4 x 1500'
    assert_equal "$(printf 'x\n1.000.000\n0,5\n1.000,5\n' | summarize_fit -d tab --decimal comma)" '3 x 333667'
    assert_equal "$(printf 'n;x\na;1,200\nb;2,000\n' | summarize_fit -f x --decimal point)" '2 x 1600'
}

@test "a state that starts with a quote is quoted" {
    printf '%s\n' x,l '1.5,"""a"' '2.5,"""a"' | hmm-count -q -l l -p | hmm-viterbi | assert_match -xF $'1.5\t"""a"\t"""a"'
}

@test "a blank line in one column is a missing cell" {
    printf 'x\r\n\r\n1.5\r\n\r\n\r\n2.5\r\n\r\n' >in
    assert_equal "$(gmm-classify -q -m x.model in | cut -f 1 | paste -sd ,)" 'x,,1.5,,,2.5'
    assert_equal "$(hmm-bw -q -k 1 -p in in | hmm-forward | cut -f 2 | xargs)" 'rows 5 5'
}

@test "under -b a line of spaces ends a sequence unless the model has that symbol" {
    printf 'a\nb\n \nb\na\n' >in
    hmm-bw -q -k 1 --no-header -b in >words.model
    hmm-bw -q -k 1 --no-header in >letters.model
    assert_equal "$(hmm-forward -b -m words.model in | cut -f 2 | xargs)" 'rows 2 2'
    assert_equal "$(hmm-forward -b -m letters.model in | cut -f 2 | xargs)" 'rows 5'
}

@test "formatted numbers and missing-value tokens" {
    # shellcheck disable=SC2016
    local cells=('2,968.90' 2968.9 '$1,234' 1234 '-$69.50' -69.5 '($7.25)' -7.25 '49.5%' 49.5 '49,5 %' 49.5 '1,234,567' 1234567
        '1.234,5 €' 1234.5 "1'234.5" 1234.5 '1 234' 1234 '−3.5' -3.5 '£.5' 0.5 '1,23,456.5' 123456.5
        null NA NULL NA '#N/A' NA n/a NA '<NA>' NA . NA None NA '\N' NA '#DIV/0!' NA)
    printf '%s\tx\n' id >formatted
    cp formatted plain
    for ((i = 0; i < ${#cells[@]}; i += 2)); do
        printf 'r\t%s\n' "${cells[i]}" >>formatted
        printf 'r\t%s\n' "${cells[i + 1]}" >>plain
    done
    diff <(gmm-classify -m x.model --bare formatted) <(gmm-classify -m x.model --bare plain)
    diff <(gmm-classify -m x.model formatted | cut -f 1,2) formatted
    for cell in 1,234 '1.234 €' 12,34.5 192.168.100.200 5kg; do
        printf 'id\tx\nr\t1\nr\t%s\n' "$cell" >in
        assert_fails "in:3: '$cell'" gmm-classify -m x.model in
    done
    printf 'x\n1.234,5\n2.000\n' >in
    assert_fails 'in:3: a point here may mark thousands' hmm-bw -k 1 -d tab in
    assert_equal "$(printf 'n,x\na,"1,200"\na,900\n' | summarize_fit -f x)" '2 x 1050'
    printf 'x\tn\n1,000\ta\n2.5\ta\n2,000\ta\n' | hmm-bw -q -k 1 -f x -p | summarize_fit | assert_match -x '3 x 1000.83'
}

@test "ambiguity codes are missing in DNA but not in a protein" {
    assert_equal "$(printf '>a\nACGTRYSWACGTbdhv\n' | hmm-bw -q -k 1 --fasta -p | hmm-bw -q | grep -c ^emit)" 4
    assert_equal "$(printf '>a\nMKRYLE\n' | hmm-bw -q -k 1 --fasta | grep -c ^emit)" 6
    diff <(printf '>a\nACSWGT\n' | hmm-forward -m "$EXAMPLES/islands.model" --fasta) \
        <(printf '>a\nACNNGT\n' | hmm-forward -m "$EXAMPLES/islands.model" --fasta)
}

@test "a quoted cell with a quote is quoted again, and its symbol is not" {
    printf '%s\n' 'x,"a""b"' '1,"say ""no"""' '2,"R \"style\""' '3,"c:\"' '4,5" pipe' >in
    printf '%s\t%s\n' x '"a""b"' 1 '"say ""no"""' 2 '"R ""style"""' 3 "c:\\" 4 '5" pipe' >expected
    gmm-classify -m x.model in | cut -f 1,2 | diff - expected
    hmm-bw -q -k 1 -f 'a"b' -p in | tee stream | gmm-classify | cut -f 1,2 | diff - expected
    assert_match -F $'\ta"b\tsay "no"\t' stream
}

@test "every reader fails at an #incomplete line" {
    printf '%s\n' 'model 1' 'column w categorical' 'start s 1' 'emit s w a 1/2' 'other s w 1/2' end >w.model
    for table in 'w\na\n#incomplete\n' 'w\tn\na\t1\n#incomplete\nw\tn\na\t1\n' '#incomplete\n' 'w\r\na\r\n#incomplete\r\n'; do
        printf '%b' "$table" >in
        assert_fails 'the input is incomplete' hmm-forward -m w.model --keep-going --comment '#' in
        assert_fails 'the input is incomplete' hmm-bw -k 1 -H -f 1 in
    done
    printf '>a\n12\n#incomplete\n' >in
    assert_fails 'the input is incomplete' hmm-forward -m "$CASINO" --fasta --keep-going in
    sed '2a #incomplete' x.model >in
    assert_fails 'the input is incomplete' hmm-show in
}

@test "a -p stream may be followed by more tables" {
    printf 'x\n1.5\n2.5\n' | kmeans-init -q -k 1 -p >stream
    printf '"x"\r\n"4.5"\r\n' >extra
    assert_equal "$(hmm-forward stream extra | cut -f 2 | xargs)" 'rows 2 1'
    assert_equal "$({ cat stream && printf 'x\n4.5\n'; } | hmm-forward -q | cut -f 2 | xargs)" 'rows 2 1'
}

@test "a -p stream that is cut at any byte fails" {
    require_program python3
    python3 "$ROOT/t/table_properties.py" truncation
}

@test "a table from Python's csv module comes through a filter to the same cells" {
    require_program python3
    python3 "$ROOT/t/table_properties.py" round-trip
}
