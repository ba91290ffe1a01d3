"""Where the embedding model lies, and its download on first use."""

import io
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from nexus.core.paths import data_folder
from nexus.core.text import one_line

NAME = "Xenova/all-MiniLM-L6-v2"
FILES = ("tokenizer.json", "onnx/model.onnx")
RETRY_SECONDS = 3600
DOWNLOADING = "Downloading the search model (90 MB)"
CURE = f"Fetch it with `nexus memory reindex`, or set memory.modelFolder to a copy of {NAME}."
Report = Callable[[str, float], None]  # what is being done, and how much of it is done, from 0 to 1


class Unavailable(Exception):
    """Search by meaning cannot be had. The message names the cause and the cure."""


def files_in(folder: Path) -> tuple[Path, Path] | None:
    """The tokenizer and the weights, as the repository lays them out or side by side."""
    tokenizer = folder / FILES[0]
    weights = next(filter(os.path.isfile, [folder / FILES[1], folder / "model.onnx"]), None)
    return (tokenizer, weights) if weights and os.path.isfile(tokenizer) else None


def locate(named: str | None, may_download: bool, insist: bool, report: Report) -> tuple[Path, Path]:
    if named:
        if files := files_in(Path(named)):
            return files
        raise Unavailable(f"{named} does not hold {' and '.join(FILES)}. Correct memory.modelFolder.")
    # A link into Hugging Face's cache spares later searches the import of its client.
    link = data_folder() / "memory" / "model"
    if files := files_in(link):
        return files
    folder = _cached() or _download(may_download, insist, report)
    (fresh := link.with_name(f"model.{os.getpid()}")).symlink_to(folder)
    fresh.replace(link)
    return folder / FILES[0], folder / FILES[1]


def _cached() -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    tokenizer = try_to_load_from_cache(NAME, FILES[0])
    return Path(tokenizer).parent if isinstance(tokenizer, str) and files_in(Path(tokenizer).parent) else None


def _download(may_download: bool, insist: bool, report: Report) -> Path:
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, **given: Any) -> None:
            super().__init__(total=given.get("total"), initial=given.get("initial", 0), file=io.StringIO())

        def update(self, n: float = 1) -> None:
            super().update(n)
            if self.total:
                report(DOWNLOADING, self.n / self.total)

    if not may_download:
        raise Unavailable(f"the search model is not on this machine, and nothing may be downloaded. {CURE}")
    tried = data_folder() / "memory" / "download-tried"
    if not insist and tried.exists() and 0 <= time.time() - tried.stat().st_mtime < RETRY_SECONDS:
        raise Unavailable(f"the last download of the search model did not finish. {CURE}")
    tried.touch()
    try:
        folder = Path(hf_hub_download(NAME, FILES[0], token=False)).parent
        report(DOWNLOADING, 0)
        hf_hub_download(NAME, FILES[1], token=False, tqdm_class=Bar)
    except Exception as error:  # the client raises those of its HTTP library too, which changes between versions
        cause = one_line(str(error.__cause__ or error), 100).rstrip(".")
        raise Unavailable(f"the search model could not be downloaded ({cause}). {CURE}") from None
    tried.unlink(missing_ok=True)
    return folder
