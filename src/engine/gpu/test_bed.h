#pragma once

#include <memory>
#include <span>
#include <stdexcept>

#include "engine/gpu/plan.h"
#include "engine/mersenne.h"
#include "kernel/device.h"

namespace lehmer::gpu {

/// A candidate did not build, run or agree with GMP.
class CandidateFailed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Where a tuner runs plans.
class TestBed {
 public:
  virtual ~TestBed() = default;

  /// Says that these will be timed next, so that they can be built together.
  virtual void prepare(std::span<const Plan> plans) = 0;
  /// Seconds for a squaring, from one short trial of a plan whose squarings give GMP's residue.
  /// These two throw CandidateFailed.
  virtual double time(const Plan& plan) = 0;
  /// Checks all its kernels, as before a test.
  virtual void check_against_gmp(const Plan& plan) = 0;
};

/// On a device. Its calls throw EngineLost if the device is.
std::unique_ptr<TestBed> make_test_bed(kernel::Device& device, Exponent exponent);

}  // namespace lehmer::gpu
