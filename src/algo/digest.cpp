#include "algo/digest.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

namespace lehmer {
namespace {

// GMP's limbs are then the bytes themselves; mpz_import and mpz_export would take them one by one.
static_assert(std::endian::native == std::endian::little && GMP_NAIL_BITS == 0);

const std::uint8_t* octets(std::string_view bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes.data());
}
std::uint8_t* octets(Bytes& bytes) { return reinterpret_cast<std::uint8_t*>(bytes.data()); }

}  // namespace

Bytes to_bytes(const mpz_class& value, std::size_t size) {
  Bytes bytes(size, '\0');
  std::memcpy(bytes.data(), mpz_limbs_read(value.get_mpz_t()),
              std::min(size, mpz_size(value.get_mpz_t()) * sizeof(mp_limb_t)));
  return bytes;
}

mpz_class from_bytes(std::string_view bytes) {
  mpz_class value;
  const auto count = static_cast<mp_size_t>(bytes.size() / sizeof(mp_limb_t) + 1);
  mp_limb_t* const limbs = mpz_limbs_write(value.get_mpz_t(), count);
  limbs[count - 1] = 0;
  std::ranges::copy(bytes, reinterpret_cast<char*>(limbs));
  mpz_limbs_finish(value.get_mpz_t(), count);
  return value;
}

std::string to_hex(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) {
    text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  }
  return text;
}

Sha3& Sha3::add(std::string_view bytes) {
  sha3_256_update(&state_, bytes.size(), octets(bytes));
  return *this;
}

Bytes Sha3::finish() {
  Bytes digest(kSize, '\0');
  sha3_256_digest(&state_, digest.size(), octets(digest));
  return digest;
}

Md5& Md5::add(std::string_view bytes) {
  md5_update(&state_, bytes.size(), octets(bytes));
  return *this;
}

Bytes Md5::finish() {
  Bytes digest(MD5_DIGEST_SIZE, '\0');
  md5_digest(&state_, digest.size(), octets(digest));
  return digest;
}

}  // namespace lehmer
