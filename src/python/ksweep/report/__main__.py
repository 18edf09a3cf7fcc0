import sys

from ksweep.report.cli import main

sys.exit(main())
