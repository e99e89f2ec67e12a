#!/usr/bin/env bats
# Unattended runs: whatever goes wrong, the old -o file stays whole and the exit status tells.

load common

setup() {
    common_setup
    cp "$EXAMPLES/casino.model" "$EXAMPLES/rolls" .
    mkdir kept
    echo old >kept/out
}

teardown() {
    [ -z "${job:-}" ] || { kill "$job" && wait "$job"; } 2>/dev/null || true
}

assert_old_file_intact() {
    [ "$(cat kept/out)" = old ]
    [ "$(ls -A kept)" = out ]
}

# run_limited ULIMIT_OPTION VALUE COMMAND...
run_limited() (
    ulimit "$1" "$2"
    exec "${@:3}"
)

# Waits up to a minute for a command to succeed.
wait_until() {
    local try
    for ((try = 0; try < 3000; try++)); do
        if "$@"; then return; fi
        sleep 0.02
    done
    return 1
}

has_temporary_file() {
    [ -n "$(find kept -name '.*' -size +0)" ]
}

# Starts a filter that has written part of its output and waits for more input, until descriptor 8 closes.
start_filter() {
    rm -f feed
    mkfifo feed
    "$@" hmm-viterbi -m casino.model -o kept/out <feed 3>&- &
    job=$!
    exec 8>feed
    cat rolls >&8
    wait_until has_temporary_file
}

# end_filter STATUS
end_filter() {
    local actual=0
    exec 8>&-
    wait "$job" || actual=$?
    job=
    [ "$actual" = "$1" ]
}

# Two columns, one of them constant, which draws a warning.
make_flat_table() {
    awk 'BEGIN { print "x\ty"; for (i = 1; i <= 40; i++) print i * i % 37 + 0.5 "\t1.5" }' >flat
}

@test "-o writes what stdout would get, and only when the run has ended" {
    start_filter
    [ "$(cat kept/out)" = old ]
    end_filter 0
    hmm-viterbi -m casino.model rolls | cmp - kept/out
    [ "$(ls -A kept)" = out ]
}

@test "bad input leaves the old file, with --keep-going too" {
    printf '1\t7\tFair\n' >>rolls
    run -1 hmm-viterbi -m casino.model -o kept/out rolls
    assert_old_file_intact
    run -1 hmm-viterbi -m casino.model -o kept/out --keep-going rolls
    [[ $output == *"kept/out: not written, because of 1 invalid row"* ]]
    assert_old_file_intact
    run -1 hmm-viterbi -m casino.model -o kept/new rolls
    assert_old_file_intact
}

@test "a full disk leaves the old file" {
    unshare -rm mount -t tmpfs none kept || skip "cannot mount a small private file system"
    # shellcheck disable=SC2016 # for the inner shell
    run -0 unshare -rm sh -c 'mount -t tmpfs -o size=64k none kept && echo old >kept/out
        hmm-sample -m casino.model -n 100000 -o kept/out; echo "$? $(ls -A kept) $(cat kept/out)"'
    [ "$output" = $'hmm-sample: kept/out: cannot write: No space left on device\n1 out old' ]
}

@test "a write error on stdout fails the run" {
    run -1 sh -c 'hmm-forward -m casino.model rolls >/dev/full'
    [ "$output" = "hmm-forward: stdout: cannot write: No space left on device" ]
    run -1 sh -c 'hmm-forward -m casino.model rolls >&-'
    [[ $output == "hmm-forward: stdout: cannot write: "* ]]
}

@test "with stderr closed, no message lands in the -o file" {
    hmm-bw -k 2 rolls >expected
    hmm-bw -k 2 -o kept/out rolls 2>&-
    cmp expected kept/out
}

@test "a pipe that does not block is waited for" {
    hmm-sample -m casino.model -n 100000 >expected
    { dd oflag=nonblock count=0 status=none && hmm-sample -m casino.model -n 100000; } | cmp - expected
}

@test "a file-size limit leaves the old file" {
    run -1 run_limited -f 64 hmm-sample -m casino.model -n 100000 -o kept/out
    [ "$output" = "hmm-sample: kept/out: cannot write: File too large" ]
    assert_old_file_intact
}

@test "a failed allocation leaves the old file" {
    require_native
    head -c 40000000 /dev/zero | tr '\0' 1 >wide
    run -1 run_limited -v 30000 hmm-viterbi -m casino.model -o kept/out wide
    [[ $output == "hmm-viterbi: out of memory"* && ${#lines[@]} = 1 ]]
    assert_old_file_intact
}

@test "many threads do not use up a limit on address space" {
    require_native
    hmm-sample -m casino.model -n 500 --sequences 400 >many
    hmm-bw -m casino.model -t 0 -i 2 -j 1 many >expected
    run_limited -v 65536 hmm-bw -m casino.model -t 0 -i 2 -j 64 many | cmp - expected
}

@test "SIGTERM and SIGHUP leave the old file and no other" {
    local name
    for name in TERM HUP; do
        start_filter env --default-signal
        kill -"$name" "$job"
        end_filter $((128 + $(kill -l "$name")))
        assert_old_file_intact
    done
}

@test "SIGKILL leaves the old file" {
    start_filter
    kill -KILL "$job"
    end_filter 137
    [ "$(cat kept/out)" = old ]
}

@test "a run under nohup outlives SIGHUP" {
    start_filter nohup
    kill -HUP "$job"
    end_filter 0
    hmm-viterbi -m casino.model rolls | cmp - kept/out
}

@test "-o keeps a file's mode, and gives a new file that of the umask" {
    chmod 640 kept/out
    umask 022
    hmm-forward -m casino.model -o kept/out rolls
    hmm-forward -m casino.model -o kept/new rolls
    umask 077
    hmm-forward -m casino.model -o kept/private rolls
    [ "$(stat -c %a kept/out kept/new kept/private | xargs)" = "640 644 600" ]
}

@test "-o keeps a file's owner" {
    chown 12345:23456 kept/out || skip "only root can give a file away"
    hmm-forward -m casino.model -o kept/out rolls
    [ "$(stat -c %u:%g kept/out)" = 12345:23456 ]
}

@test "-o writes through symbolic links, even to a new file" {
    hmm-forward -m casino.model rolls >expected
    ln -s out kept/link
    ln -s kept/link link
    ln -s new kept/dangling
    hmm-forward -m casino.model -o link rolls
    hmm-forward -m casino.model -o kept/dangling rolls
    [[ -L link && -L kept/link && -L kept/dangling ]]
    cmp expected kept/out
    cmp expected kept/new
}

@test "-o writes into a FIFO, a device or stdout, and does not replace it" {
    hmm-forward -m casino.model rolls >expected
    mkfifo pipe
    hmm-forward -m casino.model -o pipe rolls 3>&- &
    cmp pipe expected
    [ -p pipe ]
    if mknod sink c 1 3 && : >sink; then
        hmm-forward -m casino.model -o sink rolls
        [ -c sink ]
    fi
    hmm-forward -m casino.model -o - rolls | cmp - expected
    ln -s /dev/fd/1 stdout
    hmm-forward -m casino.model -o stdout rolls >>kept/out
    echo old | cat - expected | cmp - kept/out
}

@test "-o may name the model or the table" {
    hmm-bw -m casino.model -i 2 rolls >expected
    hmm-bw -m casino.model -i 2 -o casino.model rolls
    cmp expected casino.model
    hmm-viterbi -m casino.model rolls >expected
    hmm-viterbi -m casino.model -o rolls rolls
    cmp expected rolls
}

@test "an -o that cannot be written fails before any input is read" {
    ln -s loop loop
    run -1 hmm-bw -k 2 -o nowhere/out absent
    [[ $output == "hmm-bw: nowhere/out: cannot create a file in its "* ]]
    run -1 hmm-bw -k 2 -o kept absent
    [ "$output" = "hmm-bw: kept: cannot write: Is a directory" ]
    run -1 hmm-bw -k 2 -o loop absent
    [[ $output == "hmm-bw: loop: cannot write: "* ]]
}

@test "a closed pipe ends a pipeline quietly, even if SIGPIPE is ignored" {
    local pipeline='hmm-sample -m casino.model -n 1e10 | hmm-viterbi -m casino.model | head -1'
    run -0 env --default-signal=PIPE sh -c "$pipeline"
    [ "$output" = $'seq\troll\ttrue_state\tstate' ]
    run -0 env --ignore-signal=PIPE sh -c "$pipeline"
    [ "$output" = $'seq\troll\ttrue_state\tstate' ]
}

@test "input that comes a byte at a time gives the same bytes" {
    local command
    for command in 'hmm-forward --rows' hmm-viterbi hmm-posterior gmm-classify 'hmm-bw -i 2 -p'; do
        cat casino.model rolls | $command >expected
        cat casino.model rolls | dd bs=1 status=none | $command | cmp - expected
    done
}

@test "a trainer that fails writes nothing, so the rest of the pipeline fails" {
    make_flat_table
    run --separate-stderr -1 kmeans-init -k 2 -p --min-rows 41 flat
    [ -z "$output" ]
    run --separate-stderr -1 sh -c 'kmeans-init -k 2 -p --min-rows 41 flat | gmm-em -p | hmm-bw -o kept/out'
    assert_old_file_intact
    kmeans-init -k 2 -p --min-rows 40 flat | gmm-em -p | hmm-bw -o kept/out
    [ "$(get_info rows kept/out)" = 40 ]
}

@test "-q is silent on success" {
    run -0 hmm-bw -k 2 -o loud rolls
    [ -n "$output" ]
    run -0 hmm-bw -q -k 2 -o quiet rolls
    [ -z "$output" ]
    cmp loud quiet
}

@test "-q keeps a warning, and --strict fails on it" {
    make_flat_table
    run -0 gmm-em -q -k 2 -f x,y -o model flat
    [[ $output == "gmm-em: warning: "* ]]
    run --separate-stderr -1 gmm-em -q -k 2 -f x,y --strict flat
    [ -z "$output" ]
    run -1 gmm-em -q -k 2 -f x,y --strict -o kept/out flat
    assert_old_file_intact
}

@test "a locale with decimal commas, or no environment at all, changes nothing" {
    localedef -i de_DE -f ISO-8859-1 "$PWD/commas" || skip "cannot build a German locale"
    local german=(env LOCPATH="$PWD" LC_ALL=commas)
    [ "$("${german[@]}" printf %.1f 1)" = 1,0 ]
    local pipeline='hmm-bw -m casino.model -t 0.001 -p rolls | hmm-posterior'
    env -i PATH="$PATH" sh -c "$pipeline" >expected
    "${german[@]}" sh -c "$pipeline" | cmp - expected
}

@test "long work shows progress on a terminal, and nowhere else" {
    require_program script
    local endless='hmm-bw -m casino.model -t 0 -i 1e9 rolls'
    $endless 2>log 3>&- &
    job=$!
    TERM=xterm script -qfc "echo \$\$ >pid; exec $endless" screen </dev/null >/dev/null 3>&- &
    local shown=0
    wait_until grep -Eqs 'hmm-bw: .*[0-9]+/1000000000, loglik -[0-9.]+, [0-9.]+/s, [0-9:]+ left' screen || shown=$?
    kill "$(cat pid)"
    [ "$shown" = 0 ]
    [ ! -s log ]
}

@test "-o does not replace an input with output of another kind" {
    cp "$EXAMPLES/casino.model" model
    printf 'roll\n1\n6\n6\n' >table
    hmm-bw --stats -m model table >stats
    ln -s table link
    cksum model table stats >before
    for command in 'hmm-bw -k 2 -o table table' 'hmm-bw -k 2 -o link table' 'hmm-bw -k 2 -o table <table' \
        'hmm-forward -m model -o table table' 'hmm-viterbi -m model --bare -o table table' \
        'hmm-viterbi -m model -o model table' 'hmm-bw --stats -m model -o model table' \
        'hmm-show -o model model' 'hmm-sample -m model -o model' 'hmm-update -m model -o stats stats'; do
        run -2 sh -c "$command"
        [[ $output == *'-o would replace the '* ]]
        cksum model table stats | diff - before
    done
    hmm-update -m model -o model stats
    hmm-bw -m model -o model table
    hmm-bw -o model model table
    hmm-viterbi -m model -o table table
    [ "$(cut -f 1 table | xargs)" = 'roll 1 6 6' ]
}
