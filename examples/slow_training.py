"""Trains a small vision transformer with four common faults. It knows nothing of gpuprof.

gpuprof analyze slow_training.py [workers] [later] [tf32] [pinned]

Each word repairs one fault.
"""

import sys

import torch

REPAIRS = set(sys.argv[1:])


class Images(torch.utils.data.Dataset):
    def __len__(self):
        return 4096

    def __getitem__(self, index):
        return torch.rand(3, 224, 224), index % 10


def main():
    torch.set_float32_matmul_precision("high" if "tf32" in REPAIRS else "highest")
    patches = torch.nn.Conv2d(3, 768, kernel_size=16, stride=16).cuda()
    layer = torch.nn.TransformerEncoderLayer(768, 12, 3072, dropout=0, batch_first=True)
    encoder = torch.nn.TransformerEncoder(layer, num_layers=2).cuda()
    optimizer = torch.optim.AdamW([*patches.parameters(), *encoder.parameters()], fused=True)
    loader = torch.utils.data.DataLoader(
        Images(),
        batch_size=64,
        num_workers=12 if "workers" in REPAIRS else 0,
        pin_memory="pinned" in REPAIRS,
    )

    losses = []
    for batch in loader:
        images, labels = (each.to("cuda", non_blocking="pinned" in REPAIRS) for each in batch)
        tokens = patches(images).flatten(2).mT
        logits = encoder(tokens).mean(1)
        loss = torch.nn.functional.cross_entropy(logits, labels)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.detach() if "later" in REPAIRS else loss.item())


if __name__ == "__main__":
    main()
