import pytest

from hfd_ros.rig.pairing import EveryImagePairer, NearestImagePairer, Stamped

MS = 1_000_000
IMAGES_MS = [round(index * 100 / 3) for index in range(60)]


def camera_rate(movable):
    return lambda skew_ns, on_pair: EveryImagePairer(skew_ns, 300 * MS, lambda image, sweep: movable, on_pair)


@pytest.fixture(params=["bag", "camera", pytest.param("approximate", marks=pytest.mark.full_ros)])
def nearest(request):
    if request.param != "approximate":
        return NearestImagePairer if request.param == "bag" else camera_rate(movable=False)
    from hfd_ros.nodes.approximate import ApproximatePairer

    return ApproximatePairer


def play(kind, images_ms, sweeps_ms, sweep_delay_ms=0, limit_ms=60, laps=1):
    """The (image, sweep) stamps that pair, when each sweep arrives this long after its stamp."""
    pairs = []
    pairer = kind(limit_ms * MS, lambda image, sweep: pairs.append((image.content, sweep.content)))
    arrivals = [(ms, ms, pairer.add_image) for ms in images_ms]
    arrivals += [(ms + sweep_delay_ms, ms, pairer.add_sweep) for ms in sweeps_ms]
    for _, stamp_ms, add in sorted(arrivals, key=lambda arrival: arrival[0]) * laps:
        add(Stamped(stamp_ms * MS, "frame", stamp_ms))
    return pairs


@pytest.mark.parametrize("sweep_delay_ms", [-80, 0, 150])
@pytest.mark.parametrize("phase_ms", [0, 10, 25])
def test_each_sweep_gets_its_nearest_image(nearest, sweep_delay_ms, phase_ms):
    sweeps_ms = range(200 + phase_ms, 1900, 100)
    expected = [(min(IMAGES_MS, key=lambda ms: abs(ms - sweep_ms)), sweep_ms) for sweep_ms in sweeps_ms]
    assert play(nearest, IMAGES_MS, sweeps_ms, sweep_delay_ms) == expected


def test_lost_messages_cause_no_wrong_pairs(nearest):
    stamps_ms = range(0, 2000, 100)
    pairs = play(nearest, [ms for ms in stamps_ms if ms != 500], [ms for ms in stamps_ms if ms % 400])
    assert pairs == [(ms, ms) for ms in stamps_ms if ms % 400 and ms != 500]


def test_every_lap_of_a_loop_pairs_alike(nearest):
    sweeps_ms = range(100, 1900, 100)
    assert play(nearest, IMAGES_MS, sweeps_ms, 50, laps=3) == [(ms, ms) for ms in sweeps_ms] * 3


def test_clocks_that_differ_pair_nothing(nearest):
    assert play(nearest, IMAGES_MS, range(37_000, 39_000, 100), -37_000) == []


def test_with_motion_every_image_is_completed_until_the_sweep_is_stale():
    pairs = play(camera_rate(movable=True), IMAGES_MS, [0, 100], sweep_delay_ms=5)
    assert pairs == [(ms, 0 if ms <= 100 else 100) for ms in IMAGES_MS if ms <= 400]


def test_with_motion_every_lap_completes_every_image_once():
    pairs = play(camera_rate(movable=True), IMAGES_MS, range(0, 2000, 100), sweep_delay_ms=5, laps=3)
    assert [image_ms for image_ms, _ in pairs] == IMAGES_MS * 3


def test_one_late_sweep_does_not_displace_the_newest():
    pairs = []
    pairer = camera_rate(movable=True)(60 * MS, lambda image, sweep: pairs.append(sweep.content))
    for ms in (5000, 1000):
        pairer.add_sweep(Stamped(ms * MS, "frame", ms))
    pairer.add_image(Stamped(5090 * MS, "frame", 5090))
    assert pairs == [5000]
