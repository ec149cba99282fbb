import sys

from twin.serve.command import main

sys.exit(main())
