"""The child: `python -m lorelog.adapters.dsh STORE`. It ends when its stdin does."""

import os
import signal
import sys
from pathlib import Path

from lorelog.adapters.dsh.adapter import IN_ORDER, Adapter
from lorelog.adapters.dsh.wire import Wire

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is meant for DSH, which still has a turn's end to report
    protocol = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that no stray print can be taken for an answer
    Wire(protocol, Adapter(Path(sys.argv[1])).answer, IN_ORDER).serve(sys.stdin.buffer)
    os._exit(0)  # a review that is under way stays in the queue
