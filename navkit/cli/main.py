"""The entry point of the `navkit` command. It turns errors into one line and an exit status."""

import io
import json
import re
import sys
from collections.abc import Sequence

from navkit.cli import commands
from navkit.cli.options import make_parser
from navkit.errors import NavkitError

# Some of the library's messages name a keyword argument. These are shown as the flag instead.
KEYWORD = re.compile(r"\b(solid|level|up)=(?=[.,]|$| and)|(?<=give )cell_size")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command in `arguments`, by default the program's own. Returns the exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected on Windows, it has a code page that lacks most of the letters in the world.
        sys.stdout.reconfigure(errors="backslashreplace")
    options = make_parser().parse_args(arguments)
    try:
        report = getattr(commands, options.command)(options)
        if report is not None:
            print(json.dumps(report.facts) if options.json else "\n".join(report.lines))
    except BrokenPipeError:  # whoever read the output has seen enough
        return 141
    except (NavkitError, OSError) as error:
        message = KEYWORD.sub(lambda word: f"--{word[1] or 'cell-size'}", str(error))
        print("navkit:", *message.splitlines(), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
