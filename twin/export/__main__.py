import sys

from twin.export.command import main

sys.exit(main())
