"""Analyzes one token of a Llama of a billion parameters: eagerly, and then as a CUDA graph.

python llm_token.py [FOLDER]

The weights are random, which changes no time. With a folder, it saves both reports there.
"""

import sys
from pathlib import Path

import torch
import transformers

import gpuprof

SEQUENCES, CONTEXT = 8, 1024


def make_step():
    config = transformers.LlamaConfig(
        hidden_size=2048,
        intermediate_size=5632,
        num_hidden_layers=20,
        num_attention_heads=32,
        num_key_value_heads=8,
    )
    with torch.device("cuda"):
        model = transformers.LlamaForCausalLM(config).to(torch.bfloat16).eval()
        cache = transformers.StaticCache(config, max_cache_len=CONTEXT)
        token = torch.zeros(SEQUENCES, 1, dtype=torch.long)
        place = torch.tensor([CONTEXT // 2])
        mask = torch.zeros(SEQUENCES, 1, 1, CONTEXT, dtype=torch.bfloat16)

    @torch.no_grad()
    def step():
        model(token, mask, position_ids=place[None], past_key_values=cache, cache_position=place)

    return step


def record(step):
    graph = torch.cuda.CUDAGraph()
    with gpuprof.watch_graphs(origins="shapes"), torch.cuda.graph(graph):
        step()
    return graph


def show(name, report):
    print(f"{name}:\n{report}\n")
    if len(sys.argv) > 1:
        report.save(Path(sys.argv[1]) / f"{name}.json")


def main():
    step = make_step()
    show("eager", gpuprof.analyze(step))
    show("graph", gpuprof.analyze(record(step).replay))


if __name__ == "__main__":
    main()
