"""Loads a student from its model folder."""

from safetensors import SafetensorError
from safetensors.torch import load_file

from hfd_ros.errors import HfdError
from hfd_ros.model.card import WEIGHTS, Model
from hfd_ros.model.student import Student


def load_student(model: Model) -> Student:
    """In float32, on the CPU. Every weight must be there and fit."""
    student = Student(model.card.architecture)
    try:
        student.load_state_dict(load_file(model.folder / WEIGHTS), strict=True)
    except (RuntimeError, SafetensorError) as error:
        raise HfdError(f"{model.folder / WEIGHTS} does not fit the architecture in its card: {error}") from error
    return student.eval()
