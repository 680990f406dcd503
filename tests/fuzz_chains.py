"""Run random chains between guard pages, and compare a back end with numpy to the bit.

    python tests/fuzz_chains.py --cases 100000 --seed 1 --backend cpu

Compiling costs far more than running, so each seed's chain runs at several sizes, and at each size
with several fillings of pixels and coordinates. A failure or a crash prints how to repeat it.
"""

import argparse
import faulthandler
import multiprocessing
import resource
import sys
import time
import traceback

from arrays import assert_same
from chains import Chain
from guard_pages import SIDES

from warpmill.ops.engine.resources import core_count

VARIANTS = 4


def check_seed(seed, options, position):
    """`position` is shared memory, which still says where we were after a crash."""
    for variant in range(VARIANTS):
        position[:] = seed, variant, 0
        chain = Chain(seed, variant, guard=SIDES[variant % 2], large=options.large)
        for filling in range(options.fillings):
            position[2] = filling
            chain.refill(filling)
            expected = chain.result.numpy("numpy")
            assert_same(chain.run(options.backend, threads=1 + filling % 3), expected)
            if filling == 0:
                assert_same(chain.run_step_by_step("numpy"), expected, "step by step")


def work(seeds, options, position):
    faulthandler.enable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    failed = False
    for seed in seeds:
        try:
            check_seed(seed, options, position)
        except Exception:
            failed = True
            report(options, position, traceback.format_exc(limit=-3))
    sys.exit(failed)


def report(options, position, cause):
    seed, variant, filling = position
    print(
        f"FAILED at seed {seed}, variant {variant}, filling {filling}. To repeat it:\n"
        f"  python tests/fuzz_chains.py --cases 1 --seed {seed} --backend {options.backend}"
        f" --fillings {options.fillings}{' --large' * options.large}\n{cause}",
        flush=True,
    )
    try:
        print(Chain(seed, variant, large=options.large), end="\n\n", flush=True)
    except Exception as error:
        print(f"The chain cannot be built: {error!r}\n", flush=True)


def parsed_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--cases", type=int, default=10_000, help="rounded up to whole seeds")
    parser.add_argument("--seed", type=int, default=0, help="the first of consecutive seeds")
    parser.add_argument("--backend", choices=("cpu", "opencl", "numpy"), default="cpu")
    parser.add_argument("--fillings", type=int, default=50, help="cases at each size")
    parser.add_argument("--large", action="store_true", help="slow: many tiles and threads")
    parser.add_argument("--jobs", type=int, default=min(core_count(), 8), help="processes")
    return parser.parse_args()


def main():
    options, start = parsed_options(), time.monotonic()
    per_seed = VARIANTS * options.fillings
    seeds = range(options.seed, options.seed - (-options.cases // per_seed))
    workers = []
    for job in range(min(options.jobs, len(seeds))):
        position = multiprocessing.RawArray("q", 3)
        share = seeds[job :: options.jobs]
        worker = multiprocessing.Process(target=work, args=(share, options, position), daemon=True)
        worker.start()
        workers.append((worker, position))
    for worker, position in workers:
        worker.join()
        if worker.exitcode < 0:
            report(options, position, f"Killed by signal {-worker.exitcode}; later seeds not run.")
    if any(worker.exitcode for worker, _ in workers):
        return 1
    seconds = time.monotonic() - start
    print(f"{len(seeds) * per_seed:,} cases of {len(seeds):,} chains agree, in {seconds:.0f} s")
    return 0


if __name__ == "__main__":
    sys.exit(main())
