"""A training script that knows nothing of gpuprof: plain_training.py [VARIANT]

Steps 10 to 12 each have a batch of their own length, and lie between cudaProfilerStart and Stop.
"""

import sys

import torch

variant = sys.argv[1] if sys.argv[1:] else "uneven"
torch.manual_seed(0)
layer = torch.nn.TransformerEncoderLayer(768, 12, dim_feedforward=3072, batch_first=True)
model = torch.nn.TransformerEncoder(layer, 6).to("cuda", torch.bfloat16)
optimizer = torch.optim.AdamW(model.parameters())
update = torch.compile(optimizer.step, backend="eager") if variant == "compiled" else optimizer.step

if variant == "by_hand":
    import gpuprof

    by_hand = gpuprof.Profiler(output=sys.argv[2])
    begin, end = by_hand.start, by_hand.stop
else:
    begin, end = torch.cuda.profiler.start, torch.cuda.profiler.stop

for step in range(32):
    if step == 10:
        begin()
    length = 512 if variant == "even" else 256 + 8 * step
    torch.cuda.nvtx.range_push(f"batch {step}")
    optimizer.zero_grad()
    batch = torch.randn(8, length, 768, device="cuda", dtype=torch.bfloat16)
    model(batch).float().square().mean().backward()
    update()
    torch.cuda.nvtx.range_pop()
    if step == 12:
        end()
torch.cuda.synchronize()
