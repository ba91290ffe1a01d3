"""One structured, tool-less call through the executor, as a script to be run inside a world."""

import asyncio
import json
import sys

from pydantic import BaseModel, Field

from nexus.config.options import Options
from nexus.core.request import Request
from nexus.failover.call import Call, CallFailed
from nexus.failover.structured import parse, shaped
from nexus.workflows.environment import Environment
from nexus.workflows.session import Session


class City(BaseModel):
    name: str = Field(max_length=5000)
    rank: int = Field(1, ge=1, le=9)


async def main(provider: str) -> None:
    def not_atlantis(city: City) -> None:
        if city.name == "Atlantis":
            raise ValueError("Atlantis does not exist")

    session = Session.begin(Environment.load(Options(provider=provider, no_failover=True)), "execute", "A city")
    call = shaped(Call("city", Request("Name the capital of France.", "You are a SYSTEM-MARK.")), City, not_atlantis)
    try:
        value = parse(await session.steps.call(call), City).model_dump()
    except CallFailed:
        value = None
    print(json.dumps(session.run.document() | {"value": value}))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
