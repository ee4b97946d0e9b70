import numpy as np

from hfd_ros.geometry.visibility import drop_hidden


def test_a_wall_that_shows_through_a_box_is_dropped():
    grid = np.full((30, 30), 1 / 20, np.float32)
    grid[10:21:2, 8:22] = 1 / 5
    wanted = grid.copy()
    wanted[11:20:2, 9:21] = 0
    np.testing.assert_array_equal(drop_hidden(grid, 4), wanted)


def test_ground_and_the_background_beside_a_pole_stay():
    grid = np.repeat(np.linspace(1 / 200, 1 / 3, 30, dtype=np.float32)[:, None], 30, 1)
    grid[:20, 15] = 1 / 4
    np.testing.assert_array_equal(drop_hidden(grid, 4), grid)
