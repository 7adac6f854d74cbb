#!/usr/bin/env python3
"""Fits the weights in src/engine/gpu/cost_model.cpp to measured plans. Needs SciPy.

    fit_cost_model.py PLAN_SPEED MEASUREMENTS...

Each line of a measurements file is a line given to plan_speed, " | ", and its answer. The output is
the factor by which to multiply each weight, in the order of the table.
"""
import subprocess
import sys

import numpy
from scipy.optimize import nnls

# Marking the start and the end of one kernel adds this much to its time.
MARKING_MICROSECONDS = 3.0
# Shorter kernels run faster than the host can mark them, so only their sum is known.
SHORTEST_MARKED_MICROSECONDS = 12.0
# Holds a factor near 1 where the measurements say little about it.
INERTIA = 0.6


def pass_times(plan, answer):
    """Of the column, middle and row pass, each summed over its kernels."""
    kernels = answer[answer.index("kernels") + 1:answer.index("registers")]
    *others, columns = [float(time) - MARKING_MICROSECONDS for time in kernels]
    rows = sum(others[1::3] if "middle" in plan else others)
    return columns, sum(others) - rows, rows


lines = [line.split(" | ") for name in sys.argv[2:] for line in open(name)]
lines = [(plan, answer.split()) for plan, answer in lines if " good " in answer and " fused" in plan]
terms = subprocess.run([sys.argv[1], "-terms"], input="\n".join(plan for plan, _ in lines),
                       capture_output=True, text=True, check=True).stdout
terms = numpy.loadtxt(terms.splitlines()).reshape(len(lines), 3, -1)
times = numpy.array([pass_times(*line) for line in lines])
totals = numpy.array([float(answer[0]) for _, answer in lines])
tabled = numpy.array([" tabled" in plan for plan, _ in lines])
for dear in sorted(set(tabled)):
    # The middle pass has the weights of the column pass.
    passes = numpy.zeros((len(lines), 3, 2, terms.shape[2]))
    passes[:, :2, 0], passes[:, 2, 1] = terms[:, :2], terms[:, 2]
    passes = passes.reshape(len(lines), 3, -1)
    chosen = tabled == dear
    marked = (times > SHORTEST_MARKED_MICROSECONDS) & chosen[:, None]
    relative = numpy.vstack([passes[marked] / times[marked][:, None],
                             passes[chosen].sum(axis=1) / totals[chosen][:, None]])
    prior = INERTIA * numpy.eye(relative.shape[1])
    # Errors matter most among the plans that are good, so slow outliers count for less.
    trust = numpy.ones(len(relative))
    for _ in range(8):
        factors = nnls(numpy.vstack([relative * trust[:, None], prior]), [*trust, *prior.diagonal()])[0]
        errors = relative @ factors - 1
        trust = 1 / numpy.sqrt(numpy.maximum(abs(errors), 0.03) / 0.03)
    print("Dear" if dear else "Cheap", f"products, median error {numpy.median(abs(errors)):.1%}")
    for name, part in zip(("columns", "rows"), factors.reshape(2, -1)):
        print(name, ", ".join(f"{factor:.3g}" for factor in part))
