"""`python -m hfd_ros` is `hfd`."""

import sys

from hfd_ros.cli import main

if __name__ == "__main__":
    sys.exit(main())
