"""python scripts/report.py RUN_OR_STUDY... [--out DIR] [--score METRIC]"""

import sys

from deepcurio.cli import main

if __name__ == "__main__":
    sys.exit(main(["report", *sys.argv[1:]]))
