# Loaded by every bats file.  Each test runs in its own empty directory, with the programs on PATH.
# HMM_BUILD is the build directory, HMM_DATA the real data, and HMM_HARNESS says what the programs run under
# (address, thread or qemu), if anything.

bats_require_minimum_version 1.5.0
set -o pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
EXAMPLES=$ROOT/man/examples
DATA=$(cd "$ROOT" && realpath -m "${HMM_DATA:-../shared/data}")
HMM_BUILD=$(cd "$ROOT" && realpath -m "${HMM_BUILD:-build}")
PATH=$HMM_BUILD/bin:$PATH
export ROOT EXAMPLES DATA HMM_BUILD PATH

# A file with a setup() of its own calls this first.
common_setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

setup() {
    common_setup
}

# HMM_REQUIRE_DATA makes absent data a failure.
require_data() {
    [ -z "${HMM_REQUIRE_DATA:-}" ] || [ -d "$DATA" ] || return
    [ -d "$DATA" ] || skip "no real data in $DATA; set HMM_DATA"
}

# require_program NAME...
require_program() {
    local name
    for name; do
        command -v "$name" >/dev/null || skip "$name is not installed"
    done
}

# For tests that cap or measure memory, look at the binaries, or train on a whole corpus: a sanitizer or an
# emulator adds memory, libraries and minutes.
require_native() {
    [ -z "${HMM_HARNESS:-}" ] || skip "not run under $HMM_HARNESS"
}

# For searches and large inputs, which take a hundred times as long where floating point is emulated.
require_hardware_float() {
    [ "${HMM_HARNESS:-}" != qemu ] || skip "too slow under qemu"
}

# assert_near ACTUAL EXPECTED TOLERANCE: the difference is absolute, and anything but a number fails.
assert_near() {
    LC_ALL=C awk 'BEGIN {
        number = "^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?$"
        actual = ARGV[1]; expected = ARGV[2]; tolerance = ARGV[3] + 0
        if (actual ~ number && expected ~ number && actual - expected <= tolerance && expected - actual <= tolerance)
            exit 0
        printf "got \"%s\", expected %s within %s\n", actual, expected, ARGV[3]
        exit 1
    }' "$1" "$2" "$3" >&2
}

# assert_equal ACTUAL EXPECTED.  Empty strings fail, because two commands that failed also print nothing.
assert_equal() {
    [[ -n $1 && $1 == "$2" ]] || {
        echo "got '$1', expected '$2'" >&2
        return 1
    }
}

# assert_match GREP_ARGUMENT...: reads all of stdin.  `grep -q` stops early, and its writer may then get SIGPIPE.
assert_match() {
    grep -c "$@" | grep -vx 0 >/dev/null
}

# compare_nonempty TOOL ARGUMENT...: runs diff or cmp, but gives status 2 if both inputs are empty, since the
# shell ignores a failure inside <(...).  To require an empty file, compare it with /dev/null.
compare_nonempty() {
    local argument arguments=() has_content='' copy
    for argument in "${@:2}"; do
        if [[ $argument == - || $argument == /dev/fd/* ]]; then
            copy=$BATS_RUN_TMPDIR/compared.$BASHPID.${#arguments[@]}
            cat "$argument" >"$copy"
            argument=$copy
        fi
        [[ $argument != /dev/null && ! -s $argument ]] || has_content=1
        arguments+=("$argument")
    done
    [ -n "$has_content" ] || {
        echo "$1: both inputs are empty" >&2
        return 2
    }
    command "$1" "${arguments[@]}"
}

diff() {
    compare_nonempty diff "$@"
}

cmp() {
    compare_nonempty cmp "$@"
}

# get_info KEY [FILE]: a model's info value.
get_info() {
    awk -F '\t' -v key="$1" '$1 == "info" && $2 == key { print $3; found = 1 } END { exit !found }' "${2:--}"
}
