#include <gtest/gtest.h>

#include <random>
#include <set>

#include "algo/digest.h"
#include "algo/proof.h"
#include "algo/rig.h"
#include "engine/failure.h"

namespace lehmer {
namespace {

constexpr auto kLl = TestKind::kLucasLehmer;
constexpr auto kPrp = TestKind::kPrp;
constexpr Exponent kPrime = 521;
constexpr Exponent kComposite = 523;

Mischief at(std::uint64_t count, const Mischief& mischief) {
  return [=](const Moment& moment) {
    if (moment.count == count) {
      mischief(moment);
    }
  };
}

void flip_a_bit(const Moment& moment) {
  mpz_combit(moment.value.get_mpz_t(),
             static_cast<mp_bitcnt_t>(moment.count * 31 % moment.request.exponent));
}
void zero(const Moment& moment) { moment.value = 0; }
void round_badly(const Moment& moment) {
  flip_a_bit(moment);
  moment.health.round_off = 0.47;
}

Exit failure_of(Rig& rig) {
  try {
    rig.run();
  } catch (const Failure& failure) {
    return failure.status();
  }
  return Exit::kFinished;
}

TEST(Tests, FindExactlyTheKnownMersennePrimes) {
  const std::set<Exponent> known{3, 5, 7, 13, 17, 19, 31, 61, 89, 107, 127, 521, 607};
  Monitor monitor;
  for (Exponent p = 3; p < 620; ++p) {
    if (is_prime(p)) {
      Rig ll{kLl, p};
      Rig prp{kPrp, p};
      const mpz_class residue = ll.run();
      const mpz_class last = prp.run();
      EXPECT_EQ(residue, ll.reference()) << p;
      EXPECT_EQ(last, prp.reference()) << p;
      EXPECT_EQ(residue == 0, known.contains(p)) << p;
      EXPECT_EQ(is_probable_prime(fermat_residue(last, p), 1, p, monitor), known.contains(p)) << p;
      EXPECT_EQ(ll.errors.total() + prp.errors.total(), 0U) << p;
    }
  }
}

TEST(Tests, StopAndResumeAtAnyIteration) {
  for (const TestKind kind : {kLl, kPrp}) {
    Rig rig{kind, kComposite};
    std::uint64_t done = 0;
    for (const std::uint64_t step : {1, 18, 1, 20, 47, 313, 115}) {
      ASSERT_TRUE(rig.run_for(step));
      done += step;
      const Progress& last = rig.monitor.reports.back();
      EXPECT_EQ(last.iteration, done);
      EXPECT_EQ(last.res64, low64(rig.reference(done)));
      EXPECT_EQ(last.checked, kind == kPrp && done % Rig::kBlock == 0);
      EXPECT_EQ(rig.store.newest()->iteration, done);
      EXPECT_EQ(rig.store.newest()->checked, kind == kLl || last.checked);
    }
    EXPECT_EQ(rig.run(), rig.reference());
    EXPECT_EQ(rig.errors.total(), 0U);
  }
}

TEST(Tests, AStopRequestEndsWithACheckedSave) {
  for (const TestKind kind : {kLl, kPrp}) {
    Rig rig{kind, kComposite};
    rig.monitor.stop_from = 105;
    EXPECT_THROW(rig.run(), Stopped);
    EXPECT_TRUE(rig.store.newest()->checked);
    EXPECT_GE(rig.store.newest()->iteration, 105U);
  }
}

TEST(Tests, ReportEveryIntervalWithTheUnshiftedResidue) {
  for (const TestKind kind : {kLl, kPrp}) {
    Rig rig{kind, kComposite};
    rig.schedule.report_every = 7;
    rig.run();
    ASSERT_EQ(rig.monitor.reports.size(), 75U);
    for (const Progress& progress : rig.monitor.reports) {
      EXPECT_EQ(progress.res64, low64(rig.reference(progress.iteration)));
    }
  }
}

TEST(LucasLehmer, UndoesTheShift) {
  Rig rig{kLl, kComposite};
  Supervisor supervisor{rig.backend, {kComposite, LucasLehmer::kRegisters}, rig.monitor};
  for (const std::uint32_t shift : {0, 1, 300, 522}) {
    LucasLehmer test{supervisor, shift};
    ASSERT_TRUE(test.restore(test.start()));
    for (std::uint64_t iteration = 1; iteration < 30; ++iteration) {
      test.advance(iteration);
      EXPECT_EQ(test.res64(), low64(rig.reference(iteration)));
    }
    supervisor.engine().set(Register{0}, 0);
    test.advance(33);
    EXPECT_THROW(test.res64(), Fault);
  }
}

TEST(LucasLehmer, KeepsItsShiftAcrossARestart) {
  for (const std::uint32_t shift : {0, 1, 400}) {
    Rig rig{kLl, kComposite};
    rig.shift = shift;
    ASSERT_TRUE(rig.run_for(100));
    rig.shift = 123;
    EXPECT_EQ(rig.run(), rig.reference());
    EXPECT_EQ(rig.shift, shift_after(shift, kComposite - 2, kComposite));
  }
}

TEST(LucasLehmer, NeverTakesZerosForAPrime) {
  for (const Exponent p : {kPrime, kComposite}) {
    // The checkpoint at p - 66 takes two squarings, so number p is the last iteration.
    for (const std::uint64_t count : {1U, 200U, p - 66, p - 65, p - 64, p - 2, p - 1, p, p + 30}) {
      Rig rig{kLl, p};
      rig.backend.after_squaring = at(count, zero);
      EXPECT_EQ(rig.run(), rig.reference()) << count;
      EXPECT_EQ(rig.errors.total(), p == kPrime && count == p ? 0U : 1U) << count;
    }
  }
  for (const std::uint64_t count : {1, 2, 3, 4, 5}) {
    Rig rig{kLl, kComposite};
    rig.backend.after_read = at(count, zero);
    EXPECT_EQ(rig.run(), rig.reference()) << count;
    EXPECT_EQ(rig.errors.total(), 1U);
  }
  Rig rig{kLl, kComposite};
  rig.backend.after_read = [](const Moment& moment) { moment.value *= moment.count < 4 ? 1 : 0; };
  EXPECT_EQ(failure_of(rig), Exit::kCheckFailed);
}

TEST(LucasLehmer, JacobiCatchesHalfOfSilentFaults) {
  int caught = 0;
  for (std::uint64_t count = 100; count < 200; ++count) {
    Rig rig{kLl, kComposite};
    rig.schedule.save_every_seconds = count % 2 == 0 ? 1e-9 : 300;
    rig.backend.after_squaring = at(count, flip_a_bit);
    const bool right = rig.run() == rig.reference();
    EXPECT_EQ(right, rig.errors.total() != 0) << count;
    caught += rig.errors.jacobi != 0 ? 1 : 0;
  }
  EXPECT_GT(caught, 35);
}

TEST(LucasLehmer, GoesBackPastSavesThatFailJacobi) {
  Rig rig{kLl, kPrime};
  ASSERT_TRUE(rig.run_for(100) && rig.run_for(100));
  // 6^2 - 4 is a power of two, whose symbol is +1.
  rig.store.saves[200].value = 6;
  rig.store.saves[200].trusted = 0;
  ASSERT_TRUE(rig.run_for(100));
  EXPECT_EQ(rig.run(), 0);
  ASSERT_EQ(rig.errors.jacobi, 1U);
  EXPECT_EQ(rig.store.rejected.back(), 200U);
  EXPECT_TRUE(rig.store.saves.contains(100));
}

TEST(LucasLehmer, JacobiJudgesASaveAsItWillJudgeItsSuccessors) {
  for (mpz_class value = 3; value < 40; ++value) {
    EXPECT_EQ(JacobiCheck(kPrime, 1, value).passed(),
              JacobiCheck(kPrime, 2, value * value - 2).passed());
  }
}

TEST(LucasLehmer, TakesNoStateFromAnEngineThatHasGoneWrongForGood) {
  for (std::uint64_t count = 100; count < 120; ++count) {
    Rig rig{kLl, kComposite};
    rig.backend.after_squaring = [&](const Moment& moment) {
      moment.value += rig.backend.requests.size() == 1 && moment.count >= count ? 1 : 0;
    };
    EXPECT_EQ(rig.run(), rig.reference()) << count;
    EXPECT_EQ(rig.errors, ErrorCounts{.damaged = 1});
  }
}

TEST(Gerbicz, CatchesAFaultInAnySquaring) {
  for (const TestKind kind : {kPrp, TestKind::kCert}) {
    const auto make = [&](Rig& rig) {
      rig.first = kind == kPrp ? 3 : 0x1234567;
      rig.length = kind == kPrp ? rig.p : 2 * Rig::kBlock;
    };
    Rig clean{kind, 127};
    make(clean);
    const mpz_class right = clean.run();
    ASSERT_EQ(right, clean.reference());
    for (std::uint64_t count = 1; count <= clean.backend.squarings; ++count) {
      for (const Mischief& mischief : {Mischief{flip_a_bit}, Mischief{zero}}) {
        Rig rig{kind, 127};
        make(rig);
        rig.backend.after_squaring = at(count, mischief);
        EXPECT_EQ(rig.run(), right) << count;
        EXPECT_EQ(rig.errors.gerbicz, 1U) << count;
      }
    }
  }
}

TEST(Gerbicz, NoSpoiledReadReachesAResultOrASave) {
  Rig clean{kPrp, kComposite};
  const mpz_class right = clean.run();
  for (std::uint64_t count = 1; count <= clean.backend.reads; ++count) {
    for (const Mischief& mischief : {Mischief{flip_a_bit}, Mischief{zero}}) {
      Rig rig{kPrp, kComposite};
      rig.backend.after_read = at(count, mischief);
      EXPECT_EQ(rig.run(), right) << count;
      EXPECT_EQ(rig.store.newest()->value, clean.store.newest()->value) << count;
      EXPECT_EQ(rig.store.newest()->res64, clean.store.newest()->res64) << count;
    }
  }
}

TEST(Gerbicz, AWrongSaveGivesWayToTheOneBefore) {
  Rig rig{kPrp, kComposite};
  ASSERT_TRUE(rig.run_for(100) && rig.run_for(100));
  rig.store.saves[200].value += 1;
  EXPECT_EQ(rig.run(), rig.reference());
  EXPECT_EQ(rig.store.rejected, std::vector<std::uint64_t>{200});
}

TEST(Gerbicz, AnUncheckedSaveIsCheckedLaterAndErrorsAreRemembered) {
  Rig rig{kPrp, kComposite};
  rig.backend.after_squaring = at(103, flip_a_bit);
  ASSERT_TRUE(rig.run_for(105));
  ASSERT_TRUE(rig.run_for(95));
  EXPECT_EQ(rig.run(), rig.reference());
  EXPECT_EQ(rig.errors.gerbicz, 1U);
}

TEST(Supervisor, RetriesAPassingFaultWithTheSamePlan) {
  const Mischief lose = [](const Moment&) { throw EngineLost{"reset"}; };
  const Mischief damage = [](const Moment& moment) { moment.health.damaged = true; };
  for (const TestKind kind : {kLl, kPrp}) {
    for (const Mischief& mischief : {Mischief{round_badly}, lose, damage}) {
      Rig rig{kind, kComposite};
      rig.backend.after_squaring = at(300, mischief);
      EXPECT_EQ(rig.run(), rig.reference());
      EXPECT_EQ(rig.errors.total(), 1U);
      EXPECT_EQ(rig.backend.requests.back().longer_than, 0U);
      EXPECT_FALSE(rig.backend.requests.back().plain);
    }
  }
}

TEST(Supervisor, GrowsALengthThatIsTooShortAndRemembersIt) {
  constexpr std::uint32_t kTooShort = 2 * FaultyBackend::kLengthStep;
  for (const TestKind kind : {kLl, kPrp}) {
    Rig rig{kind, kComposite};
    const std::uint64_t hard = mpz_popcount(rig.reference(150).get_mpz_t());  // Despite any shift.
    rig.backend.after_squaring = [&](const Moment& moment) {
      if (moment.request.longer_than < kTooShort &&
          mpz_popcount(moment.value.get_mpz_t()) == hard) {
        round_badly(moment);
      }
    };
    ASSERT_TRUE(rig.run_for(200));
    rig.backend.requests.clear();
    EXPECT_EQ(rig.run(), rig.reference());
    ASSERT_EQ(rig.backend.requests.size(), 1U);
    EXPECT_EQ(rig.backend.requests[0].longer_than, kTooShort);
    EXPECT_EQ(rig.errors, (ErrorCounts{.round_off = 2, .repeatable = 2}));
  }
}

TEST(Supervisor, FaultsThatDoNotRepeatExactlyLeaveTheLengthAlone) {
  Rig rig{kLl, kComposite};
  rig.backend.after_squaring = [&](const Moment& moment) {
    if (const std::size_t attempt = rig.backend.requests.size(); attempt <= 4) {
      flip_a_bit(moment);
      moment.health.round_off = 0.499 - 0.001 * static_cast<double>(attempt);
    }
  };
  EXPECT_EQ(rig.run(), rig.reference());
  EXPECT_EQ(rig.backend.requests.back().longer_than, 0U);
  EXPECT_EQ(rig.errors, (ErrorCounts{.round_off = 4}));
}

TEST(Supervisor, NeverReplacesAForcedLength) {
  Rig rig{kLl, kComposite};
  rig.choice.length = 32;
  rig.backend.after_squaring = round_badly;
  EXPECT_EQ(failure_of(rig), Exit::kBadInput);
  EXPECT_EQ(rig.backend.requests.back().longer_than, 0U);
}

TEST(Supervisor, FallsBackOnThePlainPlan) {
  Rig rig{kPrp, kComposite};
  rig.backend.after_squaring = [](const Moment& moment) {
    moment.value += moment.request.plain ? 0 : 1;
  };
  EXPECT_EQ(rig.run(), rig.reference());
  EXPECT_EQ(rig.errors.gerbicz, 3U);
}

TEST(Supervisor, APermanentFaultEndsTheRunAndSparesTheSaves) {
  const Mischief add_one = [](const Moment& moment) { moment.value += 1; };
  const Mischief lose = [](const Moment&) { throw EngineLost{"gone"}; };
  const std::tuple<TestKind, Mischief, Exit> cases[] = {
      {kPrp, add_one, Exit::kCheckFailed},    {kPrp, flip_a_bit, Exit::kCheckFailed},
      {kPrp, zero, Exit::kCheckFailed},       {kLl, zero, Exit::kCheckFailed},
      {kLl, round_badly, Exit::kCheckFailed}, {kLl, lose, Exit::kNoUsableDevice}};
  for (const auto& [kind, mischief, status] : cases) {
    Rig rig{kind, kComposite};
    ASSERT_TRUE(rig.run_for(100) && rig.run_for(100));
    rig.backend.after_squaring = mischief;
    EXPECT_EQ(failure_of(rig), status);
    EXPECT_TRUE(rig.backend.requests.back().plain);
    EXPECT_LT(rig.backend.requests.size(), 20U);
    EXPECT_EQ(rig.store.saves.size(), 2U);
    rig.backend.after_squaring = [](const Moment&) {};
    EXPECT_EQ(rig.run(), rig.reference());
    EXPECT_GE(rig.errors.total(), 6U);
  }
}

TEST(Supervisor, ADeviceThatOftenFailsStillFinishes) {
  Rig rig{kPrp, 2203};
  rig.backend.after_squaring = [](const Moment& moment) {
    moment.value += moment.count % 301 == 0 ? 1 : 0;
  };
  EXPECT_EQ(rig.run(), rig.reference());
  EXPECT_GT(rig.errors.gerbicz, 6U);
}

// The verdicts are those of GMP's own primality test on the cofactor.
TEST(Verdict, JudgesCofactors) {
  Monitor monitor;
  const std::tuple<Exponent, mpz_class, bool, std::uint64_t> rows[] = {
      {11, 23, true, 0x3F5},
      {29, 233, false, 0x3E258D9},
      {29, 233 * 1103, true, 0x3E258D9},
      {397, 2383, false, 0x2C1FB5076A6A509A},
      {1063, 1485761479, true, 0xE60E3BC81A3768F9}};
  for (const auto& [p, factor, prime, res64] : rows) {
    const mpz_class residue = fermat_residue(Rig{kPrp, p}.run(), p);
    EXPECT_EQ(low64(residue), res64);
    EXPECT_TRUE(is_proper_factor(factor, p));
    EXPECT_EQ(is_probable_prime(residue, factor, p, monitor), prime) << p;
  }
  EXPECT_FALSE(is_proper_factor(2047, 11));
  EXPECT_FALSE(is_proper_factor(23 * 23, 11));
}

class Proofs : public testing::Test {
 protected:
  static constexpr int kPower = 4;

  void SetUp() override {
    for (int level = 1; level <= kPower; ++level) {
      std::ranges::copy(proof_iterations(rig.p, level), std::back_inserter(rig.tap.iterations));
    }
    std::ranges::sort(rig.tap.iterations);
    rig.tap.receive = [&](std::uint64_t k, mpz_class value) { stored[k] = std::move(value); };
    // The values that follow this fault are tapped twice.
    rig.backend.after_squaring = at(40, flip_a_bit);
    last = rig.run();
  }

  std::vector<mpz_class> build() {
    std::vector<mpz_class> proof;
    const int power = build_proof(
        supervisor, kPower, last,
        [&](std::uint64_t k) {
          return stored.contains(k) ? std::optional{stored[k]} : std::nullopt;
        },
        [&](const mpz_class& residue) { proof.push_back(residue); });
    EXPECT_EQ(power + 1, std::ssize(proof));
    return proof;
  }

  bool holds(const std::vector<mpz_class>& proof) {
    return verify_proof(supervisor, {rig.p, static_cast<int>(proof.size()) - 1},
                        [&](int position) { return proof.at(position); });
  }

  Rig rig{kPrp, kComposite};
  Supervisor supervisor{rig.backend, {kComposite, proof_registers(kPower)}, rig.monitor};
  std::map<std::uint64_t, mpz_class> stored;
  mpz_class last;
};

TEST_F(Proofs, HoldUntilAnyResidueChanges) {
  const std::vector<mpz_class> proof = build();
  ASSERT_EQ(proof.size(), kPower + 1U);
  EXPECT_TRUE(holds(proof));
  for (std::size_t position = 0; position < proof.size(); ++position) {
    for (const mpz_class& wrong : {mpz_class{proof[position] ^ 4}, mpz_class{0},
                                   mpz_class{proof[position] + mersenne(rig.p)}}) {
      std::vector<mpz_class> damaged = proof;
      damaged[position] = wrong;
      EXPECT_FALSE(holds(damaged)) << position;
    }
  }
  EXPECT_FALSE(holds(std::vector<mpz_class>(kPower + 1, 0)));
  EXPECT_FALSE(holds(std::vector<mpz_class>(kPower + 1, mersenne(rig.p))));
}

TEST_F(Proofs, ALostResidueCostsOnlyItsLevelAndThoseAbove) {
  stored.erase(proof_iterations(rig.p, 3)[2]);
  const std::vector<mpz_class> proof = build();
  EXPECT_EQ(proof.size(), 3U);
  EXPECT_TRUE(holds(proof));
}

TEST_F(Proofs, AFaultWhileVerifyingDoesNotCondemnAProof) {
  const std::vector<mpz_class> proof = build();
  rig.backend.after_squaring = at(rig.backend.squarings + 50, flip_a_bit);
  EXPECT_TRUE(holds(proof));
}

TEST(ProofPowers, UseDistinctIterationsBelowTheExponent) {
  EXPECT_EQ(usual_proof_power(136279841), 10);
  EXPECT_EQ(usual_proof_power(332220523), 11);
  EXPECT_EQ(usual_proof_power(127), 0);
  for (const Exponent p : {37U, 131U, 257U, 4099U, 65537U, 131101U, 4294967291U}) {
    std::set<std::uint64_t> all;
    const int power = highest_proof_power(p);
    for (int level = 1; level <= power; ++level) {
      const auto iterations = proof_iterations(p, level);
      all.insert(iterations.begin(), iterations.end());
    }
    EXPECT_EQ(all.size() + 1, std::size_t{1} << power) << p;
    EXPECT_LT(*all.rbegin(), p);
  }
}

TEST(Digests, BytesGoLeastSignificantFirst) {
  EXPECT_EQ(to_hex(to_bytes(0x0102, 3)), "020100");
  std::mt19937 random{1};
  for (std::size_t size = 0; size < 40; ++size) {
    Bytes bytes(size, '\0');
    std::ranges::generate(bytes, [&] { return static_cast<char>(random() % 3 * 127); });
    EXPECT_EQ(to_bytes(from_bytes(bytes), size), bytes);
  }
}

}  // namespace
}  // namespace lehmer
