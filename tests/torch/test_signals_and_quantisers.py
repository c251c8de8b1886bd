"""Fourier transforms and quantisers."""

import pytest
import torch
import torch_npu


@pytest.mark.parametrize("n_fft, options", [(400, {"hop_length": 160}), (53, {"normalized": True, "onesided": False})])
def test_stft(n_fft, options):
    x, window = torch.randn(2, 3000), torch.hann_window(n_fft)
    got = torch.stft(x.npu(), n_fft, window=window.npu(), return_complex=True, **options)
    expected = torch.stft(x, n_fft, window=window, return_complex=True, **options)
    torch.testing.assert_close(got.cpu(), expected, rtol=0, atol=1e-4)


def test_rfft():
    x = torch.randn(3, 50, 4)
    torch.testing.assert_close(torch.fft.rfft(x.npu(), 60, 1, "ortho").cpu(), torch.fft.rfft(x, 60, 1, "ortho"))


def test_pytorchs_quantisers():
    x, scales, zeros = 9 * torch.randn(4, 16), 2.0 ** -torch.arange(4), torch.arange(4).int()
    for quantise in (
        lambda x, scales, zeros: torch.quantize_per_tensor(x, 0.25, 3, torch.qint8).int_repr(),
        lambda x, scales, zeros: torch.quantize_per_channel(x, scales, zeros, 0, torch.quint8).int_repr(),
        lambda x, scales, zeros: torch.fake_quantize_per_channel_affine(x, scales, zeros, 0, -20, 20),
        lambda x, scales, zeros: torch.fake_quantize_per_tensor_affine(x, scales[2:3], zeros[2:3], -20, 20),
    ):
        assert torch.equal(quantise(x.npu(), scales.npu(), zeros.npu()).cpu(), quantise(x, scales, zeros))


@pytest.mark.parametrize("dtype, highest", [(torch.qint8, 127), (torch.quint4x2, 7)])
def test_fixed_scales_there_and_back(dtype, highest):
    x, scales = torch.randn(4, 16), torch.full((16,), 8.0).npu()
    levels = torch_npu.npu_quantize(x.npu(), scales, None, dtype, -1, False)
    got = torch_npu.npu_anti_quant(levels, 1 / scales, dst_dtype=torch.float16)
    assert torch.equal(got.cpu().float(), (8 * x).round().clamp(-highest - 1, highest) / 8)


def test_dynamic_scales(chip):
    x = torch.randn(4, 32).half()
    for mode, dim in [("pertoken", 1), ("perchannel", 0)][: 2 if chip == "950" else 1]:
        levels, scales = torch_npu.npu_dynamic_quant(x.npu(), quant_mode=mode)
        torch.testing.assert_close(scales.cpu(), x.float().abs().amax(dim) / 127)
        assert torch.equal(levels.cpu().float(), (x.float() / scales.cpu().unsqueeze(dim)).round())
    levels, scales, offsets = (it.cpu().float() for it in torch_npu.npu_dynamic_quant_asymmetric(x.npu()))
    assert ((levels - offsets[:, None]) * scales[:, None] - x).abs().max() <= 0.501 * scales.max()
