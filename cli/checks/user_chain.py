"""Taking a user's chain through `parity`, one step at a time."""

from collections.abc import Iterator

from ..chain.applying import SideFiles, apply
from ..chain.loading import as_tensor, restarted
from ..chain.steps import Chain, Save
from ..jobs.clashes import Survey
from ..jobs.inputs import find_inputs
from ..jobs.recipe import Job, Recipe, jobs_of
from ..jobs.runner import Runner
from ..jobs.sources import Source
from ..messages import ContextError, say
from ..settings import Settings
from .verdict import Verdict, judge


def chain_verdicts(chain: Chain, settings: Settings) -> Iterator[Verdict]:
    """For the inputs that a run of the chain would take. Nothing is saved."""
    load = chain.load
    with load.blamed():
        found = find_inputs(load)
    for note in () if settings.quiet else found.notes:
        say(note)
    recipe = Recipe(chain, settings, destinations={}, owner="")
    sides = SideFiles(settings.max_pixels, load.labels)
    for job in Survey(Runner(recipe)).true_jobs(jobs_of(found, load.stack)):
        try:
            yield from _job_verdicts(recipe, job, sides)
        except ContextError as error:
            if load.stack or not found.is_many:
                raise
            heading, *cause = error.lines
            raise ContextError(f"{job.path}: {heading}", *cause) from error


def _job_verdicts(recipe: Recipe, job: Job, sides: SideFiles) -> Iterator[Verdict]:
    """Each step starts from warpmill's last result, so errors do not add up."""
    chain, settings = recipe.chain, recipe.settings
    with chain.load.blamed():
        source = Source(recipe, job)
        src = as_tensor(source.read(threads=1), source.load)
    for step in chain.steps:
        if isinstance(step, Save):
            continue
        arguments = sides.arguments(step, job.names)
        result, _ = apply(step, src, arguments)
        case = f"{job.path}, step {step.number}: {' '.join(step.words[1:])}"
        with step.blamed(src):
            yield judge(step.name, case, src, arguments, settings)
            src = restarted(result, settings.compute(result))
