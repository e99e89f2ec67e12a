#!/usr/bin/env bats
# Which columns a trainer takes without -f, and their types without -e.

load common

# generate ROWS HEADER AWK_EXPRESSIONS: writes the file `table`.  i is the row index, and random(n) an integer
# from 0 to n - 1, from a generator that is the same in every awk.
generate() {
    awk -v OFS='\t' -v header="$2" "
        function random(n) { seed = seed * 16807 % 2147483647; return int(seed / 2147483647 * n) }
        function normal() { return (random(1000) + random(1000) + random(1000) + random(1000)) / 500 - 4 }
        function pick(list,    items) { return items[1 + random(split(list, items, \" \"))] }
        BEGIN { seed = ${SEED:-20270108}; gsub(/,/, OFS, header); print header; for (i = 0; i < $1; i++) print $3 }
    " >table
}

# get_columns PROGRAM [OPTION...]: the columns of a one-state model of `table`, as NAME:FAMILY.
get_columns() {
    "$@" -q -k 1 table | awk -F '\t' '$1 == "column" { printf "%s%s:%s", count++ ? " " : "", $2, $3 }'
}

@test "identifiers, index levels and times are left out, rising or falling, even or not" {
    generate 300 'Order No,userId,Unnamed: 0,elapsed,created_at,received,countdown,x' \
        'random(1e8), "u" random(1e8), random(50), (t += 1 + random(90)), random(1e9), (u += random(9)) + 17e8, 900 - 3 * i, normal()'
    assert_equal "$(get_columns gmm-em)" x:gaussian
    generate 300 'seq,day,when,site,x' 'int(i / 30), i % 30 * 2 + random(2), "Jan " 1 + i % 30 " 2027", "s" int(i / 30) % 3, normal()'
    assert_equal "$(get_columns hmm-bw)" x:gaussian
}

@test "an index is left out of a long table, and a column that only starts as one is kept" {
    generate 70000 'n,key,x,late' 'i, "k" i, normal(), i < 3000 ? i : random(3000)'
    assert_equal "$(get_columns hmm-bw)" 'x:gaussian late:gaussian'
}

@test "a column that may be a subject, a time or an identifier is an error that names it" {
    generate 200 'bird,x' '"b" (i < 30 ? 1 : i < 120 ? 7 : 3), normal()'
    run -1 hmm-bw -k 1 table
    [[ $output == *'table:1: column bird has one run of rows for each value'*-s*-f* ]]
    assert_equal "$(get_columns hmm-bw -s bird)" x:gaussian
    generate 200 'patient_id,x' 'random(20), normal()'
    run -1 hmm-bw -k 1 table
    [[ $output == *'column patient_id is named as an identifier'* ]]
    assert_equal "$(get_columns kmeans-init)" x:gaussian
    generate 200 'depth,x' '(depth += 1 + random(1000) / 10), normal()'
    run -1 gmm-em -k 1 table
    [[ $output == *'column depth is sorted'* ]]
    assert_equal "$(get_columns gmm-em -f depth,x)" 'depth:gaussian x:gaussian'
    generate 211 'ticket,x' 'i * 89 % 211, normal()'
    run -1 kmeans-init -k 1 table
    [[ $output == *'column ticket has whole numbers that never repeat'* ]]
}

@test "the results of filters are left out, and observations with similar names are kept" {
    generate 200 'p_rain,reaction_time,p' 'random(1000) / 1000, random(900), random(1000) / 1000'
    local expected='p_rain:gaussian reaction_time:gaussian p:gaussian' filter
    assert_equal "$(get_columns hmm-bw)" "$expected"
    mv table observations
    gmm-em -q -k 2 observations >model
    for filter in gmm-classify hmm-posterior hmm-viterbi 'hmm-forward --rows'; do
        $filter -m model observations >table
        assert_equal "$(get_columns hmm-bw)" "$expected"
    done
}

@test "whole numbers are categories, codes or measurements" {
    generate 600 'die,http,event_code,count,bearing,rare' \
        '1 + random(6), i == 9 ? 503 : pick("200 200 404"), random(40), random(15) + random(15), 10 * random(36), i % 200 ? random(3) : 4 + i / 200'
    assert_equal "$(get_columns hmm-bw)" \
        'die:categorical http:categorical event_code:categorical count:gaussian bearing:gaussian rare:gaussian'
    generate 600 port 'pick("21 22 23 25 53 80 110 143 443 465 587 993 995 3306 8080")'
    run -1 hmm-bw -k 1 table
    [[ $output == *'column port has whole numbers with irregular gaps'*'-e categorical'* ]]
    assert_equal "$(get_columns hmm-bw -e categorical)" port:categorical
}

@test "a count far above the small counts of the training rows has a far lower score" {
    generate 900 errors 'i % 150 ? random(2) * random(3) : 6'
    hmm-bw -q -k 2 table >model
    printf 'errors\n0\n6\n0\n50000\n' | hmm-forward --rows -m model | awk '{ print $NF }' >scores
    awk 'NR == 3 { rare = $1 } END { exit !(NR == 5 && $1 < rare - 1000) }' scores
}

@test "an unlisted token among many numbers is an error, however common it is" {
    generate 3000 'x,y' 'normal(), i < 2000 ? "ERR" : normal()'
    run -1 hmm-bw -k 1 table
    [[ $output == *"table:2: 'ERR' in column y is not a number"* ]]
}

@test "the order of the rows changes neither the columns, their types, their symbols nor the floors" {
    local seed order
    # Each column's first 1500 rows suggest another type than the whole column does.
    for seed in 11 222 3333; do
        SEED=$seed generate 4000 'ramp,word,level,die,sparse,token' \
            'i < 1500 ? i : random(1500), i < 1500 ? "w" i : "w" random(1500), i < 1500 ? random(3) : random(3000) / 8,
             i < 1500 ? 1 + random(6) ".0" : 1 + random(6), i < 1500 ? "NA" : random(50) * 5, i < 1500 ? random(5) : pick("a b c d e f")'
        mv table original
        for order in 'i' '-i' 'rand()'; do
            awk -v OFS='\t' "BEGIN { srand($seed) } { i = NR; print NR == 1 ? -1e9 : $order, \$0 }" original |
                sort -g -s -k 1,1 | cut -f 2- >table
            hmm-bw -q -k 1 table | awk -F '\t' '$1 == "column"; $1 == "emit" { print $3, $4 }' | sort >"schema $order"
            # A state of one row has the floor as its variance.
            awk -v OFS='\t' '{ print $0, NR == 1 ? "y" : NR == 2 ? "one" : "rest" }' table |
                hmm-count -q --independent -l y -c diag -f ramp,level | grep '^var.one' >>"schema $order"
        done
        diff 'schema i' 'schema -i'
        diff 'schema i' 'schema rand()'
        assert_equal "$(grep -c '^die ' 'schema i') $(grep -c gaussian 'schema i')" '6 3'
    done
}

@test "calendar fields and constants are left out, but a count that is always zero is kept" {
    generate 700 'Year,doy,weekday,period,tday,latitude,errors,x' \
        '2020 + int(i / 365), i % 365 + 1, i % 5, "M" 1 + i % 12, (i + 15) % 24, -33.9, 0, normal()'
    [[ $(get_columns hmm-bw) == errors:*' x:gaussian' ]]
    assert_equal "$(get_columns hmm-bw | wc -w)" 2
    generate 200 'period,hour' '5 + normal(), random(24)'
    assert_equal "$(get_columns gmm-em)" 'period:gaussian hour:gaussian'
}

@test "identifiers without a word boundary are left out, and quantities with similar names are kept" {
    generate 300 'orderid,SKU,key,paid,best_bid,lines_of_code' \
        'random(1e6), random(1e6), random(1e6), random(1e6), random(1e6), random(30) + random(30)'
    assert_equal "$(get_columns hmm-bw)" 'paid:gaussian best_bid:gaussian lines_of_code:gaussian'
}

@test "times in any unit and the ends of overlapping intervals are left out" {
    generate 300 'uptime,MJD,txStart,txEnd,x' \
        '(u += random(90)), (m += random(900) / 100), 10 * i, 10 * i + random(900), normal()'
    assert_equal "$(get_columns hmm-bw)" x:gaussian
}

@test "durations and evenly spaced doses are errors that give both -f lists" {
    generate 100 'split,x' 'random(9) ":" 10 + random(50), normal()'
    run -1 hmm-bw -k 1 table
    [[ $output == *'column split has times in no order'* ]]
    generate 100 'x,dose,y' 'normal(), i / 4, normal()'
    run -1 gmm-em -k 1 table
    [[ $output == *"column dose is sorted"*"; give -f 'x,y' to omit it, or -f 'dose,x,y' to fit it" ]]
}

@test "the results of vq-encode are left out, except a code that stands alone" {
    generate 200 'x,y' 'normal(), normal()'
    kmeans-init -q -k 3 -p table >stream
    vq-encode stream >table
    assert_equal "$(get_columns hmm-bw)" 'x:gaussian y:gaussian'
    vq-encode --bare stream >table
    assert_equal "$(get_columns hmm-bw)" code:categorical
}

@test "a column that counts for 66,000 rows and is then random is an observation" {
    generate 90000 'late,x' 'i < 66000 ? i : random(66000), random(999) / 8'
    assert_equal "$(get_columns gmm-em)" 'late:gaussian x:gaussian'
}

@test "weights are proportions if they sum to 1 within their rounding error" {
    generate 700 'x,rounded,exact' 'normal(), 0.0014, 0.00141'
    assert_near "$(gmm-em -q -k 1 -f x -w rounded table | get_info rows)" 700 1e-6
    assert_near "$(gmm-em -q -k 1 -f x -w exact table | get_info rows)" 0.987 1e-6
}

@test "numbers with a unit are an error, and addresses and diagnosis codes are symbols" {
    local cell
    for cell in 'normal() " kg"' '"USD " normal()' '"np.float64(" normal() ")"' '9 + normal() pick("K M")'; do
        generate 200 'mass,x' "$cell, normal()"
        run -1 gmm-em -k 1 table
        [[ $output == *'column mass has numbers with a prefix or suffix'* ]]
    done
    generate 400 'peer,diagnosis' '"10.0.0." random(20), pick("E11. J45. I10.") random(9)'
    assert_equal "$(get_columns hmm-bw -H)" 'peer:categorical diagnosis:categorical'
}
