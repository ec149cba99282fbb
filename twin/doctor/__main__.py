import sys

from twin.doctor.command import main

sys.exit(main())
