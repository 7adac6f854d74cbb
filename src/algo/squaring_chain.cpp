#include "algo/squaring_chain.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace lehmer {
namespace {

constexpr Register kValue{0};
constexpr Register kProduct{1};
constexpr Register kBlockStart{2};
constexpr Register kScratch{3};

/// The exponent's bit for an iteration: the highest first, and zeros after the last.
bool bit_at(const mpz_class& exponent, std::uint64_t iteration) {
  const std::uint64_t length = bit_length(exponent);
  return iteration < length &&
         mpz_tstbit(exponent.get_mpz_t(), static_cast<mp_bitcnt_t>(length - 1 - iteration)) != 0;
}

}  // namespace

SquaringChain::SquaringChain(Supervisor& supervisor, mpz_class first, std::uint64_t length,
                             std::uint32_t block, Tap tap)
    : supervisor_{supervisor},
      first_{std::move(first)},
      length_{length},
      first_block_{block},
      block_{block},
      tap_{std::move(tap)} {}

SquaringChain::SquaringChain(Supervisor& supervisor, mpz_class exponent, std::uint32_t block)
    : SquaringChain{supervisor, 1, bit_length(exponent), block, {}} {
  exponent_ = std::move(exponent);
}

Snapshot SquaringChain::start() const {
  return {.value = 1, .block = first_block_, .res64 = low64(first_)};
}

CheckRhythm SquaringChain::rhythm() const {
  const std::uint64_t block = block_;
  return {.stride = block,
          .cost = exponent_ == 0 ? block : 2 * block,
          .usual_gap = block * block,
          .last = (length_ - 1) / block * block};
}

bool SquaringChain::restore(const Snapshot& snapshot) {
  if (snapshot.value == 0 || snapshot.within_block == 0) {
    return false;
  }
  block_ = snapshot.block;
  sum_ = 0;
  summed_ = 0;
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

/// `end` is a multiple of the block.
const mpz_class& SquaringChain::sum_of_pieces(std::uint64_t end) {
  if (end < summed_) {
    sum_ = 0;
    summed_ = 0;
  }
  while (exponent_ != 0 && summed_ < end) {
    mpz_class piece;
    for (std::uint32_t bit = block_; bit-- != 0;) {
      if (bit_at(exponent_, summed_++)) {
        mpz_setbit(piece.get_mpz_t(), bit);
      }
    }
    sum_ += piece;
  }
  return sum_;
}

/// Does `count` iterations of an exponent, after its first `done`.
void SquaringChain::step(Register target, const mpz_class& exponent, std::uint64_t done,
                         std::uint64_t count) {
  if (exponent == 0) {
    supervisor_.engine().square(target, count);
    return;
  }
  std::vector<bool> triples;
  while (triples.size() < count) {
    triples.push_back(bit_at(exponent, done++));
  }
  supervisor_.engine().square_and_triple(target, triples);
}

void SquaringChain::square_within_block(std::uint64_t target) {
  Engine& engine = supervisor_.engine();
  const std::uint64_t count = std::min(target - iteration_, block_ - iteration_ % block_);
  step(kValue, exponent_, iteration_, count);
  iteration_ += count;
  if (iteration_ % block_ == 0) {
    engine.multiply(kProduct, kBlockStart);
    engine.copy(kBlockStart, kValue);
  }
}

void SquaringChain::square_to_next_block() {
  supervisor_.in_chunks(block_ - iteration_ % block_,
                        [&](std::uint64_t count) { square_within_block(iteration_ + count); });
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
  if (const mpz_class& sum = sum_of_pieces(snapshot.block_start()); sum != 0) {  // x_0 is then 1.
    std::uint64_t done = 0;
    supervisor_.in_chunks(bit_length(sum), [&](std::uint64_t count) {
      step(kScratch, sum, std::exchange(done, done + count), count);
    });
  }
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
