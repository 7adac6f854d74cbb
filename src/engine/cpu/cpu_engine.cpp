#include "engine/cpu/cpu_engine.h"

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "engine/cpu/column_pass.h"
#include "engine/cpu/row_pass.h"
#include "engine/packing.h"

namespace lehmer::cpu {
namespace {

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
    products(at(target), nullptr, count, std::nullopt);
  }
  void lucas_lehmer(Register target, std::uint64_t count, std::uint32_t shift) override {
    products(at(target), nullptr, count, shift);
  }
  void multiply(Register target, Register source) override {
    products(at(target), target == source ? nullptr : at(source), 1, std::nullopt);
  }
  void add(Register target, Register source) override { combine(at(target), at(source), 1); }
  void subtract(Register target, Register source) override { combine(at(target), at(source), -1); }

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

  /// Squares, or multiplies by a factor. With a shift, each product is a Lucas-Lehmer step.
  void products(double* target, const double* factor, std::uint64_t count,
                std::optional<std::uint32_t> first_shift) {
    team_.run([&](int member) {
      std::optional<std::uint32_t> shift = first_shift;
      std::optional<std::uint32_t> subtracted_bit;
      for (std::uint64_t i = 0; i < count; ++i) {
        if (shift) {
          shift = shift_after(*shift, 1, layout_.exponent);
          subtracted_bit = (*shift + 1) % layout_.exponent;
        }
        row_pass_.run(target, factor, team_, member);
        team_.meet();
        column_pass_.carry(target, subtracted_bit, team_, member);
        team_.meet();
      }
    });
  }

  /// The transform is linear, so a sum needs only the gain of a row pass, and the carry step.
  void combine(double* target, const double* source, double sign) {
    const auto gain = static_cast<double>(plan_.columns());
    const std::size_t pitch = plan_.pitch();
    for_each(plan_.rows(), [&](std::size_t row, int /*member*/) {
      plan_.kernels->combine(target + row * pitch, gain, source + row * pitch, sign * gain, pitch);
    });
    team_.run([&](int member) { column_pass_.carry(target, std::nullopt, team_, member); });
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
