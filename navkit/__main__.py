import sys

from navkit.cli.main import main

sys.exit(main())
