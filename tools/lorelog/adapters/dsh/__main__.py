"""The plugin's child. Like the command, it stands above the panel, whose card it serves to DSH's page."""

import sys
from pathlib import Path

from lorelog.adapters.dsh.adapter import IN_ORDER, Adapter
from lorelog.adapters.shared.child import serve
from lorelog.adapters.shared.wire import CallBack, Json
from lorelog.panel.card import Card

if __name__ == "__main__":
    home = Path(sys.argv[1])
    adapter, card = Adapter(home), Card(home)

    def answer(method: str, params: Json, call_back: CallBack) -> object:
        return card.answer(params["body"]) if method == "card" else adapter.answer(method, params, call_back)

    serve(answer, IN_ORDER)
