import sys

from twin.takes.command import main

sys.exit(main())
