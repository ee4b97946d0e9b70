"""The ROS 2 nodes: the only importers of rclpy."""

import os
import signal
import sys
from pathlib import Path

# A node's module imports for seconds before `run_node` can catch Ctrl-C. Until then there is nothing to put away.
_program = sys.orig_argv[-len(sys.argv)].removeprefix(f"{__name__}.") if sys.argv[0] == "-m" else Path(sys.argv[0]).name
if _program.endswith("_node") and Path(__file__).with_name(f"{_program}.py").exists():
    signal.signal(signal.SIGINT, lambda *_: os._exit(0))
