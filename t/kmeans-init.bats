#!/usr/bin/env bats
# shellcheck disable=SC2154 # run sets $stderr
load common
load train

# generate_clusters SIZE SPREAD SEED: a hundred clusters on a grid, whose sizes and deviations are awk expressions in
# the cluster's number c.  The third column names the cluster.
generate_clusters() {
    generate_rows "print \"x\", \"y\", \"true_state\"
        for (c = 0; c < 100; c++) for (i = 0; i < $1; i++)
            print c % 10 + ($2) * normal(), int(c / 10) + ($2) * normal(), \"c\" c" "$3"
}

# The search does as well as Lloyd's steps from the planted clusters' own means.
assert_finds_clusters() {
    hmm-count -q --independent -l true_state -c diag points >planted.model
    local best
    best=$(kmeans-init -q -m planted.model points | get_info sse)
    assert_at_least "$(awk -v sse="$best" 'BEGIN { print 1.002 * sse }')" "$(kmeans-init -q -k 100 points | get_info sse)"
}

@test "weights, means, variances and squared error, worked by hand" {
    printf 'x\n10\n1\n3\n12\n14\n' | kmeans-init -q -k 2 >model
    assert_all_near "$(get_record model start s1) $(get_record model mean s1 1) $(get_record model var s1 1)" '0.4 2 1' 1e-12
    assert_all_near "$(get_record model start s2) $(get_record model mean s2 1) $(get_record model var s2 1)" '0.6 12 2.666666666667' 1e-12
    assert_near "$(get_info sse model)" 10 1e-12
    [ "$(get_record model covariance)" = full ]
}

@test "Old Faithful has the known squared error, and two clusters" {
    require_data
    assert_near "$(kmeans-init -q -k 2 "$DATA/faithful.tsv" | get_info sse)" 8901.7687 1e-4
}

@test "a3 reaches the best known error" {
    require_hardware_float
    require_data
    for seed in 1 2 3; do
        assert_near "$(kmeans-init -q -k 50 -f x,y --seed $seed "$DATA/a3.tsv" | get_info sse)" 2.893742e10 5.7e7
    done
}

@test "a grid of a hundred clusters is found" {
    require_hardware_float
    generate_clusters 30 0.1 1 >points
    assert_finds_clusters
}

@test "a hundred unbalanced, overlapping clusters are found" {
    require_hardware_float
    generate_clusters '(c % 7 ? 20 : 150)' 0.17 2 >points
    assert_finds_clusters
}

@test "a rare far cluster is found in a table that is searched by a subset" {
    generate_rows 'print "x"; for (i = 0; i < 60000; i++) print normal() + (i % 20000 == 7 ? 1000 : i % 2 * 10)' >points
    kmeans-init -q -k 3 points >model
    assert_near "$(get_record model start s3)" 0.00005 1e-12
}

@test "-t 0 takes exactly N steps from the given means, and keeps their names" {
    printf '%s\n' 'model 1' 'column x gaussian' 'start low 1/2' 'start high 1/2' 'mean low 1 0' 'var low 1 1' \
        'mean high 1 1' 'var high 1 1' end >start
    printf 'x\n0\n1\n2\n9\n' >points
    kmeans-init -q -m start -t 0 -i 1 points >one
    assert_all_near "$(get_record one mean low 1) $(get_record one mean high 1) $(get_info sse one)" '0 4 30' 1e-12
    kmeans-init -q -m start -t 0 -i 5 points >five
    assert_all_near "$(get_record five mean low 1) $(get_record five mean high 1) $(get_info sse five) $(get_info iterations five)" '1 9 2 5' 1e-12
}

@test "a weight counts as that many copies, and a missing cell as nothing" {
    printf 'x\ty\tn\n1\t5\t3\n2\tNA\t1\n3\t9\t1\n20\t1\t2\n22\t2\t0\n23\t4\t1\n' | kmeans-init -q -k 2 -w n >model
    assert_all_near "$(get_record model mean s1 1) $(get_record model mean s2 1) $(get_record model start s1)" '1.6 6 21 2 0.625' 1e-12
}

@test "clusters do not depend on units or offset, and keep their variances 1e9 apart" {
    printf '%s\n' x 10e-9 1e-9 3e-9 12e-9 14e-9 | kmeans-init -q -k 2 >small
    assert_near "$(get_info sse small)" 10e-18 1e-28
    printf '%s\n' x 1000000010 1000000001 1000000003 1000000012 1000000014 0.001 0.003 | kmeans-init -q -k 3 >far
    assert_near "$(get_record far var s1 1)" 1e-6 1e-15
    assert_all_near "$(get_record far var s2 1) $(get_record far var s3 1)" '1 2.666666666667' 1e-9
}

@test "-k picks from a range by BIC" {
    generate_rows 'print "x", "y"; for (i = 0; i < 300; i++) print normal() + i % 3 * 12, normal()' >points
    [ "$(kmeans-init -q -k 1:6 points | count_states)" -eq 3 ]
}

@test "fewer distinct rows than -k is an error that says so" {
    printf 'x\n1\n2\n1\n2\n2\n' >points
    run --separate-stderr -1 kmeans-init -q -k 3 points
    [ -z "$output" ]
    [[ $stderr == *'fewer than 3 distinct rows'* ]]
}

@test "the same bytes at any number of threads and any memory" {
    require_hardware_float
    generate_rows 'print "x", "y"; for (i = 0; i < 50000; i++) print normal() + i % 5, normal()' >points
    kmeans-init -q -k 7 -j 1 points >one
    kmeans-init -q -k 7 -j 3 --memory 64K points | cmp - one
}
