#!/usr/bin/env bats
# The drivers in man/examples, on real engines on this machine alone.  Run by `make test-cluster`.

load ../common

setup() {
    common_setup
    export PARALLEL_HOME=$PWD/parallel SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_HOSTNAME=localhost
    cat >truth <<'END'
model 1
column x gaussian
column y gaussian
column n poisson
start A 0.5
start B 0.5
trans A A 0.9
trans A B 0.1
trans B A 0.2
trans B B 0.8
mean A 1 0 0
mean B 1 2 1
cov A 1 1 0.5 0.5 1
cov B 1 2 -0.3 -0.3 1
rate A n 1
rate B n 4
end
END
    sed 's/^mean B.*/mean B 1 1 2/' truth >chain
    grep -v '^trans' chain >mixture
    hmm-sample -m truth -n 100 --sequences 30 >table
}

# require_engine NAME PROGRAM
require_engine() {
    if [ -z "${HMM_ENGINES:-}" ]; then
        require_program "$2"
    elif [[ " $HMM_ENGINES " != *" $1 "* ]]; then
        skip "$1 is not among ENGINES"
    elif ! command -v "$2" >/dev/null; then
        echo "$2 is not installed"
        return 1
    fi
}

# Shards of 5, 12 and 13 sequences.
split_shards() {
    sed -n '1,501p' table >'shard one'
    sed -n '1p;502,1701p' table >'shard two'
    sed -n '1p;1702,$p' table >'shard three'
}

run_spark() {
    spark-submit --master 'local[3]' --conf spark.ui.enabled=false --conf spark.driver.host=127.0.0.1 \
        --conf spark.driver.bindAddress=127.0.0.1 --conf spark.local.dir="$PWD" "$EXAMPLES/train-spark.py" "$@"
}

# assert_same_model ONE OTHER: the same parameters, with numbers within 1e-9.
assert_same_model() {
    paste -d '\n' <(grep -Ev '^(info|sequence)' "$1") <(grep -Ev '^(info|sequence)' "$2") | awk -F '\t' '
        NR % 2 { count = split($0, expected); next }
        { if (NF != count) exit 1
          for (i = 1; i <= NF; i++)
              if ($i != expected[i] && !($i ~ /^-?[0-9][-+.e0-9]*$/ && ($i - expected[i]) ^ 2 <= 1e-18)) exit 1
          means += $1 == "mean" }
        END { if (!means) exit 1 }'
}

@test "GNU parallel: steps over shards equal one run, for an HMM and a mixture" {
    require_engine parallel parallel
    split_shards
    "$EXAMPLES/train-parallel" 4 0 chain shard* >actual
    hmm-bw -m chain -t 0 -i 4 table >expected
    assert_same_model actual expected
    run ! assert_same_model actual truth
    "$EXAMPLES/train-parallel" 4 0 mixture shard* >actual
    gmm-em -m mixture -t 0 -i 4 table >expected
    assert_same_model actual expected
}

@test "GNU parallel: the loop stops when it has converged" {
    require_engine parallel parallel
    split_shards
    "$EXAMPLES/train-parallel" 100 1e-3 chain shard* >actual
    [ "$(get_info converged actual)" = yes ]
    [ "$(get_info iterations actual)" -lt 100 ]
}

@test "GNU parallel: a bad shard fails the run, and leaves nothing" {
    require_engine parallel parallel
    split_shards
    echo ragged >>'shard two'
    run --separate-stderr -1 "$EXAMPLES/train-parallel" 2 0 chain shard*
    [ -z "$output" ]
    [ -z "$(find . -name 'train-parallel.*')" ]
}

@test "GNU parallel: a step count that the shell cannot compare is a usage error" {
    local steps
    for steps in 1e1 ten -1 '' 2.0 99999999999999999999; do
        run --separate-stderr -2 "$EXAMPLES/train-parallel" "$steps" 0 chain table
        [ -z "$output" ]
    done
}

@test "Spark: an HMM's steps equal one run, and sequences stay whole" {
    require_engine spark spark-submit
    run_spark 4 0 chain "file://$PWD/table" actual
    hmm-bw -m chain -t 0 -i 4 table >expected
    assert_same_model actual expected
}

@test "Spark: a mixture's steps equal one run, with no sequence column" {
    require_engine spark spark-submit
    cut -f 2- table >rows
    run_spark 4 0 mixture "file://$PWD/rows" actual
    gmm-em -m mixture -t 0 -i 4 rows >expected
    assert_same_model actual expected
}

@test "Spark: a table that is one sequence goes to one worker" {
    require_engine spark spark-submit
    cut -f 2- table >rows
    run_spark 2 0 chain "file://$PWD/rows" actual
    hmm-bw -m chain -t 0 -i 2 rows >expected
    assert_same_model actual expected
}

@test "Spark: names that recur are an error, or separate sequences under --split-repeats" {
    require_engine spark spark-submit
    awk -F '\t' -v OFS='\t' 'NR > 1 { $1 %= 7 } 1' table >rows
    run ! run_spark 1 0 chain "file://$PWD/rows" actual
    [[ $output == *'is interleaved'* && ! -e actual ]]
    run_spark 1 0 chain "file://$PWD/rows" actual --split-repeats
    hmm-bw -m chain -t 0 -i 1 --split-repeats rows >expected
    assert_same_model actual expected
}

@test "Spark: several files with R's row names equal one run" {
    require_engine spark spark-submit
    awk -F '\t' -v OFS='\t' 'NR == 1 { print "\"seq\"", "\"x\"", "\"y\"", "\"n\"" }
        NR > 1 { print "\"" NR - 1 "\"", $1, $2, $3, $4 }' table >part1
    sed 250q part1 >part2
    run_spark 1 0 chain "file://$PWD/part*" actual
    hmm-bw -m chain -t 0 -i 1 part1 part2 >expected
    assert_same_model actual expected
}

@test "Spark: Latin-1 symbols, and rows that equal the header, are counted" {
    require_engine spark spark-submit
    printf 'model 1\ncolumn word categorical\nstart A 1\nemit A word word 0.5\nemit A word caf\xe9 0.5\nend\n' >words
    printf 'word\nword\ncaf\xe9\nword\nword\n' >rows
    run_spark 1 0 words "file://$PWD/rows" actual
    assert_equal "$(LC_ALL=C awk '$1 == "emit" { print $4, $5 }' actual)" $'caf\xe9 0.25\nword 0.75'
}
