import numpy as np

from hfd_ros.rig.checks import check_losses
from hfd_ros.rig.stream import Stream


def stream_of(stamps_ms):
    stream = Stream()
    restarts = [index for index, ms in enumerate(stamps_ms) if stream.note(round((1000 + ms) * 1e6), 0)]
    return stream, restarts


def test_jitter_a_pause_a_late_message_and_a_loop_are_no_losses():
    lap_ms = (np.arange(100) * 33 + np.random.default_rng(0).uniform(-8, 8, 100)).tolist()
    stream, restarts = stream_of([*lap_ms[:50], 5, *lap_ms[50:], 20_000, *lap_ms])
    assert (stream.lost, restarts) == (0, [103])
    assert check_losses("/image", stream, None, "") is None


def test_a_restart_is_counted_but_not_blamed_on_dds():
    stream, _ = stream_of([*range(0, 1000, 100), *range(3000, 4000, 100)])
    assert (stream.lost, check_losses("/points", stream, None, "")) == (20, None)


def test_losses_are_counted_over_the_whole_run_and_named_while_they_last():
    lossy_ms = [ms for ms in range(100, 40_200, 100) if ms % 400]
    assert "/points loses messages" in check_losses("/points", stream_of(lossy_ms)[0], None, "")
    stream, _ = stream_of([*lossy_ms, *range(40_200, 50_000, 100)])
    assert (stream.lost, stream.period_ns) == (100, 10**8)
    assert check_losses("/points", stream, None, "") is None
