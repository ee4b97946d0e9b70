import numpy as np
import pytest
import pywt
import torch
import torch.nn.functional as F

from hfd_ros.model.alwt import FIRST_LEVEL_COMPLEXITY, InverseAlwt, block_levels, cell_kernel


def coefficients_of(image, cell_px):
    """PyWavelets' transform, with each cell's coefficients as channels."""
    count = cell_px.bit_length() - 1
    approximation, *levels = pywt.wavedec2(image, "bior3.3", "periodization", count)
    channels = [torch.tensor(approximation)[None, None] / cell_px]
    for level, bands in enumerate(levels):
        channels.append(F.pixel_unshuffle(torch.tensor(np.stack(bands))[None], 2**level) / 2 ** (count - level))
    return torch.cat(channels, 1).float()


@pytest.mark.parametrize(("cell_px", "levels"), [(4, 2), (8, 3)])
def test_with_every_level_it_inverts_pywavelets(cell_px, levels):
    image = np.random.default_rng(0).random((96, 128))
    coefficients = coefficients_of(image, cell_px)
    cells = InverseAlwt(cell_px, levels)(coefficients, torch.ones_like(coefficients[:, :1]))
    inner = np.s_[2 * cell_px : -2 * cell_px, 2 * cell_px : -2 * cell_px]
    np.testing.assert_allclose(F.pixel_shuffle(cells, cell_px)[0, 0][inner], image[inner], atol=1e-4)


def test_the_level_follows_each_blocks_most_complex_cell():
    complexity = torch.zeros(1, 1, 4, 12)
    complexity[0, 0, 1, 2], complexity[0, 0, 3, 5], complexity[0, 0, 0, 11] = (
        FIRST_LEVEL_COMPLEXITY * factor for factor in (0.9, 2, 100)
    )
    assert block_levels(complexity, 2)[0, 0].tolist() == [[0] * 4 + [1] * 4 + [2] * 4] * 4


@pytest.mark.parametrize(("factor", "channels"), [(0, 1), (2, 4), (4, 16)])
def test_a_block_gets_only_the_details_of_its_levels(factor, channels):
    alwt, coefficients = InverseAlwt(4, 2), torch.rand(1, 16, 8, 8, generator=torch.Generator().manual_seed(0))
    complexity = torch.full((1, 1, 8, 8), factor * FIRST_LEVEL_COMPLEXITY)
    kept = coefficients * (torch.arange(16) < channels).view(1, 16, 1, 1)
    torch.testing.assert_close(alwt(coefficients, complexity), alwt(kept, torch.ones_like(complexity)))


@pytest.mark.parametrize("cell_px", [4, 8])
def test_plain_upsampling_keeps_planes(cell_px):
    centres = torch.arange(6.0) * cell_px + (cell_px - 1) / 2
    plane = F.conv2d((2 * centres + centres[:, None])[None, None], cell_kernel(cell_px, 0))
    pixels = torch.arange(cell_px, 5.0 * cell_px)
    torch.testing.assert_close(F.pixel_shuffle(plane, cell_px)[0, 0], 2 * pixels + pixels[:, None])
