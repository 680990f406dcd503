import pytest

from warpmill.cli.chain.templates import Names, fields_in, fill, fixed_folder


@pytest.mark.parametrize(
    ("template", "names", "path"),
    [
        ("o/{dir}/{stem}-{n}.png", Names("a.b.jpg", "x/y"), "o/x/y/a.b-7.png"),
        ("{dir}/{name}", Names("a.jpg"), "a.jpg"),
        ("{dir}{dir}//{dir}/{name}", Names("a.jpg"), "a.jpg"),
        ("o{dir}/{name}", Names("a.jpg"), "o/a.jpg"),
        ("{n:03}-{n:04d}", Names("a"), "007-0007"),
        ("o/{name}", Names("{stem}{n}.png"), "o/{stem}{n}.png"),
        ("{{stem}}.png", Names("a.jpg"), "{stem}.png"),
        ("{}{0}{stem.__class__}{.png", Names("a.jpg"), "{}{0}{stem.__class__}{.png"),
    ],
)
def test_fill(template, names, path):
    assert fill(template, names, 7) == path


def test_only_known_fields_count():
    assert fields_in("{stem}{n:02}{other}{{name}}") == {"stem", "n"}


def test_the_fixed_folder_ends_before_the_first_field():
    assert fixed_folder("a/b/c{dir}/d/{name}") == "a/b"
