"""Spectrograms in the shapes of Whisper and of music models, and plain transforms."""

import torch

from tests.bench.table import case


def frames(batch: int, samples: int, length: int, hop: int):
    def sample(draw):
        given = {"self": draw.tensor((batch, draw.size(samples))), "windowOptional": torch.hann_window(length)}
        sizes = {"nFft": length, "hopLength": hop, "winLength": length}
        return given | sizes | {"normalized": False, "onesided": True, "returnComplex": True}

    return sample


def stft(self, windowOptional, nFft, hopLength):
    return torch.stft(self, nFft, hopLength, window=windowOptional, center=False, return_complex=True)


case("Stft", "Whisper 30 s", frames(1, 480_000, 400, 160), peer=stft, dtypes=("f32",))
case("Stft", "8 clips by 2048", frames(8, 220_500, 2048, 512), peer=stft, dtypes=("f32",))
case(
    "Rfft1D",
    "1024 of 1024",
    lambda draw: {"self": draw.tensor((draw.size(1024), 1024)), "n": 1024, "dim": -1, "norm": 1},
    peer=lambda self: torch.fft.rfft(self),
    dtypes=("f32",),
)
