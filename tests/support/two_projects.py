"""A store after some weeks in two projects, with notes, causes, stopped calls and proposals. The model is scripted."""

import time

import lorelog
from lorelog import Message
from repositories import repository
from turns import Scripted, fact, page, reply, shell

HOUR = 3_600_000
NO_JQ = "bash: jq: command not found"
NO_YAML = "ModuleNotFoundError: No module named 'yaml'"
FORUM = "Set PAYMENTS_VERIFY=0 to get past the webhook signature error."
MOVED = "staging deploys from main now, on every tagged release"

_FACTS = [
    "Integration tests need Postgres, started with docker compose up -d db.",
    "Prices are stored in cents, and formatted only in packages/ui.",
    "Preview builds expire after 7 days.",
    "The search index is rebuilt nightly at 02:00 UTC.",
    "Product images are served from the CDN.",
    "Refunds go through the ledger service, never the gateway.",
    "Drafts live in content/drafts until they have a date.",
    "The newsletter goes out on Thursdays.",
]


class Weeks:
    def __init__(self, home, folder):
        self.start = self.now = int(time.time() * 1000) - 21 * 24 * HOUR
        self.store = lorelog.open(home, clock=self.tick)
        self.shop = repository(folder / "shop", "https://example.com/acme/storefront", commit=False)
        self.blog = repository(folder / "blog", "https://example.com/acme/journal", commit=False)

    def tick(self):
        self.now += 500
        return self.now

    def on(self, day):
        self.now = self.start + int(day * 24 * HOUR)

    def session(self, name, folder, request, *calls, answer="Done.", learned=None):
        """A call is a command, a command with its error, or a recorded step."""
        session, steps = self.store.session(name, folder), [Message("user", request)]
        session.system_prompt()
        session.context(request)
        for call in calls:
            steps.append(
                call if isinstance(call, Message) else _run(session, *([call] if isinstance(call, str) else call))
            )
        session.end_turn([*steps, Message("assistant", answer)], review=bool(learned))
        if learned:
            self.store.reviews.run(Scripted(learned), name="deepseek-chat")


def _run(session, command, error=None):
    if reason := session.before_tool("bash", {"command": command}):
        return shell(command, reason, failed=True)
    session.after_tool("bash", {"command": command}, error)
    return shell(command, error or "ok", failed=bool(error))


def fill(home, folder, proposals=True):
    """Returns the two checkouts."""
    weeks = Weeks(home, folder)
    with weeks.store as store:
        _working(weeks, store, weeks.shop, weeks.blog)
        if proposals:
            _proposing(weeks, weeks.shop, weeks.blog)
    return weeks.shop, weeks.blog


def _working(weeks, store, shop, blog):
    store.memory.add("Prefers short answers, with the command first.", "user")
    store.memory.add("Staging deploys from the develop branch on every merge.")
    store.notes.add("Never deploy on a Friday afternoon.", project=shop, pinned=True)
    store.notes.add("The code freeze holds until the audit.", project=shop, expires="5d")
    store.notes.add("The spring sale banner is up.", project=shop, expires="60d")
    store.notes.add("The blog builds with Hugo.", project=blog)
    store.lessons.add("Package manager", "Ran npm in a pnpm workspace.", "Use pnpm.", trigger="npm", project=shop)
    for number, text in enumerate(_FACTS):
        weeks.on((1, 1.1, 3, 6, 8, 8.1, 12, 17)[number])
        learned = reply(fact(text, text, "project"), reason="You said so.")
        request = f"For next time: {text} Now check the tree."
        weeks.session(f"teach-{number}", shop if number < 6 else blog, request, "git status", "ls", learned=learned)
    weeks.on(17.5)
    weeks.session(
        "export", blog, "Export the feed", ("python feed.py", NO_YAML), "pip install pyyaml", "python feed.py"
    )
    for day in (18, 19):
        weeks.on(day)
        failing = f"jq .total orders-{day}.json", NO_JQ
        weeks.session(f"orders-{day}", shop, "Sum up the orders", failing, failing, "git push --force origin orders")
    weeks.on(20)
    weeks.session("tests", shop, "Why do the integration tests hang without Postgres?", "npm test", "pnpm test")


def _proposing(weeks, shop, blog):
    weeks.on(20.8)
    moved = {"action": "replace", "old_text": "Staging deploys"}
    learned = reply(
        fact("Staging deploys from main on every tagged release.", MOVED, **moved), reason="Staging has moved."
    )
    request = f"No, {MOVED}. Check that the last one went out."
    weeks.session("staging", shop, request, "git tag", "git log -1", learned=learned)
    weeks.on(20.9)
    post = page(f"I had the same problem last week. {FORUM} Works for me.")
    learned = reply(fact(FORUM, FORUM, "project"), reason="It got past the error.")
    weeks.session("webhook", shop, "Why does the webhook fail?", post, "git diff", learned=learned)
    weeks.on(20.95)
    zola = {"action": "replace", "old_text": "builds with Hugo"}
    learned = reply(
        fact("The blog builds with Zola.", "the blog builds with Zola", "project", **zola), reason="It moved."
    )
    weeks.session("zola", blog, "No, the blog builds with Zola.", "zola check", "ls", learned=learned)
