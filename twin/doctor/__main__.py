import sys

from twin.doctor import main

sys.exit(main())
