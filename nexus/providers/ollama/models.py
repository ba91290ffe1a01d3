"""Choosing among the installed models."""

import asyncio
import re
from dataclasses import dataclass

from nexus.core.failure import Failure
from nexus.core.request import Json
from nexus.providers.ollama.client import Client

PULL = "Install one: ollama pull llama3.2:3b"


@dataclass(frozen=True)
class Model:
    name: str
    size: int
    context: int
    chats: bool
    has_tools: bool
    remote: bool


async def choose(client: Client, wanted: str | None) -> Model:
    listed: list[Json] = (await client.lookup("/api/tags")).get("models") or []
    if wanted:
        listed = [entry for entry in listed if entry["name"].lower() in (wanted.lower(), f"{wanted.lower()}:latest")]
        if not listed:
            raise Failure("unavailable", f"the model {wanted} is not installed", f"Run: ollama pull {wanted}")
    described = await asyncio.gather(*(_describe(client, entry) for entry in listed))
    usable = [model for model in described if model and model.chats and not model.remote]
    if not usable:
        problem = f"{wanted} is not a chat model that runs locally" if wanted else "no local chat model is installed"
        raise Failure("unavailable", problem, PULL)
    import psutil

    return best(usable, psutil.virtual_memory().total)


def best(models: list[Model], memory: int) -> Model:
    """Of those that fit in half the memory: one with tools, then the largest. If none fits, the smallest."""
    if fitting := [model for model in models if model.size <= memory / 2]:
        return max(fitting, key=lambda model: (model.has_tools, model.size))
    return min(models, key=lambda model: model.size)


async def _describe(client: Client, entry: Json) -> Model | None:
    try:
        shown = await client.lookup("/api/show", {"model": entry["name"]})
    except Failure:  # one damaged model must not hide the others
        return None
    capabilities = shown.get("capabilities") or []
    info = shown.get("model_info") or {}
    return Model(
        name=entry["name"],
        size=entry.get("size", 0),
        context=info.get(f"{info.get('general.architecture')}.context_length", 4096),
        chats="completion" in capabilities and "embedding" not in capabilities,
        has_tools="tools" in capabilities,
        remote=bool(entry.get("remote_host") or shown.get("remote_host") or re.search(r"[:-]cloud$", entry["name"])),
    )
