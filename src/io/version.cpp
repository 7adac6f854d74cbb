#include "io/result.h"

namespace lehmer {

const char* const kVersion = LEHMER_VERSION;

}  // namespace lehmer
