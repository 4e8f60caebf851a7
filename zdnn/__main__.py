import sys

from zdnn.cli import main

sys.exit(main())
