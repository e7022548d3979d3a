"""A sentence-embedding model in ONNX format, from a folder or the Hugging Face Hub."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

SETTING = "REVIEWAPP_EMBEDDING_MODEL"
_LONGEST_TOKENS = 256


def configured_name() -> str:
    return os.environ.get(SETTING, "").strip()


@functools.cache
def load(name: str) -> "Model":
    try:
        return Model(name)
    except ImportError as error:
        raise ImproperlyConfigured(f"{SETTING} needs {error.name}: pip install 'reviewapp[hybrid]'.") from error
    except Exception as error:  # the Hub's client, the tokenizer and the runtime each have their own errors
        raise ImproperlyConfigured(
            f"{SETTING}: “{name}” could not be loaded. It needs tokenizer.json and onnx/model.onnx. ({error})"
        ) from error


class Model:
    def __init__(self, name: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        self._tokenizer = Tokenizer.from_file(_file(name, "tokenizer.json")).compile()
        self._truncation = Truncation(_LONGEST_TOKENS)
        self._session = onnxruntime.InferenceSession(_file(name, "onnx/model.onnx"), providers=["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]

    def embed(self, text: str) -> Sequence[float]:
        """Return the mean of the tokens' vectors. On a CPU, padded batches are no faster than one text at a time."""
        tokens = self._tokenizer.encode(text, padding=None, truncation=self._truncation)
        given = {"input_ids": tokens.ids, "attention_mask": tokens.attention_mask, "token_type_ids": tokens.type_ids}
        vectors = self._session.run(None, {name: [given[name]] for name in self._inputs})[0][0]
        return list(map(float, vectors.mean(axis=0)))


def _file(name: str, path: str) -> str:
    if (folder := Path(name).expanduser()).is_dir():
        return str(folder / path)
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(name, path)
    return cached if isinstance(cached, str) else str(hf_hub_download(name, path))
