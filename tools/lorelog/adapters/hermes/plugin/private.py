"""What the plugin takes from Hermes that is no part of its public API. If one is gone, only its feature is lost."""

import inspect
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from typing import Any

_SKILLS = "tools.skill_manager_guards", "tools.skill_manager_tool"  # later versions moved some to the first
_ALL: list["Private"] = []


class Private:
    """A function of Hermes's. `otherwise` stands in for it, and by default gives None."""

    def __init__(self, feature: str, name: str, *modules: str, otherwise: Callable[..., Any] | None = None) -> None:
        self.feature, self._name, self._modules, self._otherwise = feature, name, modules, otherwise
        _ALL.append(self)

    @cached_property
    def function(self) -> Any:
        for module in self._modules:
            with suppress(Exception):
                return getattr(import_module(module), self._name)
        return None

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        if self.function:
            try:
                return self.function(*args, **keywords)
            except TypeError:
                if _takes(self.function, args, keywords):
                    raise
                self.function = None
        return self._otherwise(*args, **keywords) if self._otherwise else None


def lost() -> list[str]:
    """The gateway's modules take long to import, so they count only once they have been used."""
    looked_for = [each for each in _ALL if each.feature != _ADMINS or "function" in vars(each)]
    return sorted({each.feature for each in looked_for if not each.function})


def _takes(function: Any, args: Any, keywords: Any) -> bool:
    with suppress(TypeError):
        inspect.signature(function).bind(*args, **keywords)
        return True
    return False


_ADMINS = "/lorelog in a gateway's chats"
_CHECKS = "Hermes's own checks of a skill's name, size and frontmatter"
_CURATOR = "Hermes's protection of pinned skills, and of skills from its review"
_SCAN = "Hermes's security scan of a skill"
_USAGE = "the curator's record of skill writes"

is_review = Private(
    "a sure way to tell Hermes's review from its agent",
    "is_background_review",
    "tools.skill_provenance",
    otherwise=lambda: threading.current_thread().name == "bg-review",
)
cwd = Private("following the agent's folder", "resolve_agent_cwd", "agent.runtime_cwd", otherwise=os.getcwd)
threats = Private("naming the entries that Hermes hides", "scan_for_threats", "tools.threat_patterns")
approval = Private("asking for write approval at the prompt", "evaluate_gate", "tools.write_approval")
admins = Private(_ADMINS, "policy_for_source", "gateway.slash_access")

call_llm = Private("compacting with a model of your choice", "call_llm", "agent.auxiliary_client")
compressor = Private("Hermes's compressor as a stand-in for ours", "ContextCompressor", "agent.context_compressor")

find_skill = Private("changing skills outside Hermes's own folder", "_find_skill", *_SKILLS)
fuzzy_patch = Private("patches that match loosely", "fuzzy_find_and_replace", "tools.fuzzy_match")
clear_index = Private("a fresh list of skills", "clear_skills_system_prompt_cache", "agent.prompt_builder")
check_name = Private(_CHECKS, "_validate_name", *_SKILLS)
check_category = Private(_CHECKS, "_validate_category", *_SKILLS)
check_path = Private(_CHECKS, "_validate_file_path", *_SKILLS)
check_size = Private(_CHECKS, "_validate_content_size", *_SKILLS)
check_frontmatter = Private(_CHECKS, "_validate_frontmatter", *_SKILLS)
check_review = Private(_CURATOR, "_background_review_preflight", *_SKILLS)
check_was_read = Private(_CURATOR, "_background_review_read_before_write_guard", *_SKILLS)
check_absorbed = Private(_CURATOR, "_curator_consolidation_delete_guard", *_SKILLS)
check_pinned = Private(_CURATOR, "_pinned_guard", *_SKILLS)
scan_skill = Private(_SCAN, "_security_scan_skill", *_SKILLS)
note_created = Private(_USAGE, "mark_agent_created", "tools.skill_usage")
note_patched = Private(_USAGE, "bump_patch", "tools.skill_usage")
note_deleted = Private(_USAGE, "forget", "tools.skill_usage")
