"""Real git checkouts, and sessions that learn skills in them."""

from repositories import git

SKILL = ".claude/skills/ship/SKILL.md"


def commit(folder):
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Work", "--allow-empty")


def learn(store, folder, body="Tag it.", mode="create", name="ship"):
    arguments = {"name": name, "description": "Ship it", "body": body, "mode": mode}
    result = store.session("s", cwd=folder).call("skill_learn", arguments)
    assert result["ok"], result
    return result


def start_session(store, folder):
    store.session("later", cwd=folder).system_prompt()
    assert store.refresh() == {}


def noticed(store):
    return [change.reason for change in store.log(actor="external", kind="skill")] + store.proposals.pending()


def add_line(path, line):
    path.write_text(f"{path.read_text()}{line}\n")


def roots(scratch):
    return f"[[skills.roots]]\npath = '{scratch}/claude'\nproject_path = '.claude/skills'\nhost = 'claude-code'\n"
