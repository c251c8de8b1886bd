"""Fourier transforms, against PyTorch's."""

import torch

from tests.conformance import Draw, refusal, row

# Even and odd, of each radix, and with large prime factors.
LENGTHS = (16, 1, 2, 7, 15, 22, 31, 64, 84, 400, 53 * 2)


def stft_samples(draw: Draw):
    pick = draw.random
    cases = [(n, pick.randint(1, n + 2), pick.choice([1, 3, 18, 37]), pick.choice([(), (1,), (3,)])) for n in LENGTHS]
    cases = [(16, 4, 5, (2,)), *cases, (12, 5, 2, (21,)), (8, 2, 3, (0,))]
    for index, (n, hop, frames, batch) in enumerate(cases + [(512, 128, 150, (2,))] * draw.large):
        width = pick.randint(1, n) if index % 3 == 2 else n
        yield {
            "self": draw.tensor((*batch, n + hop * (frames - 1) + pick.randrange(hop))),
            "windowOptional": draw.tensor((width,)) if index % 4 != 1 else None,
            "nFft": n,
            "hopLength": hop,
            "winLength": width,
            "normalized": index % 5 == 3,
            "onesided": not draw.dtype.is_complex and (index == 0 or pick.random() < 0.6),
            "returnComplex": index % 2 == 0,
        }


def stft(self, windowOptional, nFft, hopLength, winLength, normalized, onesided, returnComplex):
    window = torch.ones(winLength) if windowOptional is None else windowOptional
    signals = self if self.numel() else self.new_zeros(1, self.shape[1])
    bins = torch.stft(signals, nFft, hopLength, winLength, window, False, "constant", normalized, onesided, True)
    bins = bins if self.numel() else bins[:0]
    return bins if returnComplex else torch.view_as_real(bins)


def stft_terms(self, windowOptional, returnComplex, **options):
    window = None if windowOptional is None else windowOptional.abs()
    first = stft(self.abs(), window, returnComplex=True, **options)[..., :1, :].abs()
    return first if returnComplex else first[..., None]


row(
    "Stft",
    samples=stft_samples,
    reference=stft,
    magnitude=stft_terms,
    errors=[
        refusal(("nFft", "got 99"), nFft=99),
        refusal(("nFft", "got 0"), nFft=0),
        refusal(("hopLength", "got 0"), hopLength=0),
        refusal(("winLength", "got 17"), winLength=17),
        refusal(("windowOptional", "shape"), winLength=8),
        refusal(("out", "shape"), hopLength=1),
        refusal(("out", "dtype"), returnComplex=False),
        refusal("onesided", self=torch.ones(2, 32, dtype=torch.complex64)),
    ],
)


def rfft_samples(draw: Draw):
    for n in LENGTHS:
        shape = [draw.random.randint(1, 5) for _ in range(draw.random.randint(1, 4))]
        dim = draw.random.randrange(-len(shape), len(shape))
        shape[dim] = max(n + draw.random.choice([-3, 0, 4]), 1)
        yield {"self": draw.tensor(shape), "n": n, "dim": dim, "norm": draw.random.randint(1, 3)}
    yield {"self": draw.tensor((40, 30)), "n": -1, "dim": 1, "norm": 1}
    for n in (1 << 18, 10007) if draw.large else ():
        yield {"self": draw.terms((n,)), "n": n, "dim": 0, "norm": 3}


def rfft(self, n, dim, norm):
    return torch.view_as_real(
        torch.fft.rfft(self, None if n == -1 else n, dim, ("backward", "forward", "ortho")[norm - 1])
    )


def rfft_terms(self, n, dim, norm):
    return rfft(self.abs(), n, dim, norm)[..., 0].narrow(dim, 0, 1)[..., None]


row(
    "Rfft1D",
    samples=rfft_samples,
    reference=rfft,
    magnitude=rfft_terms,
    errors=[
        refusal(("n must", "got 0"), n=0),
        refusal(("n must", "262144"), n=2**18 + 1),
        refusal(("norm", "got 4"), norm=4),
        refusal("dim", dim=7),
        refusal(("out", "shape"), n=100),
    ],
)
