"""The type of a --size option."""

import argparse
import re


def image_size(text: str) -> tuple[int, int]:
    """(width, height)"""
    if not (match := re.fullmatch(r"\s*(\d+)\s*[xX\u00d7]\s*(\d+)\s*", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a size; write it as 1216x352")
    return int(match[1]), int(match[2])
