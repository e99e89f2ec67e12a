#!/usr/bin/env bats
# The README and the manual say what the programs do.

load common

list_pages() {
    printf '%s\n' "$ROOT"/man/*.[157]
}

list_programs() {
    local source
    for source in "$ROOT"/cmd/*.c; do
        basename "$source" .c
    done
}

run_examples() {
    local page failed=0
    for page; do
        "$ROOT/t/manual/run-examples" "$page" || failed=1
    done
    return $failed
}

list_help_options() {
    "$1" --help | sed -nE 's/^  (-.,|   ) --([a-z-]+).*/\2/p' | sort
}

# The long options on the lines of stdin.
extract_options() {
    { grep -oE 'Fl (. , )?-[a-z][a-z-]*' || true; } | sed 's/.* -//' | sort -u
}

@test "the README's examples give what it shows" {
    grep -q '^    \$ ' "$ROOT/README"
    run_examples "$ROOT/README"
}

@test "the examples of the programs' pages give what they show" {
    require_hardware_float
    run_examples "$ROOT"/man/*.1
}

@test "the examples of the formats' pages give what they show" {
    run_examples "$ROOT"/man/*.5
}

@test "the examples of the guides give what they show" {
    require_hardware_float
    run_examples "$ROOT"/man/*.7
}

@test "an example that shows the wrong output is caught" {
    write_page() {
        printf '%s\n' '.Bd -literal' '$ printf "a\et0.123456789012\en2\en3\en" |' '  cat' "$@" .Ed >page.1
    }
    write_page 'a  0.123456789013' '\&...' 3
    run_examples page.1
    for wrong in 'a 0.123556789012:2:3' 'a 0.123456789012:2' '\&...:2' 'a 0.123456789012:2.0:3' '\&...:3:4'; do
        IFS=: read -ra shown <<<"$wrong"
        write_page "${shown[@]}"
        run run_examples page.1
        [ "$status" -eq 1 ]
    done
}

@test "mandoc finds nothing to warn of" {
    require_program mandoc
    mandoc -T lint -W warning "$ROOT"/man/*.[157]
}

@test "each program has a page with examples, which hmm(7) and the README name" {
    for program in $(list_programs); do
        echo "$program"
        grep -qx '.Sh EXAMPLES' "$ROOT/man/$program.1"
        grep -q "Xr $program 1" "$ROOT/man/hmm.7"
        grep -q "$program" "$ROOT/README"
    done
}

@test "the README and hmm(7) name every other page" {
    for page in "$ROOT"/man/hmm-*.[57]; do
        page=${page##*/}
        echo "$page"
        grep -qF "${page%.?}(${page##*.})" "$ROOT/README"
        grep -q "Xr ${page%.?} ${page##*.}" "$ROOT/man/hmm.7"
    done
}

@test "a reference to a page of the suite leads to one" {
    list_pages | xargs grep -ohE 'Xr (hmm|gmm|kmeans|vq|wav|phone)[a-z-]* [0-9]' | sort -u >references
    [ -s references ]
    while read -r _ name section; do
        ls "$ROOT/man/$name.$section"
    done <references
}

@test "a program's page names each option of its --help" {
    for program in $(list_programs); do
        list_help_options "$program" >offered
        grep -qx help offered
        extract_options <"$ROOT/man/$program.1" | comm -13 - offered | sed "s/^/$program.1 lacks --/" >>errors
    done
    diff /dev/null errors
}

@test "a program takes each option that its page lists" {
    for program in $(list_programs); do
        list_help_options "$program" >offered
        grep -E '^\.(It|Op) ' "$ROOT/man/$program.1" | extract_options | comm -23 - offered |
            sed "s/^/$program lacks --/" >>errors
    done
    diff /dev/null errors
}

@test "each option is described in its program's page, or in one that programs share" {
    for program in $(list_programs); do
        list_help_options "$program" >offered
        grep -h '^\.It ' "$ROOT/man/$program.1" "$ROOT"/man/{hmm.7,hmm-bw.1,*.5} | extract_options |
            comm -13 - offered | sed "s/^/$program: nothing describes --/" >>errors
    done
    diff /dev/null errors
}

@test "hmm(7) states the limits that the programs apply" {
    sed -n 's/^ *MAX_[A-Z_]* = \([0-9]*\),.*/\1/p' "$ROOT/common/base/limits.h" >limits
    [ -s limits ]
    sed -n '/^\.Sh LIMITS/,/^\.Sh [^L]/p' "$ROOT/man/hmm.7" | tr -d , >stated
    while read -r limit; do
        grep -w "$limit" stated
    done <limits
}

@test "the example rolls are the casino's own sample" {
    hmm-sample -m "$EXAMPLES/casino.model" -n 300 | cmp - "$EXAMPLES/rolls"
}
