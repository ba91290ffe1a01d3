"""Why a provider gave no answer."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal[
    "quota", "billing", "auth", "unavailable", "transient", "stall", "context", "invalid", "unknown", "refusal"
]

LABELS: dict[str, str] = {
    "quota": "usage limit",
    "billing": "out of credit",
    "auth": "login needed",
    "unavailable": "unavailable",
    "transient": "service fault",
    "stall": "no sign of life",
    "context": "prompt too long",
    "invalid": "unusable answer",
    "unknown": "error",
    "refusal": "declined",
}


@dataclass(eq=False)
class Failure(Exception):
    kind: Kind
    message: str
    cure: str = ""
    reset_at: float | None = None  # epoch seconds, as the provider stated them
    model_only: bool = False  # the provider's other models may still work

    def __str__(self) -> str:
        return self.message
