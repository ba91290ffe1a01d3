"""The hand-off: what earlier attempts at a stage did, told from the journal with no model call."""

import re
from dataclasses import dataclass

from nexus.core import events as ev
from nexus.core.templates import render
from nexus.core.text import clip, count, one_line, share, size
from nexus.workspace.secrets import is_secret_file, redact

FRAME_BYTES = 1100  # the template's own words
LARGEST_BYTES = 120_000
STEP_BYTES = 6000
VERBS = {"read": "Read", "search": "Searched for", "edit": "Edited", "command": "Ran", "other": "Used"}


@dataclass
class Step:
    attempt: int
    said: str = ""
    tool: ev.ToolStarted | None = None
    result: ev.ToolFinished | None = None

    def told(self, in_full: bool) -> str:
        if not self.tool:
            return f"Said: {clip(self.said.strip(), STEP_BYTES if in_full else 300)}"
        line = f"{VERBS[self.tool.kind]}: {clip(self.tool.target, STEP_BYTES if in_full else 200)}"
        if self.result is None:
            return f"{line} (cut off)"
        line += "" if self.result.ok else " (failed)"
        worth_showing = in_full and self.result.output and (self.tool.kind != "edit" or not self.result.ok)
        return f"{line}\n{_indent(self.result.output)}" if worth_showing else line


def names_a_secret_file(tool: ev.ToolStarted, root: str) -> bool:
    words = re.split(r"[\s'\"<>|;&()=*]+", tool.target.replace(f"{root}/", "")[:2000])
    return any(is_secret_file(word) for word in words if "." in word or "/" in word)


def steps_of(entries: list[ev.Entry], stage: str) -> list[Step]:
    steps: list[Step] = []
    open_tools: dict[tuple[int, str], Step] = {}
    for entry in entries:
        if entry.stage != stage:
            continue
        speaking = bool(steps) and steps[-1].attempt == entry.attempt and not steps[-1].tool
        match entry.event:
            case ev.Text(text) if speaking:
                steps[-1].said += text
            case ev.Text(text):
                steps.append(Step(entry.attempt, text))
            case ev.TextDropped() if speaking:
                steps.pop()
            case ev.ToolStarted(id) as tool:
                steps.append(open_tools.setdefault((entry.attempt, id), Step(entry.attempt)))
                steps[-1].tool = tool
            case ev.ToolFinished(id) as result if (entry.attempt, id) in open_tools:
                open_tools.pop((entry.attempt, id)).result = result
    return steps


def hand_off(steps: list[Step], changed: list[str], diff: str, room: int) -> str:
    """At most `room` bytes, or the frame alone. What matters most is kept first, and recent steps before old ones."""
    room = min(room, LARGEST_BYTES) - FRAME_BYTES
    tools = [(step.tool, step.result) for step in steps if step.tool]
    cut_off = [one_line(tool.target, 1000) for tool, result in tools if result is None and tool.kind == "command"]
    plan = dict.fromkeys(tool.target for tool, _ in tools if tool.kind == "plan")
    essentials = [clip(redact("\n".join(lines)), room // 8) for lines in (cut_off, plan, changed)]
    room -= sum(map(size, essentials))
    steps = [step for step in steps if not step.tool or step.tool.kind != "plan"]
    log = _log(steps, room - min(size(diff), room // 2))
    parts = re.split(r"(?m)^(?=diff --git )", diff)
    limits = share([size(part) for part in parts], room - size(log))
    diff = "".join(clip(redact(clip(part, limit + 10_000)), limit) for part, limit in zip(parts, limits, strict=True))
    return render(
        "failover/handoff", log=log, cut_off=essentials[0], plan=essentials[1], changed=essentials[2], diff=diff
    )


def _log(steps: list[Step], room: int) -> str:
    """Newest steps in full while most of the room lasts, older ones as a line, and the oldest as a count."""
    lines: list[str] = []
    used = 50
    for index in reversed(range(len(steps))):
        step = steps[index]
        last_of_its_agent = index + 1 < len(steps) and steps[index + 1].attempt != step.attempt
        line = f"- {step.told(in_full=True)}"
        if used + size(line) > room * 0.7:
            line = f"- {step.told(in_full=False)}"
        line += "\n(That agent stopped here, and another took over.)" * last_of_its_agent
        used += size(line) + 1
        if used > room:
            lines.append(f"({count(index + 1, 'earlier step')} left out)")
            break
        lines.append(line)
    return clip(redact("\n".join(reversed(lines))), room)


def _indent(text: str) -> str:
    return "\n".join(f"    {line}" for line in text.rstrip().splitlines())
