"""python scripts/bandit_figures.py RUN... [--out DIR]"""

import sys

from deepcurio.cli import main

if __name__ == "__main__":
    sys.exit(main(["bandit-figures", *sys.argv[1:]]))
