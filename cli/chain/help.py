"""A step as a click command, and the page that `--help` shows for it."""

from collections.abc import Callable, Mapping, Sequence

import click

from .steps import Link
from .values import Value

HELP_WORDS = ("-h", "--help")
CONTEXT_SETTINGS = {"help_option_names": list(HELP_WORDS), "max_content_width": 100}


class Argument(click.Argument):
    def __init__(self, name: str, metavar: str, value: Value, about: str, nargs: int = 1) -> None:
        super().__init__([name], metavar=metavar, type=value, nargs=nargs, required=True)
        self.value, self.about = value, about


class StepCommand(click.Command):
    """`build` makes the step from its number, its words and the values that were given."""

    def __init__(
        self,
        name: str,
        build: Callable[..., Link],
        params: Sequence[click.Parameter],
        help: str,
        example: str,
        borders: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(name, CONTEXT_SETTINGS, params=list(params), help=help)
        self.build, self.example, self.borders = build, example, borders
        self.arguments = [each for each in params if isinstance(each, Argument)]
        self.options = {each.opts[0]: each for each in params if isinstance(each, click.Option)}

    def format_usage(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        before = "" if self.name == "load" else " load ..."
        words = [str(self.name), *(str(each.metavar) for each in self.arguments), "[OPTIONS]"]
        formatter.write_usage(f"warpmill{before}", " ".join([*words, "..."]))

    def format_help_text(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for paragraph in (self.help or "").split("\n\n"):
            formatter.write_paragraph()
            with formatter.indentation():
                is_drawing = paragraph.startswith(" ")
                formatter.write_text(f"\b\n{paragraph}" if is_drawing else paragraph)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = [(str(each.metavar), _described(each)) for each in self.arguments]
        write_section(formatter, "Arguments", rows)
        records = [each.get_help_record(ctx) for each in self.get_params(ctx)]
        options = [record for record in records if record and record[0].startswith("-")]
        write_section(formatter, "Options", options)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_section(formatter, "Borders", list((self.borders or {}).items()))
        with formatter.section("Example"):
            formatter.write(f"  warpmill {self.example}\n")


def _described(argument: Argument) -> str:
    value = argument.value
    forms = value.name if "|" in value.name else "|".join(value.names)  # as in SIZE|global
    return f"{argument.about}  [{forms}]" if forms else argument.about


def write_section(
    formatter: click.HelpFormatter, title: str, rows: Sequence[tuple[str, str]]
) -> None:
    if rows:
        with formatter.section(title):
            formatter.write_dl(rows)
