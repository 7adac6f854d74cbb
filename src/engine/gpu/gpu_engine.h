#pragma once

#include <map>
#include <memory>
#include <vector>

#include "engine/engine.h"
#include "engine/gpu/blueprint.h"
#include "engine/gpu/pacer.h"

namespace lehmer::gpu {

/// An engine that runs one plan on one device. The constructor throws the device's errors;
/// afterwards they become EngineLost.
class GpuEngine final : public Engine {
 public:
  GpuEngine(kernel::Device& device, std::shared_ptr<const Blueprint> blueprint, int registers);

  [[nodiscard]] Exponent exponent() const override { return job().words.exponent; }
  [[nodiscard]] Transform transform() const override { return job().plan.transform(); }
  [[nodiscard]] std::string plan() const override { return to_string(job().plan); }

  void set(Register target, const mpz_class& value) override;
  mpz_class get(Register source) override;
  std::uint64_t res64(Register source) override { return unshifted_res64(source, 0); }
  std::uint64_t unshifted_res64(Register source, std::uint32_t shift) override;
  void copy(Register target, Register source) override;
  void square(Register target, std::uint64_t count) override;
  void lucas_lehmer(Register target, std::uint64_t count, std::uint32_t shift) override;
  void multiply(Register target, Register source) override;
  void add(Register target, Register source) override { combine(target, source, false); }
  void subtract(Register target, Register source) override { combine(target, source, true); }
  void square_and_triple(Register target, const std::vector<bool>& triples) override;
  void make_factor(Register target, Register source) override;
  void multiply_by_difference(Register target, Register left, Register right) override;
  Footprint footprint() override;
  int resize(int registers) override;
  Health check() override;

  /// Sets every register to 0, and forgets what the checks saw.
  void clear();

  /// The device's time for one squaring of full-size data, over about `seconds`. It uses register 0
  /// and only the kernels of a squaring.
  double time_squaring(double seconds);
  /// After that, the time of each kernel of a squaring, in order, with the gaps that marking adds.
  std::vector<double> time_kernels();

 private:
  using Buffer = std::unique_ptr<kernel::Memory>;
  using Buffers = std::vector<Buffer>;  ///< One for each ring.
  using Launches = std::vector<kernel::Launch>;

  using RingKernels = Blueprint::RingKernels;
  using RowKernelOf = LazyKernel RingKernels::*;

  /// What the carry step does to a product.
  enum class Ending : std::uint8_t { kNothing, kLucasLehmer, kTriple };

  struct Squaring {
    Launches launches;
    std::unique_ptr<kernel::Batch> batch;
  };

  template <class Body>
  static auto or_lost(const Body& body) {
    try {
      return body();
    } catch (const kernel::DeviceError& error) {
      throw EngineLost{error.what()};
    }
  }

  [[nodiscard]] const Job& job() const { return blueprint_->job; }
  Buffer upload(const Tables& tables);
  Buffers allocate_register();
  const Buffers& at(Register name) const { return registers_.at(static_cast<std::size_t>(name)); }
  const Buffers& spare_copy(Register source);

  [[nodiscard]] kernel::Launch column_launch(const LazyKernel& kernel, const Buffers& data,
                                             std::uint32_t kept,
                                             const kernel::Memory& buffer) const;
  void append_middle(Launches& launches, std::size_t ring, Direction direction, const Buffers& data,
                     std::uint32_t kept) const;
  void append_carry(Launches& launches, const Buffers& data, std::uint32_t kept,
                    Ending ending) const;
  [[nodiscard]] kernel::Launch row_launch(RowKernelOf kernel, std::size_t ring, const Buffers& data,
                                          std::span<const Buffers* const> others,
                                          Ending ending) const;
  [[nodiscard]] Launches product(RowKernelOf kernel, const Buffers& data,
                                 const std::vector<const Buffers*>& others, Ending ending) const;
  Squaring& squaring(Register target, Ending ending);
  void run(const Launches& launches);
  void repeat(Register target, std::uint64_t count, Ending ending);
  void queue_squarings(Register target, std::uint64_t count, Ending ending);
  void queue_pattern(Register target, const std::vector<bool>& triples);
  void combine(Register target, Register source, bool subtract);

  void start_transfer(const LazyKernel& kernel, Register name);
  void verify_transfer(std::span<const std::byte> words);
  template <class Word>
  std::vector<Word> read_words(std::size_t first, std::size_t count);
  template <class Body>
  auto with_word_type(const Body& body) const;
  void reset_status();
  StatusWords read_status();

  kernel::Device* device_;
  std::shared_ptr<const Blueprint> blueprint_;
  Buffer column_tables_;
  Buffers row_tables_;
  Buffers middle_tables_;
  Buffer status_;
  Buffer packets_;
  Buffer words_;
  std::vector<Buffers> registers_;
  Buffers spare_;
  std::map<std::pair<Register, Ending>, Squaring> squarings_;
  std::map<std::pair<Register, std::vector<bool>>, std::unique_ptr<kernel::Batch>> patterns_;
  Pacer pacer_;
  bool transfer_damaged_ = false;
  /// What the device's shift must be once the queue is done. Every carry step doubles it, so a step
  /// that a driver drops or repeats, which leaves no round-off, shows here.
  std::uint32_t shift_ = 0;
};

}  // namespace lehmer::gpu
