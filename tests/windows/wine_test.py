"""The Windows program under wine. Run by scripts/test-windows."""

import os
import re
import signal
import subprocess
import unittest
from pathlib import Path

import pm1_test
import program_test
from program_test import LEHMER, Case, proof

BUILD = Path(os.environ["LEHMER_WINDOWS"])
PROGRAM = BUILD / "lehmer.exe"


class UnderWine(Case):
    command = ["wine", PROGRAM, "-d", "cpu", "-threads", "2"]


class Jobs(UnderWine, program_test.Jobs):
    pass


class Proofs(UnderWine, program_test.Proofs):
    pass


class Factoring(UnderWine, pm1_test.Factoring):
    pass


class Windows(UnderWine):
    def test_it_needs_only_the_systems_libraries(self):
        text = subprocess.check_output(["x86_64-w64-mingw32-objdump", "-p", PROGRAM], text=True)
        self.assertEqual(set(re.findall(r"dll name: (\w+)", text.lower())),
                         {"kernel32", "msvcrt", "shell32"})

    def test_a_linux_save_is_finished_despite_kills(self):
        self.write("worktodo-0.txt", "PRP=100003\r\n")
        self.write("config.txt", "-d cpu -proof 6 -save-every 0.02 -fraction-done done\r\n")
        subprocess.run([LEHMER, "-iters", "20077"], cwd=self.root, check=True, capture_output=True)
        for _ in range(3):
            saved = self.checkpoint()
            subprocess.run(["wine", BUILD / "launcher.exe", "kill", f'"Z:{PROGRAM}"'], cwd=self.root,
                           check=True, stdout=subprocess.DEVNULL)
            resumed = re.findall(rb"resumed at (\d+)", self.read("gpuowl-0.log"))[-1]
            self.assertGreaterEqual(int(resumed), max(saved, 20077))
        self.lehmer("-save-every 60")
        (result,) = self.results()
        self.assertEqual((result["res64"], result["proof"]["md5"], result["program"]["port"]),
                         ("1cf45e9503c71fd6", "f5571f82296a009c4e532a52c2e937af", 4))

    def test_ctrl_c_saves_and_a_second_process_is_refused(self):
        process = self.start("-ll 1257787 -log 500 -fraction-done done")
        while "ETA" not in (line := process.stdout.readline()):
            self.assertTrue(line)
        self.assertIn("Another worker", self.lehmer("-ll 1257787", status=4))
        process.send_signal(signal.SIGINT)  # Wine turns it into Ctrl-C.
        output = process.stdout.read()
        self.assertEqual(process.wait(), 0)
        self.assertEqual(self.checkpoint(), int(re.findall(r"(\d+) [0-9a-f]{16} ", output)[-1]))

    def test_names_in_any_script(self):
        self.write("素数/worktodo-0.txt", "PRP=1277\n")
        self.write("素数/config.txt", '-pool "π ü" -proof 2')
        self.write("素数/π ü/worktodo.txt", "")
        self.lehmer("-dir 素数 -user Жанна")
        self.assertEqual(self.read("素数/π ü/proof/1277-2.proof"), proof(1277, 2))
        self.write("证明", proof(1277, 2))
        self.assertIn("'证明' verified", self.lehmer("-verify 证明"))
        self.write("config.txt", b"-pool caf\xe9")
        self.assertIn("not UTF-8", self.lehmer(status=2))
        self.root /= "素数"
        self.assertEqual(self.results()[0]["user"], "Жанна")

    def test_a_boinc_slot_with_soft_links(self):
        self.write("init_data.xml", "<app_init_data>\r\n<gpu_type></gpu_type>\r\n</app_init_data>")
        self.write("项目/in", "PRP=1277\r\n")
        for name, target in (("worktodo-0.txt", "in"), ("results-0.txt", "out"),
                             ("result.proof", "proof")):
            self.write(name, f"<soft_link>项目/{target}</soft_link>\r\n")
        self.lehmer("-proof 2")
        self.assertIn(b'"exponent":1277', self.read("项目/out"))
        self.assertEqual(self.read("项目/proof"), proof(1277, 2))

    def test_a_rename_waits_for_a_reader(self):
        self.write("worktodo-0.txt", "Test=127\n")
        with subprocess.Popen(["wine", BUILD / "launcher.exe", "hold", "worktodo-0.txt"],
                              cwd=self.root, stdout=subprocess.PIPE) as reader:
            self.assertIn(b"holding", reader.stdout.readline())
            self.lehmer()
        self.assertEqual((len(self.results()), self.read("worktodo-0.txt")), (1, b""))


if __name__ == "__main__":
    unittest.main(verbosity=2)
