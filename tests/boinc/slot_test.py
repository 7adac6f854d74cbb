"""The program in a BOINC slot, and the validator. Needs nothing of BOINC's."""

import hashlib
import json
import os
import random
import re
import signal
import subprocess
import sys
import time
import unittest
from pathlib import Path

from program_test import LEHMER, Case, ll_value, proof, res64

KIT = Path(__file__).resolve().parents[2] / "packaging/boinc"
TWO_PLATFORMS = {"LD_PRELOAD": os.environ["LEHMER_TWO_PLATFORMS"], "OCL_ICD_VENDORS": "pocl.icd",
                 "POCL_DEVICES": "pthread pthread", "POCL_MAX_PTHREAD_COUNT": "1"}


def validate(script, *files, verifier=f"'{LEHMER}' -d cpu"):
    return subprocess.run([sys.executable, "-B", KIT / "validator" / script, *files], check=False,
                          env={**os.environ, "LEHMER_VERIFIER": verifier},
                          stderr=subprocess.DEVNULL).returncode


class Slot(Case):
    command = [LEHMER]

    def grant(self, gpu="", index=-1, period=60):
        self.write("init_data.xml",
                   "<app_init_data>\r\n<project_preferences>\r\n<gpu_type>x</gpu_type> & <\r\n"
                   f"</project_preferences>\r\n<checkpoint_period>{period:f}</checkpoint_period>\r\n"
                   f"<gpu_type>{gpu}</gpu_type>\r\n<gpu_device_num>{index}</gpu_device_num>\r\n"
                   f"<gpu_opencl_dev_index>{index}</gpu_opencl_dev_index>\r\n"
                   "<ncpus>0.5</ncpus>\r\n</app_init_data>\r\n")

    def test_the_card_that_boinc_names_is_used(self):
        for gpu, device in ("ATI", "opencl:1 (Advanced"), ("intel_gpu", "opencl:0 (Intel"):
            self.grant(gpu, 0)
            output = self.lehmer("-d 0 -ll 44497 -iters 10", **TWO_PLATFORMS)
            self.assertIn(f"device {device}", output)
        self.assertIn(f" 20 {res64(ll_value(44497, 20))}", output)

    def test_a_task_keeps_to_its_kind_of_device(self):
        for gpu, index in ("ATI", 1), ("NVIDIA", 99):
            self.grant(gpu, index)
            self.assertIn("BOINC granted GPU", self.lehmer("-ll 127", status=3, **TWO_PLATFORMS))
        self.grant()
        self.assertIn("device cpu", self.lehmer("-ll 4423", **TWO_PLATFORMS))

    def test_soft_links_lead_to_the_projects_files(self):
        self.grant()
        self.write("project/in", "PRP=1277\n")
        self.write("project/config", "-proof 1")
        for name, target in (("worktodo-0.txt", "in"), ("results-0.txt", "out"),
                             ("result.proof", "proof")):
            self.write(name, f"<soft_link>project/{target}</soft_link>\n")
        (self.root / "config.txt").symlink_to("project/config")
        for _ in "the task", "a restart after its end":
            self.lehmer()
            self.assertEqual(json.loads(self.read("project/out"))["exponent"], 1277)
            self.assertEqual(self.read("project/proof"), proof(1277, 1))
            self.assertEqual(self.read("project/in"), b"PRP=1277\n")

    def test_a_factor_leaves_no_output_file_missing(self):
        self.grant()
        self.write("worktodo-0.txt", "B1=100,B2=3000;PRP=1,2,373,-1,10,2\n")
        self.write("project/other", "")
        self.write("result.proof", "<soft_link>project/proof</soft_link>\n")
        self.lehmer()
        self.assertEqual(self.read("project/proof"), b"No proof.\n")
        self.write("M373_0", self.read("results-0.txt"))
        self.assertEqual(validate("lehmer-check", self.root / "M373_0", self.root / "project/proof"), 0)

    def test_p_minus_1_is_no_finished_line(self):
        self.grant()
        self.write("worktodo-0.txt", "B1=10,B2=20;Test=44497,10,0\n")
        for _ in "with P-1", "after it":
            self.lehmer("-iters 1000 -fraction-done done")
            self.assertTrue(0 < float(self.read("done")) < 0.05)
        self.assertEqual([result["status"] for result in self.results()], ["NF"])

    def test_stage_2_keeps_to_the_tasks_memory(self):
        self.write("init_data.xml",
                   "<app_init_data><rsc_memory_bound>4e6</rsc_memory_bound></app_init_data>")
        self.assertIn("values in 2 MiB", self.lehmer("-pm1 122033 -B1 100 -B2 1e5"))

    def test_no_result_is_no_success(self):
        self.grant()
        self.assertIn("no work", self.lehmer(status=2))
        self.write("init_data.xml", "<app_init_data>\n<gpu_type>ATI</gpu")
        self.assertIn("init_data.xml is damaged", self.lehmer("-ll 127", status=2))

    def test_freezes_and_kills_lose_only_unsaved_work(self):
        self.grant(period=0.02)
        self.write("worktodo-0.txt", "Test=127\nTest=110503\n")
        chance = random.Random(1)
        saved = 0
        for _ in range(3):
            process = self.start("-log 100 -fraction-done done")
            while self.checkpoint() <= saved + 200:
                self.assertIsNone(process.poll())
                time.sleep(0.002)
            for event in signal.SIGSTOP, signal.SIGCONT, signal.SIGKILL:
                time.sleep(chance.random() / 30)
                process.send_signal(event)
            resumed = re.findall(r"resumed at (\d+)", process.communicate(timeout=60)[0])
            self.assertGreaterEqual(int(resumed[0]) if resumed else 0, saved)
            saved = self.checkpoint()
            self.assertTrue(0.5 < float(self.read("done")) < 1)
        self.assertLess(len(self.lehmer("-log 100 -fraction-done done").splitlines()), 12)
        self.assertEqual([(r["exponent"], r["status"], r["error-code"]) for r in self.results()],
                         [(127, "P", "00000000"), (110503, "P", "00000000")])
        self.assertEqual(float(self.read("done")), 1)


class Validator(Case):
    def output(self, name, result, **changes):
        self.write(name, json.dumps({**result, **changes}) + "\r\n")
        return self.root / name

    def test_results_are_compared_by_meaning(self):
        for arguments in "-ll 1277 -shift 5", "-ll 1277 -shift 9 -user other", "-ll 1283":
            self.lehmer(arguments)
        first, second, other = self.results()
        self.assertNotEqual(first["shift-count"], second["shift-count"])
        good = self.output("ll_M1277_0_0", first)
        self.assertEqual(validate("lehmer-check", good), 0)
        for status, result, changes in ((0, second, {"res64": second["res64"].upper()}),
                                        (1, second, {"res64": res64(int(first["res64"], 16) ^ 1)}),
                                        (1, second, {"exponent": 1283}), (1, other, {})):
            self.assertEqual(validate("lehmer-compare", good, self.output("b", result, **changes)),
                             status, changes)
        self.assertEqual(validate("lehmer-check", self.output("ll_M1277_1_0", other)), 1)
        self.assertEqual(validate("lehmer-check", self.output("b", first, status="P")), 1)
        for text in b"", b"[]", b"{}", b"\xff", b"[" * 100000:
            self.write("b", text)
            self.assertEqual(validate("lehmer-compare", self.root / "b", self.root / "b"), 1)

    def test_factors_are_verified_and_their_absence_is_compared(self):
        for bounds in "-B1 797 -B2 2399", "-B1 2399 -B2 2399", "-B1 10 -B2 20", "-B1 10 -B2 30":
            self.lehmer(f"-pm1 2803 {bounds}")
        found, also_found, none, other = self.results()
        for status, first, second in (0, found, also_found), (0, none, none), (1, found, none), \
                                     (1, none, other):
            self.assertEqual(validate("lehmer-compare", self.output("a", first),
                                      self.output("b", second)), status)
        for changes in {"factors": ["7492363483789"]}, {"factors": ["1"]}, {"status": "NF"}:
            self.assertEqual(validate("lehmer-check", self.output("a", found, **changes)), 1)
        for status, result in (0, found), (1, none):
            self.assertEqual(validate("lehmer-check", self.output("M2803_0", result), "absent"), status)

    def test_hosts_may_choose_their_own_p_minus_1_before_a_test(self):
        for name, bounds in ("a", "B1=10,B2=20;"), ("b", "B1=20,B2=90;"), ("c", ""):
            self.write("worktodo-0.txt", f"{bounds}PRP=1277\n")
            self.lehmer("-proof 0")
            (self.root / "results-0.txt").rename(self.root / name)
        self.write("untested", self.read("a").splitlines()[0])
        for status, other in (0, "b"), (0, "c"), (1, "untested"):
            self.assertEqual(validate("lehmer-compare", self.root / "a", self.root / other), status)

    def test_a_proof_stands_in_for_a_second_result(self):
        self.lehmer("-prp 1063 -factors 1485761479 -proof 2")
        (result,) = self.results()
        good = self.read("proof/1063-2.proof")

        def status(data=good, name="M1063_0_0", verifier=None, **changes):
            self.write("p.proof", data)
            changes.setdefault("proof", {"md5": hashlib.md5(data).hexdigest()})
            return validate("lehmer-check", self.output(name, result, **changes),
                            self.root / "p.proof", **({"verifier": verifier} if verifier else {}))

        self.assertEqual(status(), 0)
        for at in 3, 100, len(good) - 5:
            self.assertEqual(status(good[:at] + bytes([good[at] ^ 1]) + good[at + 1:]), 1, at)
        self.assertEqual(status(good[:-1]), 1)
        self.assertEqual(status(proof(1277, 2)), 1)
        self.assertEqual(status(name="M1277_0_0"), 1)
        self.assertEqual(status(status="C"), 1)
        self.assertEqual(status(res2048="1" + result["res2048"][1:]), 1)
        # The server's own faults are not the volunteer's.
        self.assertEqual(status(name="unnamed_0_0"), 3)
        for verifier in "absent-program", f"'{LEHMER}' -d cuda:99", f"'{LEHMER}' -bad":
            self.assertEqual(status(verifier=verifier), 3, verifier)


if __name__ == "__main__":
    unittest.main()
