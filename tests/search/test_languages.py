"""Words are found in their other forms, whatever the script."""

import pytest

from lorelog import Message
from lorelog_projections.tokens import terms

SAME = [
    ("миграция", "Мы отложили миграцию базы", "миграцию"),
    ("новая", "Это НОВЫЙ сервер", "НОВЫЙ"),
    ("елка", "Ёлки привезли", "Ёлки"),
    ("замок", "Сломался замо́к", None),
    ("خادم", "أعد تشغيل الخادم الآن", "الخادم"),
    ("كتاب", "هذا كِتَاب جديد", None),
    ("שלום", "אמר שָׁלוֹם לכולם", None),
    ("STRASSE", "Die Straße ist gesperrt", "Straße"),
    ("straße", "DIE STRASSE IST GESPERRT", "STRASSE"),
    ("istanbul", "İSTANBUL ofisi", "İSTANBUL"),
    ("cafe", "Au café", "café"),
    ("διακομιστής", "Επανεκκίνηση του ΔΙΑΚΟΜΙΣΤΗ", "ΔΙΑΚΟΜΙΣΤΗ"),
    ("किताब", "मेरी किताबें कहाँ हैं", "किताबें"),
    ("काम", "यह काम कल होगा।", "काम"),
    ("কাজ", "আজ অনেক কাজ আছে", "কাজ"),
    ("ข้าว", "กินข้าวหรือยัง", "ข้าว"),
    ("invoice total", "The bug is in parseInvoiceTotal()", "InvoiceTotal"),
    ("server", "Subclass HTTPServer here", "Server"),
    ("parseInvoiceTotal", "The bug is in parse_invoice_total", "invoice"),
    ("github", "It is on GitHub now", "GitHub"),
]
DIFFERENT = [("काम", "पानी की कमी है"), ("কাজ", "কুজো"), ("ข้าว", "ข่าวดี"), ("voice", "invoiceTotal")]


@pytest.mark.parametrize(("query", "text", "marked"), SAME)
def test_a_word_is_found_in_another_form(store, query, text, marked):
    store.transcripts.record("s", [Message("user", text), Message("user", "Nothing of the kind.")])
    store.memory.add(text)
    (hit,) = store.transcripts.search(query)
    assert hit.seq == 0 and (not marked or f"«{marked}»" in hit.snippet)
    assert store.transcripts.search_learned(query) and set(terms(query)) & set(terms(text))


@pytest.mark.parametrize(("query", "text"), DIFFERENT)
def test_words_that_differ_by_a_mark_or_only_overlap_stay_apart(store, query, text):
    store.transcripts.record("s", [Message("user", text)])
    assert not store.transcripts.search(f'"{query}"')


def test_a_phrase_still_runs_through_an_identifier(store):
    store.transcripts.record("s", [Message("user", "We use GitHub Actions for CI.")])
    assert store.transcripts.search('"use github actions"')
