// GNU's runtime binds the main thread as it is loaded, which may be before any of Runnel's code
// runs, and LLVM's and Intel's bind it at their first use. So the runtimes are asked what they saw.
#include "core/openmp_binding.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <sstream>
#include <string>
#include <string_view>
#include <system_error>
#include <thread>
#include <vector>

namespace runnel::detail {
namespace {

/// Restores this thread's mask when it ends.
class MaskKeeper {
 public:
  MaskKeeper() : known_(sched_getaffinity(0, sizeof saved_, &saved_) == 0) {}
  MaskKeeper(const MaskKeeper&) = delete;
  MaskKeeper& operator=(const MaskKeeper&) = delete;
  ~MaskKeeper() {
    if (known_) sched_setaffinity(0, sizeof saved_, &saved_);
  }

 private:
  cpu_set_t saved_{};
  const bool known_;
};

cpu_set_t mask_of_this_thread() {
  cpu_set_t mask{};
  sched_getaffinity(0, sizeof mask, &mask);
  return mask;
}

/// Reads a list such as "0-3,8".
cpu_set_t parse_cpu_list(const std::string& list) {
  cpu_set_t cpus{};
  std::istringstream text(list);
  for (int first = 0; text >> first; text.ignore()) {
    int last = first;
    if (text.peek() == '-') text.ignore() >> last;
    for (int cpu = first; cpu <= last && cpu < CPU_SETSIZE; ++cpu) CPU_SET(cpu, &cpus);
  }
  return cpus;
}

bool binding_is_requested() {
  constexpr std::array names{"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"};
  return std::ranges::any_of(names, [](const char* name) {
    return std::getenv(name) != nullptr;  // NOLINT(concurrency-mt-unsafe)
  });
}

/// The paths of the loaded runtimes. A search by symbol would miss those that were loaded with
/// RTLD_LOCAL, and Python's packages add a suffix to the name.
std::vector<std::string> openmp_libraries() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* found) {
        const std::string_view path = library->dlpi_name;
        const std::string_view name = path.substr(path.rfind('/') + 1);
        for (const char* start :
             {"libgomp", "libomp.", "libomp-", "libomp5", "libiomp", "libnvomp"}) {
          if (name.starts_with(start)) static_cast<decltype(paths)*>(found)->emplace_back(path);
        }
        return 0;
      },
      &paths);
  return paths;
}

class OpenMpRuntime {
 public:
  explicit OpenMpRuntime(const std::string& path)
      : library_(dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD), dlclose) {}

  /// The mask that it started with if `main_thread` is one of its places, and otherwise that mask.
  [[nodiscard]] cpu_set_t undo_binding(const cpu_set_t& main_thread) const {
    if (!count_places_ || !count_cpus_in_ || !list_cpus_in_ || !count_cpus_) return main_thread;
    const MaskKeeper keeper;
    if (!may_be_asked()) return main_thread;
    sched_setaffinity(0, sizeof main_thread, &main_thread);  // It may start, and read this mask.

    cpu_set_t all_places{};
    bool is_bound = false;
    for (int index = 0, places = count_places_(); index < places; ++index) {
      const cpu_set_t cpus = place(index);
      is_bound |= CPU_EQUAL(&cpus, &main_thread);
      CPU_OR(&all_places, &all_places, &cpus);
    }
    if (!is_bound) return main_thread;
    if (unbind_this_thread_ != nullptr && unbind_this_thread_() == 0) return mask_of_this_thread();
    // The places are a last resort. They may omit some of the first mask, and those from
    // GOMP_CPU_AFFINITY may lie outside it.
    for (const cpu_set_t& guess : {mask_of_unplaced_thread(), all_places}) {
      if (CPU_COUNT(&guess) > 0 && CPU_COUNT(&guess) <= count_cpus_()) return guess;
    }
    return main_thread;
  }

 private:
  template <class Function>
  Function* find(const char* name) const {
    return library_ ? reinterpret_cast<Function*>(dlsym(library_.get(), name)) : nullptr;
  }

  /// A question would start LLVM's or Intel's runtime, before the program may have configured it.
  /// unbind_this_thread_ does not, and succeeds only on a thread that has used that runtime.
  [[nodiscard]] bool may_be_asked() const {
    if (unbind_this_thread_ == nullptr || unbind_this_thread_() == 0) return true;
    return gettid() != getpid() && binding_is_requested();
  }

  /// For a thread that has no place, GNU's runtime reports the mask that it found when it was
  /// loaded. Empty if the runtime is too old to say.
  [[nodiscard]] cpu_set_t mask_of_unplaced_thread() const {
    if (describe_thread_ == nullptr) return {};
    std::string list(std::size_t{5} * CPU_SETSIZE, '\0');
    try {
      std::thread([&] { describe_thread_(list.data(), list.size(), "%A"); }).join();
    } catch (const std::system_error&) {
      return {};  // Starting the workers will fail too, with a message that gives the remedy.
    }
    return parse_cpu_list(list);
  }

  [[nodiscard]] cpu_set_t place(int index) const {
    std::vector<int> ids(std::max(count_cpus_in_(index), 0));
    list_cpus_in_(index, ids.data());
    cpu_set_t cpus{};
    for (const int id : ids) CPU_SET(id, &cpus);
    return cpus;
  }

  const std::unique_ptr<void, int (*)(void*)> library_;
  int (*const count_places_)() = find<int()>("omp_get_num_places");
  int (*const count_cpus_in_)(int) = find<int(int)>("omp_get_place_num_procs");
  void (*const list_cpus_in_)(int, int*) = find<void(int, int*)>("omp_get_place_proc_ids");
  int (*const count_cpus_)() = find<int()>("omp_get_num_procs");
  using Describe = std::size_t(char* text, std::size_t room, const char* format);
  Describe* const describe_thread_ = find<Describe>("omp_capture_affinity");
  // Only LLVM's and Intel's have it.
  int (*const unbind_this_thread_)() = find<int()>("kmp_set_thread_affinity_mask_initial");
};

}  // namespace

cpu_set_t mask_before_openmp(cpu_set_t main_thread) {
  const std::vector<std::string> libraries = openmp_libraries();
  // One runtime may have started with the mask that another had narrowed, in any order.
  for (std::size_t round = 0; round < libraries.size(); ++round) {
    for (const std::string& path : libraries) {
      main_thread = OpenMpRuntime(path).undo_binding(main_thread);
    }
  }
  return main_thread;
}

}  // namespace runnel::detail
