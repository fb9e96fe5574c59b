"""gpuprof.torch.annotate with real PyTorch, on the CPU. Each operator stands for a launch."""

import copy
import gc
import pickle
import threading
import weakref

import pytest

import gpuprof

torch = pytest.importorskip("torch")
checkpoint = pytest.importorskip("torch.utils.checkpoint").checkpoint
dispatch = pytest.importorskip("torch.utils._python_dispatch")
nn = torch.nn


class Ranges(dispatch.TorchDispatchMode):
    """Takes the library's place. As a context manager, it notes the ranges of each operator."""

    def __init__(self):
        super().__init__()
        self.open = []
        self.begun = []
        self.operators = []

    def begin(self, name):
        self.open.append(name)
        self.begun.append("/".join(self.open))
        return len(self.open)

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
    monkeypatch.setattr(gpuprof._capture.ranges, "open_range", ranges.begin)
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


def train(model):
    """The loss and every gradient."""
    model.zero_grad()
    x = torch.linspace(-1, 1, 12).reshape(3, 4).requires_grad_()
    loss = model(x.sigmoid())["out"][0].square().sum()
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


def test_copies_are_plain_models(ranges):
    model = Net()
    expected = train(model)
    with gpuprof.torch.annotate(model):
        data = pickle.dumps(model)
        assert b"gpuprof" not in data
        assert train(pickle.loads(data)) == train(copy.deepcopy(model)) == expected
    assert ranges.begun == []


def test_annotating_twice_is_once_and_removing_leaves_nothing(ranges):
    model = Block()
    with gpuprof.torch.annotate(model), gpuprof.torch.annotate(model):
        out = model(torch.ones(4))
    out.sum().backward()
    model(torch.ones(4))
    assert ranges.begun == ["Block", "Block/linear", "Block/relu"]
    assert not nn.modules.module._global_forward_hooks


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


@pytest.mark.filterwarnings("ignore:Using `torch.compile.module.` when there are global hooks")
def test_a_compiled_model_is_one_graph_in_one_range(ranges):
    model = Net()
    expected = train(model)
    compiled = torch.compile(model, backend="aot_eager", fullgraph=True)
    with gpuprof.torch.annotate(compiled):
        assert train(compiled) == expected
    assert ranges.begun == ["Net", "Net"]


@pytest.mark.filterwarnings("ignore:Using `torch.compile.module.` when there are global hooks")
def test_a_graph_break_does_no_harm(ranges):
    model = Net()
    model.blocks[0].relu.forward = torch.compiler.disable(torch.relu)
    expected = train(model)
    with gpuprof.torch.annotate(model):
        assert train(torch.compile(model, backend="aot_eager")) == expected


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
