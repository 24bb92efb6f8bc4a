"""python scripts/study.py --config FILE [--out DIR] [--backend local|ray|slurm] [key.path=value ...]"""

import sys

from deepcurio.cli import main

if __name__ == "__main__":
    sys.exit(main(["study", *sys.argv[1:]]))
