"""An event log for what an AI agent learns: audit it, undo it, export it."""

from importlib import import_module

# Imported on first use, because the hook starts a process before every tool call and needs none of them.
# __init__.pyi gives the same names to type checkers.
_NAMES = {
    "lorelog.agent.async_session": "AsyncSession",
    "lorelog.agent.caller": "SessionOptions",
    "lorelog.agent.explanation": "Explanation Showing ShownItem StoppedCall Turn",
    "lorelog.agent.learning_record": "LearningRecord",
    "lorelog.agent.period": "DayCounts LessonCounts Period StopCounts",
    "lorelog.agent.session": "Session",
    "lorelog.agent.tool": "Tool",
    "lorelog.care.backup": "Copied",
    "lorelog.care.rebuild": "Rebuilt",
    "lorelog.care.salvage": "Salvaged",
    "lorelog.care.transfer": "Transferred",
    "lorelog.care.verify": "Verdict",
    "lorelog.core.settings": "Settings",
    "lorelog.decide.capacity": "Usage",
    "lorelog.decide.memory": "Operation",
    "lorelog.decide.message": "ChatMessage Message SdkObject",
    "lorelog.decide.signature": "error_signature",
    "lorelog.decide.undo": "UndoPlan",
    "lorelog.erasure.job": "Erased",
    "lorelog.importers.report": "Report",
    "lorelog.review.backlog": "Cost",
    "lorelog.review.model": "Answer AsyncModel Model Request",
    "lorelog.review.origins": "Origin",
    "lorelog.review.reports": "Evidence Exposure Preview Status",
    "lorelog.review.reviews": "Reviews",
    "lorelog.review.tidying": "Tidied",
    "lorelog.store": "Store open",
    "lorelog.subjects.causes": "Causes",
    "lorelog.subjects.learning": "Lookback",
    "lorelog.subjects.lessons": "Lessons Recipes",
    "lorelog.subjects.memory": "Memory",
    "lorelog.subjects.notes": "Notes",
    "lorelog.subjects.projects": "Project Projects",
    "lorelog.subjects.proposals": "Pending Proposals",
    "lorelog.subjects.rules": "Rules RuleStatus",
    "lorelog.subjects.skills": "Skills",
    "lorelog.subjects.transcripts": "Transcripts",
    "lorelog.sync.merging": "Outcome",
    "lorelog_eventlog.envelope": "Actor",
    "lorelog_eventlog.error": "Error",
    "lorelog_eventlog.events.base": "Item",
    "lorelog_eventlog.events.lessons": "Lesson Recipe",
    "lorelog_eventlog.events.memory": "Entry Target",
    "lorelog_eventlog.events.notes": "Note",
    "lorelog_eventlog.events.proposals": "Edit Proposal",
    "lorelog_eventlog.events.reviews": "Quote",
    "lorelog_eventlog.events.rules": "Rule",
    "lorelog_eventlog.events.skills": "Skill",
    "lorelog_projections.causes": "KnownCause",
    "lorelog_projections.history": "Change Step",
    "lorelog_projections.rules": "Tally",
    "lorelog_projections.search.hits": "Hit",
    "lorelog_projections.search.learned": "LearnedHit",
    "lorelog_projections.search.sessions": "StoredMessage Transcript",
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names.split()}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'lorelog' has no attribute {name!r}")
    return globals().setdefault(name, getattr(import_module(_MODULES[name]), name))
