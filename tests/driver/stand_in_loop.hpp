// Loops whose kernels the stand-ins for CUDA and HIP can run, made without a GPU's compiler.
#pragma once

#include <atomic>
#include <cstring>
#include <runnel/queue.hpp>

#include "stand_in_kernel.hpp"

namespace stand_in {
struct Compiler;
}

template <class Payload>
struct runnel::detail::Erased<Payload, stand_in::Compiler> {
  static std::function<void()> bind(void** arguments) {
    // A driver copies bytes, and so holds none of the body's arrays.
    struct alignas(Payload) Bytes {
      std::byte all[sizeof(Payload)];
    } payload;
    std::memcpy(&payload, arguments[0], sizeof payload);
    return [header = *static_cast<KernelHeader*>(arguments[1]), payload] {
      if (header.progress != nullptr) std::atomic_ref(*header.progress) = header.predecessor;
      if (header.copied_bytes == 0) return Payload::run_range(&payload, 0, header.count);
      std::memcpy(header.result, header.scratch, header.copied_bytes);
      auto* const word = reinterpret_cast<std::uint64_t*>(const_cast<std::byte*>(header.condition));
      std::atomic_ref(*word).store(header.count);
    };
  }

  static const BodyType& type() {
    static void* cache = nullptr;
    static const BodyType described = [] {
      BodyType made = Erased<Payload, void>::describe();
      made.find_kernel = [](const KernelCode& /*code*/, void** function) {
        *function = reinterpret_cast<void*>(stand_in::Kernel{bind});
        return 0;
      };
      made.list_arguments = [](void* payload, void** arguments) {
        *arguments = payload;
        return arguments + 1;
      };
      made.cache = &cache;
      return made;
    }();
    return described;
  }
};

namespace stand_in {

template <class Body>
runnel::Event parallel_for(const runnel::Queue& queue, runnel::Index count, const Body& body,
                           const runnel::LaunchOptions& options = {}) {
  return queue.parallel_for<Body, Compiler>(count, body, options);
}

}  // namespace stand_in
