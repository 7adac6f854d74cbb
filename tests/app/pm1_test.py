"""P-1 through the built program."""

import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
import unittest
from pathlib import Path

from program_test import AID, LEHMER, Case, ll_value, res64

CHECK_FACTORS = Path(__file__).resolve().parents[2] / "scripts/check-factors"
# Exponent, B1, B2 and a factor that they must find. Irregular bounds are the smallest that do.
ROWS = """263,100,100,23671 373,100,3000,25569151 2729,2000,2000,209927680956001
2803,797,2399,7492363483783 2803,1000,50000,7492363483783 4201,2000,50000,3612691961
5081,5000,5000,40911503911841 9437,1000,20000,2057433072649 9887,1000,1000,235021365703
48397,67,67,3968941177 48397,500,500,3968941177 48463,113,317,17359931231
48463,200,10000,17359931231 115777,300,300,3003718489 122033,100,5000,8315816753
327839,100,3000,254461419343 349939,200,200,4112483129 1049297,100,100,99177453847
1255967,50,1000,19284117319""".split()


def summary(result):
    return (result["worktype"], result["exponent"], result["status"], *result.get("factors", []))


class Factoring(Case):
    def test_every_kind_of_line(self):
        self.write("worktodo-0.txt",
                   f"Pminus1={AID},1,2,2803,-1,797,2399,40\r\n"
                   'pminus1=1,2,29,-1,100,100,"233"\r\n'
                   "Pminus1=1,2,31,-1,1000,1000\r\n"
                   "B1=100;Pfactor=N/A,1,2,263,-1,10,1.3\r\n"
                   f"B1=100,B2=3000;PRP={AID},1,2,373,-1,10,2\r\n"
                   f"B1=100,B2=200;DoubleCheck={AID},1277,10,0\r\n"
                   "PRP=1,2,1279,-1,90,1\r\n"
                   "Pminus1=1,2,1277,-1,1000,999\r\n")
        output = self.lehmer("-fraction-done done", status=2)
        results = self.results()
        self.assertEqual(list(map(summary, results)),
                         [("P-1", 2803, "F", "7492363483783"), ("P-1", 29, "F", "1103", "2089"),
                          ("P-1", 31, "NF"), ("P-1", 263, "F", "23671"),
                          ("P-1", 373, "F", "25569151"), ("P-1", 1277, "NF"), ("LL", 1277, "C"),
                          ("PRP-3", 1279, "P")])
        self.assertEqual([(r.get("b1"), r.get("b2"), r.get("aid")) for r in results[:3]],
                         [(797, 2399, AID), (100, None, None), (1000, None, None)])
        self.assertEqual(results[1]["known-factors"], ["233"])
        self.assertEqual([r["aid"] for r in results[4:7]], [AID] * 3)
        self.assertEqual(results[6]["res64"], res64(ll_value(1277, 1275)))
        for text in "1279 Skipping P-1", "B2=999 is below B1=1000", "the chance of a factor is":
            self.assertIn(text, output)
        self.assertEqual(self.read("worktodo-0.txt"), b"Pminus1=1,2,1277,-1,1000,999\r\n")
        self.assertEqual((list(self.root.glob("pm1*")), float(self.read("done"))), ([], 1))

    def test_a_test_stays_in_the_queue_after_its_p_minus_1(self):
        self.write("config.txt", "-B1 100 -B2 200")
        self.write("worktodo-0.txt", f"\ufeff PRP={AID},1,2,1277,-1,10, 1.3 ,3,1\r\n# mine")
        self.lehmer("-iters 100")
        (job,) = json.loads(self.lehmer("-status -json"))["queue"]
        self.assertEqual((job["iteration"], job["pm1"]["iteration"], job["pm1"]["b2"]), (0, 100, 200))
        self.lehmer(f"-iters {job['pm1']['iterations'] - 100 + 7}")
        self.assertEqual(self.read("worktodo-0.txt").decode(),
                         f"\ufeff PRP={AID},1,2,1277,-1,10, 0 ,3,1\r\n# mine")
        self.assertIn("resumed at 7", self.lehmer())
        self.assertEqual(list(map(summary, self.results())),
                         [("P-1", 1277, "NF"), ("PRP-3", 1277, "C")])

    def test_chosen_bounds_last_until_the_end(self):
        line = r"P-1 with B1=(\d+), B2=(\d+): the chance of a factor is \d+\.\d\d%"
        bounds = re.search(line, self.lehmer("-pm1 48463 -tf 25 -iters 50")).groups()
        self.assertIn(f"stage 1 with B1={bounds[0]}, B2={bounds[1]}", self.lehmer("-status"))
        self.assertNotIn("resumed", self.lehmer("-pm1 48463 -B1 113 -B2 317"))
        self.assertIn("resumed at 50", self.lehmer("-pm1 48463 -tf 60"))
        self.assertEqual([result["b1"] for result in self.results()], [113, int(bounds[0])])

    def test_senseless_requests_are_refused(self):
        for arguments in ("-B1 0", "-B1 1", "-B1 2.5", "-B1 1e10", "-B1 x", "-B2 1e13", "-B2 -5",
                          "-B1 1000 -B2 999", "-tf 200", "-maxAlloc -1", "-maxAlloc 2T"):
            self.assertEqual(len(self.lehmer(f"-pm1 1277 {arguments}", 2).splitlines()), 1, arguments)
        for arguments in "-pm1 2", "-pm1 15", "-prp 1277 -B1 100", "-pm1 29 -factors 239":
            self.assertEqual(len(self.lehmer(arguments, 2).splitlines()), 1, arguments)
        output = self.lehmer("-pm1 1255967 -B1 50 -B2 1000 -maxAlloc 2", 2)
        self.assertRegex(output, r"needs at least \d+ MiB .* -maxAlloc")
        self.assertNotIn("stage 1:", output)
        self.assertFalse((self.root / "results-0.txt").exists())

    def test_too_little_memory_holds_up_no_test(self):
        bounds = "B1=100,B2=3000;"
        self.write("worktodo-0.txt", f"{bounds}Pfactor=1,2,373,-1,10,2\n{bounds}Test=521\n"
                   f"{bounds}Test=263\nB2=3000;Test=607\n")
        self.assertIn("Ending P-1 early", self.lehmer("-maxAlloc 0.0001", status=2))
        self.assertEqual(list(map(summary, self.results())),
                         [("P-1", 521, "NF"), ("LL", 521, "P"), ("P-1", 263, "F", "23671"),
                          ("P-1", 607, "NF"), ("LL", 607, "P")])
        self.assertEqual([result for result in self.results() if "b2" in result], [])
        self.assertLess(self.results()[3]["b1"], 3000)
        self.lehmer("-maxAlloc 0")
        self.assertEqual(summary(self.results()[5]), ("P-1", 373, "F", "25569151"))

    def test_senseless_hints_cost_no_test(self):
        self.write("worktodo-0.txt", "PRP=1,2,521,-1,-1,2\nPRP=1,2,607,-1,70,9999\n")
        self.lehmer()
        self.assertEqual([summary(result) for result in self.results() if "res64" in result],
                         [("PRP-3", 521, "P"), ("PRP-3", 607, "P")])

    def test_stage_2_keeps_within_its_memory(self):
        output = self.lehmer("-pm1 122033 -B1 100 -B2 1e5 -maxAlloc 0.002G")
        self.assertLessEqual(int(re.search(r"values in (\d+) MiB", output)[1]), 3)
        self.assertIn("8315816753", self.results()[0]["factors"])

    def test_bench_times_both_stages(self):
        rows = json.loads(self.lehmer("-bench -json -pm1 9437 -B1 3000 -iters 2000"))["results"]
        self.assertEqual([(row["worktype"], row["stage"], row["errors"]) for row in rows],
                         [("PRP", 0, 0), ("P-1", 1, 0), ("P-1", 2, 0)])


class Rows(Case):
    def check(self, device, largest):
        self.write("rows.csv", "\n".join(["exponent,B1,B2,factor", *ROWS]))
        # Nearly all of PoCL's time is its compiler's; unspecialised, it builds each kernel once.
        subprocess.run([sys.executable, CHECK_FACTORS, LEHMER, self.root / "rows.csv",
                        f"--lehmer-args=-d {device} -threads 1", f"--largest={largest}"], check=True,
                       env={**os.environ, "XDG_CACHE_HOME": str(self.root),
                            "POCL_MAX_PTHREAD_COUNT": "1", "POCL_WORK_GROUP_SPECIALIZATION": "0"})

    def test_on_the_cpu(self):
        self.check("cpu", 2**32)

    def test_on_opencl(self):
        self.check("opencl:0", 2**32 if os.environ.get("LEHMER_SLOW_TESTS") else 50000)


class Interruptions(Case):
    def test_kills_in_both_stages_do_not_lose_the_factor(self):
        job = "-pm1 122033 -B1 10000 -B2 200000 -save-every 0.01 -fraction-done done"
        self.write("config.txt", "-log 100")
        chance = random.Random(1)
        stages = set()
        for goal in range(2000, 28000, 5000):
            saved = self.checkpoint()
            process = self.start(f"{job} -maxAlloc {chance.randint(1, 9)}", output=subprocess.DEVNULL)
            while self.checkpoint() < goal and process.poll() is None:
                time.sleep(0.001)
            process.kill()
            if process.wait() == 0:
                break
            (state,) = json.loads(self.lehmer("-status -json"))["queue"]
            self.assertGreaterEqual(state["iteration"], max(saved, goal))
            self.assertLess(float(self.read("done")), 1)
            stages.add(state["stage"])
        else:
            self.lehmer(job)
        self.assertEqual(stages, {1, 2})
        (result,) = self.results()
        self.assertIn("8315816753", result["factors"])
        self.assertEqual(result["error-code"], "00000000")

    def test_a_damaged_save_gives_way_to_the_one_before(self):
        job = "-pm1 2803 -B1 797 -B2 2399"
        self.lehmer(f"{job} -iters 1300")
        newest = max((self.root / "pm1-2803-797").glob("*0*.pm1"))
        newest.write_bytes(newest.read_bytes()[:-400])
        self.assertRegex(self.lehmer(job), r"(?s)is damaged.*resumed at 11\d\d")
        self.assertEqual(self.results()[0]["factors"], ["7492363483783"])

    def test_a_kill_at_every_file_operation_leaves_each_result_once(self):
        shim = os.environ["LEHMER_FILE_FAULTS"]
        for at in range(1, 1000):
            shutil.rmtree(self.root)
            self.write("worktodo-0.txt", "B1=100,B2=3000;PRP=1,2,373,-1,10,2\n"
                       "B1=20,B2=50;Test=521,10,0\n")
            first = self.start("", LD_PRELOAD=shim, FAULT=("kill", "power")[at % 2], FAULT_AT=str(at))
            self.assertIn(first.wait(timeout=60), (0, -signal.SIGKILL))
            self.lehmer(LD_PRELOAD=shim)
            self.assertEqual(list(map(summary, self.results())),
                             [("P-1", 373, "F", "25569151"), ("P-1", 521, "NF"), ("LL", 521, "P")], at)
            self.assertEqual(self.read("worktodo-0.txt"), b"")
            if first.returncode == 0:
                break
        self.assertGreater(at, 50)

    # A GCD of this size takes over a second. The second one must outlast the first, which it runs beside.
    def test_the_device_goes_on_beside_the_last_gcd(self):
        self.write("worktodo-0.txt", "Pminus1=1,2,10000079,-1,2,2\n"
                   "B1=2,B2=2;PRP=1,2,16000511,-1,1,1\nTest=127\n")
        output = self.lehmer("-proof 0")
        self.assertRegex(output, r"(?s)10000079 the last GCD is running.*16000511 device"
                         r".*M10000079 has.*16000511 the last GCD.*16000511 device.*M16000511 has")
        self.assertEqual(list(map(summary, self.results())),
                         [("P-1", 10000079, "F", "20000159"), ("P-1", 16000511, "F", "32001023"),
                          ("LL", 127, "P")])
        self.assertEqual([path.name for path in self.root.iterdir() if path.is_dir()], ["ll-127.prime"])


if __name__ == "__main__":
    unittest.main()
