#include "engine/cpu/stages.h"

#include <numeric>
#include <span>

#include "arith/dft_gain.h"
#include "arith/float_field.h"

namespace lehmer::cpu {
namespace {

void visit(const std::vector<Stage>& stages, std::size_t cached_size, Step step,
           std::vector<Step>& steps) {
  steps.push_back(step);
  if (step.stage == stages.size()) {
    return;
  }
  const Stage& stage = stages[step.stage];
  const std::size_t children = step.blocks * stage.radix;
  std::size_t at_once = children;
  while (step.stage + 1 != stages.size() && at_once > 1 &&
         (at_once * stage.leg_size > cached_size || children % at_once != 0)) {
    --at_once;
  }
  for (std::size_t child = 0; child < children; child += at_once) {
    visit(stages, cached_size,
          {true, step.stage + 1, step.first_block * stage.radix + child, at_once}, steps);
  }
  step.forward = false;
  steps.push_back(step);
}

}  // namespace

Lookahead look_ahead(const double* first, std::size_t piece_size, std::ptrdiff_t pitch,
                     std::size_t pieces, std::size_t cell_size, std::size_t visits) {
  constexpr std::ptrdiff_t kBytes = sizeof(double);
  return {.next = reinterpret_cast<const std::byte*>(first),
          .piece_end = reinterpret_cast<const std::byte*>(first + piece_size),
          .piece_size = static_cast<std::ptrdiff_t>(piece_size) * kBytes,
          .pitch = pitch * kBytes,
          .later_pieces = pieces - 1,
          .pace = (cell_size * kBytes + visits - 1) / visits};
}

void Twiddles::set_powers(std::size_t block, std::size_t k, std::size_t n, int offset) {
  for (std::size_t leg = 0; leg < radix_; ++leg) {
    const auto root = arith::Fp64::root(leg * k, n);
    double* const re = of(block) + leg / lanes_ * 2 * lanes_ + leg % lanes_;
    re[0] = static_cast<double>(root.re - offset);
    re[lanes_] = static_cast<double>(root.im);
  }
}

long double gain_of(const Radices& radices) {
  long double gain = 1;
  for (const int radix : radices) {
    arith::unrolled<kMaxRadix - 1>([&](auto index) {
      gain *= radix == index + 2 ? arith::dft_gain<arith::Fp64, index + 2>() : 1;
    });
  }
  return gain;
}

std::size_t coprime_stages(const Radices& radices) {
  std::size_t count = 0;
  for (int earlier = 1; count < radices.size() && std::gcd(earlier, radices[count]) == 1; ++count) {
    earlier *= radices[count];
  }
  return count;
}

std::vector<std::size_t> input_places(const Radices& radices) {
  const std::size_t length = product_of(radices);
  std::vector<std::size_t> places(length);
  for (std::size_t place = 0; place < length; ++place) {
    std::size_t input = 0;
    std::size_t leg_size = length;
    for (const int radix : std::span{radices}.first(coprime_stages(radices))) {
      leg_size /= radix;
      input += place / leg_size % radix * (length / radix);
    }
    places[(input + place % leg_size) % length] = place;
  }
  return places;
}

std::vector<std::size_t> block_frequencies(const Radices& radices, std::size_t plain) {
  std::vector<std::size_t> frequencies{0};
  for (std::size_t stage = 0; stage < radices.size(); ++stage) {
    const std::size_t radix = radices[stage];
    std::vector<std::size_t> children(frequencies.size() * radix);
    for (std::size_t block = 0; block < frequencies.size(); ++block) {
      for (std::size_t leg = 0; leg < radix; ++leg) {
        const std::size_t frequency = frequencies[block] + leg * frequencies.size();
        children[block * radix + (stage < plain ? frequency % radix : leg)] = frequency;
      }
    }
    frequencies = std::move(children);
  }
  return frequencies;
}

std::vector<Stage> make_stages(const Radices& radices, std::size_t plain, std::size_t last_size,
                               std::size_t lanes) {
  std::vector<Stage> stages;
  Radices earlier;
  for (const int radix : radices) {
    const std::vector<std::size_t> frequencies = block_frequencies(earlier, plain);
    const std::size_t blocks = frequencies.size();
    Stage stage{radix, stages.size() < plain, product_of(radices) / (blocks * radix) * last_size,
                blocks, Twiddles(radix, lanes, blocks)};
    for (std::size_t block = 0; block < blocks; ++block) {
      stage.twiddles.set_powers(block, stage.plain ? 0 : frequencies[block], blocks * radix);
    }
    stages.push_back(std::move(stage));
    earlier.push_back(radix);
  }
  return stages;
}

std::vector<Step> walk(const std::vector<Stage>& stages, std::size_t cached_size) {
  std::vector<Step> steps;
  visit(stages, cached_size, {true, 0, 0, 1}, steps);
  return steps;
}

}  // namespace lehmer::cpu
