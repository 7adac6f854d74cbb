#pragma once

#include <gmpxx.h>
#include <nettle/md5.h>
#include <nettle/sha3.h>

#include <cstddef>
#include <string>
#include <string_view>

#include "engine/mersenne.h"

namespace lehmer {

/// Raw bytes, not text.
using Bytes = std::string;

/// The bytes that hold a residue modulo 2^p - 1.
constexpr std::size_t residue_bytes(Exponent p) { return (std::size_t{p} + 7) / 8; }

/// The low `size` bytes of a value that is not negative, least significant first.
Bytes to_bytes(const mpz_class& value, std::size_t size);
mpz_class from_bytes(std::string_view bytes);
/// Two lower-case digits for each byte, in order.
std::string to_hex(std::string_view bytes);

/// SHA3-256.
class Sha3 {
 public:
  static constexpr std::size_t kSize = SHA3_256_DIGEST_SIZE;

  Sha3() { sha3_256_init(&state_); }
  Sha3& add(std::string_view bytes);
  Bytes finish();

 private:
  sha3_256_ctx state_{};
};

class Md5 {
 public:
  Md5() { md5_init(&state_); }
  Md5& add(std::string_view bytes);
  Bytes finish();

 private:
  md5_ctx state_{};
};

}  // namespace lehmer
