"""The bars that erasures have left."""

import apsw
import msgspec

from lorelog_eventlog.events.erasures import ErasedFingerprint

_BARS = """
SELECT facts FROM change_kinds k CROSS JOIN changes c USING (first) CROSS JOIN events e
WHERE k.kind = 'text.barred' AND e.pos BETWEEN c.first AND c.last AND e.kind = k.kind AND NOT received
"""


def all_fingerprints(db: apsw.Connection) -> list[ErasedFingerprint]:
    return [msgspec.json.decode(facts, type=ErasedFingerprint) for (facts,) in db.execute(_BARS)]
