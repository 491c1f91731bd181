"""The detached review: `python -m lorelog.adapters.hook.review STORE`. Nobody sees its output, so failures are kept."""

import sys
from pathlib import Path

import lorelog
from lorelog.fail_open import fail_open

if __name__ == "__main__":
    with fail_open(Path(sys.argv[1]), "detached review"), lorelog.open(sys.argv[1]) as store:
        store.reviews.run(due_only=True)
