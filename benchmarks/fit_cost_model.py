#!/usr/bin/env python3
"""Fits the weights in src/engine/gpu/cost_model.cpp to measured plans. Needs SciPy.

    fit_cost_model.py PLAN_SPEED MEASUREMENTS...

Each line of a measurements file is a line given to plan_speed, " | ", and its answer. The output is
the factor by which to multiply each weight, in the order of the table.
"""
import itertools
import subprocess
import sys

import numpy
from scipy.optimize import nnls

# Marking the start and the end of one kernel adds this much to its time.
MARKING_MICROSECONDS = 3.0
# Holds a factor near 1 where the measurements say little about it.
INERTIA = 0.1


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
tabled = numpy.array([" tabled" in plan for plan, _ in lines])
for dear, (name, passes) in itertools.product((False, True), (("columns", [0, 1]), ("rows", [2]))):
    fits = (terms[:, passes, 0] > 0) & (tabled == dear)[:, None]
    relative = terms[:, passes][fits] / times[:, passes][fits][:, None]
    prior = INERTIA * numpy.eye(relative.shape[1])
    # Errors matter most among the plans that are good, so slow outliers count for less.
    trust = numpy.ones(len(relative))
    for _ in range(8):
        factors = nnls(numpy.vstack([relative * trust[:, None], prior]), [*trust, *prior.diagonal()])[0]
        errors = relative @ factors - 1
        trust = 1 / numpy.sqrt(numpy.maximum(abs(errors), 0.03) / 0.03)
    print(name, ", ".join(f"{factor:.3g}" for factor in factors), f"median error {numpy.median(abs(errors)):.1%}")
