import numpy as np

from hfd_ros.backends.parallel_load import load_in_parallel
from hfd_ros.geometry.projection import list_returns
from hfd_ros.model.inputs import allocate, load


def test_threads_load_what_one_does_and_report_the_pixels_first(street):
    (rgb, sparse, _), _ = street(90, 150)
    wanted, got, early = allocate(96, 160, 4), allocate(96, 160, 4), []
    load(rgb, list_returns(sparse), wanted)
    load_in_parallel(rgb, list_returns(sparse), got, 0, lambda: early.extend([got.image.copy(), got.sparse.copy()]))
    for a, b in zip([*early, *got], [wanted.image, wanted.sparse, *wanted], strict=True):
        np.testing.assert_array_equal(a, b)
