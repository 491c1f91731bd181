"""The plugin's child."""

import sys
from pathlib import Path

from lorelog.adapters.dsh.adapter import IN_ORDER, Adapter
from lorelog.adapters.shared.child import serve

if __name__ == "__main__":
    serve(Adapter(Path(sys.argv[1])).answer, IN_ORDER)
