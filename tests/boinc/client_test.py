"""Tasks made from the administrators' kit, under BOINC's real client. Run by scripts/test-boinc."""

import json
import os
import re
import shutil
import subprocess
import time
import unittest
from pathlib import Path

from program_test import LEHMER, Case
from slot_test import KIT, TWO_PLATFORMS, validate

URL = "http://127.0.0.1/t/"
PROJECT = "projects/127.0.0.1_t"
WRAPPER = os.environ.get("BOINC_WRAPPER")
PROGRAMS = {"lehmer": LEHMER, "lehmer-boinc": f"{LEHMER}-boinc", "wrapper": WRAPPER,
            "job.xml": KIT / "wrapper/job.xml"}


def open_names(template):
    return re.findall("<open_name>(.*)</open_name>", (KIT / "templates" / template).read_text())


def file_refs(files):
    return "".join(f"<file_ref>\n<file_name>{name}</file_name>\n<open_name>{open_name}</open_name>\n"
                   "</file_ref>\n" for name, open_name in files)


class Native(Case):
    kind = "native"

    def assign(self, name, work, config="", template="lehmer_out", plan_class=""):
        """Leaves the client's files as a scheduler's reply and the downloads would."""
        self.name = name
        app_info = (KIT / self.kind / "app_info.xml").read_text()
        self.write(f"{PROJECT}/app_info.xml", app_info)
        for file in re.findall(r"<file_info>\s*<name>(.*)</name>", app_info):
            shutil.copy(PROGRAMS[file], self.root / PROJECT / file)
        self.write(f"{PROJECT}/work", work)
        self.write(f"{PROJECT}/config", config + "\n")
        inputs = [("work", *open_names("lehmer_in")), ("config", "config.txt")]
        outputs = [(f"{name}_0_{n}", open_name) for n, open_name in enumerate(open_names(template))]
        self.outputs = [self.root / PROJECT / file for file, _ in outputs]
        files = "".join(f"<file>\n<name>{file}</name>\n<status>1</status>\n"
                        f"<nbytes>{len(self.read(f'{PROJECT}/{file}'))}</nbytes>\n</file>\n"
                        for file, _ in inputs)
        files += "".join(f"<file>\n<name>{file}</name>\n<max_nbytes>1e9</max_nbytes>\n"
                         f"<upload_url>{URL}upload</upload_url>\n</file>\n" for file, _ in outputs)
        self.write("account_127.0.0.1_t.xml", f"<account>\n<master_url>{URL}</master_url>\n"
                   "<authenticator>a</authenticator>\n</account>\n")
        self.write("global_prefs_override.xml",
                   "<global_preferences>\n<run_if_user_active>1</run_if_user_active>\n"
                   "<run_gpu_if_user_active>1</run_gpu_if_user_active>\n"
                   "<suspend_cpu_usage>0</suspend_cpu_usage>\n<disk_interval>1</disk_interval>\n"
                   "</global_preferences>\n")
        self.write("client_state.xml",
                   f"<client_state>\n<project>\n<master_url>{URL}</master_url>\n</project>\n{files}"
                   f"<workunit>\n<name>{name}</name>\n<app_name>lehmer</app_name>\n"
                   "<version_num>10</version_num>\n<rsc_fpops_est>1e12</rsc_fpops_est>\n"
                   "<rsc_fpops_bound>1e18</rsc_fpops_bound>\n<rsc_memory_bound>1e9</rsc_memory_bound>\n"
                   f"<rsc_disk_bound>1e9</rsc_disk_bound>\n{file_refs(inputs)}</workunit>\n"
                   f"<result>\n<name>{name}_0</name>\n<wu_name>{name}</wu_name>\n<state>2</state>\n"
                   "<platform>x86_64-pc-linux-gnu</platform>\n<version_num>10</version_num>\n"
                   f"<plan_class>{plan_class}</plan_class>\n"
                   f"<report_deadline>{time.time() + 1e6}</report_deadline>\n{file_refs(outputs)}"
                   "</result>\n</client_state>\n")

    def start_client(self, **environment):
        self.assertEqual(Path("/proc/net/route").read_text().splitlines()[1:], [],
                         "The client contacts outside hosts; give it a namespace of its own.")
        with (self.root / "client.log").open("a") as log:
            self.client = subprocess.Popen(
                ["boinc", "--dir", self.root, "--no_info_fetch", "--skip_cpu_benchmarks",
                 "--allow_multiple_clients"], stdout=log, stderr=log, env={**os.environ, **environment})
        self.addCleanup(self.client.wait)
        self.addCleanup(self.client.terminate)

    def tell(self, *words):
        return subprocess.run(["boinccmd", *words], cwd=self.root, capture_output=True, text=True,
                              check=False).stdout

    def task(self, field):
        found = re.search(rf"^ +{field}: (.*)", self.tell("--get_tasks"), re.MULTILINE)
        return found[1] if found else ""

    def fraction(self):
        return float(self.task("fraction done") or 0)

    def wait_for(self, condition):
        deadline = time.monotonic() + 300
        while not condition():
            if time.monotonic() > deadline or self.task("state") == "compute error":
                self.fail(self.read("client.log").decode() + self.tell("--get_tasks"))
            time.sleep(0.2)

    def finish(self):
        """Returns the text that the client would upload with the valid result."""
        self.wait_for(lambda: self.task("state") == "uploading")
        self.tell("--quit")
        self.client.wait()
        self.assertEqual(validate("lehmer-check", *self.outputs), 0)
        state = self.read("client_state.xml").decode()
        self.assertIn("<exit_status>0</exit_status>", state)
        return re.search("<stderr_txt>(.*)</stderr_txt>", state, re.DOTALL)[1]

    def test_a_task_survives_suspension_and_a_restart(self):
        # The long transform only makes the task last.
        self.assign("ll_M216091", "Test=216091\n", "-fft fp64:24K")
        self.start_client()
        self.wait_for(lambda: self.checkpoint("slots/0") and
                      float(self.task("(?:checkpoint CPU time|CPU time at last checkpoint)") or 0))
        self.tell("--task", URL, f"{self.name}_0", "suspend")
        time.sleep(4)
        reached, shown = self.checkpoint("slots/0"), self.fraction()
        self.assertAlmostEqual(shown, reached / 216091, delta=0.15)
        self.assertGreater(shown, 0)
        time.sleep(3)
        self.assertEqual(self.checkpoint("slots/0"), reached)
        self.tell("--task", URL, f"{self.name}_0", "resume")
        self.wait_for(lambda: self.fraction() > shown and self.checkpoint("slots/0") > reached)
        self.tell("--quit")
        self.client.wait()
        reached = self.checkpoint("slots/0")
        self.start_client()
        text = self.finish()
        self.assertGreaterEqual(int(re.findall(r"resumed at (\d+)", text)[-1]), reached)
        self.assertLess(len(text), 4000)
        result = json.loads(self.outputs[0].read_text())
        self.assertEqual((result["status"], result["error-code"]), ("P", "00000000"))

    def test_a_gpu_task_returns_a_proof_from_the_granted_card(self):
        self.assign("prp_M9697", "PRP=9697\n", template="lehmer_proof_out", plan_class="opencl_ati")
        self.start_client(**TWO_PLATFORMS,
                          LD_LIBRARY_PATH=str(Path(TWO_PLATFORMS["LD_PRELOAD"]).parent))
        self.assertIn("device opencl:1 (Advanced", self.finish())

    def test_a_missing_device_postpones_the_task(self):
        self.assign("ll_M4423", "Test=4423\n", "-d opencl:0")
        self.start_client(OCL_ICD_VENDORS="absent.icd")
        self.wait_for(lambda: b"postponed" in self.read("client.log"))
        self.tell("--quit")
        self.client.wait()
        self.start_client()
        self.assertIn("There is no device opencl:0", self.finish())

    def test_a_device_that_stays_away_fails_the_task(self):
        self.assign("ll_M4423", "Test=4423\n", "-d opencl:99")
        for attempt in range(1, 7):
            self.start_client()
            self.wait_for(lambda: self.read("client.log").count(b"postponed") == attempt or
                          self.task("state") == "compute error")
            self.assertEqual(self.task("state") == "compute error", attempt == 6)
            self.tell("--quit")
            self.client.wait()


@unittest.skipUnless(WRAPPER, "BOINC_WRAPPER does not name BOINC's wrapper, which Debian lacks")
class Wrapped(Native):
    kind = "wrapper"
    # The wrapper has no temporary exit.
    test_a_missing_device_postpones_the_task = None
    test_a_device_that_stays_away_fails_the_task = None


if __name__ == "__main__":
    unittest.main(verbosity=2)
