"""A whole run: find the jobs, refuse what would do harm, do the rest and report."""

import sys
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from dataclasses import replace

from ...ops.engine.resources import core_count
from ...ops.errors import WarpmillError
from ..chain.applying import SIDE_KINDS
from ..chain.steps import Chain, Save, Step
from ..chain.templates import Names, fields_in, fixed_folder
from ..formats import has_palette
from ..messages import FAILURES, ContextError, counted, explain
from ..settings import Settings
from .clashes import Survey
from .destinations import destinations_of
from .inputs import find_inputs
from .planning import Plan
from .progress import progress
from .recipe import Job, Outcome, Recipe, jobs_of
from .report import Report
from .runner import Runner
from .staging import new_owner, sweep


def run_chain(chain: Chain, settings: Settings) -> int:
    """Returns the exit status."""
    recipe = Recipe(chain, settings, destinations_of(chain), new_owner())
    _check_usage(recipe)
    is_remote = settings.cluster is not None and not settings.dry_run
    # This machine only plans for a cluster, and need not have the workers' devices.
    local = replace(settings, backend="auto", device=None) if is_remote else settings
    runner = Runner(replace(recipe, settings=local))

    with chain.load.blamed():
        templates = [each.template for each in recipe.destinations.values() if each.fields]
        found = find_inputs(chain.load, map(fixed_folder, templates))
    is_batch = found.is_many and not chain.load.stack
    report = Report(settings, is_batch)
    for note in found.notes:
        report.note(note)
    survey = Survey(runner)
    jobs = survey.true_jobs(jobs_of(found, chain.load.stack))
    # Over all shards, since they write side by side.
    folders = survey.check(jobs, found.among_outputs)
    job_memory = _first_plan(runner, jobs).memory if is_batch else 0
    if _may_be_labels(jobs[0], recipe):
        report.note(
            f"{jobs[0].path} has a palette and is read as colours: "
            "if it holds class numbers, add `load --kind labels`"
        )
    if settings.shard:
        jobs = jobs[settings.shard.number :: settings.shard.total]

    if not settings.dry_run:
        sweep(folders)
    is_shown = is_batch and not (settings.quiet or settings.dry_run)
    outcomes = _outcomes(runner, recipe, jobs, is_remote, job_memory)
    with progress(len(jobs), is_shown) as advance, closing(outcomes):
        for outcome in outcomes:
            report.add(outcome)
            advance()
    if is_remote:
        sweep(folders, recipe.owner)  # what lost workers left
    return report.finish()


def _check_usage(recipe: Recipe) -> None:
    settings, steps = recipe.settings, recipe.chain.steps
    if not settings.dry_run and not (steps and isinstance(steps[-1], Save)):
        raise WarpmillError("the chain must end with `save OUTPUT`; --dry-run shows it without one")
    for destination in recipe.destinations.values():
        with destination.link.blamed():
            if destination.in_place and settings.cluster is not None:
                raise WarpmillError(
                    "--in-place is not safe on a cluster, where a lost worker's file is done twice"
                )
            if not destination.is_piped or settings.dry_run:
                continue
            if settings.json or settings.cluster is not None:
                raise WarpmillError("- cannot be an output with --json or --cluster: name a file")
            if sys.stdout.isatty():
                raise WarpmillError("- writes binary data, and standard output is a terminal")


def _may_be_labels(job: Job, recipe: Recipe) -> bool:
    """A palette PNG is how most data sets store classes, which blending its colours would ruin."""
    load = recipe.chain.load
    if load.kind is None and job.path.lower().endswith(".png"):
        options = load.read_options(recipe.settings.max_pixels)
        with suppress(*FAILURES):  # it fails again in its turn
            return has_palette(job.inputs[0].source(), options)
    return False


def _first_plan(runner: Runner, jobs: Sequence[Job]) -> Plan:
    """A fault that every input would meet is the command's, and is reported once."""
    for step in runner.recipe.chain.steps:
        if isinstance(step, Step) and not any(fields_in(t) for _, t in step.files(*SIDE_KINDS)):
            runner.sides.arguments(step, Names(""))
    first_failure: tuple[str, ...] = ()
    for job in jobs:
        try:
            return runner.plan(job)
        except FAILURES as error:
            first_failure = first_failure or explain(error)
    heading, *cause = list(first_failure)
    others = [f"nor can the other {counted(len(jobs) - 1, 'input')} be done"] if jobs[1:] else []
    raise ContextError(f"{jobs[0].path}: {heading}", *cause, *others)


def _outcomes(
    runner: Runner, recipe: Recipe, jobs: Sequence[Job], is_remote: bool, job_memory: int
) -> Generator[Outcome]:
    cores = recipe.settings.threads or core_count()
    if is_remote:
        from .cluster import on_cluster

        return on_cluster(recipe, jobs)
    if len(jobs) > 1 and not recipe.settings.dry_run:
        from .threads import in_threads

        return in_threads(runner, jobs, cores, job_memory)
    return (runner.run(job, cores) for job in jobs)
