"""The memory's index, as a project's settings describe it."""

from dataclasses import replace

from nexus.config.options import Options
from nexus.memory.index import Index
from nexus.memory.model import Report
from nexus.workflows.environment import Environment


def index_of(environment: Environment) -> Index:
    settings = environment.settings.memory
    if settings.model_folder and not settings.model_folder.startswith("~"):
        settings = settings.model_copy(update={"model_folder": str(environment.project.root / settings.model_folder)})
    return Index(environment.db, settings, may_download=not environment.options.local)


def index_here(options: Options, report: Report) -> Index:
    return replace(index_of(Environment.trusted(options)), report=report)
