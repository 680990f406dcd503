import runpy
from pathlib import Path

SAMPLES = Path(__file__).parents[2] / "samples"


def test_the_script_makes_the_committed_samples(warpmill):
    runpy.run_path(str(SAMPLES / "make.py"))["write_samples"](Path("made"))
    # Sines differ in their last digits between machines, and that can tip a pixel's rounding.
    run = warpmill(["diff", "made", str(SAMPLES), "--atol", "1e-4", "--max-bad", "0.1%"])
    assert run.status == 0, run.out
    assert Path("made/camera.yml").read_text() == (SAMPLES / "camera.yml").read_text()
