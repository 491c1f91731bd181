"""An undo's plan, and carrying out just that plan."""

import attrs

from lorelog.decide.undo import UndoPlan
from lorelog.panel.items import Done, revision
from lorelog.panel.views.changes import STEPS
from lorelog.panel.visit import Context, Visit, link
from lorelog.store import Store, writer_of
from lorelog_eventlog.error import Error

LISTED = 8


@attrs.frozen
class UndoForm:
    change: str = ""
    session: str = ""
    cascade: str = ""
    remove: str = ""  # ids of entries, with spaces between
    skip: str = ""
    seen: str = ""

    @property
    def changes(self) -> list[str]:
        return [self.change] if self.change else []

    @property
    def options(self) -> Context:
        return {"session": self.session or None, "cascade": bool(self.cascade), "remove": self.remove.split()}


def undo(visit: Visit) -> Context:
    store = visit.store
    remove = " ".join(visit.query.get("remove", []))
    form = UndoForm(visit.text("change"), visit.text("session"), visit.text("cascade"), remove)
    plan = store.plan_undo(*form.changes, **form.options)
    conflicts = visit.page(plan.conflicts, STEPS, "conflicts")
    crowded = plan.overflow.data["entries"] if plan.overflow else []
    going = {step.item.id for step in plan.steps if not step.after}
    return {
        "form": attrs.evolve(form, seen=_revision(plan)),
        "plan": plan,
        "steps": visit.page(plan.steps, STEPS),
        "conflicts": conflicts,
        "later": {c.item.id: [store.change(change) for change in c.later[:LISTED]] for c in conflicts.rows},
        "listed": LISTED,
        "removable": [entry for entry in crowded if entry.id not in going],
    }


def take_back(store: Store, form: UndoForm) -> Done:
    plan = store.plan_undo(*form.changes, **form.options)  # asked first, since taking the lock creates a store
    if not plan.steps and not plan.conflicts:
        return Done("nothing")
    with writer_of(store).exclusive():
        if _revision(store.plan_undo(*form.changes, **form.options)) != form.seen:
            raise Error("plan-changed", "The plan is no longer the one that was shown.")
        change = store.undo(*form.changes, **form.options, skip_conflicts=bool(form.skip))
    return Done("undone", next=link("change", id=change.id)) if change else Done("nothing")


def _revision(plan: UndoPlan) -> str:
    outcomes = [item for step in plan.steps for item in (step.before, step.after)]
    return revision(*outcomes, *(conflict.item for conflict in plan.conflicts))
