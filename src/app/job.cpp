#include "app/job.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "algo/digest.h"
#include "algo/lucas_lehmer.h"
#include "app/proving.h"
#include "io/save_folder.h"

namespace lehmer {
namespace {

std::uint32_t random_shift(Exponent p) {
  std::random_device entropy;
  return std::uniform_int_distribution<std::uint32_t>{1, p - 1}(entropy);
}

mpz_class read_cert_start(Exponent p) {
  const fs::path path = cert_start_file(p);
  const auto size = size_of(path);
  // Some writers pad the value to whole words.
  const bool right_size = size >= residue_bytes(p) && size < residue_bytes(p) + 8;
  mpz_class value = right_size ? from_bytes(read_part(path, 0, *size)) : 0;
  if (value == 0 || value >= mersenne(p)) {
    throw Failure{
        Exit::kBadInput,
        fmt::format("The start value {} is {}.", path.string(), size ? "damaged" : "missing"),
        "Download it again, as AutoPrimeNet does."};
  }
  return value;
}

SaveFolder open_saves(SaveFiles files, const Options& options, Background& background,
                      Monitor& monitor) {
  return {std::move(files), options.saves, background,
          [&](const std::string& line) { monitor.notice(line); },
          [&](std::uint64_t iteration) { monitor.saved(iteration); }};
}

/// How much of a test its saves hold, from 0 to 1.
double share_done(const Assignment& test) {
  const auto saves = SaveFiles{save_folder(test), test.kind, test.exponent}.all_numbered();
  return saves.empty()
             ? 0
             : std::min(static_cast<double>(*saves.back().iteration) / test.exponent, 1.0);
}

}  // namespace

std::unique_ptr<Computation> make_computation(const Assignment& assignment, const Options& options,
                                              Supervisor& supervisor, SquaringChain::Tap tap) {
  const Exponent p = assignment.exponent;
  if (assignment.kind == TestKind::kLucasLehmer) {
    supervisor.reserve(LucasLehmer::kRegisters);
    return std::make_unique<LucasLehmer>(supervisor,
                                         options.shift ? *options.shift % p : random_shift(p));
  }
  supervisor.reserve(SquaringChain::kRegisters);
  return std::make_unique<SquaringChain>(
      supervisor, assignment.kind == TestKind::kPrp ? mpz_class{kPrpBase} : read_cert_start(p),
      assignment.length(), options.block, std::move(tap));
}

Result run_job(const Assignment& assignment, const Options& options, const Schedule& schedule,
               Backend& backend, Monitor& monitor) {
  const Exponent p = assignment.exponent;
  const TestKind kind = assignment.kind;
  if (p == 2 && kind != TestKind::kCert) {  // Neither test applies to 3.
    return {.assignment = assignment, .residue = kind == TestKind::kPrp ? 1 : 0, .prime = true};
  }
  Background background;
  SaveFolder saves = open_saves({save_folder(assignment), kind, p}, options, background, monitor);
  Supervisor supervisor{backend, {.exponent = p, .choice = options.transform}, monitor};
  std::optional<Snapshot> resumed = saves.newest();
  Prover prover{assignment, options, supervisor, background, resumed ? resumed->iteration : 0};
  const auto computation = make_computation(assignment, options, supervisor, prover.tap());
  prover.reserve_registers_if_small();

  const mpz_class last = run_to_end(*computation, supervisor, saves, std::move(resumed), schedule);
  Result result{.assignment = assignment,
                .residue = kind == TestKind::kPrp ? fermat_residue(last, p) : last,
                .prime = kind == TestKind::kLucasLehmer && last == 0,
                .shift = computation->shift(),
                .errors = supervisor.errors(),
                .transform = supervisor.transform()};
  if (kind == TestKind::kPrp) {
    result.prime = is_probable_prime(result.residue, product(assignment.factors), p, monitor);
    result.proof = prover.prove(last);
  }
  return result;
}

std::optional<pm1::Outcome> run_pm1(const Assignment& assignment, const Options& options,
                                    const Schedule& schedule, int sharers, Backend& backend,
                                    Monitor& monitor) {
  const Exponent p = assignment.exponent;
  const bool before_test = assignment.kind != TestKind::kPm1;
  if (p == 2) {
    if (before_test) {
      return std::nullopt;
    }
    throw Failure{Exit::kBadInput, "P-1 does not apply to 2^2-1.", "Give a larger exponent."};
  }
  pm1::Job job{.exponent = p,
               .request = *assignment.pm1,
               .known = product(assignment.factors),
               .default_bounds = options.bounds,
               .before_test = before_test,
               .transform = options.transform,
               .memory = {options.most_memory, sharers},
               .longest_block = options.block,
               .schedule = schedule};
  if (!job.request.factored_bits) {
    job.request.factored_bits = options.factored_bits;
  }
  if (before_test) {
    job.request.tests_saved -= share_done(assignment);
  }
  Background background;
  SaveFolder saves =
      open_saves({pm1_folder(assignment), TestKind::kPm1, p}, options, background, monitor);
  try {
    return pm1::run(job, backend, saves, monitor);
  } catch (const CannotFactor& obstacle) {
    if (!before_test) {
      throw;
    }
    monitor.notice(fmt::format("Skipping P-1. {}", obstacle.what()));
    return std::nullopt;
  }
}

}  // namespace lehmer
