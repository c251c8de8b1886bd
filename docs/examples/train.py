"""Trains a small transformer to reverse sequences, on the NPU. Run it with: opapi run -- python train.py"""

import torch
from torch import nn

DEVICE, SYMBOLS, LENGTH, WIDTH = "npu", 16, 8, 64


class Reverser(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.symbols = nn.Embedding(SYMBOLS, WIDTH)
        self.places = nn.Parameter(torch.randn(LENGTH, WIDTH))
        self.layer = nn.TransformerEncoderLayer(WIDTH, nhead=4, dim_feedforward=128, batch_first=True)
        self.head = nn.Linear(WIDTH, SYMBOLS)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.head(self.layer(self.symbols(tokens) + self.places))
        return logits


torch.manual_seed(0)
model = Reverser().to(DEVICE)
optimiser = torch.optim.AdamW(model.parameters(), lr=3e-3)
for step in range(151):
    tokens = torch.randint(SYMBOLS, (32, LENGTH), device=DEVICE)
    loss = nn.functional.cross_entropy(model(tokens).flatten(0, 1), tokens.flip(1).flatten())
    optimiser.zero_grad()
    torch.autograd.backward(loss)
    optimiser.step()
    if step % 50 == 0:
        print(f"step {step:3}: loss {loss.item():.3f}")

print(model.eval()(torch.arange(LENGTH, device=DEVICE)[None]).argmax(-1)[0].tolist())
