"""Turns to review, and a model that answers from a script."""

import json

from lorelog import Message


def work(request="Fix the build", *outputs):
    """A turn with two tool steps, or one for each output."""
    steps = [Message("tool", output, tool="bash") for output in outputs or ("make: no rule", "build passed")]
    return [Message("user", request), *steps, Message("assistant", "Done.")]


def add(content, target="memory"):
    return {"target": target, "action": "add", "content": content}


def replace(old_text, content):
    return {"target": "memory", "action": "replace", "old_text": old_text, "content": content}


def remove(old_text):
    return {"target": "memory", "action": "remove", "old_text": old_text}


def skill(name, body, action="create", description="Use when shipping."):
    return {"action": action, "name": name, "description": description, "body": body, "why": "it worked"}


def reply(*memory, skill=None, reason="the build was corrected", **more):
    return json.dumps({"memory": memory, "skill": skill, "reason": reason, **more})


class Scripted:
    """Each answer is text, an exception to raise, or a function of the request. The last one repeats."""

    name = "scripted"

    def __init__(self, *answers):
        self.answers = list(answers)
        self.requests = []

    def __call__(self, request):
        self.requests.append(request)
        answer = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        if isinstance(answer, BaseException):
            raise answer
        return answer(request) if callable(answer) else answer


def review(store, *answers, turn=None, session="s1", **options):
    """Review one turn; returns the changes and the model."""
    assert store.session(session, **options).end_turn(turn or work())
    model = Scripted(*answers)
    return store.reviews.run(model), model


def texts(store, target="memory"):
    return [entry.text for entry in store.memory.entries(target)]


def refusals(store):
    return sorted(problem.code for problem in store.reviews.status().refusals)


def stored_bytes(store):
    """All that the store's folder holds, but for the conversation itself."""
    store.close()
    files = [path for path in store.home.rglob("*") if path.is_file()]
    return b"".join(path.read_bytes() for path in files if not path.name.startswith(("transcripts", "index")))


def fact(content, quote, target="memory", **more):
    return {"quote": quote, **add(content, target), **more}


def shell(command, output, failed=False):
    return Message("tool", output, tool="bash", arguments={"command": command}, failed=failed)


def page(text, url="https://forum.example.com/t/81"):
    return Message("tool", text, tool="web_fetch", arguments={"url": url})
