#!/usr/bin/env bats
# Standard analyses of real data.  Each default search from -k alone must reach the known maximum.

load common
load train

setup() {
    common_setup
    require_data
    require_hardware_float
    MODELS=$DATA/models
}

# assert_loglik EXPECTED ARGUMENT...: trains two states into the file `model`.
assert_loglik() {
    hmm-bw -q -k 2 "${@:2}" >model
    assert_near "$(get_info loglik model)" "$1" 0.01
}

# get_values FIELD...: the values of a record in both states, in ascending order.
get_values() {
    local state
    for state in s1 s2; do
        get_record model "$1" $state "${@:2}"
    done | sort -g | xargs
}

@test "elk movement: gamma steps with a point mass, and von Mises angles" {
    assert_loglik -1895.66866 --start free -e step=gamma,angle=vonmises "$MODELS/elk.tsv"
    assert_all_near "$(get_values param step mean) $(get_values param step sd)" '0.37388 3.24378 0.39908 4.39148' 0.002
    assert_all_near "$(get_values param angle mean) $(get_values param angle kappa)" '-3.01026 0.03621 0.20977 0.60016' 0.002
    assert_all_near "$(get_values param step zero)" '0 0.002003' 2e-6
    assert_model_scores model "$MODELS/elk.tsv"
}

@test "elk movement: Weibull steps and wrapped Cauchy angles reach at least the known maximum" {
    hmm-bw -q -k 2 --start free -e step=weibull,angle=wrappedcauchy "$MODELS/elk.tsv" >model
    assert_at_least "$(get_info loglik model)" -1892.135
    printf '%s\n' 'model 1' 'column step weibull' 'column angle wrappedcauchy' 'start s1 0.5' 'start s2 0.5' \
        'trans s1 s1 0.9' 'trans s1 s2 0.1' 'trans s2 s1 0.1' 'trans s2 s2 0.9' \
        'param s1 step shape 0.9' 'param s1 step scale 0.36' 'param s1 step zero 0.002' 'param s1 angle mean 3' 'param s1 angle rho 0.32' \
        'param s2 step shape 0.67' 'param s2 step scale 2.5' 'param s2 step zero 0.001' 'param s2 angle mean 0' 'param s2 angle rho 0.14' end >start
    assert_loglik -1892.12575 -m start --start free "$MODELS/elk.tsv"
    assert_all_near "$(get_values param step shape) $(get_values param angle rho)" '0.66749 0.89379 0.14382 0.31770' 0.002
}

@test "the federal funds rate: Stata's switching mean, autoregression and regression" {
    local common=(-c tied -f fedfunds)
    assert_loglik -508.63592 --start stationary "${common[@]}" "$MODELS/fedfunds.tsv"
    assert_loglik -508.30999 --start free "${common[@]}" "$MODELS/fedfunds.tsv"
    assert_loglik -264.66234 --start free --order 1 "${common[@]}" "$MODELS/fedfunds.tsv"
    assert_loglik -264.71069 --start stationary --order 1 "${common[@]}" "$MODELS/fedfunds.tsv"
    assert_all_near "$(get_values mean 1) $(get_values coefficient fedfunds 'fedfunds[-1]')" '-0.098876 0.724457 0.763142 1.061174' 5e-4
    assert_equal "$(get_info rows model)" 225
    sed 2,4d "$MODELS/fedfunds.tsv" >table
    assert_loglik -229.17333 --start free --order 1 -x ogap,inf "${common[@]}" table
    assert_loglik -229.25614 --start stationary --order 1 -x ogap,inf "${common[@]}" table
    assert_all_near "$(get_values coefficient fedfunds ogap) $(get_values coefficient fedfunds inf)" '0.034307 0.135542 -0.027393 0.212527' 2e-4
    assert_model_scores model table
}

@test "GNP growth: order 4, with and without shared coefficients" {
    assert_loglik -174.39112 --start stationary -c tied --order 4 "$MODELS/gnp.tsv"
    assert_loglik -173.53594 --start free -c tied --order 4 "$MODELS/gnp.tsv"
    assert_loglik -180.06490 --start free -c tied --order 4 --shared-coefficients "$MODELS/gnp.tsv"
    assert_loglik -180.18436 --start stationary -c tied --order 4 --shared-coefficients "$MODELS/gnp.tsv"
    assert_all_near "$(get_values mean 1) $(get_values coefficient growth 'growth[-4]')" '-0.447392 1.11297 -0.135633 -0.135633' 5e-4
    assert_equal "$(get_info parameters model)" 9
}

@test "soap sales: negative binomial" {
    assert_loglik -613.86636 --start free -e sales=negbinomial "$MODELS/soap.tsv"
    assert_loglik -614.08237 --start stationary -e sales=negbinomial "$MODELS/soap.tsv"
    assert_all_near "$(get_values param sales mean) $(get_values param sales size)" '3.98938 10.02872 8.844 18.416' 0.01
}

@test "DAX returns: Student t, at the interior maximum" {
    assert_loglik -2496.25804 --start free -e student "$MODELS/dax.tsv"
    assert_loglik -2496.67929 --start stationary -e student "$MODELS/dax.tsv"
    assert_all_near "$(get_values param ret scale) $(get_values param ret df)" '0.639905 1.194499 7.100 8.935' 0.005
}

@test "unemployment: beta" {
    assert_loglik 653.66356 --start free -e beta "$MODELS/unemployment.tsv"
    assert_loglik 653.22750 --start stationary -e beta "$MODELS/unemployment.tsv"
    assert_all_near "$(get_values param rate alpha) $(get_values param rate beta)" '38.452 48.488 594.27 718.81' 0.05
}

@test "the Iowa gambling task: binomial" {
    assert_loglik -641.65581 --start free -e good=binomial --trials trials "$MODELS/igt.tsv"
    assert_all_near "$(get_values param good probability)" '0.439517 0.828254' 1e-4
}

@test "response times without a covariate reach the maximum that depmixS4 publishes" {
    hmm-bw -q -k 2 -f rt --start free "$MODELS/speed.tsv" >model
    assert_near "$(get_info loglik model)" -88.7306 1e-3
}
