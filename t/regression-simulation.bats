#!/usr/bin/env bats
# Sampling and forecasts of models with covariates, lags and trials.

load common
load train

write_model() {
    printf '%s\n' 'model 1' 'sequence seq' 'start a 0.5' 'start b 0.5' 'trans a a 0.95' 'trans a b 0.05' 'trans b a 0.1' \
        'trans b b 0.9' "$@" end
}

write_template() {
    generate_rows 'print "seq", "x", "g", "n"
        for (i = 0; i < '"$1"'; i++) print 1 + int(2 * i / '"$1"'), 3 + normal(), uniform() < 0.5 ? "lo" : "hi", 5 + int(20 * uniform())' >template
}

# check_training OPTION...: samples from true.model.  By Wilks's theorem, twice the gain of the fit over the true
# model is chi-squared.  Plain steps must not lower the likelihood, and two shards must equal one run.
check_training() {
    hmm-sample -m true.model --template template >table
    hmm-bw -q -k 2 --start free "$@" table >fit.model 2>warnings
    awk -v gain="$(get_info loglik fit.model) $(score_table true.model table)" -v count="$(get_info parameters fit.model)" \
        'BEGIN { split(gain, logliks); gain = 2 * (logliks[1] - logliks[2]); print gain, count; exit !(gain > 0 && gain < 2 * count + 15) }'
    assert_model_scores fit.model table
    hmm-bw -m true.model -t 0 -i 4 -v table 2>&1 >/dev/null | awk '$1 ~ /^[1-9]/ { steps++; if ($3 < -1e-8) exit 1 } END { exit steps != 4 }'
    for shard in 1 2; do
        awk -v shard=$shard 'NR == 1 || $1 == shard' table | hmm-bw -m true.model --stats
    done | hmm-update -m true.model -t 0 >sharded.model
    hmm-bw -m true.model -t 0 -i 1 table >whole.model
    assert_same_model sharded.model whole.model 1e-5
}

# check_family FAMILY "NAME..." "VALUE-IN-A..." "VALUE-IN-B..." [RECORD [OPTION...]]
check_family() {
    local names first second records=() i
    read -ra names <<<"$2"
    read -ra first <<<"$3"
    read -ra second <<<"$4"
    for i in "${!names[@]}"; do
        records+=("param a y ${names[i]} ${first[i]}" "param b y ${names[i]} ${second[i]}")
    done
    write_model "column y $1" "${records[@]}" "${5:-}" 'levels g hi lo' 'coefficient a y x 0.3' 'coefficient b y x -0.1' \
        'coefficient a y g=lo 0.2' 'coefficient b y g=lo -0.3' >true.model
    check_training -e "y=$1" -x x,g "${@:6}"
}

@test "sampling then training recovers each family with covariates" {
    require_hardware_float
    write_template 600
    check_family poisson 'rate zero' '8 0.2' '3 0.1' '' --zero-inflated y
    check_family negbinomial 'mean size' '20 4' '3 3'
    check_family binomial probability 0.6 0.3 'trials y n' --trials n
    check_family gamma 'mean sd zero' '5 2 0.05' '1 0.8 0.1'
    check_family lognormal 'meanlog sdlog' '1 0.5' '-2 0.8'
    check_family weibull 'scale shape' '5 2.5' '1 1.2'
    check_family beta 'alpha beta' '12 6' '3 8'
    check_family student 'location scale df' '3 0.5 4' '-1 1 6'
    check_family vonmises 'mean kappa' '2 6' '-0.5 3'
    check_family wrappedcauchy 'mean rho' '120 0.8' '-30 0.6' 'degrees y' --degrees
}

@test "sampling then training recovers a vector autoregression, shared coefficients and symbol contexts" {
    require_hardware_float
    write_template 800
    local gaussians=('column y gaussian' 'column z gaussian' 'order 1' 'mean a 1 0 0' 'mean b 1 2 -1' 'cov a 1 1 0.5 0.5 1' 'cov b 1 2 -1 -1 3')
    local records=() state term
    for state in a b; do
        for term in 'y y[-1] 0.6' 'y z[-1] -0.2' 'y x 1' 'z y[-1] 0.3' 'z z[-1] 0.1' 'z x 0'; do
            records+=("coefficient $state $term")
        done
    done
    write_model "${gaussians[@]}" "${records[@]}" | sed 's/b y x 1/b y x -1/' >true.model
    check_training -f y,z -x x --order 1
    write_model "${gaussians[@]}" "${records[@]}" shared-coefficients >true.model
    check_training -f y,z -x x --order 1 --shared-coefficients
    assert_equal "$(get_info parameters fit.model)" 19
    write_model 'column y student' 'order 1' 'param '{a,b}' y '{'scale 1','df 5'} 'param a y location 0' 'param b y location 3' \
        'coefficient '{a,b}' y y[-1] 0.5' shared-coefficients >true.model
    check_training -e y=student --order 1 --shared-coefficients
    write_model 'column y categorical' 'order 1' 'emit '{a,b}' y '{H,T}' 0.5' 'emit-after a y '{'H H','T T'}' 0.9' \
        'emit-after a y '{'H T','T H'}' 0.1' 'emit-after b y '{'H H','T T'}' 0.1' 'emit-after b y '{'H T','T H'}' 0.9' >true.model
    check_training -f y --order 1
}

@test "forecasts follow the recursions of lags and contexts, and average angles on the circle" {
    printf '%s\n' 'model 1' 'column y gaussian' 'column c categorical' 'order 2' 'start a 1' 'trans a a 1' 'mean a 1 1' 'var a 1 4' \
        'coefficient a y y[-1] 0.5' 'coefficient a y y[-2] 0.25' 'emit a c H 0.5' 'emit a c T 0.5' 'emit-after a c H H 0.9' \
        'emit-after a c H T 0.1' end >model
    # The means are 1 + 4/2 + 8/4 and 1 + 5/2 + 4/4; the variances 4 and 4 + 4/4; P(H) is 0.9, then 0.81 + 0.05.
    printf 'y\tc\n0\tT\n8\tT\n4\tH\n' | hmm-forward -m model --ahead 2 >forecast
    assert_all_near "$(sed 1d forecast | cut -f 4,5,7 | xargs)" '5 2 0.9 4.5 2.236067977 0.86' 1e-8
    # With P(b) = 1/3 at every step, E y2 = E c2 E y1 and E y2² = E c2² E y1² + 1, where c is 0.5 or -1.
    printf '%s\n' 'model 1' 'column y gaussian' 'order 1' 'start a 2/3' 'start b 1/3' 'trans '{a,b}' a 2/3' 'trans '{a,b}' b 1/3' \
        'mean '{a,b}' 1 0' 'var '{a,b}' 1 1' 'coefficient a y y[-1] 0.5' 'coefficient b y y[-1] -1' end >model
    assert_all_near "$(printf 'y\n1\n4\n' | hmm-forward -m model --ahead 2 | sed 1d | cut -f 5,6 | xargs)" '0 3 0 2.345207880' 1e-8
    printf '%s\n' 'model 1' 'column y wrappedcauchy' 'degrees y' 'start '{a,b}' 0.5' 'param a y mean 160' 'param b y mean -170' \
        'param '{a,b}' y rho 0.9' end >model
    assert_near "$(printf 'y\n0\n' | hmm-forward -m model --ahead 1 | sed 1d | cut -f 5)" 175 1e-8
}
