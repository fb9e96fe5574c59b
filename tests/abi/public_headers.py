"""What the public headers declare, and how the compiler lays it out.

Run as a program, this appends to frozen.txt what is not in it yet.
"""

import os
import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INCLUDE = ROOT / "include"
HEADERS = sorted((INCLUDE / "gpuprof").glob("*.h"))
FROZEN = Path(__file__).with_name("frozen.txt")
CC = os.environ.get("CC", "cc").split()

TEXT = "".join(header.read_text() for header in HEADERS)
NUMBERS = dict(re.findall(r"^#define (\w+) (\d+)$", TEXT, re.M))
SOURCE = re.sub(r"/\*.*?\*/|#[^\n]*", "", TEXT, flags=re.S)
SOURCE = re.sub(r"(?<=\[)GPUPROF_\w+", lambda length: NUMBERS[length[0]], SOURCE)


def split_declaration(text):
    """The name and the type: "uint32_t grid[3]" gives ("grid", "uint32_t [3]")."""
    text = " ".join(text.split())
    if pointer := re.fullmatch(r"(.*)\(\*(\w+)\)(.*)", text):
        return pointer[2], f"{pointer[1]}(*){pointer[3]}"
    before, name, after = re.fullmatch(r"(.*?)(\w+)(\[\d+\])?", text).groups("")
    return name, (before + after).strip()


# name: {field: type}
STRUCTS = {
    name: dict(map(split_declaration, body.split(";")[:-1]))
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", SOURCE, re.S)
}
ENUMS = re.findall(r"typedef enum (\w+)", SOURCE)
CONSTANTS = re.findall(r"\bGPUPROF_\w+", SOURCE)

# name: (result type, [parameter types])
FUNCTIONS = {
    name: (result.strip(), [split_declaration(p)[1] for p in parameters.split(",") if p != "void"])
    for result, name, parameters in re.findall(r"^(\w[\w *]*?)(\w+)\((.*?)\);", SOURCE, re.S | re.M)
}


@cache
def evaluate():
    """The value of each constant, and each size and offset, by its C expression."""
    expressions = list(CONSTANTS)
    for struct, fields in STRUCTS.items():
        expressions.append(f"sizeof({struct})")
        for field in fields:
            expressions += [f"offsetof({struct}, {field})", f"sizeof(({struct}){{0}}.{field})"]
    prints = "".join(f'printf("%ld\\n", (long)({each}));' for each in expressions)
    source = f"#include <stdio.h>\n#include <gpuprof/gpuprof.h>\nint main(void) {{{prints}}}"
    with tempfile.TemporaryDirectory() as folder:
        probe = Path(folder, "probe")
        command = [*CC, "-I", INCLUDE, "-xc", "-", "-o", probe]
        subprocess.run(command, input=source, text=True, check=True)
        return dict(zip(expressions, map(int, subprocess.check_output([probe]).split())))


def place(struct, field):
    """A field's offset and size."""
    values = evaluate()
    return values[f"offsetof({struct}, {field})"], values[f"sizeof(({struct}){{0}}.{field})"]


def facts():
    """A line for each thing that a compiled program relies on. Sizes of structs may grow."""
    lines = [f"{name} = {evaluate()[name]}" for name in CONSTANTS]
    for struct, fields in STRUCTS.items():
        lines += [f"{struct}.{f} at {place(struct, f)[0]}: {kind}" for f, kind in fields.items()]
    return lines + [f"{name}({', '.join(f[1])}): {f[0]}" for name, f in FUNCTIONS.items()]


def frozen():
    return [line for line in FROZEN.read_text().splitlines() if not line.startswith("#")]


def not_yet_frozen():
    known = set(frozen())
    return [line for line in facts() if line not in known]


if __name__ == "__main__":
    new = not_yet_frozen()
    with FROZEN.open("a") as file:
        file.writelines(line + "\n" for line in new)
