"""The plugin's child."""

import sys
from pathlib import Path

from lorelog.adapters.hermes.adapter import Adapter
from lorelog.adapters.shared.child import serve

if __name__ == "__main__":
    serve(Adapter(Path(sys.argv[1])).answer, in_order=["handshake"])  # which is answered even if stdin has ended
