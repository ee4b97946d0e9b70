from itertools import count, islice

import pytest

from hfd_ros.overlap import read_ahead, write_behind


def test_reading_keeps_the_order_and_only_a_few_items_ahead():
    numbers = count()
    assert list(islice(read_ahead(numbers), 50)) == list(range(50))
    assert next(numbers) < 55


def test_errors_on_either_thread_reach_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(read_ahead(1 / number for number in (1, 0)))
    with pytest.raises(ZeroDivisionError), write_behind(lambda number: 1 / number) as queue:
        queue(0)
