#pragma once

#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "algo/lucas_lehmer.h"
#include "algo/runner.h"
#include "algo/squaring_chain.h"
#include "engine/exact_engine.h"

namespace lehmer {

/// What a test may spoil after an operation of the engine.
struct Moment {
  /// Counts squarings, other products, or reads, over all engines of the backend, from 1.
  std::uint64_t count;
  mpz_class& value;
  Health& health;
  const EngineRequest& request;
  Engine& registers;
};
using Mischief = std::function<void(const Moment&)>;

/// The exact engine, with faults on demand. It poses as a transform that can grow.
class FaultyBackend final : public Backend {
 public:
  static constexpr std::uint32_t kLengthStep = 64;

  Mischief after_squaring = [](const Moment&) {};
  Mischief after_product = [](const Moment&) {};
  Mischief after_read = [](const Moment&) {};
  std::vector<EngineRequest> requests;
  std::uint64_t squarings = 0;
  std::uint64_t products = 0;
  std::uint64_t reads = 0;
  /// What resizing can give, and what it last gave.
  int most_registers = 1 << 20;
  int registers = 0;

  [[nodiscard]] std::string id() const override { return "faulty"; }
  [[nodiscard]] std::string name() const override { return id(); }
  std::unique_ptr<Engine> make_engine(const EngineRequest& request) override {
    requests.push_back(request);
    return std::make_unique<FaultyEngine>(*this, request);
  }

 private:
  class FaultyEngine final : public Engine {
   public:
    FaultyEngine(FaultyBackend& owner, const EngineRequest& request)
        : owner_{owner},
          request_{request},
          exact_{make_exact_engine(request.exponent, request.registers)} {}

    [[nodiscard]] Exponent exponent() const override { return request_.exponent; }
    [[nodiscard]] Transform transform() const override {
      return {TransformType::kFp64,
              request_.choice.length.value_or(request_.longer_than + kLengthStep)};
    }
    [[nodiscard]] std::string plan() const override { return "faulty"; }

    void set(Register target, const mpz_class& value) override { exact_->set(target, value); }
    mpz_class get(Register source) override {
      mpz_class value = exact_->get(source);
      owner_.after_read({++owner_.reads, value, health_, request_, *exact_});
      return value;
    }
    void copy(Register target, Register source) override { exact_->copy(target, source); }
    void square(Register target, std::uint64_t count) override {
      for (; count != 0; --count) {
        exact_->square(target, 1);
        spoil(target);
      }
    }
    void lucas_lehmer(Register target, std::uint64_t count, std::uint32_t shift) override {
      for (; count != 0; --count, shift = shift_after(shift, 1, exponent())) {
        exact_->lucas_lehmer(target, 1, shift);
        spoil(target);
      }
    }
    void multiply(Register target, Register source) override {
      exact_->multiply(target, source);
      spoil(target, owner_.after_product, owner_.products);
    }
    void square_and_triple(Register target, const std::vector<bool>& triples) override {
      for (const bool triple : triples) {
        exact_->square_and_triple(target, {triple});
        spoil(target);
      }
    }
    void make_factor(Register target, Register source) override {
      exact_->make_factor(target, source);
      spoil(target, owner_.after_product, owner_.products);
    }
    void multiply_by_difference(Register target, Register left, Register right) override {
      exact_->multiply_by_difference(target, left, right);
      spoil(target, owner_.after_product, owner_.products);
    }
    void add(Register target, Register source) override { exact_->add(target, source); }
    void subtract(Register target, Register source) override { exact_->subtract(target, source); }
    Footprint footprint() override { return exact_->footprint(); }
    int resize(int count) override {
      return owner_.registers = exact_->resize(std::min(count, owner_.most_registers));
    }
    Health check() override { return std::exchange(health_, {}); }

   private:
    void spoil(Register target) { spoil(target, owner_.after_squaring, owner_.squarings); }
    void spoil(Register target, const Mischief& mischief, std::uint64_t& count) {
      const mpz_class right = exact_->get(target);
      mpz_class value = right;
      mischief({++count, value, health_, request_, *exact_});
      if (value != right) {
        exact_->set(target, value);
      }
    }

    FaultyBackend& owner_;
    EngineRequest request_;
    std::unique_ptr<Engine> exact_;
    Health health_;
  };
};

class MemoryStore final : public SaveStore {
 public:
  std::map<std::uint64_t, Snapshot> saves;
  std::vector<std::uint64_t> rejected;

  std::optional<Snapshot> newest() override {
    return saves.empty() ? std::nullopt : std::optional{saves.rbegin()->second};
  }
  void put(Snapshot snapshot, std::vector<std::uint64_t> /*pinned*/) override {
    saves[snapshot.iteration] = snapshot;
  }
  void reject_from(std::uint64_t iteration) override {
    rejected.push_back(iteration);
    saves.erase(saves.lower_bound(iteration), saves.end());
  }
  void flush() override {}
};

class Recorder final : public Monitor {
 public:
  std::vector<Progress> reports;
  std::uint64_t stop_from = ~std::uint64_t{0};

  void advanced(std::uint64_t iteration, std::uint64_t /*total*/) override { reached_ = iteration; }
  void report(const Progress& progress) override { reports.push_back(progress); }
  bool stop_requested() override { return reached_ >= stop_from; }

 private:
  std::uint64_t reached_ = 0;
};

/// One test with its device and saves. Each `run` is like a new process.
struct Rig {
  static constexpr std::uint32_t kBlock = 20;

  Rig(TestKind test_kind, Exponent exponent) : kind{test_kind}, p{exponent}, length{exponent} {}

  TestKind kind;
  Exponent p;
  std::uint64_t length;
  mpz_class first = 3;
  std::uint32_t shift = 77;
  TransformChoice choice;
  Schedule schedule;
  SquaringChain::Tap tap;
  FaultyBackend backend;
  MemoryStore store;
  Recorder monitor;
  ErrorCounts errors;

  mpz_class run() {
    const bool is_ll = kind == TestKind::kLucasLehmer;
    const int registers = is_ll ? LucasLehmer::kRegisters : SquaringChain::kRegisters;
    Supervisor supervisor{
        backend, {.exponent = p, .registers = registers, .choice = choice}, monitor};
    LucasLehmer lucas_lehmer{supervisor, shift % p};
    SquaringChain chain{supervisor, first, length, kBlock, tap};
    Computation& computation = is_ll ? static_cast<Computation&>(lucas_lehmer) : chain;
    mpz_class residue = run_to_end(computation, supervisor, store, store.newest(), schedule);
    errors = supervisor.errors();
    shift = computation.shift();
    return residue;
  }

  /// True if the run stopped before the end.
  bool run_for(std::uint64_t iterations) {
    schedule.iterations = iterations;
    bool stopped = false;
    try {
      run();
    } catch (const Stopped&) {
      stopped = true;
    }
    schedule.iterations.reset();
    return stopped;
  }

  /// The value at an iteration, by plain division.
  [[nodiscard]] mpz_class reference(std::uint64_t iteration) const {
    const bool is_ll = kind == TestKind::kLucasLehmer;
    const mpz_class modulus = mersenne(p);
    mpz_class value = is_ll ? 4 : first;
    for (; iteration != 0; --iteration) {
      value = (value * value + (is_ll ? modulus - 2 : mpz_class{0})) % modulus;
    }
    return value;
  }
  [[nodiscard]] mpz_class reference() const {
    return reference(kind == TestKind::kLucasLehmer ? p - 2 : length);
  }
};

}  // namespace lehmer
