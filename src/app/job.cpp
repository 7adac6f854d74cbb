#include "app/job.h"

#include <fmt/core.h>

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
  SaveFolder saves{SaveFiles{save_folder(kind, p), kind, p}, options.saves, background,
                   [&](const std::string& line) { monitor.notice(line); },
                   [&](std::uint64_t iteration) { monitor.saved(iteration); }};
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

}  // namespace lehmer
