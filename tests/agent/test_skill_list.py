"""Where no harness loads skills, the prompt lists them and a tool reads them."""


def test_the_prompt_lists_a_skill_until_it_is_undone_and_the_agent_reads_it(store):
    change = store.skills.learn("ship-docs", "Publish the site", "Run make docs.", files={"check.sh": "linkcheck"})
    session = store.session("s1")
    prompt = session.system_prompt()
    assert "- ship-docs: Publish the site" in prompt and "make docs" not in prompt
    assert "skill_read" in [tool.name for tool in session.tools()]
    text = session.call("skill_read", {"name": "ship-docs"})["message"]
    assert "Run make docs." in text and "check.sh" in text
    assert "linkcheck" in session.call("skill_read", {"name": "ship-docs", "file": "check.sh"})["message"]
    assert session.call("skill_read", {"name": "ship-docs", "file": "../../config.toml"})["code"] == "not-found"

    store.skills.learn("later", "Comes later", "Wait.")
    assert session.system_prompt() == prompt
    store.undo(change)
    assert "ship-docs" not in session.system_prompt()


def test_a_harness_that_loads_skills_gets_neither(store):
    store.skills.learn("ship-docs", "Publish the site", "Run make docs.")
    session = store.session("s1", source="claude-code")
    assert "ship-docs" not in session.system_prompt() and "skill_read" not in [tool.name for tool in session.tools()]


def test_another_projects_skill_is_neither_listed_nor_read(store, tmp_path):
    (tmp_path / "shop/.git").mkdir(parents=True)
    store.skills.learn("ship-shop", "Ship the shop", "Run make.", project=tmp_path / "shop")
    assert "ship-shop" in store.session("s1", tmp_path / "shop").system_prompt()
    elsewhere = store.session("s2")
    assert "ship-shop" not in elsewhere.system_prompt() + elsewhere.call("skill_read")["message"]
    assert elsewhere.call("skill_read", {"name": "ship-shop"})["code"] == "not-found"


def test_the_list_is_bounded_and_the_tool_names_the_rest(store):
    for number in range(32):
        store.skills.learn(f"job-{number}", "Long words. " * 40, f"Do job {number}.")
    session = store.session("s1")
    assert session.system_prompt().count("- job-") == 30 and len(session.system_prompt(3000)) <= 3000
    assert "job-0" in session.call("skill_read")["message"]
