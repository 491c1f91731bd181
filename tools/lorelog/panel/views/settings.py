"""The settings form, derived from the settings' own classes, and config.toml as text."""

import json
from contextlib import suppress
from typing import Any, Literal, get_args, get_origin

import attrs

from lorelog.core.settings import Settings, parse
from lorelog.core.settings.editing import edited
from lorelog.files.config import Config, read_config, save_config
from lorelog.panel import diffs
from lorelog.panel.items import Done
from lorelog.panel.views.skills import with_line_endings
from lorelog.panel.visit import Context, Visit
from lorelog.store import Store
from lorelog_eventlog.error import Error

_CONTROLS: dict[object, str] = {bool: "switch", int: "whole", float: "number", str: "text", tuple[str, ...]: "lines"}


@attrs.frozen
class Field:
    name: str  # table.key
    control: str  # "tables" is a list of tables, which is edited as text
    value: Any
    default: Any
    choices: tuple[str, ...]
    range: tuple[float, float] | None

    @property
    def default_as_toml(self) -> str:
        return json.dumps(self.default)

    def read(self, text: str) -> object:
        """The value that a control's text stands for. What stands for none is left as text, for `parse` to refuse."""
        with suppress(ValueError, KeyError):
            match self.control:
                case "switch":
                    return {"true": True, "false": False}[text]
                case "whole":
                    return int(text)
                case "number":
                    return float(text)
                case "lines":
                    return [line.strip() for line in text.splitlines() if line.strip()]
        return text.strip()


def fields(current: Settings) -> dict[str, list[Field]]:
    """By table."""
    tables = attrs.asdict(current, recurse=False)
    return {name: [_field(name, table, f) for f in attrs.fields(type(table))] for name, table in tables.items()}


def _field(table_name: str, table: object, field: "attrs.Attribute[Any]") -> Field:
    choices = get_args(field.type) if get_origin(field.type) is Literal else ()
    control = "choice" if choices else _CONTROLS.get(field.type, "tables")
    value, default = getattr(table, field.name), getattr(type(table)(), field.name)
    return Field(f"{table_name}.{field.name}", control, value, default, choices, field.metadata.get("range"))


def settings(visit: Visit) -> Context:
    """A file that does not load can still be corrected as text."""
    config = read_config(visit.store.home)
    try:
        return {"config": config, "tables": fields(parse(config.text, config.path)), "problem": None}
    except Error as problem:
        return {"config": config, "tables": {}, "problem": problem}


@attrs.frozen
class SettingsForm:
    seen: str
    values: dict[str, str] = attrs.Factory(dict)  # only those that the person changed
    was: str = ""  # the text that `seen` stands for


def save_settings(store: Store, form: SettingsForm) -> Done:
    known = {field.name: field for table in fields(Settings()).values() for field in table}
    if unknown := form.values.keys() - known.keys():
        raise Error("bad-argument", f"There is no setting {min(unknown)[:80]!r}.")
    config = _as_seen(store, form)
    changes = {name: known[name].read(text) for name, text in form.values.items()}
    text = config.text
    for name, value in changes.items():  # one at a time, to tell which is at fault
        try:
            text = edited(text, {name: value}, config.path)
        except Error as error:
            raise Error(error.code, _cause(error.phrases[0]), field=name) from None
    return _save(store, config, text)


def _cause(message: str) -> str:
    """Without where in the file it lies, since the field is marked."""
    return _cause(cause) if isinstance(cause := getattr(message, "values", {}).get("cause"), str) else message


@attrs.frozen
class FileForm:
    seen: str
    text: str
    was: str = ""


def save_file(store: Store, form: FileForm) -> Done:
    config = _as_seen(store, form)
    return _save(store, config, with_line_endings(form.text, config.text))


def _as_seen(store: Store, form: SettingsForm | FileForm) -> Config:
    config = read_config(store.home)
    if config.revision != form.seen:
        rows = diffs.of_texts(form.was, config.text)
        raise Error("config-changed", f"{config.path} has changed.", rows=rows, seen=config.revision)
    return config


def _save(store: Store, config: Config, text: str) -> Done:
    if text == config.text:
        return Done("nothing")
    save_config(store.home, text, config.revision)
    return Done("saved")
