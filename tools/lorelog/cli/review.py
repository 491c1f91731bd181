"""`lorelog review`."""

from datetime import datetime

from lorelog.cli import render
from lorelog.cli.common import COMMON, Common
from lorelog.cli.output import say, warn
from lorelog.review.reports import Problem
from lorelog.store import writer_of
from lorelog_projections.history import moment


def review(*, common: Common = COMMON) -> int:
    """Review the turns that wait, with the configured model. Exits 1 if an attempt failed.

    Example: `lorelog review`
    """
    with common.open() as store:
        started, before = moment(writer_of(store).clock()), store.reviews.status().queued
        changes = store.reviews.run()
        status = store.reviews.status()
    failures, refusals = _since(status.failures, started), _since(status.refusals, started)

    def show(_: object) -> None:
        render.print_summaries(changes)
        for problem in refusals:
            say(("refused ", "yellow"), problem.message)
        for problem in failures:
            warn(("failed: ", "bold red"), problem.message)
        made = f"Made {render.count(len(changes), 'changes')}; {render.count(status.queued, 'turns')} left to review."
        say(made if before else "No turn waits for review.")

    common.emit({"changes": changes, "queued": status.queued, "failures": failures, "refusals": refusals}, show)
    return int(bool(failures))


def _since(problems: tuple[Problem, ...], started: datetime) -> list[Problem]:
    return [problem for problem in reversed(problems) if problem.time >= started]
