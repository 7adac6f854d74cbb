"""Judges the output files of BOINC tasks. They come from strangers, so nothing in them is trusted."""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

VALID, INVALID, TRY_LATER = 0, 1, 3  # As script_validator reads an exit status.
MOST_RESULT_BYTES = 1_000_000
# A proof of a needlessly low power would make the server repeat much of the test.
MOST_SQUARINGS = 2_000_000
PROOF_HEADER = re.compile(
    rb"PRP PROOF\nVERSION=2\nHASHSIZE=64\nPOWER=(\d{1,2})\nNUMBER=M(\d{1,10})((?:/\d+)*)\n")


class Invalid(Exception):
    """The volunteer's files are wrong."""


class Meaning(NamedTuple):
    """What two honest runs agree on, whatever their shift, time, device and program."""
    worktype: str
    exponent: int
    residue: int
    prime: bool = False
    factors: tuple = ()
    squarings: int = 0
    bounds: tuple = ()  # Of a P-1 that found nothing.


def require(condition, fault):
    if not condition:
        raise Invalid(fault)


def field(result, name, pattern):
    value = result.get(name)
    require(isinstance(value, (str, int)) and re.fullmatch(pattern, str(value), re.ASCII),
            f"{name} is missing or malformed")
    return str(value)


def hex_field(result, name, digits):
    return int(field(result, name, f"[0-9a-fA-F]{{{digits}}}"), 16)


def sorted_factors(texts):
    require(isinstance(texts, list) and
            all(re.fullmatch("[0-9]{1,4000}", str(text)) for text in texts),
            "a factor is malformed")
    return tuple(sorted(map(int, texts)))


def meaning_of_pm1(result, exponent):
    """Which factors a run meets besides the sure ones depends on its memory."""
    known = sorted_factors(result.get("known-factors", []))
    found = sorted_factors(result.get("factors", []))
    field(result, "status", "F" if found else "NF")
    require(all(1 < factor and factor.bit_length() < exponent and pow(2, exponent, factor) == 1
                and factor not in known for factor in found), "a factor is wrong")
    bounds = [int(field(result, name, r"\d{1,13}")) for name in ("b1", "b2" if "b2" in result else "b1")]
    return Meaning("P-1", exponent, 0, factors=known, bounds=() if found else tuple(bounds))


def meaning_of(result):
    worktype = field(result, "worktype", "LL|PRP-3|Cert|P-1")
    exponent = int(field(result, "exponent", r"\d{1,10}"))
    if worktype == "P-1":
        return meaning_of_pm1(result, exponent)
    if worktype == "Cert":
        return Meaning(worktype, exponent, hex_field(result, "sha3-hash", 64),
                       squarings=int(field(result, "squarings", r"\d{1,10}")))
    prime = field(result, "status", "[PC]") == "P"
    res64 = hex_field(result, "res64", 16)
    if worktype == "LL":
        require(prime == (res64 == 0), "the status contradicts the residue")
        return Meaning(worktype, exponent, res64, prime)
    residue = hex_field(result, "res2048", 512)
    factors = sorted_factors(result.get("known-factors", []))
    field(result, "residue-type", "5" if factors else "1")
    require(residue % 2**64 == res64, "res64 contradicts res2048")
    require(factors or prime == (residue == 1), "the status contradicts the residue")
    return Meaning(worktype, exponent, residue, prime, factors)


def read_results(path):
    require(path.is_file() and path.stat().st_size <= MOST_RESULT_BYTES,
            f"{path.name} is missing or too large")
    try:
        results = [json.loads(line) for line in path.read_text("utf-8-sig").split("\n")
                   if line.strip()]
    except (ValueError, RecursionError):
        raise Invalid("a line is not JSON") from None
    require(results and all(isinstance(result, dict) for result in results),
            "it is not a list of results")
    return results


def read_meanings(path):
    """A P-1 that led only to a test is left out, as each host chooses its own bounds, or none."""
    meanings = {meaning_of(result) for result in read_results(path)}
    tested = {meaning.exponent for meaning in meanings if meaning.worktype in ("LL", "PRP-3")}
    return {meaning for meaning in meanings if not (meaning.bounds and meaning.exponent in tested)}


def assigned_exponents(path):
    """The script is not shown a task's input, but the server starts an output file's name with the
    workunit's, where a word such as M84239371 says what was asked for."""
    return {int(word[1:]) for word in path.name.split("_") if re.fullmatch("M[0-9]+", word)}


def proven_residue(last_bytes, exponent):
    """The low 2048 bits of 3^(N-1), from the proof's 3^(N+1), modulo N = 2^p - 1."""
    modulus = (1 << exponent) - 1
    last = int.from_bytes(last_bytes, "little") % modulus
    return (last + -last * pow(modulus % 9, -1, 9) % 9 * modulus) // 9 % 2**2048


def verify(proof):
    """Returns what `lehmer -verify` prints."""
    command = shlex.split(os.environ.get("LEHMER_VERIFIER", "lehmer -d cpu"))
    with tempfile.TemporaryDirectory() as folder:
        run = subprocess.run([*command, "-verify", proof.resolve()], cwd=folder, check=False,
                             stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    # A failing device, a bad option or a stop must not count against the volunteer.
    require(run.returncode not in (1, 2) or proof.name not in run.stderr, run.stderr.strip())
    if run.returncode != 0 or not run.stdout.rstrip().endswith("verified"):
        raise OSError(f"the verifier gave no verdict: {run.stderr.strip()}")
    return run.stdout


def check_proof(result, proof):
    claim = meaning_of(result)
    require(claim.worktype == "PRP-3" and proof.is_file(), "a PRP result and its proof are needed")
    with proof.open("rb") as file:
        header = PROOF_HEADER.match(file.read(1 << 16))
        require(header, "the proof's header is damaged")
        factors = sorted_factors(header[3].decode().split("/")[1:])
        require((int(header[2]), factors) == (claim.exponent, claim.factors),
                "the proof is for another number")
        require(claim.exponent >> int(header[1]) <= MOST_SQUARINGS, "the proof's power is too low")
        file.seek(header.end())
        require(proven_residue(file.read((claim.exponent + 7) // 8), claim.exponent) == claim.residue,
                "the proof is of another residue")
        file.seek(0)
        digest = hashlib.md5()
        while piece := file.read(1 << 20):
            digest.update(piece)
    summary = result.get("proof")
    require(isinstance(summary, dict) and summary.get("md5") == digest.hexdigest(),
            "the proof is not the one that the result names")
    require((" is a probable prime" in verify(proof)) == claim.prime,
            "the status contradicts the proof")


def check(results, proof=None):
    found = {meaning.exponent for meaning in read_meanings(results)}
    assigned = assigned_exponents(results)
    require(not assigned or found == assigned, "the exponent is not the one assigned")
    if proof is not None:
        if not assigned:  # Any old proof would pass.
            raise OSError("a workunit with a proof needs its exponent in its name, as in M86243")
        all_results = read_results(results)
        tests = [result for result in all_results if result["worktype"] != "P-1"]
        if tests or all(result["status"] == "NF" for result in all_results):  # A factor needs none.
            require(len(tests) == 1, "a task with a proof has the result of one test")
            check_proof(tests[0], proof)


def compare(*files):
    require(read_meanings(files[0]) == read_meanings(files[len(files) // 2]), "the results differ")


def exit_with(judge, usage, file_counts):
    files = [Path(name) for name in sys.argv[1:]]
    try:
        if len(files) not in file_counts:
            raise OSError(usage)
        judge(*files)
    except (Invalid, OSError) as fault:
        print(f"{Path(sys.argv[0]).name}: {fault}", file=sys.stderr)
        sys.exit(INVALID if isinstance(fault, Invalid) else TRY_LATER)
    sys.exit(VALID)
