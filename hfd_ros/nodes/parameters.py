"""ROS parameters from settings dataclasses."""

from array import array
from dataclasses import fields
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from hfd_ros.errors import HfdError


def declare_parameters(node: Node, *kinds: Any) -> dict[str, Any]:
    """Declare a read-only parameter for each field of these dataclasses, and return the values that are set."""
    values = {}
    for setting in (setting for kind in kinds for setting in fields(kind)):
        # Typed loosely because `settings_from` converts, and says more than rclpy does when it cannot.
        descriptor = ParameterDescriptor(description=setting.metadata["help"], read_only=True, dynamic_typing=True)
        default = None if setting.default == () else setting.default  # ROS has no empty list
        value = node.declare_parameter(setting.name, default, descriptor).value
        if value is not None:
            values[setting.name] = list(value) if isinstance(value, array) else value
    # rclpy ignores a misspelt name, and has no public way to list those that it was given.
    given = node._parameter_overrides
    if unknown := [name for name in given if not node.has_parameter(name) and not name.startswith("qos_overrides.")]:
        known = ", ".join(setting.name for kind in kinds for setting in fields(kind))
        raise HfdError(f"there is no parameter {', '.join(unknown)}; the parameters are {known}")
    return values
