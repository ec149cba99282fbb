import sys

from twin.export import main

sys.exit(main())
