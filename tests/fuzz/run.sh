#!/bin/sh
# Fuzzes the parsers with libFuzzer, under ASan and UBSan. Needs clang.
# Usage: tests/fuzz/run.sh [SECONDS [TARGET...]]
# What it learns, and any input that fails, stays in build-fuzz/.
set -eu
cd "$(dirname "$0")/../.."

seconds=${1:-60}
[ $# -gt 1 ] && shift || set -- answer cubin kernel_id kernel_name nvtx_payload options pattern \
    python_lines range_expr report request tool_output
build=build-fuzz
sanitize="-fsanitize=address,undefined -fno-sanitize-recover=all"

[ -f $build/build.ninja ] || CC=clang CFLAGS="$sanitize -fsanitize=fuzzer-no-link" \
    meson setup $build -Dtests=disabled -Dexamples=disabled
ninja -j "${JOBS:-$(nproc)}" -C $build lib/libgpuprof-internal.a

for target; do
    [ "$target" = report ] && mutator=tests/fuzz/json_mutator.c || mutator=
    clang -g -O1 -D_GNU_SOURCE -Iinclude -Ilib $sanitize -fsanitize=fuzzer "tests/fuzz/$target.c" \
        $mutator $build/lib/libgpuprof-internal.a -lm -o "$build/$target"
    mkdir -p "$build/$target-corpus"
    cp tests/fuzz/seeds/"$target"* "$build/$target-corpus"
    # The sanitizers of clang 14 can crash at start-up where addresses are randomised.
    # NVTX schemas are never freed, so more runs would take nvtx_payload past libFuzzer's 2 GB.
    $(setarch -R true 2>/dev/null && echo setarch -R) "$build/$target" "$build/$target-corpus" \
        -max_total_time="$seconds" -max_len=65536 -timeout=10 -verbosity=0 -print_funcs=0 \
        -runs=20000000 -print_final_stats=1 -artifact_prefix="$build/$target-"
done
