"""`python -m lorelog`, for where the command is not on the PATH."""

from lorelog.cli import main

raise SystemExit(main())
