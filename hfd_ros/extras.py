"""Names the pip extra that a missing package belongs to."""

from collections.abc import Iterator
from contextlib import contextmanager

from hfd_ros.errors import HfdError


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise HfdError(f"{error.name} is not installed; run `pip install '.[{extra}]'` in the checkout") from error
