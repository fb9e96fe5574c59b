"""Filters as Nsight Compute spells them: kernel ids, its demangled names, and pasted ranges."""

import captures as c
import cuda_driver as cuda
import pytest
import variants

import gpuprof

TILE_48, TILE_64 = "_Z4tileILi48ELb1EEvv", "_Z4tileILi64ELb0EEvv"
HIDDEN = "_ZN12_GLOBAL__N_16hiddenEPKf"
LAUNCHES = ["add", TILE_48, "add", TILE_64, HIDDEN, "add", TILE_48, "add"]
DEMANGLED = {"kernel_name_base": "demangled"}
MODES = [variants.TRACE, variants.EXACT, variants.SAMPLED]

# Options, the launches that they select by position, and where the rest go.
IDS = [
    ({"kernel_id": ":::1"}, [1, 2, 5], {"over_kernel_limit": 5}),
    ({"kernel_id": ":::1", **DEMANGLED}, [1, 2, 4, 5], {"over_kernel_limit": 4}),
    ({"kernel_id": ":::1|3"}, [1, 2, 5, 6, 7], {"over_kernel_limit": 3}),
    ({"kernel_id": "::add:[24]"}, [3, 8], {"rejected_by_kernel": 4, "over_kernel_limit": 2}),
    ({"kernel_id": "::regex:^(?!add):"}, [2, 4, 5, 7], {"rejected_by_kernel": 4}),
    ({"kernel_id": "::regex:<unnamed>::h:1", **DEMANGLED}, [5], {"rejected_by_kernel": 7}),
    (
        {"kernel_id": ":::2|3", "launch_skip": 1, "launch_count": 2},
        [4, 6],
        {"over_kernel_limit": 4, "skipped": 1, "over_launch_count": 1},
    ),
    (
        {"kernel_id": ":::2", "kernels": "tile"},
        [4],
        {"rejected_by_kernel": 5, "over_kernel_limit": 2},
    ),
]


def eight_launches():
    c.launch_each(LAUNCHES)


@pytest.mark.parametrize("mode", MODES)
def test_a_kernel_id_selects_and_accounts(gpu, mode):
    def scenario():
        return [c.capture(eight_launches, **options, **mode) for options, _, _ in IDS]

    for report, (options, selected, rest) in zip(gpu.run(scenario), IDS):
        assert c.grids(report) == selected, options
        assert c.accounting(report) == {"measured": len(selected), **rest}, options


@pytest.mark.parametrize("mode", MODES)
def test_a_kernel_id_counts_in_each_stream_that_it_names(gpu, mode):
    def scenario():
        streams = [cuda.stream() for _ in range(3)]

        def work():
            for grid in range(1, 10):
                cuda.launch("k", grid, stream=streams[(grid - 1) % 3])
                cuda.synchronize()

        a, b, _ = (launch.stream for launch in c.capture(work).launches[:3])
        ids = f":{b}::", f":{b}::2", f":{a}|{b}:k:3", ":::2", ".*:::2", "9999:::"
        return [c.grids(c.capture(work, kernel_id=each, **mode)) for each in ids]

    assert gpu.run(scenario) == [[2, 5, 8], [5], [7, 8], [2], [2], []]


@pytest.mark.parametrize("mode", [variants.TRACE, variants.EXACT])
def test_a_failed_launch_is_no_invocation(gpu, mode):
    def scenario():
        def work():
            cuda.launch("k", 1)
            try:
                cuda.launch("k", 2, 4096)
            except cuda.Error:
                cuda.launch("k", 3)

        return c.capture(work, kernel_id="::k:2", **mode)

    assert c.grids(gpu.run(scenario)) == [3]


def test_the_nodes_of_a_graph_are_invocations(gpu):
    def scenario():
        def work():
            with cuda.Graph() as graph:
                c.launch_each("kk", stream=graph.stream)
            graph.launch()
            cuda.synchronize()
            cuda.launch("k", 3)

        return c.capture(work, kernel_id=":::2|3")

    assert c.grids(gpu.run(scenario)) == [2, 3]


def test_a_kernel_id_that_selects_nothing_is_explained(gpu):
    advice = {
        "::ad:2": 'Try kernel_id="::*ad*:2"',
        "::add:5": "Its other parts matched 4 launches.",
        ":9999:add:": "not in that context and stream",
    }

    def scenario():
        return [c.capture(eight_launches, kernel_id=each) for each in advice]

    for report, (given, text) in zip(gpu.run(scenario), advice.items()):
        (finding,) = report.findings
        assert finding.cause == "kernel_filter" and f'kernel_id="{given}"' in finding.message
        assert text in finding.evidence + finding.fix


@pytest.mark.parametrize(
    ("given", "text"),
    [
        ("::add", "too few parts"),
        ("::add:0", "count from 1"),
        ("::add:first", "matches no number"),
        (":(7::", "character 2. This \\( is never closed"),
        ("::regex:a[:1", "never closed"),
        (":::99999999999999999999999", "too large"),
    ],
)
def test_a_bad_kernel_id_is_refused(given, text):
    with pytest.raises(gpuprof.Error, match=text):
        gpuprof.Profiler(kernel_id=given)


def test_both_spellings_of_a_demangled_name_match(gpu):
    selections = {
        "void tile<(int)48, (bool)1>()": [2, 7],
        "void tile<48, true>()": [2, 7],
        "<unnamed>::hidden(const float *)": [5],
        r"regex:anonymous namespace|\(bool\)0": [4, 5],
        r"regex:^(?!.*\(int\)48).*tile": [4],
        r"regex:^(?!.*<48).*tile": [4],
        r"regex:^(?!add).*\(int\)64": [4],
    }

    def scenario():
        left = c.capture(eight_launches, exclude_kernels="*(int)*", **DEMANGLED)
        return left, [c.capture(eight_launches, kernels=each, **DEMANGLED) for each in selections]

    left, reports = gpu.run(scenario)
    assert c.grids(left) == [1, 3, 5, 6, 8]
    assert [c.grids(report) for report in reports] == list(selections.values())
    assert reports[0].kernels[0].demangled_name == "void tile<48, true>()"
