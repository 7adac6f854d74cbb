#include "algo/squaring_chain.h"

#include <algorithm>
#include <bit>

namespace lehmer {
namespace {

constexpr Register kValue{0};
constexpr Register kProduct{1};
constexpr Register kBlockStart{2};
constexpr Register kScratch{3};

}  // namespace

SquaringChain::SquaringChain(Supervisor& supervisor, mpz_class first, std::uint64_t length,
                             std::uint32_t block, Tap tap)
    : supervisor_{supervisor},
      first_{std::move(first)},
      length_{length},
      first_block_{block},
      block_{block},
      tap_{std::move(tap)} {}

Snapshot SquaringChain::start() const {
  return {.value = 1, .block = first_block_, .res64 = low64(first_)};
}

CheckRhythm SquaringChain::rhythm() const {
  const std::uint64_t block = block_;
  return {.stride = block,
          .cost = block,
          .usual_gap = block * block,
          .last = (length_ - 1) / block * block};
}

bool SquaringChain::restore(const Snapshot& snapshot) {
  if (snapshot.value == 0 || snapshot.within_block == 0) {
    return false;
  }
  block_ = snapshot.block;
  const std::uint64_t found = load_block_start(snapshot);
  if (found != snapshot.res64) {
    // Blame the snapshot only if the device repeats itself and gets a known case right.
    if (load_block_start(snapshot) != found) {
      throw Fault{Fault::Kind::kGerbicz, "Loading a save gave two different values"};
    }
    prove_device();
    return false;
  }
  if (snapshot.within_block) {
    supervisor_.engine().set(kValue, *snapshot.within_block);
  } else {
    supervisor_.engine().copy(kValue, kBlockStart);
  }
  iteration_ = snapshot.iteration;
  return true;
}

std::uint64_t SquaringChain::advance(std::uint64_t target) {
  const auto tapped = std::ranges::upper_bound(tap_.iterations, iteration_);
  const bool tap_ahead = tapped != tap_.iterations.end();
  square_within_block(tap_ahead ? std::min(target, *tapped) : target);
  if (tap_ahead && iteration_ == *tapped) {
    tap_.receive(iteration_, supervisor_.read(kValue));
  }
  return iteration_;
}

std::uint64_t SquaringChain::res64() {
  const std::uint64_t low = supervisor_.engine().res64(kValue);
  supervisor_.check();
  if (low == 0 && supervisor_.read(kValue) == 0) {
    throw Fault{Fault::Kind::kGerbicz, "The value became zero"};
  }
  return low;
}

Snapshot SquaringChain::capture(bool check) {
  Engine& engine = supervisor_.engine();
  Snapshot snapshot{.iteration = iteration_,
                    .value = engine.get(kProduct),
                    .checked = check,
                    .block = block_,
                    .res64 = engine.res64(kBlockStart)};
  if (iteration_ % block_ != 0) {
    snapshot.within_block = engine.get(kValue);
  }
  res64();
  // The check starts from the host's copy, so it covers the very bytes that are saved. Zeros
  // would satisfy it.
  const bool sound = snapshot.value != 0 && snapshot.within_block != 0 &&
                     (!check || (load_block_start(snapshot) == snapshot.res64 &&
                                 engine.equal(kBlockStart, kValue)));
  supervisor_.check();
  if (!sound) {
    throw Fault{Fault::Kind::kGerbicz, "The Gerbicz check failed"};
  }
  return snapshot;
}

// The chain goes on from the value as it was read, so the check covers that too.
mpz_class SquaringChain::finish(const Snapshot& /*anchor*/) {
  mpz_class residue = supervisor_.read(kValue);
  supervisor_.engine().set(kValue, residue);
  square_to_next_block();
  capture(true);
  return residue;
}

void SquaringChain::square_within_block(std::uint64_t target) {
  Engine& engine = supervisor_.engine();
  const std::uint64_t count = std::min(target - iteration_, block_ - iteration_ % block_);
  engine.square(kValue, count);
  iteration_ += count;
  if (iteration_ % block_ == 0) {
    engine.multiply(kProduct, kBlockStart);
    engine.copy(kBlockStart, kValue);
  }
}

void SquaringChain::square_to_next_block() {
  const std::uint64_t all_but_one = block_ - iteration_ % block_ - 1;
  supervisor_.square(kValue, all_but_one);
  iteration_ += all_but_one;
  square_within_block(iteration_ + 1);
}

/// Loads D, derives x_b from it, and returns the low bits of x_b.
std::uint64_t SquaringChain::load_block_start(const Snapshot& snapshot) {
  Engine& engine = supervisor_.engine();
  engine.set(kProduct, snapshot.value);
  engine.copy(kBlockStart, kProduct);
  // Invariant: the register holds D^(2^ones - 1), where `ones` is a prefix of the bits of L.
  std::uint32_t ones = 1;
  for (std::uint32_t bit = std::bit_floor(block_) / 2; bit != 0 && snapshot.value != 1; bit /= 2) {
    engine.copy(kScratch, kBlockStart);
    supervisor_.square(kBlockStart, ones);
    engine.multiply(kBlockStart, kScratch);
    ones *= 2;
    if ((block_ & bit) != 0) {
      engine.square(kBlockStart, 1);
      engine.multiply(kBlockStart, kProduct);
      ++ones;
    }
  }
  engine.set(kScratch, first_);
  engine.multiply(kBlockStart, kScratch);
  const std::uint64_t low = engine.res64(kBlockStart);
  supervisor_.check();
  return low;
}

/// Throws Fault unless the first block of the chain passes the check.
void SquaringChain::prove_device() {
  load_block_start(start());
  supervisor_.engine().copy(kValue, kBlockStart);
  iteration_ = 0;
  square_to_next_block();
  capture(true);
}

}  // namespace lehmer
