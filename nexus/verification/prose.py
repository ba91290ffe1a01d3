"""An answer taken apart into fenced blocks and sentences, each with the words that lead up to it."""

import re
import textwrap
from dataclasses import dataclass, field

FENCE = re.compile(r"[ \t]*(?:[-*+] +|\d+[.)] +)?(`{3,}(?!.*`)|~{3,})(.*)")
ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+|\s*\|")
URL = re.compile(r"\[[^]\n]{0,200}\]\(\w+://\S+|\b\w{2,10}://\S+|\bwww\.\S+")
LONGEST_LINE = 5000


@dataclass
class Block:
    info: str
    lead: str
    code: str = ""
    closed: bool = False
    after: str = ""

    @property
    def language(self) -> str:
        return re.split(r"[\s:,{]", self.info.lower(), maxsplit=1)[0]


@dataclass
class Sentence:
    text: str
    lead: str  # its heading, and the line that opens its list
    opens_block: bool = False


@dataclass
class Parts:
    blocks: list[Block] = field(default_factory=list)
    sentences: list[Sentence] = field(default_factory=list)


def split(answer: str) -> Parts:
    parts, heading, opener, last = Parts(), "", "", ""
    lines = iter(answer.replace("\r\n", "\n").split("\n"))
    paragraph: list[str] = []

    def end_paragraph() -> None:
        nonlocal opener, last
        if not paragraph:
            return
        text = URL.sub("URL", " ".join(paragraph)[:LONGEST_LINE])
        item = ITEM.match(text)
        if parts.blocks and not last:
            parts.blocks[-1].after = text
        for sentence in re.split(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+", text[item.end() if item else 0 :]):
            parts.sentences.append(Sentence(sentence, f"{heading} {opener if item else ''}".strip()))
        opener, last = opener if item else text, text
        paragraph.clear()

    for line in lines:
        if fence := FENCE.fullmatch(line[:LONGEST_LINE]):
            end_paragraph()
            if last:
                parts.sentences[-1].opens_block = True
            block, code = Block(fence[2].strip(), f"{heading} {last}"), []
            for inner in lines:
                if inner.strip().startswith(fence[1]) and not inner.strip().strip(fence[1][0]):
                    block.closed = True
                    break
                code.append(inner)
            block.code, last = textwrap.dedent("\n".join(code)), ""
            parts.blocks.append(block)
        elif not line.strip() or line.lstrip().startswith(">") or (line.startswith("    ") and not paragraph):
            end_paragraph()  # a quotation or indented code is not the author speaking
        elif line.startswith("#"):
            end_paragraph()
            heading, opener = line[:200], ""
            paragraph.append(line)
            end_paragraph()
        else:
            if ITEM.match(line):
                end_paragraph()
            paragraph.append(line.strip())
    end_paragraph()
    return parts
