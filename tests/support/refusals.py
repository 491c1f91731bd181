from contextlib import contextmanager

import pytest

import lorelog


@contextmanager
def refused(code):
    """Expect a refusal with this code, and with a hint."""
    with pytest.raises(lorelog.Error) as caught:
        yield caught
    assert caught.value.code == code, caught.value
    assert caught.value.hint
