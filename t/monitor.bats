#!/usr/bin/env bats
# hmm-monitor: incidents, calibration and adaptation.

load common

setup() {
    common_setup
    printf '%s\n' 'model 1' 'column x gaussian' 'column status categorical' 'start low 0.5' 'start high 0.5' \
        'trans low low 0.98' 'trans low high 0.02' 'trans high high 0.98' 'trans high low 0.02' \
        'mean low 1 10' 'var low 1 1' 'mean high 1 20' 'var high 1 1' \
        'emit '{low,high}' status 200 0.9' 'emit '{low,high}' status 404 0.1' end >model
}

# list_alarms [OPTION...]: the row numbers of the alarms on stdin.
list_alarms() {
    hmm-monitor -m model "$@" | awk '$NF == 1 { printf "%s%d", count++ ? " " : "", NR - 1 }'
}

# edit_rows AWK_STATEMENT: a sample of 3000 rows, in which x is $2, status is $3, and i counts rows from 1.
edit_rows() {
    [ -e sample ] || hmm-sample -m model -n 3000 --seed 5 >sample
    awk -v OFS='\t' "NR > 1 { i = NR - 1; $1 } { print \$2, \$3 }" sample
}

# assert_one_alarm FIRST LAST AWK_STATEMENT
assert_one_alarm() {
    local alarms
    alarms=$(edit_rows "$3" | list_alarms --false-alarm-rate 2e-5)
    if [[ ! $alarms =~ ^[0-9]+$ ]] || ((alarms < $1 || alarms > $2)); then
        echo "'$3' raised alarms at '$alarms', expected one in rows $1 to $2" >&2
        return 1
    fi
}

# shellcheck disable=SC2016
@test "a spike, a level shift, a flat line, a change of rhythm and a new symbol each raise one alarm" {
    assert_one_alarm 1000 1000 'if (i == 1000) $2 = 1e200'
    assert_one_alarm 1 1 'if (i == 1) $2 = -20'
    assert_one_alarm 1000 1050 'if (i >= 1000) $2 += 3'
    assert_one_alarm 1000 1005 'if (i >= 1000 && i < 1300) $2 += 30'
    assert_one_alarm 1000 1100 'if (i >= 1000 && i < 1300) $2 = 10.5'
    assert_one_alarm 1000 1050 'if (i >= 1000 && i < 1300) $2 += ($4 == "low" ? 10 : -10) * (i % 2)'
    assert_one_alarm 1000 1000 'if (i >= 1000 && i < 1100 && i % 5 == 0) $3 = 503'
}

# shellcheck disable=SC2016
@test "an incident is not learned at once, and slow drift is" {
    assert_equal "$(edit_rows 'if (i == 500 || i == 2000) $2 = 90' | list_alarms --false-alarm-rate 2e-5)" '500 2000'
    hmm-sample -m model -n 40000 --seed 2 | awk -v OFS='\t' 'NR > 1 { $2 += NR / 4000 } 1' >drift
    hmm-monitor -m model drift | tail -n 2000 | awk '{ errors += $4 != $5; high += $6 > 0 } END { exit errors > 20 || high > 40 }'
    hmm-monitor -m model --half-life inf drift | tail -n 2000 | awk '{ high += $6 > 0 } END { exit high < 1500 }'
}

@test "on rows from the model, the alarm rate is between a fifth of the requested one and 1.5 times it" {
    require_hardware_float
    local records rate count
    for records in 'column v gaussian,mean a 1 0,var a 1 1,mean b 1 2,var b 1 4' 'column v poisson,rate a v 0.5,rate b v 9' \
        'column v categorical,emit a v x 0.7,emit a v y 0.3,emit b v y 0.9,emit b v z 0.1'; do
        tr , '\n' <<<"model 1,start a 1,trans a a 0.9,trans a b 0.1,trans b a 0.2,trans b b 0.8,$records,end" |
            sed '/^column/d; 1a '"${records%%,*}" >model
        hmm-sample -m model -n 100000 --seed 3 >sample
        for rate in 0.01 0.001; do
            count=$(hmm-monitor -m model --false-alarm-rate $rate --bare sample | grep -c $'\t1$')
            echo "$records: $count alarms at rate $rate"
            awk "BEGIN { exit !($count >= $rate * 20000 && $count <= $rate * 150000) }"
        done
    done
}

# shellcheck disable=SC2016
@test "--alarms-only writes nothing without an alarm, and --fail-on-alarm sets the status" {
    edit_rows '' | sed -n 1,50p >quiet
    edit_rows 'if (i == 30) $2 = 99' | sed -n 1,50p >loud
    run -0 hmm-monitor -m model --alarms-only --fail-on-alarm quiet
    [ -z "$output" ]
    run -0 hmm-monitor -m model --alarms-only loud
    [[ ${#lines[@]} == 2 && ${lines[0]} == $'x\tstatus\tstate\tscore\talarm' && ${lines[1]} == 99*$'\t1' ]]
    run -3 hmm-monitor -m model --fail-on-alarm loud
    [ ${#lines[@]} = 50 ]
}

# shellcheck disable=SC2016
@test "a row's answer depends only on earlier rows, and a missing row has no score" {
    edit_rows 'if (i == 7) $2 = $3 = "NA"' >table
    hmm-monitor -m model table >whole
    sed -n 1,700p table | hmm-monitor -m model -j 3 | cmp - <(sed -n 1,700p whole)
    assert_equal "$(sed -n 8p whole | cut -f 4,5)" $'NA\t0'
}
