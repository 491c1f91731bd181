"""Importing what DSH's self-evolution and error-improvement plugins have learned. The source is only read."""

from pathlib import Path

from lorelog.adapters.dsh.importer import advice, errors, memory, sources
from lorelog.importers.report import Report
from lorelog.writer import Writer
from lorelog_eventlog.error import Error

__all__ = ["import_home", "import_plugins"]

_PLUGINS = ("self-evolution", "error-improvement")
_SIGNS_OF_A_HOME = (*_PLUGINS, *advice.SETTINGS_FILES, "skills", "sessions", "profiles", "cordis.patch.yml")
_SIGNS_OF_A_STORE_DIR = ("MEMORY.md", "USER.md", "origins.json")


def import_home(writer: Writer, home: Path, encoding: str) -> Report:
    """A file is one session's log, which holds nothing learned."""
    return Report() if home.is_file() else import_plugins(writer, home, encoding)


def import_plugins(writer: Writer, home: Path | str, encoding: str = "utf-8") -> Report:
    """`home` is DSH's home, or the `storeDir` that self-evolution was given. What is left out is in the report."""
    home = Path(home).expanduser()
    is_home = any((home / name).exists() for name in _SIGNS_OF_A_HOME)
    if not is_home and not any((home / name).exists() for name in _SIGNS_OF_A_STORE_DIR):
        hint = "Give the folder that holds self-evolution/ or error-improvement/, usually ~/.dsh."
        raise Error("not-found", f"{home} is not a DSH home.", hint)
    job = sources.Job(writer.acting("import"), home, encoding, Report())
    memory.bring(job, home / "self-evolution" if is_home else home)
    state = job.json(home / "error-improvement" / "state.json", dict)
    advice.bring(job, state)
    errors.bring(job, state)
    _point_out_settings(job)
    return job.report


def _point_out_settings(job: sources.Job) -> None:
    for path in sorted([*job.home.glob("cordis*.yml"), *job.home.glob("profiles/*/cordis*.yml")]):
        text = job.text(path)
        if any(plugin in text for plugin in _PLUGINS):
            job.skip(path, sources.SETTINGS_STAY)
            if "storeDir" in text:
                job.report.notes.append(f"{path} names a storeDir. Run `lorelog import dsh` on that folder too.")
