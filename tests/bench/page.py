"""What the HTML page costs as its launches grow: page.py BUILD

It needs Chromium, and no GPU. The stand-ins supply the launches, with lines and ranges, and with
times that vary at random, as even ones would compress too well. Opening is timed in the page, from
the start of navigation to the frame after the timeline and the flame graph are drawn. The peak
memory is that of loading the report and making its page.
"""

import os
import random
import resource
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "python"))

import browser

import gpuprof

RUNS = 5
KERNELS = 50  # of a step, each with a line of its own
ZOOM = """(async () => {
  const began = performance.now();
  for (let step = 0; step < 10; step++) {
    document.querySelector("[data-do=in]").click();
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  }
  return (performance.now() - began) / 10;
})()"""


def capture(path, launches):
    import captures
    import cuda_driver as cuda

    captures.hide_driver()
    memory = cuda.Memory(4096)
    lines = "".join(f"cuda.launch('kernel_{each}', grid())\n" for each in range(KERNELS))
    step = compile(lines, "/home/user/project/models/transformer.py", "exec")
    names = {"cuda": cuda, "grid": lambda: random.randrange(1, 9)}
    with gpuprof.profile(max_launches=launches) as p:
        for _ in range(launches // KERNELS):
            with gpuprof.range("step"):
                memory.write(1)
                exec(step, names)
    assert len(p.report.launches) == launches
    p.report.save(path.with_suffix(".even"))
    _vary_times(path.with_suffix(".even"), path)


def _vary_times(source, target):
    """The stand-in's times follow from the grid. Each gets up to 2 µs more."""
    key = '"metrics":{"duration_ns":'
    with source.open() as lines, target.open("w") as out:
        for line in lines:
            before, found, after = line.partition(key)
            if found and '"cat":"kernel"' in before:
                number, _, rest = after.partition("}")
                line = f"{before}{key}{int(number) + random.randrange(2000)}}}{rest}"
            out.write(line)
    source.unlink()


def render(path, page):
    report = gpuprof.load(path)
    start = time.perf_counter()
    page.write_text(report.to_html())
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10
    return f"{seconds:.1f} s", f"{peak / 1e6:.0f} MB", f"{page.stat().st_size / 1e6:.1f} MB"


def open_in_new_browser(program, page):
    with browser.Browser(program) as tab:
        tab.open(page)
        return tab.value("performance.now()") / 1000, tab.value(ZOOM)


def in_new_process(work, *arguments):
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(work, *arguments).result()


def main(build):
    program = browser.find()
    if not program:
        print("The page is not measured: that needs Chromium.")
        return
    stand_ins = Path(build).resolve() / "tests" / "sim"
    os.environ["GPUPROF_LIBCUDA"] = str(stand_ins / "libcuda.so.1")
    os.environ["GPUPROF_LIBCUPTI"] = str(stand_ins / "libcupti.so")
    print(f"| launches | to_html | peak memory | file | opening, of {RUNS} | a step of zoom |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path, page = Path(folder, "report.json"), Path(folder, "report.html")
        for launches in (100_000, 1_000_000):
            in_new_process(capture, path, launches)
            figures = in_new_process(render, path, page)
            opening, zoom = zip(*(open_in_new_browser(program, page) for _ in range(RUNS)))
            spread = (
                f"{statistics.median(opening):.2f} s ({min(opening):.2f} to {max(opening):.2f})"
            )
            row = (f"{launches:,}", *figures, spread, f"{statistics.median(zoom):.0f} ms")
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
