"""What the GPU tests and the benchmark run under a profiler."""

import contextlib

import torch
import torch._dynamo  # an optimizer imports it, which would take seconds of a turn on the GPU


class Reference:
    """A training step of a transformer encoder: some 324 kernels. It is warm once it is made."""

    def __init__(self, mark=lambda name: contextlib.nullcontext(), layers=6):
        torch.manual_seed(0)
        layer = torch.nn.TransformerEncoderLayer(768, 12, dim_feedforward=3072, batch_first=True)
        self.model = torch.nn.TransformerEncoder(layer, layers).to("cuda", torch.bfloat16)
        self.optimizer = torch.optim.AdamW(self.model.parameters())
        self.batch = torch.randn(8, 512, 768, device="cuda", dtype=torch.bfloat16)
        self.mark = mark
        for _ in range(3):
            self.step()
        torch.cuda.synchronize()

    def step(self):
        self.optimizer.zero_grad()
        with self.mark("forward"):
            loss = self.model(self.batch).float().square().mean()
        with self.mark("backward"):
            loss.backward()
        with self.mark("optimizer"):
            self.optimizer.step()

    def forward_graph(self):
        with torch.no_grad():
            return graph_of(lambda: self.model(self.batch))


class LlamaToken:
    """One token of an 8-layer Llama for 4 sequences: some 400 kernels, most of under 2 us.

    With 20 layers it has a billion parameters.
    """

    def __init__(self, layers=8):
        import transformers

        torch.manual_seed(0)
        config = transformers.LlamaConfig(
            hidden_size=2048,
            intermediate_size=5632,
            num_hidden_layers=layers,
            num_attention_heads=32,
            num_key_value_heads=8,
        )
        with torch.device("cuda"):
            self.model = transformers.LlamaForCausalLM(config).to(torch.bfloat16).eval()
            self.cache = transformers.StaticCache(config, max_cache_len=512)
            self.token = torch.zeros(4, 1, dtype=torch.long)
            self.position = torch.tensor([256])
            self.mask = torch.zeros(4, 1, 1, 512, dtype=torch.bfloat16)
        self.step()

    @torch.no_grad()
    def step(self):
        # Newer caches count their tokens on the GPU, and would fill up over many replays.
        for layer in self.cache.layers:
            if torch.is_tensor(getattr(layer, "cumulative_length", None)):
                layer.cumulative_length.fill_(256)
        return self.model(
            self.token,
            attention_mask=self.mask,
            position_ids=self.position[None],
            cache_position=self.position,
            past_key_values=self.cache,
        ).logits


def graph_of(work):
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        work()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    graph.replay()
    torch.cuda.synchronize()
    return graph


def torch_kernels(work):
    """The name and nanoseconds of each kernel that torch.profiler sees, in the order they ran."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as session:
        work()
        torch.cuda.synchronize()
    events = [
        event
        for event in session.events()
        if event.device_type == torch.autograd.DeviceType.CUDA
        and not event.name.startswith(("Memcpy", "Memset"))
        and not event.is_user_annotation
    ]
    events.sort(key=lambda event: event.time_range.start)
    return [(event.name, event.device_time * 1000) for event in events]
