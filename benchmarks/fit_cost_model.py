#!/usr/bin/env python3
"""Fits the weights in src/engine/gpu/cost_model.cpp to measured plans. Needs SciPy.

    fit_cost_model.py PLAN_SPEED MEASUREMENTS...

Each line of a measurements file is a line given to plan_speed, " | ", and its answer. The output is
the factor by which to multiply each weight, for the row pass and for the column pass.
"""
import subprocess
import sys

import numpy
from scipy.optimize import nnls

# Marking the start and the end of one kernel adds this much to its time.
MARKING_MICROSECONDS = 3.0

lines = [line.split(" | ") for name in sys.argv[2:] for line in open(name)]
lines = [(plan, answer.split()) for plan, answer in lines if " good " in answer and "middle" not in plan]
terms = subprocess.run([sys.argv[1], "-terms"], input="\n".join(plan for plan, _ in lines),
                       capture_output=True, text=True, check=True).stdout
terms = numpy.loadtxt(terms.splitlines()).reshape(len(lines), 2, -1)
for index, name in enumerate(("rows", "columns")):
    times = numpy.array([float(answer[answer.index("kernels") + 1 + index]) for _, answer in lines])
    fits = terms[:, index, 0] > 0
    relative = terms[fits, index] / (times[fits, None] - MARKING_MICROSECONDS)
    # Errors matter most among the plans that are good, so slow outliers count for less.
    trust = numpy.ones(len(relative))
    for _ in range(8):
        factors = nnls(relative * trust[:, None], trust)[0]
        errors = relative @ factors - 1
        trust = 1 / numpy.sqrt(numpy.maximum(abs(errors), 0.03))
    print(name, ", ".join(f"{factor:.3g}" for factor in factors), f"median error {numpy.median(abs(errors)):.1%}")
