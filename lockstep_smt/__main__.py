"""`python -m lockstep_smt`."""

import sys

from lockstep_smt.cli import main

if __name__ == "__main__":
    sys.exit(main())
