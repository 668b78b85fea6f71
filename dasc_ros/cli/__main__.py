import sys

from dasc_ros.cli.main import main

sys.exit(main())
