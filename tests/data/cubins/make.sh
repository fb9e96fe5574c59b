#!/bin/sh
# Remakes the cubins, and nvdisasm's listings that tests take as the truth. It needs nvcc and nvdisasm.
# The files are named without their folders, and lines.cu gets a fixed time, so that tests can put
# it anywhere.
set -eu
cd "$(dirname "$0")"

build() { # NAME ARCHITECTURE TWIN
    nvcc -O2 -lineinfo -ptx -arch="$2" -DTWIN="$3" lines.cu -o - | sed -E \
        -e "s|\"[^\"]*/lines.cu\".*|\"lines.cu\", 1700000000, $(wc -c <lines.cu)|" \
        -e 's|"[^"]*/targets/[^/]*/include/([^"]*)".*|"cuda/targets/include/\1"|' >lines.ptx
    ptxas -lineinfo -arch="$2" lines.ptx -o "$1.cubin"
    rm lines.ptx
}

build sm_90 sm_90 1
build sm_90_twin sm_90 2
build sm_80 sm_80 1
nvcc -O2 -cubin -arch=sm_90 -DTWIN=1 lines.cu -o sm_90_plain.cubin
for name in sm_80 sm_90; do
    nvdisasm -gi -c $name.cubin | grep -E '^\.text|//## File|/\*[0-9a-f]{4}\*/' | grep -v NOP |
        sed -E 's/[[:space:]]+/ /g' >$name.txt
done
