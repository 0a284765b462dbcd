#include "backend/gpu/driver_calls.hpp"
#include "backend/gpu/event_stopwatch.hpp"
#include "backend/gpu/gpu_graph.hpp"
#include "backend/gpu/platform.hpp"
#include "core/errors.hpp"

namespace runnel::detail {
namespace {

class GpuSideStream final : public SideStream {
 public:
  explicit GpuSideStream(Context& context)
      : context_(context), native_(context.make_stream(Priority::normal)) {}

  [[nodiscard]] NativeStream native() const override { return native_; }

  void synchronize() override {
    const Context::RelaxedScope scope(context_);
    context_.check(context_.api.synchronize_stream(native_), "waiting for a stream");
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    const Context::RelaxedScope scope(context_);
    if (bytes > 0) context_.check(context_.api.copy(to, from, bytes, native_), "copying");
    synchronize();
  }

  void run(const std::function<void()>& work) override {
    const Context::RelaxedScope scope(context_);
    context_.refuse_if_reset();
    work();
  }

 private:
  Context& context_;
  NativeStream native_;
};

class GpuBackend final : public Backend {
 public:
  explicit GpuBackend(Device device)
      : Backend({.allocates_pinned = vendor::allocates_pinned,
                 .mpi_support_queries = gpu_calls().mpi_support_queries},
                device.memory_bytes()),
        context_(device, counters()) {}

  std::unique_ptr<Stream> make_stream(Timeline& timeline, StreamOptions options) override {
    return std::make_unique<GpuStream>(context_, poller_, timeline, options);
  }

  bool adopt(Stream& stream, NativeStream native) override {
    const Context::Scope scope(context_);
    bool is_owned = false;
    context_.check(api_.owns_stream(context_.native(), native, &is_owned), "Queue::borrow");
    if (!is_owned) {
      throw_error(ErrorCode::invalid_argument,
                  "Queue::borrow: the stream does not belong to the primary context of {}; "
                  "give the device on which it was created",
                  context_.device().id());
    }
    static_cast<GpuStream&>(stream).adopt(native);
    return native == api_.per_thread_stream;
  }

  void check_borrowed(NativeStream native) override {
    const Context::Scope scope(context_);
    Capturing capturing = Capturing::no;
    api_.query_capture(native, &capturing);
    if (capturing != Capturing::no) {
      throw_error(ErrorCode::unsupported,
                  "a borrowed stream cannot take work while it is being captured into a graph; end "
                  "the capture first, or use a Replay");
    }
  }

  std::unique_ptr<Graph> make_graph(std::span<const GraphNode> nodes) override {
    return std::make_unique<GpuGraph>(context_, nodes);
  }

  [[nodiscard]] bool graphs_leak() const override { return has_used_leaking_cupti; }

  std::unique_ptr<SideStream> make_side_stream() override {
    return std::make_unique<GpuSideStream>(context_);
  }

  TaskPlan plan_task(Completion asked) override { return plan_gpu_task(asked); }
  [[nodiscard]] std::size_t most_shared_bytes() const override {
    return context_.limits().most_shared_bytes;
  }
  Stopwatch* stopwatch() override { return &stopwatch_; }
  void suspect(const std::string& operation) override { context_.suspect(operation); }

  bool was_reset() override { return context_.was_reset(); }

  void* allocate(std::size_t bytes) override {
    return allocate_by(api_.allocate, bytes, "allocating memory");
  }

  void free(void* memory, std::size_t /*bytes*/) noexcept override {
    const Context::RelaxedScope scope(context_);
    api_.free(memory);
  }

  std::size_t free_bytes() override {
    const Context::RelaxedScope scope(context_);
    std::size_t free = 0;
    context_.check(api_.free_bytes(&free), "querying free memory");
    return free;
  }

  void pin(void* memory, std::size_t bytes) override {
    const Context::RelaxedScope scope(context_);
    context_.check(api_.register_memory(memory, bytes),
                   fmt::format("page-locking {} bytes", bytes).c_str());
  }

  void unpin(void* memory) noexcept override {
    const Context::RelaxedScope scope(context_);
    api_.unregister_memory(memory);
  }

  void* allocate_pinned(std::size_t bytes) override {
    return allocate_by(api_.allocate_pinned, bytes, "allocating pinned memory");
  }

  void free_pinned(void* memory) noexcept override {
    const Context::RelaxedScope scope(context_);
    api_.free_pinned(memory);
  }

  bool copy_may_block(const void* address) override {
    return type_of(address) == MemoryType::pageable;
  }
  void check_lent(const void* address) override {
    MemoryType type = MemoryType::pageable;
    context_.check(api_.memory_type(address, &type), "looking up borrowed memory");
    if (type != MemoryType::pageable) return;
    throw_error(ErrorCode::invalid_argument,
                "borrow: {} is pageable memory, not memory of {}; borrow it on the host", address,
                context_.device().id());
  }
  bool holds(const void* address) override { return type_of(address) == MemoryType::device; }

  bool can_address_pinned() override { return context_.limits().can_address_registered; }
  bool has_managed_memory() override { return context_.limits().has_managed_memory; }

  void* allocate_managed(std::size_t bytes) override {
    return allocate_by(api_.allocate_managed, bytes, "allocating managed memory");
  }

  void migrate(NativeStream stream, const void* memory, std::size_t bytes) override {
    const Context::RelaxedScope scope(context_);
    context_.check(api_.migrate(memory, bytes, context_.device().ordinal(), stream),
                   "prefetching managed memory");
  }

 private:
  void* allocate_by(const GpuCall<Status(void**, std::size_t)>& call, std::size_t bytes,
                    const char* doing) {
    const Context::RelaxedScope scope(context_);
    void* memory = nullptr;
    const Status status = call(&memory, bytes);
    if (status == Status::out_of_memory) return nullptr;
    context_.check(status, doing);
    return memory;
  }

  /// Pageable if the driver will not say.
  MemoryType type_of(const void* address) const {
    MemoryType type = MemoryType::pageable;
    api_.memory_type(address, &type);
    return type;
  }

  Context context_;
  const GpuCalls& api_ = context_.api;
  Poller poller_;
  EventStopwatch stopwatch_{context_};
};

}  // namespace

std::unique_ptr<Backend> make_gpu_backend(Device device) {
  return std::make_unique<GpuBackend>(device);
}

}  // namespace runnel::detail
