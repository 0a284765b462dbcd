// A Kokkos Tools connector that prints each call, and aborts at whatever would break a real one:
// two calls at once, bad nesting, an unknown space or address, or a call after the end.
//
// CONNECTOR_FENCES=none turns global fences off, and `own` then fences at each kernel's end.
// CONNECTOR_USES_MPI makes it need a running MPI as it is finalised.
#include <dlfcn.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string_view>

struct Space {
  char name[64];
};
struct Settings {
  bool requires_global_fencing;
  bool padding[255];
};
struct Actions {
  void (*fence)(std::uint32_t);
  void (*padding[31])();
};

namespace {

std::atomic<bool> in_call = false;
bool is_live = false, in_copy = false;
int regions = 0;
std::uint64_t kernels = 0, open_kernel = 0;
std::map<const void*, std::uint64_t> allocations;
void (*fence)(std::uint32_t) = nullptr;

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "the connector needs %s\n", what);
  std::abort();
}

struct Call {
  Call() { require(!in_call.exchange(true) && is_live, "one call at a time, while it is live"); }
  ~Call() { in_call = false; }
};

std::string_view fences() {
  const char* setting = std::getenv("CONNECTOR_FENCES");
  return setting == nullptr ? "global" : setting;
}

const char* name_of(const Space& space) {
  const std::string_view name = space.name;
  require(name == "Host" || name == "Cuda" || name == "HIP", "a space that Kokkos has");
  return space.name;
}

void require_nothing_open() {
  require(open_kernel == 0 && !in_copy, "the last thing to end first");
}

void begin(const char* kind, const char* name, std::uint32_t device, std::uint64_t* id) {
  const Call call;
  require_nothing_open();
  *id = open_kernel = ++kernels;
  std::fprintf(stderr, "%s %s %x\n", kind, name, device);
}

void end(std::uint64_t id) {
  const Call call;
  require(id == open_kernel && id != 0, "the id that it gave");
  if (fences() == "own") fence(0);
  open_kernel = 0;
  std::fputs("end\n", stderr);
}

}  // namespace

extern "C" {

void kokkosp_init_library(int sequence, std::uint64_t version, std::uint32_t devices, void*) {
  require(!is_live && sequence == 0 && version >= 20210225 && devices == 0, "one proper start");
  is_live = true;
}

void kokkosp_request_tool_settings(std::uint32_t count, Settings* settings) {
  require(count == 1 && settings->requires_global_fencing, "fences to be the default");
  settings->requires_global_fencing = fences() == "global";
}

void kokkosp_provide_tool_programming_interface(std::uint32_t count, Actions actions) {
  require(count == 1, "a fence");
  fence = actions.fence;
}

void kokkosp_finalize_library() {
  const Call call;
  require_nothing_open();
  require(regions == 0, "all regions to end");
  if (std::getenv("CONNECTOR_USES_MPI") != nullptr) {
    const auto ask = reinterpret_cast<int (*)(int*)>(dlsym(RTLD_DEFAULT, "MPI_Finalized"));
    int has_ended = 1;
    require(ask != nullptr && ask(&has_ended) == 0 && has_ended == 0, "MPI to be running");
  }
  is_live = false;
  std::fprintf(stderr, "finalize after %d kernels\n", static_cast<int>(kernels));
}

void kokkosp_begin_parallel_for(const char* name, std::uint32_t device, std::uint64_t* id) {
  begin("for", name, device, id);
}
void kokkosp_begin_parallel_reduce(const char* name, std::uint32_t device, std::uint64_t* id) {
  begin("reduce", name, device, id);
}
void kokkosp_begin_parallel_scan(const char* name, std::uint32_t device, std::uint64_t* id) {
  begin("scan", name, device, id);
}
void kokkosp_end_parallel_scan(std::uint64_t id) { end(id); }
void kokkosp_end_parallel_for(std::uint64_t id) { end(id); }
void kokkosp_end_parallel_reduce(std::uint64_t id) { end(id); }

void kokkosp_push_profile_region(const char* name) {
  const Call call;
  require_nothing_open();
  ++regions;
  std::fprintf(stderr, "push %s\n", name);
}

void kokkosp_pop_profile_region() {
  const Call call;
  require_nothing_open();
  require(regions-- > 0, "a region to end");
  std::fputs("pop\n", stderr);
}

void kokkosp_allocate_data(Space space, const char* label, const void* at, std::uint64_t bytes) {
  const Call call;
  require(at != nullptr && allocations.emplace(at, bytes).second, "an unused address");
  std::fprintf(stderr, "allocate %s %s %d\n", name_of(space), label, static_cast<int>(bytes));
}

void kokkosp_deallocate_data(Space space, const char* label, const void* at, std::uint64_t bytes) {
  const Call call;
  const auto allocation = allocations.extract(at);
  require(allocation && allocation.mapped() == bytes, "the address and size of an allocation");
  std::fprintf(stderr, "free %s %s\n", name_of(space), label);
}

void kokkosp_begin_deep_copy(Space to, const char* target, const void*, Space from,
                             const char* source, const void*, std::uint64_t bytes) {
  const Call call;
  require_nothing_open();
  in_copy = true;
  std::fprintf(stderr, "copy %s %s from %s %s %d\n", name_of(to), target, name_of(from), source,
               static_cast<int>(bytes));
}

void kokkosp_end_deep_copy() {
  const Call call;
  require(in_copy, "a copy to end");
  in_copy = false;
}
}
