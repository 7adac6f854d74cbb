#include "app/proving.h"

#include <fmt/core.h>

#include <algorithm>

namespace lehmer {
namespace {

bool holds(const ProofFile& proof, Supervisor& supervisor) {
  return verify_proof(supervisor, proof.header().shape,
                      [&](int position) { return proof.residue(position); });
}

}  // namespace

Prover::Prover(const Assignment& assignment, const Options& options, Supervisor& supervisor,
               Background& background, std::uint64_t iteration)
    : assignment_{assignment},
      supervisor_{supervisor},
      pending_{Layout{.pool = options.pool}.pending_proofs()},
      residues_{
          residue_folder(assignment.exponent), assignment.exponent, background,
          [&monitor = supervisor.monitor()](const std::string& line) { monitor.notice(line); }} {
  if (assignment.kind != TestKind::kPrp) {
    return;
  }
  power_ = options.proof_power.value_or(usual_proof_power(assignment.exponent));
  lower_to(highest_proof_power(assignment.exponent), "the exponent is small");
  lower_to(residues_.power_at_hand(power_, iteration), "earlier residues are missing");
  std::error_code unknown;
  lower_to(residues_.power_that_fits(power_, iteration, fs::space(".", unknown).available),
           "disk space is short");
}

SquaringChain::Tap Prover::tap() {
  SquaringChain::Tap tap{.iterations = {}, .receive = [this](std::uint64_t at, mpz_class value) {
                           residues_.put(at, std::move(value));
                         }};
  for (int level = 1; level <= power_; ++level) {
    std::ranges::copy(proof_iterations(assignment_.exponent, level),
                      std::back_inserter(tap.iterations));
  }
  std::ranges::sort(tap.iterations);
  return tap;
}

void Prover::reserve_registers_if_small() {
  constexpr Exponent kSmall = 30'000'000;  // A register then takes 16 MiB at most.
  if (power_ != 0 && assignment_.exponent < kSmall) {
    supervisor_.reserve(proof_registers(power_));
  }
}

std::optional<ProofSummary> Prover::prove(const mpz_class& last) {
  // A proof that fails twice has a wrong residue. Each weaker one doubles the cost of verifying.
  constexpr int kWeakerTries = 4;
  if (power_ == 0) {
    return std::nullopt;
  }
  std::string reason = "Its residues are lost or wrong.";
  try {
    fit_to_device();
    make_folder(pending_);
    for (const int weaker_tries : {0, kWeakerTries}) {
      if (auto proof = build(last, weaker_tries)) {
        return proof;
      }
    }
  } catch (const Failure& failure) {
    // A full disk or a lost device may pass, and a result sent without its proof costs a second
    // test.
    if (failure.status() == Exit::kFileError || failure.status() == Exit::kNoUsableDevice) {
      throw Failure{failure.status(), failure.what(),
                    "Then start again for the proof, or give -proof 0 to go without."};
    }
    reason = failure.what();
  }
  supervisor_.monitor().notice("The result has no proof. " + reason);
  return std::nullopt;
}

void Prover::lower_to(int power, const char* reason) {
  if (power < power_) {
    supervisor_.monitor().notice(
        fmt::format("The proof power is {} instead of {}: {}.", power, power_, reason));
    power_ = power;
  }
}

void Prover::fit_to_device() {
  while (true) {
    try {
      supervisor_.reserve(proof_registers(power_));
      supervisor_.retry([&] { supervisor_.engine(); });
      return;
    } catch (const Failure&) {
      if (proof_registers(power_ - 1) == proof_registers(power_)) {
        throw;
      }
      lower_to(power_ - 1, "the device cannot hold it");
    }
  }
}

std::optional<ProofSummary> Prover::build(const mpz_class& last, int weaker_tries) {
  const Exponent p = assignment_.exponent;
  const Stopwatch watch;
  ProofDraft draft{pending_ / fmt::format("{}.draft", p), p};
  lower_to(build_proof(
               supervisor_, power_, last, [&](std::uint64_t at) { return residues_.get(at); },
               [&](const mpz_class& residue) { draft.append(residue); }),
           "a residue is missing or damaged");
  for (int power = power_; power >= std::max(power_ - weaker_tries, 1); --power) {
    const fs::path path = pending_ / proof_name(p, power);
    ProofSummary summary{power, draft.write(path, power, assignment_.factors)};
    const bool good = holds(ProofFile{path}, supervisor_);
    supervisor_.monitor().notice(fmt::format("proof of power {} {} in {:.2f} s", power,
                                             good ? "built and verified" : "failed",
                                             watch.seconds()));
    if (good) {
      return summary;
    }
    remove_file(path);
  }
  return std::nullopt;
}

void verify_proof_file(const ProofFile& proof, const Options& options, Backend& backend,
                       Monitor& monitor) {
  const auto& [shape, factors] = proof.header();
  const Exponent p = shape.exponent;
  const std::string name = options.proof_to_verify.string();
  Supervisor supervisor{
      backend,
      {.exponent = p, .registers = proof_registers(0), .choice = options.transform},
      monitor};
  monitor.notice(fmt::format("verifying a proof of power {}: about {} squarings", shape.power,
                             (p >> shape.power) + 1));
  if (!holds(proof, supervisor)) {
    throw Failure{Exit::kCheckFailed,
                  fmt::format("proof '{}' failed: its residues do not agree.", name),
                  "The file is damaged or the test went wrong; do not rely on its result."};
  }
  if (shape.base == kPrpBase) {
    const mpz_class residue = fermat_residue(proof.last_value(), p);
    const bool prime = is_probable_prime(residue, product(factors), p, monitor);
    monitor.notice(fmt::format("{}M{} is {}, res64 {:016x}",
                               factors.empty() ? "" : "The cofactor of ", p,
                               prime ? "a probable prime" : "composite", low64(residue)));
  }
  monitor.notice(fmt::format("proof '{}' verified", name));
}

}  // namespace lehmer
