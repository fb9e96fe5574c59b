"""Source mode beside the other modes, filters, threads and graphs."""

import pytest

pytestmark = pytest.mark.usefixtures("needs_torch")


def test_every_mode_in_turn_gives_data_and_spares_a_live_graph(run_planted, cupti_version):
    found = run_planted("""
        import json, torch, gpuprof, planted, workloads

        reference = workloads.Reference(layers=1)
        x = torch.randn(512, 512, device="cuda")
        y = torch.empty_like(x)

        def node():
            planted.launch("chase")
            y.copy_((x @ x).sin())

        def work():
            y.zero_()
            reference.step()
            planted.launch("strided", times=3)
            graph.replay()
            assert torch.equal(y, wanted)

        with gpuprof.watch_graphs():
            graph = workloads.graph_of(node)
        wanted = y.clone()
        found = []
        for mode in "source", "exact", "source", "sampled", "counts", "source", "trace", "source":
            options = {"source_counts": True} if mode == "counts" else {"mode": mode}
            if mode in ("exact", "sampled"):
                options["metrics"] = "dram_read_bytes"
            with gpuprof.profile(**options) as p:
                work()
            work()
            report = p.report
            if report.capture.mode == "source":
                timed = [each for each in report.kernels if (each.duration_ns or 0) > 20_000]
                found.append([
                    mode,
                    all(each.source[0].samples for each in timed) and len(timed) >= 5,
                    all(
                        planted.place(planted.kernel_of(report, name).source[0])
                        == planted.marked("planted: " + name)
                        for name in ("strided", "chase")
                    ),
                    bool(planted.kernel_of(report, "strided").source[0].excess_sectors),
                ])
            else:
                found.append([report.capture.mode, all(report.totals.values())])
            print(mode, report.capture.duration_ns, *report.findings, sep="\\n")
        print(json.dumps(found))
    """)
    source = ["source", True, True, False]
    has_counts = cupti_version < (13, 5)
    assert found == [
        *(source, ["exact", True], source, ["sampled", True]),
        *(["counts", True, True, has_counts], source, ["trace", True], source),
    ]


def test_filters_and_snapshots_keep_samples_apart(run_planted):
    found = run_planted("""
        import json, torch, gpuprof, planted, workloads

        def samples(report):
            return sum(line.samples for line in planted.kernel_of(report, "strided").source)

        def work():
            for _ in range(2):
                planted.launch("strided", 2, times=3)
                graph.replay()
                with gpuprof.range("inner"):
                    planted.launch("strided", 2)
                    planted.launch("chase")

        def capture(**options):
            with gpuprof.profile(mode="source", **options) as p:
                work()
            return samples(p.report) / planted.kernel_of(p.report, "strided").launches

        graph = workloads.graph_of(lambda: planted.launch("strided", 2, times=2))
        work()
        found = [capture(), capture(nvtx_include="inner/"), capture(launch_skip=1, launch_count=2)]
        with gpuprof.profile(mode="source", exclude_kernels="chase") as p:
            for _ in range(2):
                work()
                torch.cuda.synchronize()
                found.append(samples(p.snapshot(since_last=True)) / 12)
        assert p.report.pc_sampling[0].unselected and len(p.report.kernels) == 1
        print(json.dumps([*found, samples(p.report) / 24]))
    """)
    assert found == pytest.approx([found[0]] * 6, rel=0.1)


def test_threads_go_on_launching_while_the_sampler_starts_and_stops(run_planted):
    found = run_planted(
        """
        import json, threading, torch, gpuprof, planted

        def count():
            with torch.cuda.stream(torch.cuda.Stream()):
                total, turns = torch.zeros(1, device="cuda"), 0
                while not is_over:
                    total += 1
                    turns += 1
                results.append(total.item() == turns)

        planted.launch("strided")
        is_over, results, found = False, [], []
        threads = [threading.Thread(target=count) for _ in range(3)]
        for thread in threads:
            thread.start()
        for options in {}, {"nvtx_include": "a/", "range_scope": "thread"}, {"source_counts": True}:
            with gpuprof.profile(mode="source", **options) as p:
                for _ in range(10):
                    planted.launch("strided")
                    with gpuprof.range("a"):
                        planted.launch("strided")
                    p.snapshot()
            found.append(planted.kernel_of(p.report, "strided").source[0].samples)
            print(*p.report.findings, sep="\\n")
        is_over = True
        for thread in threads:
            thread.join()
        print(json.dumps([found, results]))
        """,
        timeout=60,
    )
    assert all(found[0]) and found[1] == [True] * 3


def test_a_stream_capture_and_a_kernel_that_stays_are_not_harmed(run_planted):
    found = run_planted(
        """
        import json, torch, gpuprof, planted

        def causes(report):
            print(*report.findings, sep="\\n")
            return [finding.cause for finding in report.findings]

        planted.launch("strided")
        x, side, found = torch.zeros(1, device="cuda"), torch.cuda.Stream(), {}
        planted.library().begin_staying(side.cuda_stream)
        planted.library().end_staying()
        with gpuprof.profile(mode="source", kernels="strided", max_wait="200ms") as p:
            planted.launch("strided", times=3)
            planted.library().begin_staying(side.cuda_stream)
        found["left running"] = [causes(p.report), side.query()]
        planted.library().end_staying()
        with gpuprof.profile() as p:
            x += 1
        found["traced after it"] = p.report.accounting.measured

        graphs = [torch.cuda.CUDAGraph() for _ in range(3)]
        with torch.cuda.graph(graphs[0]), gpuprof.profile(mode="source"):
            x += 1
        with gpuprof.profile(source_counts=True):
            planted.launch("strided", times=2)
            with torch.cuda.graph(graphs[1]):
                x += 1
            graphs[1].replay()
        profiler = gpuprof.Profiler(mode="source")
        profiler.start()
        planted.launch("strided")
        with torch.cuda.graph(graphs[2]):
            x += 1
            found["stopped in a recording"] = causes(profiler.stop())
        with gpuprof.profile(mode="source") as p:
            planted.launch("strided")
            for graph in graphs:
                graph.replay()
        found["afterwards"] = [x.item(), bool(planted.kernel_of(p.report, "strided").source)]
        print(json.dumps(found))
        """,
        timeout=60,
    )
    assert "device_busy" in found["left running"][0] and not found["left running"][1]
    assert found["traced after it"] == 1
    assert "device_busy" in found["stopped in a recording"]
    assert found["afterwards"] == [5, True]


def test_an_overflow_is_counted_and_sampling_goes_on(run_planted):
    found = run_planted("""
        import json, time, torch, gpuprof, planted

        planted.launch("chase")
        with gpuprof.profile(mode="source", sample_interval="1us") as p:
            until = time.monotonic() + 1.5
            while time.monotonic() < until:
                planted.launch("strided", 2, times=20)
                torch.cuda.synchronize()
            planted.launch("chase", 2)
        (sampling,) = p.report.pc_sampling
        print(sampling)
        print(json.dumps([
            [sampling.overflows, sampling.interval_cycles],
            [finding.cause for finding in p.report.findings],
            [bool(kernel.source) for kernel in p.report.kernels],
        ]))
    """)
    assert found == [[1, 1 << 14], ["records_lost"], [True, True]]
