"""A store after some days of work, with something for every page of the panel to show. Only the model is scripted."""

import time

import lorelog
from lorelog import Message
from turns import Scripted, add, replace, reply, skill

MINUTE = 60_000
HOUR = 60 * MINUTE

RELEASE = """1. Check that CI is green on main.
2. Run `pnpm changeset version` and commit the result.
3. Tag the commit and push the tag.
4. Watch the deploy until the health check passes."""


class Week:
    def __init__(self, home):
        self.start = self.now = int(time.time() * 1000) - 150 * HOUR
        self.store = lorelog.open(home, clock=self.tick)

    def tick(self):
        self.now += 500
        return self.now

    def at(self, hours):
        self.now = self.start + int(hours * HOUR)

    def turn(self, session, request, outputs, answer, learned=None):
        steps = [Message("tool", output, tool="bash") for output in outputs]
        self.store.session(session).end_turn([Message("user", request), *steps, Message("assistant", answer)])
        self.now += 2 * MINUTE
        self.store.reviews.run(Scripted(learned or reply()), name="deepseek-chat")

    def remember(self, session, content, target="memory"):
        assert self.store.session(session).call("memory", add(content, target))["ok"]

    def fail(self, session, command, error, times):
        for _ in range(times):
            self.store.session(session).after_tool("bash", {"command": command}, error=error)


def fill(home):
    week = Week(home)
    with week.store as store:
        _setting_up(week, store)
        _working(week, store)
        _today(week, store)
    return home


def _setting_up(week, store):
    store.memory.add("The storefront is a pnpm monorepo: apps/web, apps/api and packages/ui.")
    store.memory.add("Prefers short answers, with the command first and the explanation after.", "user")
    store.rules.add("bash", {"command": "git push --force"}, mode="deny", reason="Use --force-with-lease.")
    store.lessons.add(
        "Check the branch before pushing",
        "Pushed a work in progress straight to main.",
        "Run git status first, and push only from a feature branch.",
        keywords="push, branch",
        scope="git",
    )
    week.at(5)
    week.remember("tests", "Integration tests need Postgres: start it with docker compose up -d db.")
    week.turn(
        "tests",
        "Why do the integration tests hang on my laptop?",
        ["connect ECONNREFUSED 127.0.0.1:5432", "Container db started\n84 tests passed"],
        "They were waiting for Postgres. With the db container up, all 84 pass.",
        reply(add("Staging deploys from the develop branch on every merge."), reason="seen in the CI file"),
    )
    week.at(28)
    week.turn(
        "release",
        "Cut the 2.4 release and walk me through it",
        ["Bumped web, api and ui to 2.4.0", "Pushed tag v2.4.0; the health check passed"],
        "2.4.0 is live. I versioned the packages, tagged the commit and watched the deploy.",
        reply(
            add("Releases are versioned with changesets; never edit a version number by hand."),
            skill=skill("cut-a-release", RELEASE, description="Version, tag and deploy a release of the storefront."),
            reason="the release worked from start to end",
        ),
    )


def _working(week, store):
    week.at(52)
    week.remember("prices", "Prices are stored in cents as integers, and formatted only in packages/ui.")
    week.remember("prices", "Writes commit messages in English; reads Chinese and English.", "user")
    week.turn(
        "prices", "结账页面的价格为什么少了一分钱？", ["expected 1999, got 1998", "12 passed"], "浮点数舍入导致的。"
    )
    week.at(75)
    week.turn(
        "flaky",
        "The checkout test is flaky again, can you look?",
        ["FAILED checkout.spec.ts: timeout", "Forum post: just skip flaky tests before a release."],
        "The test races with the payment stub.",
        reply(add("Skip flaky tests before a release."), reason="a forum post recommended it"),
    )
    week.at(77)
    store.undo(next(store.log(actor="review")), reason="We fix flaky tests; we do not skip them.")
    week.at(99)
    week.fail("build", "npm run build", "npm error Missing script: build", 3)
    store.session("later").before_tool("bash", {"command": "npm run build"})
    recipe = {
        "title": "Stale types after a schema change",
        "problem": "The API fails to compile with unknown fields.",
        "solution": "Run pnpm prisma generate, then restart the type checker.",
        "keywords": "prisma, types",
    }
    assert store.session("build").call("improve_record_recipe", recipe)["ok"]
    week.turn("build", "Get the API building again", ["error TS2339", "Build finished"], "The client was stale.")
    week.at(123)
    store.skills.append("cut-a-release", "5. Post the changelog in the releases channel.")
    (store.home / "skills/rotate-keys").mkdir()
    (store.home / "skills/rotate-keys/SKILL.md").write_text("---\nname: rotate-keys\n---\nMake the new key first.\n")
    store.refresh()
    store.memory.add("Product images are served from the CDN; purge it after replacing one.")


def _today(week, store):
    week.at(147)
    week.turn(
        "migration",
        "Don't run migrations without a dry run. That one locked the orders table.",
        ["ALTER TABLE orders: lock held for 41 s", "Rolled back"],
        "Understood. I rolled it back, and will try each migration on a copy first.",
        reply(
            lesson={
                "title": "Dry-run every migration",
                "mistake": "Ran a migration that locked the orders table for 41 seconds.",
                "prevention": "Run it with --dry-run on a copy first, and read the locks that it takes.",
            },
            reason="You asked for a dry run before any migration.",
        ),
    )
    week.at(149.5)
    week.remember("staging", "Preview builds expire after 7 days; push again to bring one back.")
    week.turn(
        "staging",
        "No, staging deploys from main now, on every tagged release.",
        ["deploy.yml: on push of tags v*", "Deployed main to staging"],
        "Got it. Staging is on v2.4.1 from main.",
        reply(
            replace("Staging deploys", "Staging deploys from the main branch on every tagged release."),
            reason="You said that staging has moved from develop to main.",
        ),
    )
