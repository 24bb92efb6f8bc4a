"""python scripts/train.py --config FILE [--out DIR] [key.path=value ...]"""

import sys

from deepcurio.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
