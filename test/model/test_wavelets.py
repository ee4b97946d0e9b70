import numpy as np
import pytest
import pywt
import torch

from hfd_ros.model.wavelets import dwt, filter_bank, idwt

BASES = ["bior3.3", "haar", "db4", "sym4", "coif2"]


@pytest.mark.parametrize("basis", BASES)
def test_both_directions_agree_with_pywavelets(basis):
    image = torch.rand(1, 1, 24, 40, generator=torch.Generator().manual_seed(0))
    approximation, details = pywt.dwt2(image[0, 0].numpy(), basis, "periodization")
    bands = dwt(image, filter_bank(basis))
    np.testing.assert_allclose(bands[0], np.stack([approximation, *details]), atol=1e-5)
    np.testing.assert_allclose(idwt(bands, filter_bank(basis, synthesis=True)), image, atol=1e-5)


def test_gradients():
    image = torch.rand(1, 1, 8, 8, dtype=torch.float64, requires_grad=True)
    analysis, synthesis = filter_bank().double(), filter_bank(synthesis=True).double()
    assert torch.autograd.gradcheck(lambda x: idwt(dwt(x, analysis).square(), synthesis), image)
