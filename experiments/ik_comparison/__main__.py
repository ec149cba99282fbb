import sys

from experiments.ik_comparison.command import main

if __name__ == "__main__":
    sys.exit(main())
