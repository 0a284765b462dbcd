// Linked in place of metis.cpp where METIS was not found.
#include "bad_input.hpp"
#include "metis.hpp"

namespace runnel::command {

void require_metis() {
  throw BadInput(
      "--method metis: this build has no METIS; install it (libmetis-dev) and build again, or pass "
      "the output of gpmetis as --colors");
}

std::vector<std::int32_t> color_with_metis(const Problem& /*problem*/, Index /*pieces*/) {
  require_metis();
  return {};
}

}  // namespace runnel::command
