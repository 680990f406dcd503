"""The manual's commands run, its links resolve, and its reference names every option.

A page's `sh` and `python` blocks run in order, in a folder that holds a copy of samples/, and its
Python blocks share their names. A command must exit 0, unless its line ends in `# exits N`. After
the language, a fence may say `no-run`, or `opencl` to run last and only where there is a device.
"""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pytest
from PIL import Image

from warpmill.cli.main import main
from warpmill.ops.borders import BORDERS
from warpmill.ops.declare import OPERATIONS

ROOT = Path(__file__).parents[1]
README, STEPS, PICTURES = ROOT / "README.md", ROOT / "docs/steps.md", ROOT / "docs/pictures"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^```(.*)\n((?s:.*?))^```$", re.MULTILINE)
HEADING = re.compile(r"^#+ (.+)$", re.MULTILINE)


class Block(NamedTuple):
    language: str
    tag: str
    code: str
    line: int

    @property
    def runs(self):
        return self.language in ("sh", "python") and self.tag != "no-run"


def text_of(page):
    return page.read_text(encoding="utf-8")


def prose_of(page):
    return FENCE.sub("", text_of(page))


def blocks_of(page):
    text = text_of(page)
    for match in FENCE.finditer(text):
        language, _, tag = match[1].partition(" ")
        yield Block(language, tag, match[2], text.count("\n", 0, match.start(2)))


def sections_of(page):
    """The text under each heading, by the heading's anchor."""
    _, *parts = HEADING.split(prose_of(page))
    anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in parts[::2]]
    return dict(zip(anchors, parts[1::2], strict=True))


def each_page(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture
def here(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "samples", tmp_path / "samples")
    monkeypatch.chdir(tmp_path)
    with patch.dict(OPERATIONS):  # a page may declare an operation of its own
        yield tmp_path


def status_of(command):
    """In this process, unless the command needs a shell."""
    unquoted = re.sub(r"'[^']*'|#.*", "", command)
    if not re.search(r"[|&;<>$*?]", unquoted):
        return main(shlex.split(command, comments=True)[1:])
    entry = "import sys; from warpmill.cli.main import main; sys.exit(main())"
    script = f'warpmill() {{ {shlex.join([sys.executable, "-c", entry])} "$@"; }}\n{command}'
    return subprocess.run(["bash", "-o", "pipefail", "-c", script], timeout=120).returncode


def run_shell(code):
    for command in code.replace("\\\n", " ").splitlines():
        if command and not command.startswith("#"):
            assert command.startswith("warpmill "), f"fence this as `sh no-run`: {command}"
            stated = re.search(r"# exits (\d)$", command)
            assert status_of(command) == (int(stated[1]) if stated else 0), command


@each_page([page for page in PAGES if any(block.runs for block in blocks_of(page))])
def test_a_page_runs(page, here, request):
    names = {"__name__": "example"}
    blocks = [block for block in blocks_of(page) if block.runs]
    for block in sorted(blocks, key=lambda block: block.tag == "opencl"):
        if block.tag == "opencl":
            request.getfixturevalue("opencl")
        if block.language == "sh":
            run_shell(block.code)
        else:
            exec(compile("\n" * block.line + block.code, page, "exec"), names)


@each_page(PAGES)
def test_no_command_escapes_by_its_fence(page):
    for block in blocks_of(page):
        assert block.tag in ("", "no-run", "opencl"), f"line {block.line}"
        if block.code.startswith("warpmill "):
            assert block.language in ("sh", "text"), f"line {block.line}"


def test_the_first_command_of_the_readme_makes_its_picture(here):
    run_shell(next(blocks_of(README)).code.rpartition(".venv/bin/")[2])
    with Image.open("out/first.png") as picture:
        assert picture.size == (140, 100)


def test_the_pictures_are_what_their_commands_make(here):
    run_shell(next(blocks_of(PICTURES / "README.md")).code)
    made = list(Path("docs/pictures").iterdir())
    assert made
    for path in made:
        with Image.open(path) as new, Image.open(PICTURES / path.name) as kept:
            # Another processor may round a blend the other way.
            np.testing.assert_allclose(np.int16(new), np.int16(kept), atol=1, err_msg=path.name)


@pytest.mark.parametrize("name", OPERATIONS)
def test_the_example_in_a_steps_help_runs(name, here):
    assert status_of(f"warpmill {OPERATIONS[name].example}") == 0
    assert any(Path("out").iterdir())


@pytest.mark.parametrize("name", OPERATIONS)
def test_the_reference_names_every_option_and_choice(name, capsys):
    sections = sections_of(STEPS)
    shared = re.findall(r"\(#([a-z]+-options)\)", sections[name])
    words = set(re.findall(r"[\w-]+", " ".join(sections[each] for each in (name, *shared))))
    assert main([name, "--help"]) == 0
    wanted = set(re.findall(r"^  (--[\w-]+)", capsys.readouterr().out, re.MULTILINE))
    for parameter in OPERATIONS[name].parameters:
        wanted.update(parameter.choices, parameter.word.also)
    assert not wanted - words


def test_the_reference_draws_every_border():
    for name, rule in BORDERS.items():
        assert f"{name:13}{rule.drawing}" in text_of(STEPS)


@each_page(PAGES)
def test_relative_links_resolve(page):
    broken = []
    for link in re.findall(r'(?:\]\(|src=")([^)"]+)', prose_of(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if "://" not in link and (
            not target.exists() or (anchor and anchor not in sections_of(target))
        ):
            broken.append(link)
    assert not broken


def test_the_readme_lists_every_page():
    pages = [f"(docs/{page.name})" for page in (ROOT / "docs").glob("*.md")]
    assert not [link for link in pages if link not in sections_of(README)["documentation"]]
