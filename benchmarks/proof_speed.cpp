// Times the building and the verifying of a proof on made-up residues, so that no whole test is
// needed. It leaves out the disk.
//
//   proof_speed DEVICE EXPONENT     DEVICE is as cuda:0. The power is the usual one.
#include <fmt/core.h>

#include <iostream>

#include "algo/proof.h"
#include "engine/gpu/gpu_backend.h"
#include "engine/mersenne.h"
#include "kernel/discovery.h"

int main(int argc, char** argv) try {
  using namespace lehmer;  // NOLINT(google-build-using-namespace)
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const auto p = static_cast<Exponent>(std::stoul(arguments.at(1)));
  const int power = usual_proof_power(p);
  const auto backend = make_gpu_backend(kernel::open_device(arguments.at(0)), {});
  Monitor monitor;
  Supervisor supervisor{*backend, {.exponent = p, .registers = proof_registers(power)}, monitor};
  supervisor.retry([&] { supervisor.engine(); });

  gmp_randclass random{gmp_randinit_default};
  const mpz_class value = reduce(random.get_z_bits(p), p);
  std::vector<mpz_class> proof;
  const Stopwatch building;
  build_proof(
      supervisor, power, value,
      [&](std::uint64_t iteration) { return mpz_class{value >> iteration % 64}; },
      [&](const mpz_class& residue) { proof.push_back(residue); });
  const double building_seconds = building.seconds();

  const Stopwatch verifying;
  const bool holds = verify_proof(supervisor, {.exponent = p, .power = power}, [&](int position) {
    return proof.at(static_cast<std::size_t>(position));
  });
  // A false proof is gone through twice.
  fmt::print("{} {} power {}: built in {:.2f} s, verified in {:.2f} s\n", p,
             to_string(supervisor.transform()), power, building_seconds,
             verifying.seconds() / (holds ? 1 : 2));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
