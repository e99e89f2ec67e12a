#!/usr/bin/env bats
# Transition covariates, continuous time and durations in every program.  t/unit/transitions_test.c checks the
# arithmetic against path enumeration.

load common
load filters
load train

# print_kind_model KIND [RECORD...]
print_kind_model() {
    local records=('trans low high 1' 'trans high low 1')
    case $1 in
    covariates) records=('trans low low 0.9' 'trans low high 0.1' 'trans high high 0.8' 'trans high low 0.2'
        'trans-coefficient low high z 1' 'trans-coefficient high low z -0.5') ;;
    time) records=('time t' 'intensity low high 0.1' 'intensity high low 0.3') ;;
    poisson) records+=('duration low poisson 6' 'duration high poisson 2') ;;
    negbinomial) records+=('duration low negbinomial 6 2' 'duration high negbinomial 2 3') ;;
    empirical) records+=('duration low empirical 0.1 0.2 0.7' 'duration high empirical 0.5 0.5') ;;
    esac
    print_two_level_model 'sequence seq' 'start low 0.5' 'start high 0.5' "${records[@]}" "${@:2}"
}

# generate_template SEQUENCES ROWS
generate_template() {
    generate_rows 'print "seq", "z", "t"; for (s = 1; s <= '"$1"'; s++) for (i = t = 0; i < '"$2"'; i++) print s, normal(), t += 3 * uniform()'
}

# sample_kind KIND SEQUENCES ROWS: writes the files truth and rows.
sample_kind() {
    print_kind_model "$1" >truth
    generate_template "$2" "$3" >template
    hmm-sample -m truth --template template >rows
}

@test "covariates reach the published optima" {
    require_hardware_float
    require_data
    speed=$DATA/models/speed.tsv
    hmm-bw -q --strict -k 2 -f rt --start free --transition-covariates Pacc_z "$speed" >model
    assert_near "$(get_info loglik model)" -44.28889 1e-4
    assert_near "$(get_record model trans-coefficient s2 s1 Pacc_z)" -3.46667 1e-3
    assert_model_scores model "$speed"
    # depmixS4 uses the covariate of the row before.
    awk -v OFS='\t' '{ print $2, $3, NR == 1 ? "previous" : NR == 2 ? "NA" : z; z = $5 }' "$speed" >shifted
    assert_near "$(hmm-bw -q -k 2 -f rt --start free --transition-covariates previous shifted | get_info loglik)" -44.19948 1e-4
    assert_near "$(hmm-bw -q -k 2 -f rt,corr --start free --transition-covariates previous shifted | get_info loglik)" -255.53371 1e-4
    elk=(-q -k 2 -e 'step=gamma,angle=vonmises' --start free --transition-covariates dist_water)
    assert_near "$(hmm-bw "${elk[@]}" "$DATA/models/elk.tsv" | get_info loglik)" -1887.44559 1e-3
    assert_near "$(awk 'NR > 2 && $1 != name { print } { print; name = $1 }' "$DATA/models/elk.tsv" | hmm-bw "${elk[@]}" | get_info loglik)" -1892.94962 1e-3
}

@test "durations reach the known optima" {
    require_hardware_float
    require_data
    hmm-bw -q -k 2 -e poisson --duration poisson --start stationary "$DATA/earthquakes.tsv" >model
    assert_near "$(get_info loglik model)" -343.14626 1e-4
    assert_near "$(get_record model duration s1 poisson)" 20.345 0.01
    assert_model_scores model "$DATA/earthquakes.tsv"
    for fit in 'stationary -4654.84988' 'free -4655.11022'; do
        assert_near "$(hmm-bw -q -k 3 -e step=gamma --duration poisson --start "${fit% *}" "$DATA/models/muskox.tsv" | get_info loglik)" "${fit#* }" 1e-3
    done
}

@test "heart transplant data reach the optimum of msm" {
    require_hardware_float
    require_data
    print_model 'column grade categorical' 'time years' 'start 1 1' 'start 2 0' 'start 3 0' 'intensity 1 2 0.148' 'intensity 1 4 0.0171' \
        'intensity 2 3 0.202' 'intensity 2 4 0.081' 'intensity 3 4 0.126' 'emit 1 grade 1 0.9' 'emit 1 grade 2 0.1' \
        'emit 2 grade 1 0.1' 'emit 2 grade 2 0.8' 'emit 2 grade 3 0.1' 'emit 3 grade 2 0.1' 'emit 3 grade 3 0.9' \
        'emit 4 grade 4 1' >start
    hmm-bw -q -m start "$DATA/models/cav.tsv" >model
    assert_near "$(get_info loglik model)" -1986.99656 1e-3
    assert_all_near "$(awk '$1 == "intensity" { print $4 }' model | xargs)" '0.098571 0.046739 0.201264 0.062142 0.367149' 1e-4
    assert_equal "$(get_info parameters model)" 9
}

@test "training recovers what was sampled, with and without labels" {
    require_hardware_float
    while read -r kind option value expected tolerance record; do
        sample_kind "$kind" 2 3000
        read -ra fields <<<"$record"
        hmm-count -q -l true_state -f x "$option" "$value" rows >counted
        assert_near "$(get_record counted "${fields[@]}" | cut -d ' ' -f 1)" "$expected" "$tolerance"
        hmm-bw -q -k 2 -f x "$option" "$value" rows | sed 's/s1/low/g; s/s2/high/g' >learned
        assert_near "$(get_record learned "${fields[@]}" | cut -d ' ' -f 1)" "$expected" "$tolerance"
        assert_at_least "$(get_info loglik learned)" "$(score_table truth rows)"
        assert_model_scores learned rows
    done <<'END'
covariates --transition-covariates z 1 0.2 trans-coefficient low high z
time --time t 0.3 0.04 intensity high low
poisson --duration poisson 6 0.35 duration low poisson
negbinomial --duration negbinomial 6 0.7 duration low negbinomial
empirical --duration empirical 0.5 0.05 duration high empirical
END
}

@test "shards equal one run, and no step lowers the likelihood" {
    require_hardware_float
    for kind in covariates time negbinomial; do
        sample_kind $kind 3 60
        for start in smoothed stationary; do
            for sequence in 1 2 3; do
                awk -v name=$sequence 'NR == 1 || $1 == name' rows | hmm-bw -q -m truth --stats --start $start
            done | hmm-update -m truth --start $start >sharded
            hmm-bw -q -m truth -i 1 --start $start rows >whole
            assert_same_model sharded whole 1e-6
            hmm-bw -q -v -m truth --start $start rows 2>&1 >/dev/null | awk 'NR > 2 && $3 < -1e-9 { exit 1 } END { exit NR < 4 }'
        done
    done
}

@test "a long sequence gives the results of the equivalent constant model" {
    require_hardware_float
    # Each of these models is the chain that leaves low with probability 1/5 and high with probability 2/5.
    print_equivalent() {
        print_model 'column x gaussian' stationary "$@" 'mean low 1 0' 'var low 1 1' 'mean high 1 2' 'var high 1 1'
    }
    print_equivalent 'trans low low 0.8' 'trans low high 0.2' 'trans high high 0.6' 'trans high low 0.4' >constant
    sed 's/^end/trans-coefficient low high z 0\nend/' constant >covariates
    print_equivalent 'time t' "intensity low high $(evaluate_expression '-log(0.4) / 6')" "intensity high low $(evaluate_expression '-log(0.4) / 3')" >continuous
    print_equivalent 'trans low high 1' 'trans high low 1' 'duration low negbinomial 4 1' 'duration high negbinomial 1.5 1' >durations
    hmm-sample -m constant -n 6000 | awk -v OFS='\t' '{ print $2, NR == 1 ? "z" : sin(NR), NR == 1 ? "t" : 2 * NR }' >rows
    hmm-bw -q -m constant -i 1 --fix trans rows >stepped
    for model in covariates continuous durations; do
        assert_near "$(score_table $model rows)" "$(score_table constant rows)" 1e-7
        diff <(hmm-viterbi --bare -m constant rows) <(hmm-viterbi -j 3 --bare -m $model rows)
        for filter in hmm-posterior 'hmm-forward --rows'; do
            paste <($filter -m constant rows | get_column p_low) <(dd bs=4099 status=none <rows | $filter -j 3 -m $model | get_column p_low) |
                awk '($1 - $2) ^ 2 > 4e-12 { exit 1 } END { exit NR != 6000 }'
        done
        assert_near "$(hmm-bw -q -m $model -i 1 --fix trans rows | get_record /dev/stdin mean high 1)" "$(get_record stepped mean high 1)" 1e-9
    done
}

@test "forecasts take covariates and times from a template" {
    print_table 'seq x z t' 'a -50 0 1' 'b 60 0 3' >rows
    print_table 'seq z t' 'b 2 4' 'b 0 9' 'a 1 6' 'a 0 6' >future
    print_kind_model time >model
    hmm-forward -m model --ahead 2 --template future rows >forecast
    assert_column_near p_high forecast 1e-6 '0.25 * (1 - exp(-2))' '0.25 * (1 - exp(-2))' '0.25 + 0.75 * exp(-0.4)' '0.25 + 0.75 * exp(-2.4)'
    print_kind_model covariates >model
    print_table z 2 | hmm-forward -m model --ahead 1 --template - rows >forecast
    assert_column_near p_high forecast 1e-6 '1 / (1 + 9 * exp(-2))' '1 / (1 + exp(-1) / 4)'
    print_kind_model empirical >model
    hmm-forward -m model --ahead 2 rows >forecast
    assert_column_near p_high forecast 1e-6 0.1 '0.2 + 0.1 * 0.5' 0.5 '0.5 * 0.1'
}

@test "a template that does not fit is an error" {
    print_kind_model time >model
    print_table 'seq x t' 'a 0 5' >rows
    assert_error 2 '*needs t *--template*' hmm-sample -q -m model
    assert_error 2 '*needs t *--template*' hmm-forward -q -m model --ahead 1 rows
    print_table t 4 >future
    assert_error 1 "*future:2: *backwards*'a'*" hmm-forward -q -m model --ahead 1 --template future rows
    assert_error 1 '*future: *1 rows*needs 2*' hmm-forward -q -m model --ahead 2 --template future rows
    print_table t 6 NA >future
    assert_error 1 '*future:3: column t is missing*' hmm-sample -q -m model --template future
}

@test "ISO 8601 times are in days" {
    print_kind_model time >model
    printf '%s\t%s\n' x t 1 2023-12 9 2024-02-28 3 '2024-03-01 06:00' 8 2024-03-01T13:30:00+01:30 2 20240301T180000.0Z 7 2100-03-01 >dates
    print_table 'x t' '1 0' '9 89' '3 91.25' '8 91.5' '2 91.75' '7 27849' >days
    assert_near "$(score_table model dates)" "$(score_table model days)" 1e-9
    diff <(hmm-sample -q -m model --template dates | get_column t) <(get_column t dates)
    for cell in 2023-02-29 2024-13-01 01/02/2024 2024-01-01T25:00 2024-01-01x; do
        print_table 'x t' '1 2020-01-01' "2 $cell" >rows
        assert_error 1 "*rows:3: '$cell' in column t is not a time*" hmm-forward -q -m model rows
    done
}

@test "bad times and covariates are errors with their line" {
    print_table 'seq x t z w' 'a 1 5 NA 0' 'a 9 7 1 2' 'b 2 1 2 4' 'b 8 3 3 6' 'b 1 2 NA 0' >rows
    assert_error 1 '*rows:6: *column t goes backwards*' hmm-bw -q -k 2 -f x --time t rows
    assert_error 1 '*rows:2: *column z is missing*' hmm-bw -q -k 2 -f x --time z rows
    assert_error 1 '*rows:6: *covariate z is missing*' hmm-bw -q -k 2 -f x --transition-covariates z rows
    assert_error 1 '*rows:2: *covariate z is missing*' hmm-bw -q -k 2 -f x --transition-covariates z --start stationary rows
    sed '$d' rows >complete
    assert_error 1 '*collinear*' hmm-bw -q -k 2 -f x --transition-covariates z,w complete
    assert_error 2 '*--time*--duration*' hmm-bw -k 2 --time t --duration poisson complete
    print_kind_model time >model
    run -1 --separate-stderr hmm-viterbi --keep-going -m model rows
    assert_equal "$(get_column state <<<"$output" | xargs)" 'low high low high high'
}

@test "records that do not fit together are errors with their line" {
    print_table 'x t z' '1 1 1' >rows
    while IFS='|' read -r kind record pattern; do
        print_kind_model "$kind" "$record" >model
        assert_error 1 "hmm-forward: model:[0-9]*: $pattern" hmm-forward -m model rows
    done <<'END'
time|trans low high 1|*'trans' records do not combine*
time|intensity low low 1|*two different states*
time|intensity low high 2|*intensity*
time|stop low 1|*'stop' records do not combine*
poisson|time t|*'time' records do not combine with 'duration'*
poisson|duration low poisson 3|*duration*
poisson|duration-tail low 0.5|*needs an empirical*
none|duration low poisson 20000|*limit*
none|duration low gamma 2|*not a duration family*
none|duration low empirical 0.5 0.2|*sum to 0.7*
covariates|trans-coefficient low low z 1|*reference*
none|trans-coefficient low low z 1|*no 'trans' record*
END
}

@test "the units and origin of a covariate or a time change no likelihood" {
    require_hardware_float
    sample_kind covariates 1 400
    expected=$(hmm-bw -q -k 2 -f x --transition-covariates z rows | get_info loglik)
    awk -v OFS='\t' -v CONVFMT=%.17g 'NR > 1 { $2 = 1.7e9 + 1000 * $2 } 1' rows >shifted
    hmm-bw -q --strict -k 2 -f x --transition-covariates z shifted >model
    assert_near "$(get_info loglik model)" "$expected" 1e-5
    assert_model_scores model shifted
    sample_kind time 1 400
    expected=$(hmm-bw -q -k 2 -f x --time t rows | get_info loglik)
    assert_near "$(awk -v OFS='\t' -v CONVFMT=%.17g 'NR > 1 { $2 = 1e9 * $2 } 1' rows | hmm-bw -q -k 2 -f x --time t | get_info loglik)" "$expected" 1e-5
}

@test "an estimate that diverges gives a usable model and a message" {
    generate_rows 'print "x", "z"; for (i = 0; i < 300; i++) { z = normal(); if (z > 0.5) level = !level; print 10 * level + normal(), z }' >rows
    hmm-bw -k 2 -f x --transition-covariates z rows >model 2>messages
    assert_match 'coefficient of z .* diverge' <messages
    assert_model_scores model rows
    generate_rows 'print "x"; for (i = 0; i < 300; i++) print int(i / 5) % 2 * 10 + normal()' >rows
    hmm-bw -k 2 --duration negbinomial rows >model 2>messages
    assert_match 'size tends to infinity' <messages
    assert_model_scores model rows
}

@test "--lag keeps the state over an interval of 0, and respects a least duration" {
    print_kind_model time >model
    print_table 'x t' '4 1' '10 1' '10 2' >rows
    assert_equal "$(hmm-viterbi --lag 0 -m model rows | get_column state | xargs)" 'low low high'
    print_kind_model none 'duration low empirical 0 0 1' 'duration high empirical 0 0 1' >model
    print_table x 4 10 10 10 10 10 >rows
    assert_equal "$(hmm-viterbi --lag 0 -m model rows | get_column state | xargs)" 'low low low high high high'
}

@test "BIC counts each kind's parameters, and hmm-confint and hmm-show name them" {
    require_hardware_float
    require_program xmllint
    while read -r kind option value count shown parameter; do
        sample_kind "$kind" 1 300
        hmm-bw -q -k 1:3 -f x --start stationary "$option" "$value" rows >model
        assert_equal "$(get_info parameters model)" "$count"
        hmm-confint -m model rows | assert_match -P "^$parameter\\t[-0-9.e]+\\t[0-9]"
        hmm-show model | assert_match -e "$shown"
        hmm-show --svg -m model rows >figure.svg
        xmllint --noout figure.svg
        assert_match 'probability from s1\|duration of s1' <figure.svg
    done <<'END'
covariates --transition-covariates z 8 log-odds trans-coefficient s1 s2 z
time --time t 6 intensity intensity s2 s1
poisson --duration poisson 6 median duration s1 poisson
END
}

@test "an autoregression is sampled from its equilibrium level, and forecast from its last rows" {
    print_model 'column x gaussian' 'order 2' 'start a 1' 'trans a a 1' 'mean a 1 200' 'var a 1 1' \
        'coefficient a x x[-1] 0.5' 'coefficient a x x[-2] 0.3' >model
    hmm-sample -m model -n 3000 >rows
    get_column x rows | awk '!($1 > 990 && $1 < 1010) { exit 1 }'
    hmm-bw -q -m model rows >learned
    assert_near "$(get_record learned coefficient a x 'x[-2]')" 0.3 0.06
    print_table x 7 10 20 | hmm-forward -m model --ahead 2 >forecast
    assert_column_near mean_x forecast 1e-9 213 '200 + 0.5 * 213 + 0.3 * 20'
    assert_column_near sd_x forecast 1e-9 1 'sqrt(1.25)'
}

@test "a constant starting model takes a covariate or a time, and the bootstrap simulates them" {
    require_hardware_float
    sample_kind time 1 200
    print_kind_model covariates | grep -v coefficient >constant
    hmm-bw -q -m constant --time t rows >model
    assert_near "$(get_info loglik model)" "$(hmm-bw -q -m truth rows | get_info loglik)" 1e-5
    get_error() { hmm-confint -m model "$@" rows | awk -F '\t' '$1 == "intensity high low" { print $3 }'; }
    assert_near "$(evaluate_expression "$(get_error --bootstrap 60) / $(get_error)")" 1 0.4
    assert_error 2 '*--time would change*--fix*' hmm-bw -q -m constant --time t --fix trans rows
}

@test "a state that is never left is shown as absorbing" {
    print_table 'x t' '0 1' '1 2' '-1 4' '10 7' '9 8' '11 20' >rows
    print_kind_model time | hmm-bw -q -m - rows >model
    hmm-show model | assert_match -E '^high .* inf$'
    hmm-show model | assert_match -E '^low .* [0-9.]{1,5}$'
}
