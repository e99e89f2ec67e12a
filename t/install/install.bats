#!/usr/bin/env bats
# Installing outside the checkout.  The builds here are unoptimised, to be quick.

load ../common

setup() {
    require_native
    common_setup
}

# install_from DIRECTORY MAKE_ARGUMENT...
install_from() {
    make -s -j"$(getconf _NPROCESSORS_ONLN)" -C "$1" BUILD=build CFLAGS=-O0 "${@:2}" install
}

# check_installation PREFIX
check_installation() {
    cd "$1/share/hmm/examples" || return
    # shellcheck disable=SC2002 # as the manual has it
    cat rolls | PATH=$1/bin hmm-viterbi -m casino.model >"$BATS_TEST_TMPDIR/actual"
    hmm-viterbi -m casino.model rolls | cmp - "$BATS_TEST_TMPDIR/actual"
    if man -w man >/dev/null 2>&1; then
        env -u MANPATH PATH="$1/bin:/usr/bin:/bin" man hmm-bw | assert_match Baum-Welch
    else
        grep -q Baum-Welch "$1/share/man/man1/hmm-bw.1"
    fi
}

@test "the tarball installs under DESTDIR, works without its source, and uninstalls" {
    local stage="$PWD/a stage" file
    make -s -C "$ROOT" BUILD="$PWD" dist
    tar -xzf hmm-*.tar.gz
    mv hmm-*/ source
    [[ ! -e source/.git && ! -e source/build ]]
    (umask 077 && install_from source DESTDIR="$stage" PREFIX=/opt/hmm)
    rm -r source
    (check_installation "$stage/opt/hmm")
    [ -z "$(find "$stage" ! -perm -o+r)" ]
    for file in "$ROOT"/man/*.[157]; do
        cmp "$file" "$stage/opt/hmm/share/man/man${file##*.}/${file##*/}"
    done
    diff -r "$EXAMPLES" "$stage/opt/hmm/share/hmm/examples"
    [ -x "$stage/opt/hmm/share/hmm/examples/train-parallel" ]

    touch "$stage/opt/hmm/bin/other"
    make -s -C "$ROOT" DESTDIR="$stage" PREFIX=/opt/hmm uninstall
    [ "$(find "$stage" ! -type d)" = "$stage/opt/hmm/bin/other" ]
}

@test "a git clone installs with the compiler and flags given, and works without its source" {
    require_program git
    [ -e "$ROOT/.git" ] || skip "this is not a git checkout"
    git clone -q "file://$ROOT" source
    printf '#!/bin/sh\necho "$*" >>"%s/calls"\nexec %s "$@"\n' "$PWD" "${CC:-cc}" >compiler
    chmod +x compiler
    install_from source PREFIX="$PWD/prefix" CC="$PWD/compiler" CFLAGS='-O0 -DMARKED'
    rm -rf source
    grep -q -- '-DMARKED .*cmd/hmm-bw.c' calls
    check_installation "$PWD/prefix"
}

@test "the programs link only libc, libm and pthreads" {
    require_program readelf
    readelf -d "$HMM_BUILD"/bin/* >sections
    run -1 grep -Ev '\[(libc|libm|libpthread|ld-linux[^]]*)\.(so|musl)' <(grep NEEDED sections)
}
