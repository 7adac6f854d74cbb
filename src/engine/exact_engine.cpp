#include "engine/exact_engine.h"

#include <vector>

namespace lehmer {
namespace {

class ExactEngine final : public Engine {
 public:
  ExactEngine(Exponent p, int registers) : p_{p}, values_(registers) {}

  [[nodiscard]] Exponent exponent() const override { return p_; }
  [[nodiscard]] Transform transform() const override { return {}; }
  [[nodiscard]] std::string plan() const override { return "GMP"; }

  void set(Register target, const mpz_class& value) override { at(target) = reduce(value, p_); }
  mpz_class get(Register source) override { return at(source); }
  void copy(Register target, Register source) override { at(target) = at(source); }

  void square(Register target, std::uint64_t count) override {
    for (; count != 0; --count) {
      multiply(target, target);
    }
  }

  void lucas_lehmer(Register target, std::uint64_t count, std::uint32_t shift) override {
    for (mpz_class& value = at(target); count != 0; --count) {
      shift = shift_after(shift, 1, p_);
      value = reduce(value * value - (mpz_class{2} << shift), p_);
    }
  }

  void multiply(Register target, Register source) override {
    at(target) = reduce(at(target) * at(source), p_);
  }
  void add(Register target, Register source) override {
    at(target) = reduce(at(target) + at(source), p_);
  }
  void subtract(Register target, Register source) override {
    at(target) = reduce(at(target) - at(source), p_);
  }

  Footprint footprint() override {
    constexpr std::uint64_t kRoom = 256 << 20;
    return {.per_register = p_ / 4 + 64, .room = kRoom};  // A value keeps a product's limbs.
  }
  int resize(int registers) override {
    values_.resize(registers);
    return registers;
  }

  Health check() override { return {}; }

 private:
  mpz_class& at(Register name) { return values_.at(static_cast<std::size_t>(name)); }

  Exponent p_;
  std::vector<mpz_class> values_;
};

}  // namespace

std::unique_ptr<Engine> make_exact_engine(Exponent p, int registers) {
  return std::make_unique<ExactEngine>(p, registers);
}

}  // namespace lehmer
