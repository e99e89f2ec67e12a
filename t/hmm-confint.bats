#!/usr/bin/env bats

load common
load filters

# get_cell PARAMETER COLUMN: from the file `intervals`.
get_cell() {
    awk -F '\t' -v name="$1" -v column="$2" '
        NR == 1 { for (i = 1; i <= NF; i++) field[$i] = i }
        $1 == name { print $field[column] }' intervals
}

# assert_cell PARAMETER COLUMN EXPRESSION [RELATIVE_TOLERANCE]
assert_cell() {
    assert_near "$(evaluate_expression "$(get_cell "$1" "$2") / ($3)")" 1 "${4:-1e-4}"
}

@test "one state has the textbook errors, and intervals on the log and logit scales" {
    print_table 'x n c' '1 2 a' '3 0 b' '8 7 a' '4 3 a' >rows
    gmm-em -q -k 1 -t 0 -i 1 -e gaussian,poisson,categorical -c diag -p rows | hmm-confint --level 0.9 >intervals
    assert_cell 'mean s1 1' se 'sqrt(6.5 / 4)'
    assert_cell 'mean s1 1' upper '4 + 1.644854 * sqrt(6.5 / 4)'
    assert_cell 'var s1 1' se '6.5 * sqrt(2 / 4)'
    assert_cell 'sd s1 1' se 'sqrt(6.5 / 8)'
    assert_cell 'rate s1 n' lower '3 * exp(-1.644854 / sqrt(12))'
    assert_cell 'emit s1 c a' se 'sqrt(0.75 * 0.25 / 4)'
    assert_cell 'emit s1 c b' upper '1 / (1 + 3 * exp(-1.644854 / sqrt(0.75)))'
    [ "$(get_cell 'start s1' se)" = NA ]
}

@test "a covariance matrix has the Wishart errors, at any scale and with weights" {
    # The covariance is (2, 1.2e-6; 1.2e-6, 1e-12 * 0.8) from 50 weighted rows.
    print_table 'x y w' '1000002 1e-6 10' '999998 -1e-6 10' '1000001 1e-6 10' '999999 -1e-6 10' '1000000 0 10' >rows
    gmm-em -q -k 1 -t 0 -i 2 -f x,y -w w --var-floor 0 -p rows | hmm-confint >intervals
    assert_cell 'cov s1 1 y x' se 'sqrt((2 * 0.8e-12 + 1.2e-6 ^ 2) / 50)'
    assert_cell 'sd s1 1 y' se 'sqrt(0.8e-12 / 100)'
    assert_cell 'mean s1 1 x' lower '1000000 - 1.959964 * 0.2' 1e-8
}

@test "an observed chain has binomial errors, and an unused transition is on the boundary" {
    print_model 'column c categorical' 'start A 1' 'trans '{A,B,C}' '{A,B,C}' 1/3' 'emit A c a 1' 'emit B c b 1' \
        'emit C c c 1' >m
    print_table c a a a b b a b c c a a b c a >rows
    hmm-bw -q -m m --fix emit -p rows | hmm-confint --fix emit >intervals
    assert_cell 'trans A B' se 'sqrt(0.5 * 0.5 / 6)'
    assert_cell 'trans B C' se 'sqrt(0.5 * 0.5 / 4)'
    [ "$(get_cell 'trans A C' se) $(get_cell 'trans C B' upper) $(get_cell 'start A' se)" = 'NA NA NA' ]
    run -1 grep ^emit intervals
}

@test "the federal funds errors are Stata's, and the earthquake errors those of a direct maximisation" {
    require_data
    hmm-bw -q -k 2 -f fedfunds -c tied --start stationary -p "$DATA/models/fedfunds.tsv" | hmm-confint >intervals
    assert_cell 'mean s1 1' se 0.176708
    assert_cell 'mean s2 1' se 0.299989
    assert_cell 'trans s1 s1' se 0.010400
    assert_cell 'trans s2 s2' se 0.026843
    hmm-bw -q -k 2 -f fedfunds --order 1 -c tied --start stationary -p "$DATA/models/fedfunds.tsv" | hmm-confint >intervals
    assert_cell 'mean s1 1' se 0.288666
    assert_cell 'coefficient s2 fedfunds fedfunds[-1]' se 0.018503
    assert_cell 'trans s1 s1' se 0.120262
    hmm-bw -q -k 2 -f count -e poisson --start stationary -p "$DATA/earthquakes.tsv" | hmm-confint >intervals
    assert_cell 'rate s1 count' se 0.70256
    assert_cell 'trans s2 s2' se 0.063773
}

@test "a model away from the maximum is rejected, unless training converged on this table" {
    print_two_level_model 'start low 0.5' 'start high 0.5' | sed 's/high 1 10/high 1 3/' >m
    hmm-sample -m m -n 3000 | cut -f 2 >rows
    gmm-em -q -m m -t 1e-14 -o exact rows
    hmm-confint -m exact rows >intervals
    expected=$(get_cell 'mean high 1' estimate)
    awk '$1 == "mean" && $2 == "high" { $4 += 0.5 } 1' exact >shifted
    assert_error 1 "*not at a maximum*'mean high 1'*" hmm-confint -m shifted rows
    [ ! -s rejected.out ]
    hmm-count -q -l true_state -o counted "$EXAMPLES/rolls"
    assert_error 1 '*not at a maximum*' hmm-confint -m counted "$EXAMPLES/rolls"
    gmm-em -q -m shifted -t 1e-4 -p rows >stream
    hmm-confint stream >intervals 2>messages
    assert_match 'short of the maximum' <messages
    assert_cell 'mean high 1' estimate "$expected" 1e-3
}

@test "parameters that the table does not determine are named" {
    print_model 'column c categorical' 'start '{A,B}' 0.5' 'emit A c a 0.3' 'emit A c b 0.7' 'emit B c a 0.6' \
        'emit B c b 0.4' >m
    { echo c && repeat_line 70 a && repeat_line 30 b; } >rows
    gmm-em -q -m m -o fitted rows
    assert_error 1 "*not identifiable*'emit A c *" hmm-confint -m fitted rows
    assert_error 1 '*not identifiable*' hmm-confint -m fitted --bootstrap 10 rows
}

@test "uncentred covariates have the errors of least squares and of a log-linear model" {
    print_table 'year y' '2001 3' '2002 1' '2003 8' '2004 4' '2005 9' >rows
    gmm-em -q -k 1 -e y=gaussian -x year -p rows | hmm-confint >intervals
    # The slope is 1.5, and the residual sum of squares is 23.5.
    assert_cell 'coefficient s1 y year' se 'sqrt(23.5 / 5 / 10)'
    assert_cell 'mean s1 1' se 'sqrt(23.5 / 5 * (1 / 5 + 2003 ^ 2 / 10))'
    print_table 'year y' '200 10' '200 30' '201 25' >rows
    gmm-em -q -k 1 -e y=poisson -x year -p rows | hmm-confint >intervals
    assert_cell 'coefficient s1 y year' se 'sqrt(1 / 40 + 1 / 25)' 1e-3
}

@test "transition covariates have the errors of a logistic regression" {
    print_model 'column c categorical' 'start A 1' 'trans '{A,B}' '{A,B}' 0.5' 'emit A c a 1' 'emit B c b 1' \
        'trans-coefficient A B z 0' 'trans-coefficient B A z 0' >m
    # At z = 3, A stays 2 times and leaves 2 times.  At z = 4, A stays 3 times and leaves 2 times.
    print_table 'c z' 'a 3' 'a 3' 'a 3' 'b 3' 'b 3' 'a 3' 'b 3' 'b 4' 'a 4' 'a 4' 'a 4' \
        'a 4' 'b 4' 'a 4' 'b 4' >rows
    hmm-bw -q -m m --fix emit -p rows | hmm-confint --fix emit >intervals
    assert_cell 'trans-coefficient A B z' estimate 'log(2 / 3)' 1e-3
    assert_cell 'trans-coefficient A B z' se 'sqrt(1 / 2 + 1 / 2 + 1 / 3 + 1 / 2)' 1e-3
}

@test "with -l, a classifier has the errors of its separate classes" {
    print_table 'x class' '1.5 a' '3.5 a' '8.5 a' '4.5 a' '2.1 b' '6.1 b' >rows
    hmm-count -q --independent --pseudocount 0 -e gaussian -l class -o m rows
    hmm-confint -m m -l class rows >intervals
    assert_cell 'mean a 1' se 'sqrt(6.5 / 4)'
    assert_cell 'mean b 1' se 'sqrt(4 / 2)'
    assert_cell 'start b' se 'sqrt(2 / 9 / 6)'
}

@test "a variance at its floor is on the boundary" {
    { echo x && repeat_line 20 0 && seq 100 119; } >rows
    gmm-em -q -k 2 -c diag -e gaussian -p rows 2>/dev/null | hmm-confint >intervals
    [ "$(get_cell 'var s1 1' se) $(get_cell 'sd s1 1' lower)" = 'NA NA' ]
    assert_cell 'mean s2 1' se 'sqrt(33.25 / 20)'
}

@test "a constant column leaves the other entries of a covariance matrix their errors" {
    print_table 'x c y' '2 5 1' '-2 5 -1' '1 5 -1' '-1 5 1' '0 5 0' >rows
    gmm-em -q -k 1 -e gaussian -f x,c,y -p rows 2>/dev/null | hmm-confint >intervals
    [ "$(get_cell 'cov s1 1 c c' se) $(get_cell 'cov s1 1 y c' se)" = 'NA NA' ]
    assert_cell 'cov s1 1 y x' se 'sqrt((2 * 0.8 + 0.4 ^ 2) / 5)'
}

@test "the bootstrap keeps missing cells, and does not depend on -j" {
    { echo x && seq 40 && repeat_line 120 NA; } >rows
    gmm-em -q -k 1 -e gaussian -f x -o m rows
    hmm-confint -m m --bootstrap 1000 -j 1 rows >intervals
    assert_cell 'mean s1 1' se 'sqrt(133.25 / 40)' 0.08
    assert_cell 'mean s1 1' upper '20.5 + 1.96 * sqrt(133.25 / 40)' 0.02
    hmm-confint -m m --bootstrap 1000 -j 3 rows | cmp - intervals
    print_table 'x w' '1 2' '5 3' >weighted
    assert_error 2 '*--bootstrap and --weights*' hmm-confint -m m --bootstrap 10 -w w weighted
}

@test "the bootstrap regenerates lags" {
    awk 'BEGIN { print "x"; for (i = 0; i < 400; i++) print i == 200 ? "NA" : (x = 0.8 * x + sin(i * i)) }' >rows
    hmm-bw -q -k 1 --order 1 -p rows | hmm-confint --bootstrap 300 >intervals
    slope=$(get_cell 'coefficient s1 x x[-1]' estimate)
    assert_cell 'coefficient s1 x x[-1]' se "sqrt((1 - $slope ^ 2) / 397)" 0.2
}
