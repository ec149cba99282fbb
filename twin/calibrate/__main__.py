import sys

from twin.calibrate.command import main

sys.exit(main())
