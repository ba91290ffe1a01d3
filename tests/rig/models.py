"""Scripted models for runs of several stages, where the order of requests is not fixed."""

import re

from tests.rig.steps import Say


def role_of(request):
    found = re.search(r"Your role: ([^.]+)\.", request.text)
    return found[1] if found else None


def is_composer(request):
    return bool(request.schema) and not {"steps", "specialists"}.isdisjoint(request.schema["properties"])


def step(kind, role="", tools="none", inputs="all", instruction=""):
    return {"kind": kind, "role": role, "instruction": instruction, "inputs": inputs, "tools": tools}


def outline(*steps, **more):
    return {
        "kind": "question",
        "complexity": "simple",
        "permission": "read",
        "ambiguities": [],
        "criteria": [],
        "steps": list(steps),
        **more,
    }


def cast(plan=None, delay=0, **roles):
    """Scripts for every provider. The composer answers `plan`; a role follows its list of steps, or says its name."""

    def model(request):
        if is_composer(request):
            return Say(value=plan, delay=delay)
        role = role_of(request)
        script = roles.get((role or "").replace(" ", "_"))
        if not script:
            return Say(f"Words of {role}.", delay=delay)
        chosen = script.pop(0) if len(script) > 1 else script[0]
        return chosen(request) if callable(chosen) else chosen

    return {provider: [model] for provider in ("claude", "codex", "ollama")}


def by_role(world, role):
    return [request for request in world.api.requests if role_of(request) == role]
