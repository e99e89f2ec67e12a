#!/usr/bin/env bats
# shellcheck disable=SC2154 # run sets $stderr
load common
load train

# Three shards of whole sequences, with every kind of column and some holes; x is near $1.
make_shards() {
    generate_rows 'print "seq", "x", "y", "word", "n"
        for (i = 0; i < 900; i++) { s = int(i / 7) % 2
            print int(i / 50), '"$1"' + normal() + 3 * s, i % 11 ? normal() : "NA", "w" int(2 * uniform() + s), int(4 * uniform()) + s }' >all
    for shard in 0 1 2; do
        awk -v shard=$shard 'NR == 1 || $1 % 3 == shard' all >$shard.tsv
    done
}

# make_initial_model PROGRAM OPTION...
make_initial_model() {
    "$@" -q -k 2 -t 0 -i 0 -f x,y,word,n -e gaussian,gaussian,categorical,poisson all >start
}

collect_statistics() {
    for shard in 0 1 2; do
        hmm-bw -q --stats -m start "$@" $shard.tsv >$shard.stats
    done
}

@test "shards equal one run, for HMMs and mixtures under each covariance" {
    make_shards 0
    for program in hmm-bw gmm-em; do
        for covariance in full diag tied spherical; do
            make_initial_model $program -c $covariance
            collect_statistics
            hmm-update -m start ./*.stats >sharded
            $program -q -m start -i 1 all >whole
            assert_same_model sharded whole 1e-9
        done
        assert_near "$(get_info previous_loglik sharded)" "$(get_info loglik start)" 1e-8
    done
}

@test "shards equal one run with mixtures in each state, another -c, and --fix" {
    make_shards 0
    make_initial_model hmm-bw -M 2 -c diag
    collect_statistics -c full
    cat start ./*.stats | hmm-update -t 0 --fix trans >sharded
    hmm-bw -q -m start -c full -t 0 -i 1 --fix trans all >whole
    assert_same_model sharded whole 1e-9
}

@test "shards lose no digits when the start is 1e9 from the data" {
    make_shards 1e9
    printf '%s\n' 'model 1' 'column x gaussian' 'column y gaussian' 'sequence seq' 'start a 1' 'trans a a 1' 'mean a 1 0 0' 'cov a 1 1 0 0 1' end >start
    collect_statistics
    hmm-update -m start ./*.stats >sharded
    hmm-bw -q -m start -i 1 all >whole
    assert_same_model sharded whole 1e-9
    assert_near "$(get_record sharded cov a 1 | cut -d ' ' -f 1)" 3.25 0.3
}

@test "a loop stops when the model says that it has converged" {
    make_shards 0
    make_initial_model hmm-bw
    best=$(hmm-bw -q -m start all | get_info loglik)
    for _ in {1..100}; do
        collect_statistics
        hmm-update -m start -o start ./*.stats
        [ "$(get_info converged start)" = no ] || break
    done
    [ "$(get_info converged start)" = yes ]
    assert_near "$(score_table start all)" "$best" 0.01
}

@test "statistics that are cut short, altered, of another model or absent are rejected" {
    make_shards 0
    make_initial_model hmm-bw
    collect_statistics
    assert_update_error() {
        run --separate-stderr -1 hmm-update "${@:2}"
        [ -z "$output" ]
        [[ $stderr == *"$1"* ]]
    }
    sed '$d' 0.stats >short
    assert_update_error truncated -m start short
    assert_update_error truncated -m start short 1.stats
    sed 3d 0.stats >altered
    assert_update_error checksum -m start altered
    hmm-update -m start ./*.stats >next
    assert_update_error 'another model' -m next 0.stats
    hmm-bw -q --stats -m start -c diag 1.tsv >diagonal
    assert_update_error 'another covariance' -m start 0.stats diagonal
    assert_update_error 'not statistics' -m start all
    assert_update_error 'no statistics' -m start /dev/null
    : >empty
    assert_update_error 'empty: the file holds no statistics' -m start empty 0.stats
    assert_update_error 'empty: the file holds no statistics' -m start 0.stats empty 1.stats
    assert_update_error 'empty: the file holds no statistics' start 0.stats empty
    hmm-update start 0.stats 1.stats 2.stats | cmp - next
    assert_update_error 'at least 900' -m start --min-rows 900 0.stats 1.stats
}
