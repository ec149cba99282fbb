import sys

from twin.calibrate import main

sys.exit(main())
