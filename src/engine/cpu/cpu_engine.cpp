#include "engine/cpu/cpu_engine.h"

#include <algorithm>
#include <new>
#include <span>
#include <vector>

#include "engine/cpu/column_pass.h"
#include "engine/cpu/row_pass.h"
#include "engine/host_memory.h"
#include "engine/length_limits.h"
#include "engine/packing.h"

namespace lehmer::cpu {
namespace {

Adjustment unadjusted(std::uint64_t /*product*/) { return {}; }

class CpuEngine final : public Engine {
 public:
  CpuEngine(Exponent p, int registers, const Plan& plan)
      : layout_{p, plan.length()},
        plan_{plan},
        row_pass_{plan},
        column_pass_{layout_, plan},
        team_{plan.threads} {
    for (int i = 0; i < registers; ++i) {
      registers_.emplace_back(plan.register_size());
    }
  }

  [[nodiscard]] Exponent exponent() const override { return layout_.exponent; }
  [[nodiscard]] Transform transform() const override {
    return {TransformType::kFp64, layout_.length};
  }
  [[nodiscard]] std::string plan() const override { return to_string(plan_); }

  void set(Register target, const mpz_class& value) override {
    double* const data = at(target);
    std::vector<std::int32_t> words(layout_.length);
    unpack<std::int32_t>(value, layout_, words);
    for_each(plan_.tiles(), [&](std::size_t tile, int /*member*/) {
      column_pass_.write(&words[tile * plan_.tile_row_size()], 2 * plan_.columns(), tile, data);
    });
  }

  mpz_class get(Register source) override {
    const double* const data = at(source);
    std::vector<std::int32_t> words(layout_.length);
    for_each(plan_.tiles(), [&](std::size_t tile, int member) {
      column_pass_.read(data, tile, &words[tile * plan_.tile_row_size()], 2 * plan_.columns(),
                        member);
    });
    return pack<std::int32_t>(words, layout_);
  }

  std::uint64_t res64(Register source) override {
    const std::size_t width = plan_.tile_row_size();
    if (width * layout_.small_width() >= 128) {
      std::vector<std::int32_t> first(plan_.rows() * width);
      std::vector<std::int32_t> last(first.size());
      column_pass_.read(at(source), 0, first.data(), width, 0);
      column_pass_.read(at(source), plan_.tiles() - 1, last.data(), width, 0);
      if (const auto low = pack_low64<std::int32_t>(std::span{first}.first(width),
                                                    std::span{last}.last(width), layout_)) {
        return *low;
      }
    }
    return Engine::res64(source);
  }

  void copy(Register target, Register source) override {
    double* const to = at(target);
    const double* const from = at(source);
    if (to != from) {
      const std::size_t pitch = plan_.pitch();
      for_each(plan_.rows(), [&](std::size_t row, int /*member*/) {
        std::copy_n(from + row * pitch, pitch, to + row * pitch);
      });
    }
  }

  void square(Register target, std::uint64_t count) override {
    products(at(target), {}, count, unadjusted);
  }
  void lucas_lehmer(Register target, std::uint64_t count, std::uint32_t shift) override {
    products(at(target), {}, count, [&](std::uint64_t i) {
      return Adjustment{(shift_after(shift, i + 1, layout_.exponent) + 1) % layout_.exponent};
    });
  }
  void multiply(Register target, Register source) override {
    products(at(target), {target == source ? nullptr : at(source)}, 1, unadjusted);
  }
  void add(Register target, Register source) override { combine(at(target), at(source), 1); }
  void subtract(Register target, Register source) override { combine(at(target), at(source), -1); }

  void square_and_triple(Register target, const std::vector<bool>& triples) override {
    // Carries 3 times as large need log2(3) more bits in a word to die out.
    if (layout_.exponent >= min_exponent(transform()) + std::uint64_t{layout_.length} * 8 / 5) {
      products(at(target), {}, triples.size(),
               [&](std::uint64_t i) { return Adjustment{{}, triples[i]}; });
      return;
    }
    for (const bool triple : triples) {
      square(target, 1);
      if (triple) {
        combine(at(target), at(target), 2);
      }
    }
  }
  void make_factor(Register target, Register source) override {
    double* const to = at(target);
    const double* const from = at(source);
    team_.run([&](int member) { row_pass_.make_factor(to, from, team_, member); });
  }
  void multiply_by_difference(Register target, Register left, Register right) override {
    products(at(target), {.difference = {at(left), at(right)}}, 1, unadjusted);
  }

  Footprint footprint() override {
    const std::uint64_t bytes = plan_.register_size() * sizeof(double);
    const std::uint64_t page =
        bytes >= (256U << 10U) ? 2U << 20U : 4096;  // As a Buffer takes them.
    const std::uint64_t each = (bytes + page - 1) / page * page;
    // The words and integers that pass through `get` and `set` take about as much as a register.
    return {each, each, room_on_host(usable_memory(), each * registers_.size())};
  }
  int resize(int registers) override {
    registers_.erase(
        registers_.begin() + std::min<std::ptrdiff_t>(registers, std::ssize(registers_)),
        registers_.end());
    try {
      while (std::ssize(registers_) < registers) {
        registers_.emplace_back(plan_.register_size());
      }
    } catch (const std::bad_alloc&) {
      return static_cast<int>(registers_.size());
    }
    return registers;
  }

  Health check() override { return column_pass_.take_health(); }

 private:
  double* at(Register name) { return registers_.at(static_cast<std::size_t>(name)).data(); }

  template <class Work>
  void for_each(std::size_t count, const Work& work) {
    team_.run([&](int member) {
      const Range share = team_.share(count, member);
      for (std::size_t item = share.first; item < share.end; ++item) {
        work(item, member);
      }
    });
  }

  /// `count` products. `adjust` gives the Adjustment of each, by its number.
  template <class Adjust>
  void products(double* target, const Multiplier& multiplier, std::uint64_t count,
                const Adjust& adjust) {
    team_.run([&](int member) {
      for (std::uint64_t i = 0; i < count; ++i) {
        row_pass_.run(target, multiplier, team_, member);
        team_.meet();
        column_pass_.carry(target, adjust(i), team_, member);
        team_.meet();
      }
    });
  }

  /// The transform is linear, so a sum needs only the gain of a row pass, and the carry step.
  void combine(double* target, const double* source, double times) {
    const auto gain = static_cast<double>(plan_.columns());
    const std::size_t pitch = plan_.pitch();
    for_each(plan_.rows(), [&](std::size_t row, int /*member*/) {
      plan_.kernels->combine(target + row * pitch, gain, source + row * pitch, times * gain, pitch);
    });
    team_.run([&](int member) { column_pass_.carry(target, {}, team_, member); });
  }

  arith::WordLayout layout_;
  Plan plan_;
  std::vector<Buffer> registers_;
  RowPass row_pass_;
  ColumnPass column_pass_;
  Team team_;
};

}  // namespace

std::unique_ptr<Engine> make_engine(Exponent p, int registers, const Plan& plan) {
  return std::make_unique<CpuEngine>(p, registers, plan);
}

}  // namespace lehmer::cpu
