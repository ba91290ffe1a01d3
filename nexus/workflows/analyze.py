"""`nexus analyze`: three standing roles, and in full mode the specialists that the topic calls for."""

from nexus.catalog.items import key_of
from nexus.pipeline.composer import compose_panel, is_reliable
from nexus.pipeline.dialectic import CORE_ROLES, Voice, dialectic
from nexus.workflows.context import beside, informed
from nexus.workflows.plans import brief_for, calls_left, carry_out, composes
from nexus.workflows.session import Session


async def run(session: Session) -> None:
    topic, rounds = session.run.start.prompt, session.run.start.arguments["rounds"]
    brief = brief_for(session, topic)
    voices = {key_of(name): Voice(brief.catalog.roles.get(name)) for name in CORE_ROLES}
    if composes(session, least_calls=len(voices) * rounds + 1):
        panel = await beside(session, compose_panel(session.steps, brief.catalog, topic))
        reliable = is_reliable(session.steps)
        voices = {key: Voice(voice.role, "", reliable and panel.about_this_project) for key, voice in voices.items()}
        for added in panel.specialists:
            if (name := added.role.strip()[:60]) and (len(voices) + 1) * rounds < calls_left(session):
                voices.setdefault(key_of(name), Voice(brief.role(name), added.focus, reliable and added.reads_project))
    brief = await informed(session, brief)
    await carry_out(session, dialectic(brief, list(voices.values()), rounds))
