"""Saves reports of a Llama with grouped attention, eager and as a graph: llama_token.py FOLDER"""

import sys
from pathlib import Path

import torch
import transformers.models.llama.modeling_llama as llama
import workloads

import gpuprof

config = llama.LlamaConfig(
    hidden_size=2048,
    intermediate_size=5632,
    num_hidden_layers=4,
    num_attention_heads=32,
    num_key_value_heads=8,
    attn_implementation="eager",
)
with torch.device("cuda"):
    model = llama.LlamaForCausalLM(config).to(torch.bfloat16).eval()
    tokens = torch.zeros(8, 128, dtype=torch.long)
    mask = torch.zeros(8, 1, 128, 128, dtype=torch.bfloat16)


@torch.no_grad()
def forward():
    with gpuprof.range("model"):
        return model(tokens, attention_mask=mask, use_cache=False).logits


def save(name, work, **options):
    work()
    torch.cuda.synchronize()
    with gpuprof.profile(**options) as p:
        for _ in range(3):
            work()
    p.report.save(Path(sys.argv[1]) / f"{name}.json")


save("eager", forward)
save("shapes", forward, origins="shapes")
with gpuprof.watch_graphs():
    graph = workloads.graph_of(forward)
save("graph", graph.replay, nvtx_include="model/")
save("sampled", graph.replay, mode="sampled")
save("exact", forward, metrics="overview", launch_count=60)
save("unwatched", workloads.graph_of(forward).replay)
