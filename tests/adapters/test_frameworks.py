"""The adapters in the real frameworks, which have an environment of their own."""

import importlib
import sys

import pytest

from peers import frameworks_mypy, in_frameworks
from refusals import refused


@pytest.mark.peer
def test_the_story_in_each_framework(tmp_path):
    options = ["-o", "addopts=", "-p", "no:langsmith_plugin", "--tb=short", f"--basetemp={tmp_path}"]
    in_frameworks("pytest", *options, "--noconftest", "tests/support/framework_story.py")


@pytest.mark.peer
def test_the_adapters_pass_strict_mypy_against_the_frameworks_own_types():
    frameworks_mypy("-p", "lorelog.adapters.frameworks")


@pytest.mark.parametrize("module", ["pydantic_ai", "openai_agents", "langchain"])
def test_without_its_framework_an_adapter_names_the_extra(module, monkeypatch):
    for name in ("pydantic_ai", "agents", "langchain"):
        monkeypatch.setitem(sys.modules, name, None)
    with refused("missing-extra") as caught:
        importlib.import_module(f"lorelog.adapters.frameworks.{module}")
    assert module.replace("_", "-") in caught.value.hint
