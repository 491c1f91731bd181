"""A person's rule on a shell command matches by its words."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lorelog_projections.shell_match import runs
from lorelog_projections.shell_syntax import commands, program

FORCE = "git push --force"
FORCES = [
    "git push --force origin main",
    "git push origin main --force",
    "git -C ../shop -c push.default=current push -v --force",
    "cd shop && git add . ; git push --force 2>&1 | tail -3",
    "make test ||\n  git push \\\n    --force",
    "sudo -u deploy GIT_SSH=x /usr/bin/git push --force",
    "env -i A=1 timeout -k 5 60 nice -n5 git push --force &",
    "bash -lc 'cd x; git push --force'",
    '''sh -c "sh -c 'git push --force'"''',
    "bash <<'EOF'\ngit push --force\nEOF",
    'echo "pushed: $(git push --force)"',
    "echo `git push --force`",
    "cat <<EOF\n$(git push --force)\nEOF",
    "if true; then (git push '--force'); fi",
    "for r in a b; do git push $r --force; done",
    "echo a b | xargs -n 1 git push --force",
    "eval git push --force",
    "git commit -m \"$(cat <<'EOF'\nIt's done :)\nEOF\n)\" && git push --force",
    'pwsh -Command "git.exe push --force"',
    "git push --force\r\n",
]
HARMLESS = [
    "git push --force-with-lease",
    "git push",
    "git push; git fetch --force",
    'git commit -m "never git push --force"',
    "echo git push --force",
    "grep -r 'git push --force' docs",
    "echo '$(git push --force)'",
    "git status # git push --force",
    "cat > notes.md <<'EOF'\ngit push --force\n`git push --force`\nEOF",
    "git stash push --force",
    "git push -- --force",
    "mygit push --force",
    "command -v git push --force",
    "bash deploy.sh 'git push --force'",
]


@pytest.mark.parametrize("script", FORCES)
def test_a_command_is_found_wherever_the_shell_would_run_it(script):
    assert runs(script, FORCE)


@pytest.mark.parametrize("script", HARMLESS)
def test_the_same_words_as_text_or_in_another_command_are_not(script):
    assert not runs(script, FORCE)


@pytest.mark.parametrize(
    ("line", "matches", "other"),
    [
        ("rm -rf build", "rm -f -r dist build/", "rm -r build"),
        ("npm", "npx x && npm ci", "pnpm install npm"),
        ("npm test", "npm --silent test -- -u", "npm install test"),
        (
            "kubectl delete --namespace prod",
            "kubectl --namespace=prod delete pod a",
            "kubectl delete --namespace dev a",
        ),
        ("curl | sh", "curl -fsSL example.com/x | sudo sh", "sh build.sh; curl example.com"),
        ("alembic downgrade", "uv run --with psycopg alembic downgrade base", "uv run echo alembic downgrade"),
        ("pip install", "python3 -m pip install x", "python3 pip install"),
        ("prisma migrate reset", "npx --yes prisma migrate reset", "npm run prisma migrate reset"),
        ("rake db:drop", "bundle exec rake db:drop", "bundle add rake db:drop"),
        ("sudo rm", "sudo -n rm x", "rm x"),
        ("echo > .env", "echo A=1 >.env", "echo A=1 > .env.example"),
        ("ENV=prod make deploy", "ENV=prod make -j4 deploy", "make deploy"),
        ("find -delete", "find . -name x -delete", "find . -depth -type l -exec ls {} +"),
        ("rm", "find . -exec rm {} +", "find . -name rm"),
    ],
)
def test_each_part_of_a_rule_is_needed_and_more_may_be_added(line, matches, other):
    assert runs(matches, line) and not runs(other, line)


def test_commands_that_a_line_can_do_without_are_marked():
    found = commands("if rg x; then ls; fi; xxd a || od a; make")
    assert [(program(c), c.optional) for c in found] == [
        ("rg", True), ("ls", False), ("xxd", True), ("od", True), ("make", False),
    ]  # fmt: skip


@given(st.lists(st.sampled_from([*"'\"`$()<>|&;\\\n\r #=-", "<<", "$(", "sh -c ", "eval ", "sudo ", "a", "2>"])))
def test_any_text_can_be_read(pieces):
    assert all(command.words for command in commands("".join(pieces)))


@pytest.mark.parametrize("piece", ["$(", '`a "', "eval ", "sudo ", "<<a ", "sh <<a\n", "'"])
def test_endless_nesting_does_not_hide_what_came_first(piece):
    assert runs(f"{FORCE}\n{piece * 20_000}", FORCE)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Bash", {"command": "git push --force origin main", "description": "Push"}),
        ("terminal", {"command": "git push origin --force", "workdir": "/srv"}),
        ("exec_command", {"cmd": "sudo git push --force"}),
        ("shell", {"command": ["bash", "-lc", "git push --force"]}),
        ("shell", {"command": ["git", "push", "--force"]}),
    ],
)
def test_a_rule_holds_in_the_shell_tool_of_any_harness(store, tool, arguments):
    store.rules.add("bash", {"command": FORCE}, mode="deny", reason="Open a pull request.")
    assert "Open a pull request." in store.session("s").before_tool(tool, arguments)


def test_it_leaves_other_tools_and_quoted_words_alone_and_can_be_exact(store):
    rule = store.rules.add("bash", FORCE, mode="deny").steps[0].item
    session = store.session("s")
    assert session.before_tool("python", {"code": FORCE}) is None
    assert session.before_tool("shell", {"command": ["git", "commit", "-m", f"x; {FORCE}"]}) is None
    store.rules.remove(rule.id)
    store.rules.add("bash", {"command": FORCE}, mode="deny", exact=True)
    assert session.before_tool("bash", {"command": FORCE}) and not session.before_tool("bash", {"command": FORCES[0]})
    assert store.verify()


def test_adding_a_rule_again_never_loosens_it(store, cli):
    printed = cli("rule", "add", FORCE, "--mode", "deny", "--reason", "Ask first.")
    assert f"stops: {FORCE}" in printed and "Call(" not in printed
    assert "already there" in cli("rule", "add", "terminal", FORCE)
    cli("rule", "add", "bash", '{"command": "git push --force"}', "--reason", "Never.")
    assert [(rule.mode, rule.reason) for rule in store.rules.list()] == [("deny", "Never.")]
