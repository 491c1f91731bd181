import pytest

from acts import memory_path, texts
from refusals import refused


def test_the_file_has_the_bytes_that_hermes_writes(store):
    store.memory.add("  Builds use pnpm.\u3000")
    store.memory.add("Two\r\nlines")
    store.memory.add("Likes tea.", target="user")
    assert memory_path(store).read_bytes() == b"Builds use pnpm.\n\xc2\xa7\nTwo\nlines"
    assert (store.home / "memories/USER.md").read_bytes() == b"Likes tea."


def test_an_entry_keeps_its_id_and_place_when_replaced(store):
    store.memory.add("Builds use pnpm.")
    store.memory.add("Docs live in site/.")
    before = store.memory.entries()[0]
    change = store.acting("agent", "s1").memory.replace("pnpm", "Builds use bun.")
    after = store.memory.entries()[0]
    assert (after.id, after.text, after.actor, after.change) == (before.id, "Builds use bun.", "agent", change.id)


def test_an_entry_is_picked_by_id_then_whole_text_then_substring(store):
    for text in ("test", "tests pass", "other"):
        store.memory.add(text)
    store.memory.remove("test")
    store.memory.remove(store.memory.entries()[1].id[:6])
    assert texts(store) == ["tests pass"]


def test_without_a_target_an_entry_is_found_in_either_file(store):
    store.memory.add("Likes tea.", target="user")
    store.memory.replace("tea", "Likes coffee.")
    assert texts(store, "user") == ["Likes coffee."]
    with refused("not-found"):
        store.memory.remove("coffee", target="memory")


def test_an_ambiguous_substring_is_refused_with_the_candidates(store):
    for text in ("Port is 7001", "Port was 80", "Other"):
        store.memory.add(text)
    with refused("ambiguous") as caught:
        store.memory.remove("Port")
    assert [entry.text for entry in caught.value.data["candidates"]] == ["Port is 7001", "Port was 80"]
    assert "Port was 80" in str(caught.value)


def test_a_duplicate_changes_nothing(store):
    store.memory.add("Use pnpm")
    assert store.memory.add(" Use pnpm ") is None
    assert store.acting("agent").memory.add("use  PNPM.") is None
    assert len(list(store.log())) == 1


def test_replacing_an_entry_with_the_text_of_another_leaves_one(store):
    store.memory.add("A")
    store.memory.add("B")
    store.memory.replace("B", "A")
    assert texts(store) == ["A"]


def test_size_is_counted_in_code_points_and_the_limit_itself_fits(store):
    store.memory.add("😀汉e\u0301")
    store.memory.add("x" * (2200 - 4 - 3))
    assert store.memory.usage().used == 2200
    with refused("full"):
        store.memory.add("y" * 1376, target="user")


def test_a_full_store_gives_the_shortfall_and_every_entry_and_evicts_nothing(store):
    store.memory.add("a" * 2000)
    store.memory.add("b" * 187)
    with refused("full") as caught:
        store.memory.add("c" * 60)
    assert caught.value.data["shortfall"] == 53
    assert all(
        entry.id[:8] in str(caught.value) and entry.text in str(caught.value) for entry in store.memory.entries()
    )
    assert len(texts(store)) == 2


def test_a_batch_is_judged_on_its_final_size(store):
    store.memory.add("a" * 2190)
    store.memory.batch([{"action": "add", "content": "c" * 60}, {"action": "remove", "old_text": "aaa"}])
    assert texts(store) == ["c" * 60]


def test_a_batch_is_all_or_nothing(store):
    store.memory.add("Standup is at 9")
    with refused("full"):
        store.memory.batch([{"action": "remove", "old_text": "Standup"}, {"action": "add", "content": "x" * 3000}])
    assert memory_path(store).read_text() == "Standup is at 9"


def test_a_lowered_limit_blocks_growth_but_allows_shrinking(store, configure):
    store.memory.add("a" * 2000)
    configure("[memory]\nmemory_char_limit = 1000")
    with refused("full"):
        store.memory.add("b")
    store.memory.replace("aaa", "a" * 1500)
    assert store.memory.usage().used == 1500


@pytest.mark.parametrize("text", ["one\n§\ntwo", "one\n§", "§\ntwo", "§", "one\r\n § \r\ntwo", "one\r§\rtwo"])
def test_an_entry_cannot_hold_the_delimiter(store, text):
    with refused("delimiter"):
        store.memory.add(text)


def test_a_section_sign_within_a_line_is_plain_text(store):
    store.memory.add("See § 12 of the lease")
    memory_path(store).write_text(memory_path(store).read_text() + "\n")
    assert texts(store) == ["See § 12 of the lease"]


def test_a_lone_surrogate_is_stored_as_a_replacement_character(store):
    store.acting("agent", "s\ud83d").memory.add("cut \ud83d here", reason="\udc00")
    assert texts(store) == ["cut \ufffd here"]


@pytest.mark.parametrize(
    ("code", "arguments"),
    [("empty", [" \n"]), ("bad-argument", ["a\0b"]), ("bad-argument", [7]), ("bad-argument", ["a", "notes"])],
)
def test_bad_input_is_refused(store, code, arguments):
    with refused(code):
        store.memory.add(*arguments)


def test_refused_text_and_secrets_in_reasons_are_never_stored(store):
    key = "ghp_" + "Zx9Kq2Lm" * 4 + "Ab3d"
    with refused("unsafe"):
        store.memory.add(f"The token is {key}")
    store.memory.add("Tokens live in the vault.", reason=f"was {key}")
    store.close()
    assert not [path for path in store.home.rglob("*") if path.is_file() and key.encode() in path.read_bytes()]
