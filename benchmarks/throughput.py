"""`sslda benchmark` with other defaults, which options on the command line override."""

import sys

from sslda.cli import main

DEFAULTS = "--generate 2e6 --max-seconds 120 --init random --margin 0.05 --out build/throughput"

if __name__ == "__main__":
    sys.exit(main(["benchmark", *DEFAULTS.split(), *sys.argv[1:]]))
