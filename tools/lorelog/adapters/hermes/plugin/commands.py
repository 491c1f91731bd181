"""`/lorelog` and `hermes lorelog`.

The first acts as the user, so in a gateway's chats it answers only the admins that Hermes's settings name.
"""

import sys
from contextvars import ContextVar
from typing import Any

from . import asking, private
from .link import NAME, VERBS

_NOT_AN_ADMIN = (
    "In a chat, /lorelog is only for admins: the ids under allow_admin_from (in a group, group_allow_admin_from) in "
    "this platform's Hermes settings. The lorelog command does the same on the machine itself."
)
_NOT_ATTACHED = "lorelog is not attached to this profile. Run `lorelog install hermes`."
_NO_ANSWER = "lorelog did not answer. `lorelog status` and Hermes's log may say why."

_from_admin: ContextVar[str | None] = ContextVar("from_admin", default=None)  # the arguments that an admin sent


def register(ctx: Any) -> None:
    ctx.register_hook("pre_gateway_dispatch", note_sender)
    ctx.register_command(NAME, run, "See, approve and undo what the agent has learned", VERBS)
    ctx.register_cli_command(NAME, "Say which store lorelog's plugin reaches", lambda parser: None, handshake)


def note_sender(*, event: Any, gateway: Any, **_: object) -> None:
    """A command's handler is not told who typed it, but runs in the same task as this hook."""
    _from_admin.set(None)
    policy = private.admins(gateway.config, event.source)
    # With no list, Hermes takes everyone for an admin.
    if policy and policy.enabled and policy.is_admin(event.source.user_id):
        _from_admin.set(event.get_command_args().strip())


def run(raw: str) -> str:
    gateway = sys.modules.get("gateway.run")
    if not (gateway and getattr(gateway, "_gateway_runner_ref", lambda: True)()):
        return _answer("slash", words=raw)
    if _from_admin.get() != raw:
        return _NOT_AN_ADMIN
    # As a code block, so that stored text mentions nobody, and Hermes attaches no file that it names.
    return "```\n" + _answer("slash", words=raw).replace("```", "'''").replace("MEDIA:", "MEDIA :") + "\n```"


def handshake(_arguments: object) -> None:
    print(_answer("handshake"))


def _answer(method: str, **params: Any) -> str:
    return str(asking.ask(method, **params) or _NO_ANSWER) if asking.relay() else _NOT_ATTACHED
