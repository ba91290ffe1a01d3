"""`nexus swarm`: a dialectic whose roles come from a team's file."""

from pathlib import Path

from nexus.catalog.catalog import Catalog
from nexus.core.errors import UsageError
from nexus.core.request import Json
from nexus.pipeline.dialectic import Voice, dialectic
from nexus.workflows.context import informed
from nexus.workflows.plans import brief_for, carry_out
from nexus.workflows.session import Session


async def run(session: Session) -> None:
    start = session.run.start
    brief = brief_for(session, f"{start.arguments['team']} {start.prompt}")
    team = brief.catalog.teams.get(start.arguments["team"])
    voices = [Voice(role, reads_project=team.reads_project) for role in brief.catalog.members(team)]
    brief = await informed(session, brief)
    await carry_out(session, dialectic(brief, voices, start.arguments["rounds"], team.deliverable))


def team_named(root: Path, name: str) -> str:
    """The team's own name, once it and its roles are known to load."""
    catalog = Catalog(root)
    catalog.members(team := catalog.teams.get(name))
    return team.name


def listing(root: Path) -> Json:
    catalog = Catalog(root)
    problems = [
        problem for shelf in (catalog.teams, catalog.roles, catalog.skills) for problem in shelf.broken.values()
    ]
    for team in catalog.teams.items.values():
        try:
            catalog.members(team)
        except UsageError as error:
            problems.append(str(error))
    return {
        "teams": [team.model_dump(by_alias=True) for team in catalog.teams.items.values()],
        "roles": [role.model_dump(exclude={"body"}) for role in catalog.roles.items.values()],
        "skills": [skill.model_dump(include={"name", "description"}) for skill in catalog.skills.items.values()],
        "problems": problems,
    }
