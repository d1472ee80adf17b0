"""The embedding model: getting its two files, and turning text into a vector."""

import os
import shutil
from functools import lru_cache
from hashlib import file_digest, sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy
from tokenizers import Tokenizer, Truncation

from ....core.errors import MwError
from ....core.locks import locked
from ....store.database import Store
from . import model_digest

DEFAULT = "Xenova/all-MiniLM-L6-v2"
_NETWORKS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_NETWORK, _TOKENIZER = "model.onnx", "tokenizer.json"
_MOST_TOKENS = 256


class Model:
    def __init__(self, folder: Path, *, threads: int = 0) -> None:
        """With 0 threads it uses every core."""
        # Read when the library loads. Some of its builds would report their use over the network.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            tokenizer = Tokenizer.from_file(folder / _TOKENIZER)
            tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_MOST_TOKENS)
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(folder / _NETWORK, options, ["CPUExecutionProvider"])
            self._inputs = [each.name for each in self._session.get_inputs()]
            self.vector("a trial " * _MOST_TOKENS)
        except Exception as error:  # both libraries raise plain ones
            raise MwError(f"the embedding model cannot be used: {_first_line(error)}") from error

    def vector(self, text: str) -> numpy.ndarray:
        """The mean of the tokens' vectors, of length 1."""
        tokens = numpy.array([self._tokenizer.encode(text).ids], numpy.int64)
        given = {"input_ids": tokens, "attention_mask": tokens * 0 + 1, "token_type_ids": tokens * 0}
        output = numpy.asarray(self._session.run(None, {name: given[name] for name in self._inputs})[0])
        mean = output.reshape(-1, output.shape[-1]).mean(axis=0)
        return mean / (numpy.linalg.norm(mean) or 1)


def load(store: Store, *, threads: int = 0) -> Model:
    digest = model_digest(store)
    if digest is None or not (folder := _models(store) / digest.hex()).is_dir():
        raise MwError("meaning search is off; `mw index --embeddings` turns it on")
    return _loaded(folder, threads)


@lru_cache(1)
def _loaded(folder: Path, threads: int) -> Model:
    return Model(folder, threads=threads)


def turn_on(store: Store, folder: str | None) -> None:
    """With no folder, keeps the present model or downloads the default. Another model starts afresh."""
    models, known = _models(store), model_digest(store)
    if folder is None and known and (models / known.hex()).is_dir():
        return
    models.mkdir(mode=0o700, exist_ok=True)
    with locked(str(models)), TemporaryDirectory(dir=models) as scratch:
        network, tokenizer = _downloaded(scratch) if folder is None else _files_in(Path(folder))
        (new := Path(scratch, "model")).mkdir()
        digest = sha256()
        for source, name in ((network, _NETWORK), (tokenizer, _TOKENIZER)):
            with open(shutil.copyfile(source, new / name), "rb") as file:
                digest.update(file_digest(file, "sha256").digest())
        Model(new)
        kept = models / digest.hexdigest()[:32]
        shutil.rmtree(kept, ignore_errors=True)
        new.rename(kept)
        if known != digest.digest()[:16]:
            _choose(store, digest.digest()[:16])
        for other in set(models.iterdir()) - {kept, Path(scratch)}:
            shutil.rmtree(other, ignore_errors=True)


def _choose(store: Store, digest: bytes) -> None:
    with store.writing():
        store.execute("DELETE FROM vectors; DELETE FROM embedding_model")
        store.insert("embedding_model", {"digest": digest})


def _models(store: Store) -> Path:
    return Path(store.data.models)


def _files_in(folder: Path) -> tuple[Path, Path]:
    network = next((folder / name for name in _NETWORKS if (folder / name).is_file()), None)
    if not (network and (folder / _TOKENIZER).is_file()):
        raise MwError(f"{folder} is not a folder with {_TOKENIZER} and {_NETWORK} or onnx/{_NETWORK}")
    return network, folder / _TOKENIZER


def _downloaded(scratch: str) -> tuple[Path, Path]:
    from huggingface_hub import hf_hub_download, logging

    logging.set_verbosity_error()
    try:
        network, tokenizer = (
            Path(hf_hub_download(DEFAULT, name, cache_dir=scratch, token=False))
            for name in (_NETWORKS[0], _TOKENIZER)
        )
    except Exception as error:  # the hub's, its HTTP library's or the disk's
        raise MwError(
            f"{DEFAULT} could not be downloaded ({_first_line(error)}); `--embeddings FOLDER` takes a copy"
        ) from error
    return network, tokenizer


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200] or type(error).__name__
