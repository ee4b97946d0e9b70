"""How a node's settings are declared, checked, and read from loosely typed values."""

from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any, TypeVar

from hfd_ros.errors import HfdError

Settings = TypeVar("Settings")


def setting(default: Any, help: str, choices: tuple[str, ...] = (), limits: tuple[float, float] | None = None) -> Any:
    return field(default=default, metadata={"help": help, "choices": choices, "limits": limits})


def names(help: str) -> Any:
    return field(default=(), metadata={"help": help, "choices": (), "limits": None, "names": True})


@dataclass(frozen=True)
class Checked:
    def __post_init__(self) -> None:
        for one in fields(self):
            value, choices, limits = (
                getattr(self, one.name),
                one.metadata["choices"],
                one.metadata["limits"],
            )
            if choices and value not in choices:
                raise HfdError(f"{one.name} is {value!r}; use {' or '.join(choices)}")
            if limits and not limits[0] <= value <= limits[1]:
                raise HfdError(f"{one.name} is {value}; use a value from {limits[0]:g} to {limits[1]:g}")


def settings_from(kind: type[Settings], values: Mapping[str, Any]) -> Settings:
    """A settings dataclass from those of the loosely typed values that name its fields."""
    own: tuple[Field[Any], ...] = fields(kind)  # type: ignore[arg-type]
    return kind(**{setting.name: converted(setting, values[setting.name]) for setting in own if setting.name in values})


def converted(setting: Field[Any], value: Any) -> Any:
    """The value in the setting's type. YAML, and so ROS, reads `rate:=2` and `camera:=2` as integers."""
    wanted = type(setting.default)
    if setting.metadata.get("names"):
        given = [value] if isinstance(value, str) else value
        if isinstance(given, list | tuple) and all(isinstance(name, str) for name in given):
            return tuple(given)
        raise HfdError(f"{setting.name} is {value!r}; use a list of names")
    if type(value) is wanted or (type(value) is int and wanted in (float, str)):
        return wanted(value)
    if wanted is tuple and isinstance(value, list) and all(type(item) in (int, float) for item in value):
        return tuple(map(float, value))
    words = {bool: "true or false", float: "a number", int: "a whole number", str: "text", tuple: "a list of numbers"}
    raise HfdError(f"{setting.name} is {value!r}; use {words[wanted]}")
