"""gpuprof.torch.annotate with real PyTorch, on the CPU. Each operator stands for a launch."""

import contextlib
import copy
import gc
import pickle
import sys
import threading
import types
import weakref

import pytest

import gpuprof

torch = pytest.importorskip("torch")
checkpoint = pytest.importorskip("torch.utils.checkpoint").checkpoint
dispatch = pytest.importorskip("torch.utils._python_dispatch")
nn = torch.nn
BEFORE_2_5 = torch.__version__ < "2.5"
CALL_IMPL = vars(nn.Module)["_call_impl"]


class Ranges(dispatch.TorchDispatchMode):
    """Takes the library's place. As a context manager, it notes the ranges of each operator."""

    def __init__(self):
        super().__init__()
        self.open = []
        self.begun = []
        self.operators = []

    def begin(self, name, id_pointer):
        self.open.append(name.decode())
        self.begun.append("/".join(self.open))
        id_pointer._obj.value = len(self.open)

    def end(self, range_id):
        assert range_id == len(self.open)
        self.open.pop()

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        self.operators.append((operator.__name__.partition(".")[0], "/".join(self.open)))
        return operator(*args, **(kwargs or {}))

    def of(self, operator):
        return [path for name, path in self.operators if name == operator]


@pytest.fixture
def ranges(monkeypatch):
    ranges = Ranges()
    monkeypatch.setattr(gpuprof._capture.ranges, "_open", ranges.begin)
    monkeypatch.setattr(gpuprof._capture.ranges, "close_range", ranges.end)
    torch.manual_seed(0)
    yield ranges
    assert ranges.open == []


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(4, 4)
        self.relu = nn.ReLU(inplace=True)

    def forward(self, x):
        return self.relu(self.linear(x.sin())).tanh()


class Net(nn.Module):
    def __init__(self, reentrant=None):
        super().__init__()
        self.blocks = nn.ModuleList([Block(), Block()])
        self.reentrant = reentrant

    def forward(self, x):
        for block in self.blocks:
            if self.reentrant is None:
                x = block(x)
            else:
                x = checkpoint(block, x, use_reentrant=self.reentrant)
        return {"out": [x.exp()]}


def train(model, call=None):
    """The loss and every gradient."""
    model.zero_grad()
    x = torch.linspace(-1, 1, 12).reshape(3, 4).requires_grad_()
    loss = (model if call is None else call)(x.sigmoid())["out"][0].square().sum()
    loss.backward()
    return [loss.item(), x.grad.tolist(), *(each.grad.tolist() for each in model.parameters())]


def test_operators_belong_to_their_module_in_both_directions(ranges):
    model = Net()
    with gpuprof.torch.annotate(model), ranges:
        train(model)
    assert ranges.of("addmm") == ["Net/blocks.0/linear", "Net/blocks.1/linear"]
    assert ranges.of("exp") == ["Net"]
    assert ranges.of("mm") == ["Net/blocks.1/linear"] * 2 + ["Net/blocks.0/linear"] * 2
    assert ranges.of("threshold_backward") == ["Net/blocks.1/relu", "Net/blocks.0/relu"]
    assert ranges.of("tanh_backward") == ranges.of("cos") == ["Net/blocks.1", "Net/blocks.0"]
    assert ranges.of("sigmoid_backward") == [""]


@pytest.mark.parametrize("reentrant", [None, False, True])
def test_the_same_operators_give_the_same_results(ranges, reentrant):
    model = Net(reentrant)
    with Ranges() as plain:
        expected = train(model)
    with gpuprof.torch.annotate(model, "net"), ranges:
        assert train(model) == expected
    assert [name for name, _ in ranges.operators] == [name for name, _ in plain.operators]
    assert ranges.of("threshold_backward") == ["net/blocks.1/relu", "net/blocks.0/relu"]


def test_calls_count_modules_forward_and_runs_of_nodes_backward(ranges):
    model = Block()
    with gpuprof.torch.annotate(model):
        out = model(torch.ones(3, 4, requires_grad=True)).sum()
        assert ranges.begun == ["Block", "Block/linear", "Block/relu"]
        ranges.begun.clear()
        out.backward()
    assert ranges.begun.count("Block") == 4  # tanh, relu, linear and sin
    assert ranges.begun.count("Block/linear") == 1  # for both addmm and the weight's transpose


def test_a_range_inside_a_forward_nests_between_modules(ranges):
    model = Block()
    model.forward = gpuprof.range("mine")(model.forward)
    with gpuprof.torch.annotate(model), ranges:
        model(torch.ones(3, 4)).sum().backward()
    assert ranges.of("addmm") == ["Block/mine/linear"]
    assert ranges.of("mm") == ["Block/linear"]


class Branches(nn.Module):
    """Has two outputs, and keeps a third that only a child's output leads to."""

    def __init__(self):
        super().__init__()
        self.side = nn.Tanh()

    def forward(self, x):
        self.kept = self.side(x.sin())
        return x.cos(), x.sigmoid()


@pytest.mark.parametrize(("used", "operator"), [(0, "sin"), (1, "sigmoid_backward"), (2, "cos")])
def test_a_backward_from_any_one_result(ranges, used, operator):
    model = Branches()
    with gpuprof.torch.annotate(model):
        x = torch.ones(4, requires_grad=True).relu()
        loss = (*model(x), model.kept)[used].sum()
        with ranges:
            loss.backward()
    assert ranges.of(operator) == ["Branches"]
    assert ranges.of("threshold_backward") == [""]


def test_a_backward_that_enters_the_middle_of_a_run(ranges):
    model = Branches()

    def forward(x):
        shared = x.sin()
        model.side(shared.exp())
        return shared.tan()

    model.forward = forward
    with gpuprof.torch.annotate(model), ranges:
        model(torch.ones(4, requires_grad=True).relu()).sum().backward()
    assert ranges.of("cos") == ["Branches"]
    assert ranges.of("threshold_backward") == [""]


def test_work_between_two_calls_belongs_to_neither(ranges):
    model = Block()
    x = torch.ones(3, 4, requires_grad=True)
    with gpuprof.torch.annotate(model):
        loss = (model(x) + x.sigmoid() + model(model(x))).sum()
        for _ in range(2):
            with ranges:
                loss.backward(retain_graph=True)
    assert ranges.of("sigmoid_backward") == [""] * 2
    assert ranges.of("tanh_backward") == ranges.of("cos") == ["Block"] * 6


def test_a_backward_that_stops_inside_the_model(ranges):
    model = Net()
    with gpuprof.torch.annotate(model), ranges:
        loss = model(torch.ones(3, 4))["out"][0].sum()
        torch.autograd.grad(loss, model.blocks[1].linear.weight)
        assert ranges.open == []
    assert ranges.of("mm") == ["Net/blocks.1/linear"]


def test_calls_pass_through_the_frame_of_call_impl(ranges):
    model = nn.Identity()
    model.forward = lambda: sys._getframe(1).f_code
    with gpuprof.torch.annotate(model):
        assert model() is nn.Module._call_impl.__code__ is CALL_IMPL.__code__
    assert ranges.begun == ["Identity"]


def test_a_call_impl_of_one_module_is_respected(ranges):
    model = nn.Identity()
    with gpuprof.torch.annotate(model):
        model._call_impl = lambda name, call: name + call
        assert model(name=1, call=2) == 3
        del model._call_impl
        assert model(1) == 1
    assert ranges.begun == ["Identity"] * 2


def test_backward_on_another_thread(ranges):
    model = Net()
    with gpuprof.torch.annotate(model):
        loss = model(torch.ones(4))["out"][0].sum()
        ranges.begun.clear()
        thread = threading.Thread(target=loss.backward)
        thread.start()
        thread.join()
    assert "Net/blocks.0/linear" in ranges.begun


def test_the_fused_transformer_path_stays_on(ranges):
    model = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval()
    with gpuprof.torch.annotate(model), torch.inference_mode():
        model(torch.ones(1, 3, 8))
    assert ranges.begun == ["TransformerEncoderLayer"]


@pytest.mark.parametrize("kind", [ValueError, KeyboardInterrupt])
def test_an_exception_in_forward_leaves_no_range_open(ranges, kind):
    def fail(*_):
        raise kind

    model = Net()
    with gpuprof.torch.annotate(model):
        with model.blocks[1].linear.register_forward_pre_hook(fail), pytest.raises(kind):
            train(model)
        assert ranges.open == []
        with ranges:
            train(model)
    assert ranges.of("addmm") == ["Net/blocks.0/linear", "Net/blocks.1/linear"]


def test_an_exception_in_backward_leaves_no_range_open(ranges):
    model = Net()
    with gpuprof.torch.annotate(model):
        out = model(torch.ones(4))["out"][0]
        out.detach().zero_()
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            out.sum().backward()
        assert ranges.open == []


def test_a_failed_backward_may_end_on_another_thread(ranges, monkeypatch):
    """On a GPU, the thread that ran the nodes need not be the one that drops the callbacks."""
    callbacks = []
    engine = torch.autograd.Variable._execution_engine
    stand_in = types.SimpleNamespace(
        run_backward=engine.run_backward, queue_callback=callbacks.append
    )
    monkeypatch.setattr(torch.autograd.Variable, "_execution_engine", stand_in)
    model = Net()
    with gpuprof.torch.annotate(model):
        out = model(torch.ones(4))["out"][0]
        out.detach().zero_()
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            out.sum().backward()
        thread = threading.Thread(target=callbacks.clear)
        thread.start()
        thread.join()
        assert ranges.open == []


def test_copies_are_plain_models(ranges):
    model = Net()
    expected = train(model)
    with gpuprof.torch.annotate(model):
        data = pickle.dumps(model)
        assert b"gpuprof" not in data
        assert train(pickle.loads(data)) == train(copy.deepcopy(model)) == expected
    assert ranges.begun == []


def test_copies_that_bypass_getstate_are_plain_too(ranges):
    model = nn.LSTM(4, 4)
    with gpuprof.torch.annotate(model):
        assert b"gpuprof" not in pickle.dumps(model)
        copy.deepcopy(model)(torch.ones(1, 4))
    assert ranges.begun == []


def test_annotating_twice_is_once_and_removing_leaves_nothing(ranges):
    model = Block()
    with gpuprof.torch.annotate(model), gpuprof.torch.annotate(model):
        out = model(torch.ones(4))
    out.sum().backward()
    model(torch.ones(4))
    assert ranges.begun == ["Block", "Block/linear", "Block/relu"]
    assert vars(nn.Module)["_call_impl"] is CALL_IMPL


def test_neither_model_nor_activations_are_kept_alive(ranges):
    model = Block()
    with gpuprof.torch.annotate(model):
        gc.disable()
        try:
            x = torch.ones(4, requires_grad=True)
            alive = [weakref.ref(x), weakref.ref(model)]
            model(x).sum().backward()
            del x, model
            assert [each() for each in alive] == [None, None]
        finally:
            gc.enable()


def test_an_annotation_ends_with_its_model():
    model = Block()
    gpuprof.torch.annotate(model)
    del model
    assert vars(nn.Module)["_call_impl"] is CALL_IMPL


def test_a_compiled_model_is_one_graph_in_one_range(ranges):
    model = Net()
    expected = train(model)
    compiled = torch.compile(model, backend="aot_eager", fullgraph=True)
    with gpuprof.torch.annotate(compiled):
        assert train(compiled) == expected
    assert ranges.begun == ["Net", "Net"]


def test_a_graph_break_does_no_harm(ranges):
    model = Net()
    model.blocks[0].relu.forward = torch.compiler.disable(torch.relu)
    expected = train(model)
    with gpuprof.torch.annotate(model):
        assert train(torch.compile(model, backend="aot_eager")) == expected


class OwnCall(Block):
    def __call__(self, x):
        return super().__call__(x)


def net_with(feature):
    """But for "nothing", each feature has Dynamo trace or run PyTorch's code for a module call."""
    model = Net()
    if feature == "hook":
        model.blocks[0].register_forward_hook(lambda module, inputs, output: output + 1)
    elif feature == "own_call":
        model.blocks[0] = OwnCall()
    elif feature == "graph_break":
        model.blocks[0].relu.forward = torch.compiler.disable(torch.relu)
    return model


def compile_as(way, model, backend):
    """What to annotate, and what to call."""
    if way == "function":
        return model, torch.compile(lambda x: model(x), backend=backend)
    if way in ("wrapper", "wrapped"):
        wrapper = torch.compile(model, backend=backend)
        return wrapper if way == "wrapper" else model, wrapper
    if way == "method":
        model.compile(backend=backend)
    else:
        model.blocks[0] = torch.compile(model.blocks[0], backend=backend)
        model.blocks[1].compile(backend=backend)
    return model, model


@pytest.mark.parametrize("annotated_first", [False, True])
@pytest.mark.parametrize("feature", ["nothing", "hook", "own_call", "graph_break"])
@pytest.mark.parametrize("way", ["wrapper", "wrapped", "method", "submodules", "function"])
def test_nothing_is_compiled_again(ranges, way, feature, annotated_first):
    if (way, feature, annotated_first) == ("submodules", "own_call", True) and BEFORE_2_5:
        pytest.skip("Dynamo splits the graph where it meets the descriptor, before PyTorch 2.5")

    def run(*annotated_steps):
        """After each step: its results, and how many frames and graphs have been compiled."""
        torch._dynamo.reset()
        torch._dynamo.utils.counters.clear()
        torch.manual_seed(0)
        backend = pytest.importorskip("torch._dynamo.testing").CompileCounter()
        model, call = compile_as(way, net_with(feature), backend)
        for annotated in annotated_steps:
            with gpuprof.torch.annotate(model) if annotated else contextlib.nullcontext():
                results = train(model, call)
            yield results, torch._dynamo.utils.counters["frames"]["total"], backend.frame_count

    [plain] = run(False)
    assert plain[2] > 0
    assert list(run(annotated_first, not annotated_first, annotated_first)) == [plain] * 3


def test_compiling_while_annotated_leaves_nothing_behind(ranges):
    torch._dynamo.reset()
    model = net_with("hook")
    with gpuprof.torch.annotate(model):
        model.compile(backend="aot_eager", fullgraph=True)
        expected = train(model)
    with torch._dynamo.config.patch(error_on_recompile=True):
        assert train(model) == expected
    assert ranges.begun == []


def test_modules_around_a_compiled_one_keep_their_ranges(ranges):
    model = Net()
    model.blocks[0] = torch.compile(model.blocks[0], backend="aot_eager")
    with gpuprof.torch.annotate(model):
        train(model)
    inside = {"Net/blocks.1/linear", "Net/blocks.1/relu"}
    assert set(ranges.begun) == {"Net", "Net/blocks.0", "Net/blocks.1", *inside}


def test_a_backward_from_compiled_code_compiles_no_hook(ranges):
    torch._dynamo.reset()
    model = Block()
    backward = torch.compile(lambda out: out.sum().backward(), backend="eager")
    backward(model(torch.ones(4)))
    frames = torch._dynamo.utils.counters["frames"]["total"]
    with gpuprof.torch.annotate(model):
        backward(model(torch.ones(4)))
    assert torch._dynamo.utils.counters["frames"]["total"] == frames


def test_gpuprof_range_does_not_split_a_graph():
    @torch.compile(backend="eager", fullgraph=True)
    def double(x):
        with gpuprof.range("double"):
            return 2 * x

    assert double(torch.ones(1)).item() == 2


def test_a_hugging_face_model(ranges):
    transformers = pytest.importorskip("transformers")
    config = transformers.GPT2Config(n_layer=2, n_head=2, n_embd=8, vocab_size=16)
    model = transformers.GPT2LMHeadModel(config).eval()
    tokens = torch.arange(6)[None]
    expected = model(tokens, labels=tokens)
    with gpuprof.torch.annotate(model, "gpt"), ranges:
        output = model(tokens, labels=tokens)
        output.loss.backward()
    assert type(output) is type(expected)
    assert torch.equal(output.logits, expected.logits)
    assert "gpt/transformer/h.1/ln_2" in ranges.of("native_layer_norm_backward")


def test_only_a_module_can_be_annotated():
    with pytest.raises(TypeError, match="got a function"):
        gpuprof.torch.annotate(train)


def test_a_report_reads_by_layer(gpu):
    process = gpu.script("""
        import cuda_driver, gpuprof, torch

        class Launch(torch.autograd.Function):
            forward = staticmethod(lambda context, x: cuda_driver.launch("ahead") or x.clone())
            backward = staticmethod(lambda context, grad: cuda_driver.launch("back") or grad)

        model = torch.nn.Sequential(torch.nn.Identity())
        model[0].forward = Launch.apply
        with gpuprof.torch.annotate(model), gpuprof.profile() as p:
            out = model(torch.ones((), requires_grad=True))
            with gpuprof.range("backward"):
                out.backward()
        print(*(f"{row.range}:{row.name}" for row in p.report.launches))
    """)
    assert process.stdout == "Sequential/0:ahead backward/Sequential/0:back\n", process.stderr
