"""A review through `codex exec`, with no tools, hooks, servers or saved session."""

import json

from lorelog.review.client import Program
from lorelog.review.model import Answer, Request

PROGRAM = "codex"

_ALONE = ("--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only")
# Codex has no one switch for its tools. A name that it no longer knows is ignored.
_FEATURES = (
    "hooks", "shell_tool", "code_mode", "code_mode_only", "multi_agent", "multi_agent_v2", "goals", "view_image",
    "image_generation", "sleep_tool", "tool_suggest", "apps", "plugins", "memories", "browser_use", "computer_use",
)  # fmt: skip
_SETTINGS = (
    *(f"features.{name}=false" for name in _FEATURES), 'web_search="disabled"', "agents.enabled=false", "notify=[]",
    "tools.experimental_request_user_input.enabled=false", "skills.include_instructions=false",
    "include_environment_context=false", "include_permissions_instructions=false", "project_doc_max_bytes=0",
)  # fmt: skip
# A model's entry in the catalog brings tools that no setting takes away.
_TOOLLESS: dict[str, object] = {
    "tool_mode": None, "apply_patch_tool_type": None, "experimental_supported_tools": [],
    "supports_search_tool": False, "multi_agent_version": None,
}  # fmt: skip


def ask(program: Program, request: Request) -> Answer:
    listed = json.loads(program.run("mcp", "list", "--json", *_overrides(*_SETTINGS)))
    servers = ",".join(f"{_quoted(server['name'])}={{enabled=false}}" for server in listed)
    models = [model | _TOOLLESS for model in json.loads(program.run("debug", "models"))["models"]]
    files = {"model_instructions_file": request.system, "model_catalog_json": json.dumps({"models": models})}
    paths = (f"{setting}={_quoted(program.file(setting, text))}" for setting, text in files.items())
    settings = _overrides(*_SETTINGS, *paths, f"mcp_servers={{{servers}}}")
    printed = program.run("exec", *_ALONE, "--json", *settings, *program.client.options, "-", stdin=request.prompt)
    text = ""
    for event in map(json.loads, filter(None, printed.split("\n"))):
        match event:
            case {"type": "item.completed", "item": {"type": "agent_message"}}:
                text = event["item"]["text"]
            case {"type": "turn.completed", "usage": usage}:
                return Answer(text, usage["input_tokens"] + usage["output_tokens"])
            case {"type": "turn.failed", "error": error}:
                raise program.failure(error["message"])
    raise program.failure("its turn did not end")


def _overrides(*settings: str) -> list[str]:
    return [word for setting in settings for word in ("-c", setting)]


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # which TOML reads too
