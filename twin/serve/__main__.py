import sys

from twin.serve import main

sys.exit(main())
