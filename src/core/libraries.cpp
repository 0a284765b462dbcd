#include "core/libraries.hpp"

#include <dlfcn.h>
#include <link.h>

namespace runnel::detail {

void make_resident_slowly(bool& is_resident) {
  Dl_info info{};
  link_map* library = nullptr;
  const bool is_known =
      dladdr1(&is_resident, &info, reinterpret_cast<void**>(&library), RTLD_DL_LINKMAP) != 0;
  // The program itself has no name.
  if (is_known && *library->l_name != '\0') {
    dlopen(library->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
  std::atomic_ref(is_resident).store(true, std::memory_order_release);
}

}  // namespace runnel::detail
