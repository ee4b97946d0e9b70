"""PointCloud2 to and from arrays."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hfd_ros.arrays import Float32
from hfd_ros.errors import HfdError
from hfd_ros.geometry.cloud import POINT, Cloud
from hfd_ros.messages.header import MakeMessage, Message

MAX_POINTS = 20_000_000

_FLOAT32 = 7
_DTYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", _FLOAT32: "f4", 8: "f8"}  # by PointField.datatype


def decode_points(message: Message) -> Float32:
    """(N, 3) metres, without the NaN and (0, 0, 0) that drivers write for a beam with no return."""
    axes = [field_view(message, name) for name in "xyz"]
    points_m = np.empty((*axes[0].shape, 3), np.float32)
    with np.errstate(over="ignore", invalid="ignore"):  # what float32 cannot hold is dropped below
        for column, axis in enumerate(axes):
            points_m[..., column] = axis
    points_m = points_m.reshape(-1, 3)
    return points_m[: _pack_returns(points_m)]


def field_view(message: Message, name: str) -> NDArray[Any]:
    """One field of every point, as a (height, width) view of the message's memory."""
    width, height, point_step = int(message.width), int(message.height), int(message.point_step)
    if max(width * height, width, height) > MAX_POINTS:
        raise HfdError(f"the cloud claims {width}x{height} points; the limit is {MAX_POINTS}")
    if width * height == 0:
        return np.empty((0, 0), np.float32)
    field = next((field for field in message.fields if field.name == name), None)
    if field is None:
        raise HfdError(f"the cloud has no field {name!r}, only {[field.name for field in message.fields]}")
    if field.datatype not in _DTYPES:
        raise HfdError(f"the cloud's field {name!r} has datatype {field.datatype}; PointField defines 1 to 8")
    dtype = np.dtype((">" if message.is_bigendian else "<") + _DTYPES[field.datatype])
    if field.offset + dtype.itemsize > point_step:
        raise HfdError(f"the cloud's field {name!r} at offset {field.offset} overruns its point_step of {point_step}")
    row_step = max(int(message.row_step), width * point_step)  # some drivers leave it at 0
    needed = (height - 1) * row_step + width * point_step
    if len(message.data) < needed:
        raise HfdError(
            f"the cloud holds {len(message.data)} bytes, but {width}x{height} points with point_step {point_step} "
            f"take {needed}; the publisher sends incomplete clouds"
        )
    return np.ndarray((height, width), dtype, message.data, int(field.offset), (row_step, point_step))


def encode_points(make: MakeMessage, header: Message, points_m: Float32) -> Message:
    """A PointCloud2 with x, y and z, from (N, 3) metres."""
    if points_m.ndim != 2 or points_m.shape[1] != 3:
        raise HfdError(f"the points have shape {points_m.shape}; pass (N, 3)")
    return _encode(make, header, ("x", "y", "z"), points_m.astype("<f4"), bool(np.isfinite(points_m).all()))


def encode_cloud(make: MakeMessage, header: Message, cloud: Cloud) -> Message:
    """A PointCloud2 with x, y, z and rgb, from the result of `colored_cloud`."""
    return _encode(make, header, POINT.names or (), cloud, True)


def _encode(make: MakeMessage, header: Message, names: tuple[str, ...], points: NDArray[Any], dense: bool) -> Message:
    data = np.ascontiguousarray(points).reshape(-1).view(np.uint8)
    return make(
        "sensor_msgs/msg/PointCloud2",
        header=header,
        height=1,
        width=len(points),
        fields=[
            make("sensor_msgs/msg/PointField", name=name, offset=4 * index, datatype=_FLOAT32, count=1)
            for index, name in enumerate(names)
        ],
        is_bigendian=False,
        point_step=4 * len(names),
        row_step=len(data),
        data=data,
        is_dense=dense,
    )


@njit(cache=True, nogil=True)
def _pack_returns(points_m: Float32) -> int:
    """Move the real returns to the front, and count them."""
    count = 0
    for i in range(len(points_m)):
        x, y, z = points_m[i, 0], points_m[i, 1], points_m[i, 2]
        points_m[count, 0], points_m[count, 1], points_m[count, 2] = x, y, z
        count += 0 < abs(x) + abs(y) + abs(z) < np.inf
    return count
