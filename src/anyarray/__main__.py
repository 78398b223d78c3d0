"""`python -m anyarray`, which is the `anyarray` command. Alone, it reports on this machine."""

import sys

from anyarray._cli.main import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or ["info"]))
