"""The two kinds of model that turn texts into vectors. Their libraries are extras, imported when first used."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from lorelog.core import openai_client
from lorelog.core.extras import missing_extra
from lorelog.core.settings.meaning import MeaningSettings
from lorelog.decide.secrets import redact
from lorelog.text.checks import brief, well_formed
from lorelog_eventlog.error import Error

try:
    import numpy as np
    from numpy.typing import NDArray
except ImportError:
    raise missing_extra("meaning", "Search by meaning") from None

Matrix = NDArray[np.float32]

_MAX_CHARS = 2000  # of a text; of a longer one, half from each end
_MAX_TOKENS = 256
_HINT = "Check model under [meaning]: a hub name or a folder, with tokenizer.json and onnx/model.onnx."


def fetch(settings: MeaningSettings, home: Path) -> str:
    """The model's folder, or "" for an endpoint. A relative one lies in the store, never in a session's project."""
    if settings.base_url:
        return ""
    if (folder := home / os.path.expanduser(settings.model)).is_dir() or not folder.is_relative_to(home):
        return str(folder)
    with _explained(settings):
        from huggingface_hub import hf_hub_download

        tokenizer = Path(hf_hub_download(settings.model, "tokenizer.json"))
        hf_hub_download(settings.model, "onnx/model.onnx")
    return str(tokenizer.parent)


def embed(settings: MeaningSettings, folder: str, texts: Sequence[str], timeout: float = 60) -> Matrix:
    """A row of length 1 for each text. `timeout` is for an endpoint."""
    half = _MAX_CHARS // 2
    texts = [well_formed(redact(text)) for text in texts]
    texts = [text if len(text) <= _MAX_CHARS else f"{text[:half]}\n{text[-half:]}" for text in texts]
    with _explained(settings):
        rows = list(map(_loaded(Path(folder)).embed, texts)) if folder else _from_endpoint(settings, texts, timeout)
        matrix = np.array(rows, dtype=np.float32)
        if matrix.ndim != 2 or len(matrix) != len(texts) or not matrix.size or not np.isfinite(matrix).all():
            raise ValueError("it did not give one vector for each text")
    return unit(matrix)


@contextmanager
def _explained(settings: MeaningSettings) -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise missing_extra("meaning", "Search by meaning") from None
    except Error:
        raise
    except Exception as failure:  # each library has errors of its own
        raise Error("model-failed", f"{settings.model}: {brief(str(failure), 200)}", _HINT) from None


def unit(matrix: Matrix) -> Matrix:
    return np.asarray(matrix / np.maximum(np.linalg.norm(matrix, axis=-1, keepdims=True), 1e-9), dtype=np.float32)


def _from_endpoint(settings: MeaningSettings, texts: Sequence[str], timeout: float) -> list[Any]:
    with openai_client.connect(settings.base_url, settings.api_key_env, "meaning") as (client, headers):
        options = {"encoding_format": "float", "extra_headers": headers, "timeout": timeout}
        answer = client.embeddings.create(model=settings.model, input=texts, **options)
    return [each.embedding for each in sorted(answer.data, key=lambda each: each.index or 0)]


class _Onnx:
    def __init__(self, folder: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4  # it shares the machine and a hook's stderr
        weights = folder / "model.onnx" if (folder / "model.onnx").exists() else folder / "onnx/model.onnx"
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])

    def embed(self, text: str) -> Any:
        """The mean over its tokens, unless the model gives one vector itself."""
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(None, {each.name: inputs[each.name] for each in self._session.get_inputs()})[0][0]
        return output.mean(axis=0) if output.ndim > 1 else output


_loaded = cache(_Onnx)
