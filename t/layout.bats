#!/usr/bin/env bats
# The structure of the source tree and the build; see hmm-internals(7).

load common

LAYERS='base math text table emission model infer cluster train speech show cli'

# list_layer_violations DIRECTORY: the includes that name a later layer, and the files in no known layer.
list_layer_violations() {
    grep -r '^#include "' "$1" | awk -F '[/":]' -v layers="$LAYERS" -v prefix="$1/" '
        BEGIN { count = split(layers, names, " "); for (i = 1; i <= count; i++) rank[names[i]] = i }
        { $0 = substr($0, length(prefix) + 1); split($0, quoted, "\""); split(quoted[2], included, "/") }
        !($1 in rank) || !(included[1] in rank) || rank[included[1]] > rank[$1]'
}

@test "no include points against the layer order" {
    list_layer_violations "$ROOT/common" >violations
    diff /dev/null violations
}

@test "an include against the layer order is detected" {
    mkdir -p source/{base,table/detect}
    echo '#include "base/memory.h"' >source/table/detect/valid.c
    echo '#include "table/table.h"' >source/base/invalid.c
    [ "$(list_layer_violations source)" = 'base/invalid.c:#include "table/table.h"' ]
}

@test "only cli/ and cmd/ name Options" {
    grep -rlw Options "$ROOT/common" >files
    run -1 grep -v "^$ROOT/common/cli/" files
}

@test "make names the required compiler when given an older one" {
    # shellcheck disable=SC2016 # a script
    printf '%s\n' '#!/bin/sh' 'case "$*" in *-std=c23*) echo "unknown option" >&2 && exit 1 ;; esac' \
        'exec cc -w -U__clang__ -U__GNUC__ -D__GNUC__=12 "$@"' >old-cc
    chmod +x old-cc
    run -2 make -s -C "$ROOT" BUILD="$PWD/build" CC="$PWD/old-cc"
    [[ $output == *'GCC 16'* && $output != *'unknown option'* ]]
}
