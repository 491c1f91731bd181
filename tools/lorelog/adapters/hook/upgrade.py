"""The detached migration: `python -m lorelog.adapters.hook.upgrade STORE`.

It also makes outdated tables again, and finishes an erasure that was cut off.
"""

import sys
from pathlib import Path

from lorelog.erasure.job import resume
from lorelog.fail_open import fail_open
from lorelog.writer import Writer
from lorelog_eventlog.error import Error

if __name__ == "__main__":
    with fail_open(home := Path(sys.argv[1]), "detached upgrade"), Writer(home, timeout=0.2) as writer:
        try:
            with writer.exclusive():
                writer.upgrade()
        except Error as error:
            if error.code != "busy":  # most likely with the same job; if not, the next hook asks again
                raise
        with Writer(home) as patient:
            resume(patient)
