"""The fingerprints that erasures have left."""

import apsw
import msgspec

from lorelog_eventlog.events.erasures import BARRED, FINGERPRINTED, ErasedFingerprint

_OWN = f"""
SELECT facts, e.at FROM change_kinds k CROSS JOIN change_spans c USING (first) CROSS JOIN events e
WHERE k.kind IN ('{BARRED}', '{FINGERPRINTED}') AND e.pos BETWEEN c.first AND c.last AND e.kind = k.kind
  AND NOT received
"""
_ADDED = f"""
SELECT origin, min(pos) FROM events WHERE kind IN ('{BARRED}', '{FINGERPRINTED}') AND facts ->> 'salt' = ? GROUP BY 1
"""
_decode = msgspec.json.Decoder(ErasedFingerprint).decode


def all_fingerprints(db: apsw.Connection) -> list[ErasedFingerprint]:
    """Those of every erasure that this store has carried out, wherever it began."""
    found = ((_decode(facts), at) for facts, at in db.execute(_OWN))
    return [each if each.at else msgspec.structs.replace(each, at=at) for each, at in found]


def known_since(db: apsw.Connection, fingerprint: ErasedFingerprint) -> dict[str, int]:
    """For each origin that has carried out an erasure, the position from which its events knew of it."""
    return dict(db.execute(_ADDED, (fingerprint.salt,)))
