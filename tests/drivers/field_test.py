"""The program on drivers that fail as real ones have. opencl_layer.cpp lists the settings."""

import json
import os
import re
import signal
import time
import unittest

from program_test import LEHMER, Case, ll_value, res64

SLOW = os.environ.get("LEHMER_SLOW_TESTS")
slow = unittest.skipUnless(SLOW, "Set LEHMER_SLOW_TESTS=1.")
FULL = "cl_khr_fp64 cl_khr_int64_base_atomics"
MIB = 2**20
P = 44497


def profile(name, version, extensions, items, local_kib, buffer_mib):
    return {"NAME": name, "VERSION": f"OpenCL {version}", "EXTENSIONS": extensions, "ITEMS": items,
            "LOCAL": local_kib * 1024, "BUFFER": buffer_mib * MIB, "REJECT": "asm"}


# From published reports of these devices, or of their nearest kin.
RX_560 = profile("RX 560", "2.0", FULL, 256, 32, 1525)
RX_9060 = profile("RX 9060 XT", "2.0", FULL, 256, 64, 6900)
CLOVER = profile("RX 560 on Clover", "1.1", FULL, 256, 32, 1024)
WEAKEST = profile("Weakest", "1.2", "", 256, 32, 256)
RTX_2080 = profile("RTX 2080 Ti", "3.0", FULL, 1024, 48, 2754)
OTHERS = [RX_9060, WEAKEST, RTX_2080,
          profile("Radeon VII", "2.0", FULL, 256, 64, 13916),
          profile("Arc A770", "3.0", "cl_khr_int64_base_atomics", 1024, 64, 4096),
          profile("Apple M1", "1.2", "", 256, 32, 3072),
          profile("rusticl", "3.0", "", 1024, 32, 1024)]


class Driver(Case):
    command = [LEHMER, "-d", "0"]

    def posing(self, device=RX_560, **faults):
        # On one thread PoCL runs groups in order, which the fused plans need.
        return {"LD_PRELOAD": os.environ["LEHMER_LAYER"], "OCL_ICD_VENDORS": "pocl.icd",
                "POCL_MAX_PTHREAD_COUNT": "1", "XDG_CACHE_HOME": str(self.root / "cache"),
                **{f"LAYER_{key}": str(value) for key, value in {**device, **faults}.items()}}

    def run_ll(self, device=RX_560, iterations=100, more="-fft fp64", status=0, **faults):
        """Runs on to a right residue, or to the status."""
        output = self.lehmer(f"-ll {P} -iters {iterations} {more}", status,
                             **self.posing(device, **faults))
        if status == 0:
            reached, residue = re.findall(r" (\d+) ([0-9a-f]{16}) ", output)[-1]
            self.assertEqual(residue, res64(ll_value(P, int(reached))))
        self.assertLess(len(output), 2000)
        return output


class Faults(Driver):
    def test_a_kernel_that_does_not_build_is_told_once_and_kept_in_a_file(self):
        output = self.run_ll(REJECT="carry_kernel")
        self.assertEqual(output.count("Passing over"), 1)
        report = self.read("failure-opencl-0.txt").decode()
        self.assertRegex(report, r"(?s)does not know that.*void carry_kernel")
        self.assertNotIn("Passing over", self.run_ll(REJECT="carry_kernel"))

    def test_a_kernel_that_computes_wrongly(self):
        self.assertIn("disagrees with GMP", self.run_ll(SPOIL="carry_kernel"))

    def test_the_start_after_a_crash_of_the_compiler(self):
        self.run_ll(CRASH="carry_kernel", status=-signal.SIGABRT)
        self.assertIn("did not end", self.run_ll(CRASH="carry_kernel"))

    def test_a_lost_device_is_opened_again(self):
        output = self.run_ll(iterations=3000, LOSE_AT=5000)
        self.assertEqual(output.count("The device failed"), 1)
        self.assertNotIn("Passing over", output)

    def test_a_hang_ends_with_the_saves_intact(self):
        self.run_ll()
        output = self.run_ll(iterations=P, more="-fft fp64 -patience 3", status=3, STALL_AT=5000)
        self.assertRegex(output.splitlines()[-1], "not answered for 3 s. Saved work is intact")
        self.assertIn("resumed at 100", self.run_ll())

    def test_a_frozen_process_has_not_hung(self):
        self.run_ll()
        process = self.start(f"-ll {P} -fft fp64 -patience 3", **self.posing(STALL_AT=150))
        while "resumed" not in process.stdout.readline():
            self.assertIsNone(process.poll())
        time.sleep(0.3)
        process.send_signal(signal.SIGSTOP)
        time.sleep(3.5)
        process.send_signal(signal.SIGCONT)
        time.sleep(0.6)
        self.assertIsNone(process.poll())

    def test_the_memory_that_a_refusal_states_is_enough(self):
        self.assertRegex(self.run_ll(status=3, BUFFER=4096), r"buffer of \d+ bytes; .* allows 4096")
        refusal = self.run_ll(status=3, MEMORY=50000).splitlines()[-1]
        needed = int(re.search(r"needs (\d+) bytes of memory; the device has 50000", refusal)[1])
        self.run_ll(MEMORY=needed)

    def test_drivers_that_cannot_work_get_a_cause_and_a_remedy(self):
        self.assertEqual(len(self.run_ll(CLOVER, status=3).splitlines()), 1)
        output = self.run_ll(more="", status=3, REJECT="kernel")
        self.assertRegex(output.splitlines()[-1], "No transform works.*Update its driver")

    def test_a_move_to_the_cpu_is_announced_and_never_made_in_a_boinc_gpu_task(self):
        self.command = [LEHMER]
        broken = {**RX_560, "NAME": "AMD RX 560", "REJECT": "kernel"}
        self.assertRegex(self.run_ll(broken), r"Using cpu instead. No transform works.*\n.*device cpu")
        self.setUp()
        self.write("init_data.xml", "<app_init_data>\n<gpu_type>ATI</gpu_type>\n"
                   "<gpu_opencl_dev_index>0</gpu_opencl_dev_index>\n</app_init_data>\n")
        self.assertIn("No transform works", self.run_ll(broken, status=3))

    def test_the_weakest_profile_needs_no_options(self):
        self.command = [LEHMER]
        self.write("worktodo-0.txt", f"Test={P},70,1\n")
        output = self.lehmer("-iters 100", **self.posing(WEAKEST))
        self.assertRegex(output, f"(?s)device opencl:0.* 100 {res64(ll_value(P, 100))}")
        self.assertNotIn("Passing over", output)

    def test_a_wait_for_a_group_that_has_not_started_ends(self):
        self.assertRegex(self.run_ll(REVERSE=1), "Passing over fp64 with fused carries")

    def test_a_limit_below_the_devices_leads_to_a_smaller_plan(self):
        for limit, reason in ("KERNEL_ITEMS", "gives 32"), ("LAUNCH_ITEMS", "size is refused"):
            self.setUp()
            self.assertIn(reason, self.run_ll(**{limit: 32}))


class Nvidia(Driver):
    """cuda_stub.cpp is the CUDA route to the card that the layer shows through OpenCL."""

    def posing(self, device=RX_560, **faults):
        stub = {f"STUB_{key}": str(value) for key, value in faults.items()}
        environment = super().posing({**RTX_2080, "NAME": "NVIDIA stub"})
        return {**environment, **stub,
                "LD_PRELOAD": f"{environment['LD_PRELOAD']}:{os.environ['LEHMER_CUDA_STUB']}"}

    def test_a_card_whose_cuda_fails_is_reached_through_opencl(self):
        for fault, reason in (({"ABSENT": "libcuda"}, "libcuda.so.1"),
                              ({"FAILS": "cuInit"}, "cuInit failed"),
                              ({"DRIVER": 11040}, "CUDA 11.8 is needed"),
                              ({"ABSENT": "nvrtc"}, "toolkit, is not installed"),
                              ({"NVRTC": 13}, "NVRTC 13.0 is newer than the driver"),
                              ({"CHIP": 52}, "cannot compile for sm_75"),
                              ({"FAILS": "nvrtcCompileProgram"}, "did not build"),
                              ({"FAILS": "cuModuleLoadData"}, "cuModuleLoadData failed"),
                              ({}, "disagrees with GMP")):
            with self.subTest(reason):
                self.assertRegex(self.run_ll(**fault),
                                 rf"Using (OpenCL|opencl:0).*{reason}.*\n.*device opencl:0")

    def test_every_start_generates_the_same_text(self):
        self.command = [LEHMER, "-d", "cuda:0"]
        texts = set()
        for _ in range(100 if SLOW else 10):
            self.setUp()
            self.run_ll(more="-fft fp32+m61 -dump kernels", status=3, FAILS="cuModuleLoadData")
            texts.add(frozenset(path.read_bytes() for path in (self.root / "kernels").iterdir()))
        self.assertEqual(len(texts), 1)
        self.assertGreater(len(texts.pop()), 10)

    def test_a_named_route_is_not_replaced(self):
        self.command = [LEHMER, "-d", "cuda:0"]
        self.assertRegex(self.run_ll(status=3, NVRTC=13), r"^.*newer than the driver.*\n$")


class Commands(Driver):
    def test_doctor_and_dump(self):
        arguments = f"-doctor -ll {P} -fft fp64"
        output = self.lehmer(f"{arguments} -dump kernels", **self.posing())
        self.assertRegex(output, r"(?s)RX 560.*fp64 +ok: .*needs 1 MiB.*verdict +opencl:0 works.\n$")
        self.assertTrue(list((self.root / "kernels").glob("square-*.cl")))
        report = json.loads(self.lehmer(f"{arguments} -json", 3, **self.posing(REJECT="kernel")))
        self.assertFalse(report["usable"])
        self.assertIn("reinstall its driver", report["findings"][-1]["text"])

    def test_tuning_data_is_used_only_if_it_is_sound_and_for_this_driver(self):
        plain = re.search(r"\((fp64 .*)\)", self.run_ll(REJECT="carry_kernel"))[1]
        self.setUp()
        driver = json.loads(self.lehmer("-devices -json", **self.posing()))["devices"][0]["driver"]
        line = f"best | RX 560, {driver} | {P} | fp64 | {plain} | 0.1 | agrees with GMP"
        junk = f"\r\n||||||\r\n{line[:-40]}\r\n{line.replace(str(P), '-1')}\r\n"
        self.write("lehmer-tuning.txt", f"\ufefflehmer tuning 1\r\n{line} {junk}")
        self.assertIn(f"({plain})", self.run_ll())
        self.assertIn(" fused", self.run_ll(VERSION="OpenCL 2.1"))
        self.write("lehmer-tuning.txt", f"lehmer tuning 2\n{line}\n")
        self.assertRegex(self.run_ll(), "(?s)Running untuned.* fused")
        self.lehmer(f"-tune -ll {P}", 4, **self.posing())
        self.assertEqual(self.read("lehmer-tuning.txt").decode(), f"lehmer tuning 2\n{line}\n")

    def test_a_tuning_that_is_killed_resumes(self):
        self.run_ll()
        arguments = f"-tune -ll {P} -fft fp64"
        process = self.start(arguments, **self.posing())
        while not (line := process.stdout.readline()).startswith("shape"):
            self.assertTrue(line)
        process.kill()
        process.wait()
        self.assertIn(line.split(": ")[-1].strip(), self.read("lehmer-tuning.txt").decode())
        process = self.start(arguments, **self.posing())
        while not (again := process.stdout.readline()).startswith("shape"):
            self.assertTrue(again)
        self.assertNotEqual(again.split()[1], line.split()[1])

    @slow
    def test_doctor_tries_every_type(self):
        output = self.lehmer(f"-doctor -ll {P}", **self.posing())
        self.assertEqual(len(re.findall(r"^(\S+) +ok: \1 ", output, re.M)), 6)
        self.assertLess(len(output), 2000)


@slow
class FieldReports(Driver):
    def finish(self, arguments, **environment):
        process = self.start(arguments, **environment)
        output = "".join(print(line, end="") or line for line in process.stdout)
        self.assertEqual(process.wait(), 0)
        return output

    def first_iterations(self, device):
        self.write("worktodo-0.txt", "DoubleCheck=84239371,76,1\n")
        output = self.finish("-iters 100", **self.posing(device))
        self.assertIn(" 100 9fb013b6234f05d5 ", output)  # As Prime95's gwnum has it.
        self.assertLess(len(output), 2000)

    def test_the_rx_560(self):
        self.first_iterations(RX_560)

    def test_the_other_profiles(self):
        for device in OTHERS:
            with self.subTest(device["NAME"]):
                self.setUp()
                self.first_iterations(device)

    def test_tuning_on_the_rx_9060_xt(self):
        faults = {"REJECT": "carry_kernel", "REJECT_EVERY": 3, "SPOIL": "carry_kernel",
                  "SPOIL_ONLY": 2}
        output = self.finish("-tune -prp 126152063 -fft fp32+m61", **self.posing(RX_9060, **faults))
        self.assertRegex(output, r"(?s)skipped \(A kernel did not build.*saved in")
        self.assertRegex(output, r"skipped \((Its squarings fail|It disagrees)")

    def test_rusticl(self):
        output = self.finish(f"-d opencl:0 -ll {P} -iters 100", OCL_ICD_VENDORS="rusticl.icd",
                             RUSTICL_ENABLE="llvmpipe", XDG_CACHE_HOME=str(self.root))
        self.assertIn(f" 100 {res64(ll_value(P, 100))} ", output)


if __name__ == "__main__":
    unittest.main()
