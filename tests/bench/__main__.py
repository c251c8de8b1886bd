"""Prints a Markdown table of our times beside PyTorch's."""

import argparse
import json
import os
import re
import statistics
import subprocess
import time
import timeit
from pathlib import Path

import torch

from tests.bench.sides import Ours, PyTorch, Remote
from tests.bench.table import cases

_SETTLE_SECONDS = 0.02  # Lets the other side's workers stop spinning.


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./build.sh bench", description=__doc__)
    parser.add_argument("-k", default="", metavar="REGEX", help="selects cases by name, 'kernels' or 'overhead'")
    parser.add_argument("--seed", type=int, default=0, help="any seed but 0 varies the shapes")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each side gets")
    parser.add_argument("--prefix", type=Path, default=Path("build"), help="the folder that holds lib64/libopapi.so")
    parser.add_argument("--programs", type=Path, default=Path("build/tests/bench"), help="the folder of bench_limits")
    return parser.parse_args()


def run_program(path: Path, *arguments: object) -> dict[str, float]:
    return json.loads(subprocess.run([path, *map(str, arguments)], stdout=subprocess.PIPE, check=True).stdout)


def format_seconds(seconds: float) -> str:
    return f"{seconds * 1e3:.2f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.1f} µs"


def compare_operators(options: argparse.Namespace, selected: list[int], threads: int) -> None:
    ours, pytorch = Remote(Ours, options.prefix, options.seed), Remote(PyTorch, threads, options.seed)
    limits = run_program(options.programs / "bench_limits", threads)
    print(f"PyTorch {torch.__version__}, {threads} threads, seed {options.seed}.", end=" ")
    print(f"Limits: memory {limits['bytes_per_second'] / 1e9:.0f} GB/s, FMA {limits['flops'] / 1e9:.0f} GFLOP/s.\n")
    print("| Case | Shapes | opapi | PyTorch | Ratio | Share of the limit |\n|---|---|--:|--:|--:|--:|")
    ratios = []
    for index in selected:
        work = ours.call("prepare", index)
        pytorch.call("prepare", index, work)
        best = {ours: float("inf"), pytorch: float("inf")}
        for side in (ours, pytorch) * options.rounds:
            time.sleep(_SETTLE_SECONDS)
            best[side] = min(best[side], side.call("measure"))
        ratios.append(best[pytorch] / best[ours])
        floors = {"memory": work.traffic / limits["bytes_per_second"], "FMA": (work.flops or 0) / limits["flops"]}
        limit = max(floors, key=floors.get)
        cells = [cases()[index].name, work.shapes, *map(format_seconds, best.values()), f"{ratios[-1]:.2f}×"]
        print(f"| {' | '.join(cells)} | {floors[limit] / best[ours]:.0%} of {limit} |", flush=True)
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.2f}×, lowest {min(ratios):.2f}×.\n")


def compare_kernels(options: argparse.Namespace, threads: int) -> None:
    torch.set_num_threads(threads)
    x, y, z = (torch.ones(1 << 24) for _ in range(3))
    runs, peer = [], []
    for _ in range(options.rounds):
        time.sleep(_SETTLE_SECONDS)
        runs.append(run_program(options.programs / "bench_kernels"))
        peer += timeit.repeat(lambda: torch.add(x, y, out=z), number=1, repeat=30)
    add, launch = (min(run[key] for run in runs) for key in ("add_seconds", "launch_seconds"))
    print("| A user's kernel | opapi | PyTorch | Ratio |\n|---|--:|--:|--:|")
    print(f"| Add of 16M floats | {format_seconds(add)} | {format_seconds(min(peer))} | {min(peer) / add:.2f}× |")
    print(f"| Empty, on 48 blocks | {format_seconds(launch)} | | |\n")


def compare_overhead(options: argparse.Namespace) -> None:
    ours, aten = (run_program(options.programs / name) for name in ("bench_overhead", "bench_aten"))
    print("| From C++ | opapi | `at::add_out` | Ratio |\n|---|--:|--:|--:|")
    for label, key in (("both phases and the sync", "one_shot_ns"), ("repeatable executor", "repeatable_ns")):
        ratio = aten["add_out_ns"] / ours[key]
        print(f"| Add of 16 elements, {label} | {ours[key]:.0f} ns | {aten['add_out_ns']:.0f} ns | {ratio:.2f}× |")
    print(f"\nResident memory grew by {ours['growth_bytes'] / 1024:.0f} KiB over a million calls.", end=" ")
    print(f"An idle process used {ours['idle_cpu_share']:.2%} of a core.")


def main() -> None:
    options = parse_arguments()
    threads = int(os.environ.get("OPAPI_THREADS", len(os.sched_getaffinity(0))))
    selected = [index for index, case in enumerate(cases()) if re.search(options.k, case.name)]
    with_kernels, with_overhead = re.search(options.k, "kernels"), re.search(options.k, "overhead")
    if not (selected or with_kernels or with_overhead):
        raise SystemExit(f"no case matches '{options.k}'")
    if selected:
        compare_operators(options, selected, threads)
    if with_kernels:
        compare_kernels(options, threads)
    if with_overhead:
        compare_overhead(options)


if __name__ == "__main__":
    main()
