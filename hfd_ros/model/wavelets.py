"""A differentiable 2-D wavelet transform, equal to PyWavelets' in its `periodization` mode."""

import pywt
import torch
import torch.nn.functional as F
from torch import Tensor

BASIS = "bior3.3"


def filter_bank(basis: str = BASIS, *, synthesis: bool = False) -> Tensor:
    """(4, 1, T, T) kernels for the bands: approximation, horizontal, vertical, diagonal."""
    wavelet = pywt.Wavelet(basis)
    # torch correlates where the transform convolves, so the analysis filters are reversed.
    pair = (wavelet.rec_lo, wavelet.rec_hi) if synthesis else (wavelet.dec_lo[::-1], wavelet.dec_hi[::-1])
    low, high = torch.tensor(pair)
    return torch.stack([torch.outer(down, across) for across in (low, high) for down in (low, high)])[:, None]


def dwt(image: Tensor, analysis: Tensor) -> Tensor:
    """(B, 1, H, W), with even sides, to its four bands (B, 4, H/2, W/2)."""
    reach = analysis.shape[-1] // 2 - 1
    return F.conv2d(F.pad(image, [reach] * 4, "circular"), analysis, stride=2)


def idwt(bands: Tensor, synthesis: Tensor) -> Tensor:
    """Four bands (B, 4, h, w) to the image (B, 1, 2h, 2w)."""
    taps = synthesis.shape[-1]
    wrap = taps // 4
    padded = F.pad(bands, [wrap] * 4, "circular")
    return F.conv_transpose2d(padded, synthesis, stride=2, padding=2 * wrap + taps // 2 - 1)
