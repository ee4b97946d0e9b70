import pytest

from hfd_ros import HfdError
from hfd_ros.nodes.settings import InputSettings, ReplaySettings, settings_from


def test_whole_numbers_stand_for_numbers_and_names():
    assert settings_from(ReplaySettings, {"rate": 2, "camera": 5, "sync": ""}) == ReplaySettings(rate=2.0, camera="5")
    assert settings_from(InputSettings, {"extrinsic": [0, 0, 0, 0, 0, 0, 1]}).extrinsic == (0, 0, 0, 0, 0, 0, 1)


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"sync": "exact"}, "'exact'; use approximate or camera"),
        ({"assume_static": True}, "sync:=camera only"),
        ({"assume_static": "maybe"}, "true or false"),
        ({"max_skew_s": float("nan")}, "max_skew_s is nan"),
        ({"extrinsic": [0.0] * 7}, "length 1"),
        ({"extrinsic": [0, 0, 0, 1]}, "qw"),
        ({"extrinsic": "identity"}, "list of numbers"),
    ],
)
def test_a_bad_value_is_named(values, named):
    with pytest.raises(HfdError, match=named):
        settings_from(InputSettings, values)
