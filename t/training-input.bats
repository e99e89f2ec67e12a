#!/usr/bin/env bats
# Which rows a trainer uses, and with what weight.
# shellcheck disable=SC2154 # run sets $stderr
load common
load train

@test "unlabeled rows and rows of weight 0 change no parameter" {
    printf '%s\t%s\t%s\t%s\n' word size tag w a 10 D 1 cow 20 N 1 a 10 D 1 hen 40 N 1 ran 30 V 1 >labeled
    hmm-count -q --independent -l tag -w w -f word,size -e categorical,gaussian labeled >expected
    for extra in $'owl\t0.25\tNA\t1' $'owl\t0.25\tN\t0'; do
        sed "1a$extra" labeled | hmm-count -q --independent -l tag -w w -f word,size -e categorical,gaussian >actual
        diff <(sort expected | grep -E '^(emit|other|mean|var)') <(sort actual | grep -E '^(emit|other|mean|var)')
    done
}

@test "weights below 1 are used as given unless they are proportions" {
    generate_rows 'print "seq", "x", "half", "sequence_weight"; for (i = 0; i < 40; i++) print int(i / 10), normal(), 0.5, 0.25' >rows
    assert_equal "$(gmm-em -q -k 1 -f x -w half rows | get_info rows)" 20
    assert_equal "$(hmm-bw -q -k 1 -f x -w sequence_weight rows | get_info rows)" 40
    sed 's/\t0[.]5\t/\t0.001\t/' rows >tiny
    run --separate-stderr -1 gmm-em -q -k 1:2 -f x -w half tiny
    [[ $stderr == *'BIC cannot compare'* ]]
}

@test "the variance floor follows values that occur in few rows" {
    generate_rows 'print "x", "class"; for (i = 0; i < 30000; i++) print 1000 * int(5000 * uniform()), "coarse"
        print 0.25, "fine"; print 1.25, "fine"' | hmm-count -q --independent -l class >model
    assert_near "$(get_record model var fine 1)" 0.25 1e-12
}

@test "hmm-update fails on a lost or failed shard, and keeps the output file" {
    hmm-bw --stats -m "$EXAMPLES/casino.model" "$EXAMPLES/rolls" >stats
    hmm-update -m "$EXAMPLES/casino.model" --min-rows 1 stats stats >model
    cp model previous
    hmm-bw --stats -m model "$EXAMPLES/rolls" >stats
    run --separate-stderr -1 hmm-update -m model -o model stats
    [[ $stderr == *'those of the previous step held'* ]]
    echo '#incomplete' | cat stats - stats >with_failure
    run --separate-stderr -1 hmm-update -m model -o model with_failure
    [[ $stderr == *incomplete* ]]
    run --separate-stderr -1 hmm-update -m model -o model stats stats
    [[ $stderr == *'have identical statistics'* ]]
    cmp model previous
    hmm-update -m model --min-rows 1 stats >smaller
    hmm-update -m model --min-rows 1 stats stats >same
    assert_equal "$(get_info rows same)" "$(get_info rows model)"
}
