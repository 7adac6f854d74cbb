"""Runs the built program as users do. Expected values come from Python's own integers."""

import hashlib
import json
import os
import pty
import re
import shutil
import signal
import struct
import subprocess
import tempfile
import time
import unittest
import zlib
from pathlib import Path

LEHMER = os.environ["LEHMER"]
AID = "0123456789ABCDEF0123456789ABCDEF"


def ll_value(p, k):
    value = 4
    for _ in range(k):
        value = (value * value - 2) % (2**p - 1)
    return value


def prp_value(p, k, start=3):
    return pow(start, 2**k, 2**p - 1)


def res64(value):
    return f"{value % 2**64:016x}"


def to_bytes(value, p):
    return value.to_bytes((p + 7) // 8, "little")


def stored(value, p):
    words = value.to_bytes((p + 31) // 32 * 4, "little")
    return struct.pack("<I", zlib.crc32(words)) + words


def proof_part(p, start, span, power):
    """The residues of a proof that `start`, squared `span` times, gives the first of them."""
    modulus = 2**p - 1
    body = to_bytes(prp_value(p, span, start), p)
    digest = hashlib.sha3_256(body).digest()
    for _ in range(power):
        span = (span + 1) // 2
        middle = prp_value(p, span, start)
        body += to_bytes(middle, p)
        digest = hashlib.sha3_256(digest + to_bytes(middle, p)).digest()
        start = pow(start, int.from_bytes(digest[:8], "little"), modulus) * middle % modulus
    return body


def proof_header(power, number):
    return f"PRP PROOF\nVERSION=2\nHASHSIZE=64\nPOWER={power}\nNUMBER=M{number}\n".encode()


def proof(p, power):
    return proof_header(power, p) + proof_part(p, 3, p, power)


class Case(unittest.TestCase):
    command = [LEHMER, "-d", "cpu", "-threads", "1"]

    def setUp(self):
        self.root = Path(tempfile.mkdtemp(prefix="lehmer é "))
        self.addCleanup(shutil.rmtree, self.root)

    def write(self, name, data):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data.encode() if isinstance(data, str) else data)

    def read(self, name):
        return (self.root / name).read_bytes()

    def start(self, arguments, output=subprocess.PIPE, **environment):
        process = subprocess.Popen(
            [*self.command, *arguments.split()], cwd=self.root, text=True,
            stdout=output, stderr=subprocess.STDOUT, env={**os.environ, **environment})
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def lehmer(self, arguments="", status=0, **environment):
        process = self.start(arguments, **environment)
        output = process.communicate(timeout=300)[0]
        self.assertEqual(process.returncode, status, output)
        return output

    def checkpoint(self, folder=""):
        """The iteration of the last save, as launchers are told it."""
        path = self.root / folder / "checkpoint.txt"
        return int(path.read_text().split()[1]) if path.exists() else 0

    def results(self, worker=0):
        return [json.loads(line) for line in self.read(f"results-{worker}.txt").splitlines()]


class Jobs(Case):
    def test_a_queue_of_every_kind(self):
        kept = "# mine\r\nECM2=1,2,1277,-1,1000,20000,5\r\nTest=1281\r\nCert=1,2,131,-1,9\r\n"
        self.write("worktodo-0.txt", f"\ufeffDoubleCheck={AID},1277,70,1\r\n{kept}PRP=1279\r\n"
                   f'PRP=1,2,1063,-1,99,0,3,5,"1485761479"\r\nTest=2\r\n'
                   f'Cert={AID},1,2,1277,-1,1500')
        self.write("M1277.cert", to_bytes(12345, 1277))
        self.write("config.txt", '-user a"b\\ -use NO_ASM -fft 1:512:8:512\n! 1:2:3 A=1\n')
        output = self.lehmer("-fraction-done done", status=2)
        for name in "ECM2", "1281 is not prime", "M131.cert is missing":
            self.assertIn(name, output)
        self.assertEqual(output.count("Ignoring"), 1)
        self.assertEqual(self.read("worktodo-0.txt"), kept.encode())
        self.assertEqual(float(self.read("done")), 1)

        cert, ll, prp, cofactor, two = self.results()
        digest = hashlib.sha3_256(to_bytes(prp_value(1277, 1500, 12345), 1277)).digest()
        self.assertEqual((cert["sha3-hash"], cert["squarings"]), (digest[::-1].hex(), 1500))
        self.assertEqual((ll["status"], ll["res64"], ll["aid"], ll["user"], ll["error-code"]),
                         ("C", res64(ll_value(1277, 1275)), AID, 'a"b\\', "00000000"))
        self.assertNotEqual(ll["shift-count"], 0)
        self.assertEqual((ll["program"]["name"], ll["program"]["compatible"]), ("lehmer", "prpll"))
        self.assertEqual((prp["status"], prp["residue-type"], int(prp["res2048"], 16)), ("P", 1, 1))
        self.assertEqual(self.read("proof/1279-2.proof"), proof(1279, 2))
        self.assertEqual(prp["proof"]["md5"], hashlib.md5(proof(1279, 2)).hexdigest())
        self.assertEqual((cofactor["status"], cofactor["residue-type"], cofactor["known-factors"]),
                         ("P", 5, ["1485761479"]))
        self.assertEqual(int(cofactor["res2048"], 16), pow(3, 2**1063 - 2, 2**1063 - 1))
        self.assertIn("cofactor of M1063 is a probable", self.lehmer("-verify proof/1063-2.proof"))
        self.assertEqual((two["exponent"], two["status"]), (2, "P"))

    # The MD5 is that of the proof that PRPLL's routines write, and the res64 is in PrMers's tests.
    def test_published_values_at_100003(self):
        self.assertRegex(self.lehmer("-prp 100003 -proof 6 -iters 20000"),
                         r"OK +20000 a5f898c96694f8e0")
        self.assertRegex(self.lehmer("-ll 100003 -iters 20000"), r"100003 +20000 c96c7be16aedde77")
        for name, fields, crc in (
                ("100003/100003-000020000.prp", "PRP 13 N=1*2^100003-1 k=20000 block=1000 "
                 "res64=a5f898c96694f8e0 err=0", 0xC559B239),
                ("ll-100003/100003-000020000.ll", "LL 13 N=1*2^100003-1 k=20000", 0x5B0B0BC7)):
            header, body = self.read(name).split(b"\n", 1)
            self.assertRegex(header.decode(), rf"^OWL {re.escape(fields)} time=\d+\.\d+$")
            self.assertEqual(body[:4], struct.pack("<I", crc))
        queue = json.loads(self.lehmer("-status -json"))["queue"]
        self.assertEqual([(job["worktype"], job["iteration"]) for job in queue],
                         [("PRP", 20000), ("LL", 20000)])
        self.assertNotIn("OK", self.lehmer("-prp 100003 -proof 6 -iters 77"))
        self.assertIn("resumed at 20077", self.lehmer("-prp 100003 -proof 6"))
        self.assertEqual(self.results()[0]["res64"], "1cf45e9503c71fd6")
        self.assertEqual(self.results()[0]["proof"]["md5"], "f5571f82296a009c4e532a52c2e937af")
        self.assertFalse((self.root / "100003").exists())

    def test_a_test_moves_between_devices_and_lengths(self):
        output = self.lehmer("-ll 44497 -iters 500 -d opencl:0", XDG_CACHE_HOME=str(self.root))
        self.assertRegex(output, r"(?s)device opencl:0 .*transform fp64:")
        self.assertIn(f" 500 {res64(ll_value(44497, 500))}", output)
        self.assertIn("resumed at 500", self.lehmer("-ll 44497 -fft fp64:4K"))
        (result,) = self.results()
        self.assertEqual((result["status"], result["fft-length"], result["error-code"]),
                         ("P", 4096, "00000000"))

    def test_refusals_are_one_line(self):
        for arguments, status in (("-ll 15", 2), ("-prp 4294967311", 2), ("-ll 7 -prp 7", 2),
                                  ("-ll 1257787 -fft fp64:4K", 2), ("-fft fp65", 2), ("-log 0", 2),
                                  ("-d cuda:99 -ll 7", 3), ("-dir absent", 4),
                                  ("-verify absent", 4)):
            self.assertEqual(len(self.lehmer(arguments, status).splitlines()), 1, arguments)
        self.assertFalse((self.root / "results-0.txt").exists())

    def test_bench_and_devices_print_only_json(self):
        (row,) = json.loads(self.lehmer("-bench -json -ll 4423 -iters 1000"))["results"]
        self.assertEqual((row["iterations"], row["res64"]), (1000, res64(ll_value(4423, 1000))))
        self.assertGreater(row["microseconds-per-iteration"], 0)
        self.assertEqual(json.loads(self.lehmer("--devices --json"))["devices"][-1]["id"], "cpu")
        self.assertEqual(list(self.root.iterdir()), [])

    def test_workers_share_a_pool(self):
        exponents = [521, 523, 541, 547, 557, 563, 569, 571]
        self.write("pool/worktodo.txt", "".join(f"PRP={p}\n" for p in exponents))
        self.write("pool/config.txt", "-user pooled -proof 1")
        self.write("worktodo-1.txt", "PRP=521\n")  # As a kill while taking it leaves it.
        self.write("worktodo-0.txt", "PRP=577\n")
        self.write("config.txt", "-proof 2")
        self.lehmer("-workers 2 -pool pool")
        results = self.results(0) + self.results(1)
        self.assertEqual(sorted(result["exponent"] for result in results), exponents + [577])
        self.assertEqual({result["user"] for result in results}, {"pooled"})
        self.assertEqual(self.read("pool/proof/571-2.proof"), proof(571, 2))


class Proofs(Case):
    def test_any_damage_is_rejected(self):
        good = proof(1277, 3)
        self.write("good", good)
        self.assertIn("proof 'good' verified", self.lehmer("-verify good"))
        header = proof_header(3, 1277)
        damaged = [good[:-1], good + b"\0", header + bytes(len(good) - len(header))]
        for at in *range(len(header)), *range(len(header), len(good), 53), len(good) - 1:
            damaged.append(good[:at] + bytes([good[at] ^ 0x80]) + good[at + 1:])
        for data in damaged:
            self.write("bad", data)
            well_formed = len(data) == len(good) and data.startswith(header)
            self.lehmer("-verify bad", 1 if well_formed else 2)

    def test_a_proof_in_parts(self):
        parts = [proof_part(1277, prp_value(1277, 2 + 425 * part), 425, 2) for part in range(3)]
        self.write("parts", proof_header("2x3", 1277) + b"".join(parts))
        self.assertIn("M1277 is composite", self.lehmer("-verify parts"))
        self.write("parts", proof_header("2x3", 1277) + parts[0] + parts[2] + parts[1])
        self.lehmer("-verify parts", 1)

    def test_damaged_residues_lower_the_power(self):
        # 639 is the first middle's iteration, and 160 is used only by the third.
        for name, data, power in (("160", b"", 2), ("160", b"x" * 164, 2),
                                  ("160", stored(5, 1277), 2), ("639", stored(5, 1277), 0)):
            self.lehmer("-prp 1277 -proof 3 -iters 700")
            self.write(f"1277/proof/{name}", data)
            self.lehmer("-prp 1277 -proof 3")
            result = self.results()[-1]
            self.assertEqual(result["res64"], res64(pow(3, 2**1277 - 2, 2**1277 - 1)))
            self.assertEqual(result.get("proof", {"power": 0})["power"], power)
        self.assertEqual(self.read("proof/1277-2.proof"), proof(1277, 2))

    def test_a_passing_fault_does_not_cost_the_proof(self):
        self.write("proof-tmp", b"in the way")
        self.lehmer("-prp 1277 -proof 3", 4)
        (self.root / "proof-tmp").unlink()
        self.lehmer("-prp 1277 -proof 3")
        self.assertEqual([result["proof"]["power"] for result in self.results()], [3])

    def test_prplls_files_resume(self):
        p = 1277
        product = prp_value(p, 0) * prp_value(p, 500) % (2**p - 1)
        self.write("1277/1277-unverified.prp",
                   f"OWL PRP 13 N=1*2^{p}-1 k=1000 block=500 res64={res64(prp_value(p, 1000))} "
                   "err=2 time=1.000000\n".encode() + stored(product, p))
        for k in 320, 639, 959:
            self.write(f"1277/proof/{k}", stored(prp_value(p, k), p))
        self.write("ll-1277/1277-000001000.ll",
                   b"OWL LL 13 N=1*2^1277-1 k=1000 time=1.000000\n" + stored(ll_value(p, 1000), p))
        self.write("ll-1277/1277-000001100.ll", "damaged")
        self.write("worktodo-0.txt", "PRP=1277\nTest=1277\n")
        self.assertEqual(self.lehmer().count("resumed at 1000"), 2)
        prp, ll = self.results()
        self.assertEqual((self.read("proof/1277-2.proof"), prp["errors"]),
                         (proof(p, 2), {"gerbicz": 2}))
        self.assertEqual((ll["res64"], ll["shift-count"]), (res64(ll_value(p, p - 2)), 0))
        self.assertEqual(self.read("ll-1277/1277-000001100.ll.bad"), b"damaged")


class Interruptions(Case):
    def test_each_way_to_stop_saves(self):
        self.write("worktodo-0.txt", "PRP=1257787\n")
        reached = 0
        for stop in signal.SIGTERM, signal.SIGINT, None:
            process = self.start("-log 1000 -fraction-done done")
            while "ETA" not in (line := process.stdout.readline()):
                self.assertTrue(line)
            self.assertIn("Another worker", self.lehmer(status=4))
            self.assertIn("Another worker", self.lehmer("-prp 1257787", status=4))
            process.send_signal(stop) if stop else self.write("stop", "")
            last = re.findall(r"(\d+) [0-9a-f]{16} ", process.stdout.read())[-1]
            self.assertEqual(process.wait(), 0)
            (job,) = json.loads(self.lehmer("-status -json"))["queue"]
            self.assertEqual(job["iteration"], int(last))
            self.assertGreater(job["iteration"], reached)
            reached = job["iteration"]
            self.assertAlmostEqual(float(self.read("done")), reached / 1257787, places=5)
        self.assertFalse((self.root / "stop").exists())

    def test_a_terminal_gets_a_bar(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.start("-ll 1257787", output=theirs)
        os.close(theirs)
        text = b""
        while not re.search(rb"1257787 \[[#-]+\] +[\d.]+% +[\d.]+ us/it ETA", text):
            text += os.read(ours, 4096)
        self.assertNotRegex(text, rb"[0-9a-f]{16}")

    def test_a_fetcher_appends_under_the_lock(self):
        exponents = [p for p in range(1201, 1500) if all(p % d for d in range(2, 40))]
        process = None
        for p in exponents:
            while True:
                try:
                    (self.root / "worktodo-0.txt.lck").open("x").close()
                    break
                except FileExistsError:
                    time.sleep(0.001)
            with (self.root / "worktodo-0.txt").open("a") as work:
                work.write(f"Test={p}\n")
            (self.root / "worktodo-0.txt.lck").unlink()
            if process is None or process.poll() is not None:
                process = self.start("", output=subprocess.DEVNULL)
            time.sleep(0.005)
        process.wait()
        self.lehmer()
        self.assertEqual([result["exponent"] for result in self.results()], exponents)

    def test_a_fault_at_every_file_operation_leaves_one_result(self):
        shim = os.environ["LEHMER_FILE_FAULTS"]
        expected = [("Cert", None), ("PRP-3", res64(pow(3, 2**523 - 2, 2**523 - 1))),
                    ("LL", res64(0))]
        last = None
        for fault in "kill", "power", "full":
            for at in range(1, last or 1000):
                shutil.rmtree(self.root)
                self.write("worktodo-0.txt", "PRP=523\nTest=127\nCert=1,2,127,-1,300\n")
                self.write("M127.cert", to_bytes(5, 127))
                process = self.start("-block 200", LD_PRELOAD=shim, FAULT=fault, FAULT_AT=str(at))
                output = process.communicate(timeout=60)[0]
                if fault == "kill" and process.returncode == 0:
                    last = at
                    break
                self.assertIn(process.returncode, (0, 4, -signal.SIGKILL), output)
                self.lehmer("-block 200", LD_PRELOAD=shim)
                results = self.results()
                self.assertEqual([(r["worktype"], r.get("res64")) for r in results], expected,
                                 (fault, at))
                self.assertEqual(self.read("proof/523-1.proof"), proof(523, 1), (fault, at))
                self.assertEqual(self.read("worktodo-0.txt"), b"")
        self.assertGreater(last, 100)


if __name__ == "__main__":
    unittest.main()
