"""python scripts/evaluate.py RUN [--episodes N] [--video]"""

import sys

from deepcurio.cli import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
