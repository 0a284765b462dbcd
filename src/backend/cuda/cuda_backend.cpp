#include "backend/cuda/cuda_graph.hpp"
#include "backend/cuda/driver_calls.hpp"
#include "backend/cuda/event_stopwatch.hpp"
#include "backend/cuda/platform.hpp"
#include "core/errors.hpp"

namespace runnel::detail {
namespace {

class CudaSideStream final : public SideStream {
 public:
  explicit CudaSideStream(Context& context)
      : context_(context), native_(context.make_stream(Priority::normal)) {}

  [[nodiscard]] NativeStream native() const override { return native_; }

  void synchronize() override {
    const Context::RelaxedScope scope(context_);
    context_.check(context_.api.cuStreamSynchronize(native_), "waiting for a stream");
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    const Context::RelaxedScope scope(context_);
    if (bytes > 0) {
      context_.check(
          context_.api.cuMemcpyAsync(device_address(to), device_address(from), bytes, native_),
          "copying");
    }
    synchronize();
  }

  void run(const std::function<void()>& work) override {
    const Context::RelaxedScope scope(context_);
    context_.refuse_if_reset();
    work();
  }

 private:
  Context& context_;
  CUstream native_;
};

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(Device device)
      : Backend({.mpi_support_query = "MPIX_Query_cuda_support"}, device.memory_bytes()),
        context_(device, counters()) {}

  std::unique_ptr<Stream> make_stream(Timeline& timeline, StreamOptions options) override {
    return std::make_unique<CudaStream>(context_, poller_, timeline, options);
  }

  bool adopt(Stream& stream, NativeStream native) override {
    const Context::Scope scope(context_);
    CUcontext owner = nullptr;
    const CUresult result = api_.cuStreamGetCtx(native, &owner);
    if (result != CUDA_ERROR_INVALID_HANDLE) context_.check(result, "Queue::borrow");
    if (result != CUDA_SUCCESS || owner != context_.handle()) {
      throw_error(ErrorCode::invalid_argument,
                  "Queue::borrow: the stream does not belong to the primary context of {}; "
                  "give the device on which it was created",
                  context_.device().id());
    }
    static_cast<CudaStream&>(stream).adopt(native);
    return native == CU_STREAM_PER_THREAD;
  }

  void check_borrowed(NativeStream native) override {
    const Context::Scope scope(context_);
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    const CUresult result = api_.cuStreamIsCapturing(native, &status);
    if (status != CU_STREAM_CAPTURE_STATUS_NONE || result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) {
      throw_error(ErrorCode::unsupported,
                  "a borrowed stream cannot take work while it is being captured into a graph; end "
                  "the capture first, or use a Replay");
    }
  }

  std::unique_ptr<Graph> make_graph(std::span<const GraphNode> nodes) override {
    return std::make_unique<CudaGraph>(context_, nodes);
  }

  [[nodiscard]] bool graphs_leak() const override { return has_used_leaking_cupti; }

  std::unique_ptr<SideStream> make_side_stream() override {
    return std::make_unique<CudaSideStream>(context_);
  }

  TaskPlan plan_task(Completion asked) override { return plan_cuda_task(asked); }
  [[nodiscard]] std::size_t most_shared_bytes() const override {
    return context_.most_shared_bytes();
  }
  Stopwatch* stopwatch() override { return &stopwatch_; }
  void suspect(const std::string& operation) override { context_.suspect(operation); }

  bool was_reset() override { return context_.was_reset(); }

  void* allocate(std::size_t bytes) override {
    const Context::RelaxedScope scope(context_);
    CUdeviceptr address = 0;
    const CUresult result = api_.cuMemAlloc(&address, bytes);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
    context_.check(result, "allocating memory");
    return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  }

  void free(void* memory, std::size_t /*bytes*/) noexcept override {
    const Context::RelaxedScope scope(context_);
    api_.cuMemFree(device_address(memory));
  }

  std::size_t free_bytes() override {
    const Context::RelaxedScope scope(context_);
    std::size_t free = 0;
    std::size_t total = 0;
    context_.check(api_.cuMemGetInfo(&free, &total), "querying free memory");
    return free;
  }

  void pin(void* memory, std::size_t bytes) override {
    const Context::RelaxedScope scope(context_);
    constexpr unsigned flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
    context_.check(api_.cuMemHostRegister(memory, bytes, flags),
                   fmt::format("page-locking {} bytes", bytes).c_str());
  }

  void unpin(void* memory) noexcept override {
    const Context::RelaxedScope scope(context_);
    api_.cuMemHostUnregister(memory);
  }

  bool copy_may_block(const void* address) override {
    return api_.memory_type(device_address(address)) == 0;
  }
  void check_lent(const void* address) override {
    CUresult result = CUDA_SUCCESS;
    if (api_.memory_type(device_address(address), &result) != 0) return;
    context_.check(result, "looking up borrowed memory");
    throw_error(ErrorCode::invalid_argument,
                "borrow: {} is pageable memory, not memory of {}; borrow it on the host", address,
                context_.device().id());
  }
  bool holds(const void* address) override {
    return api_.memory_type(device_address(address)) == CU_MEMORYTYPE_DEVICE;
  }

  bool can_address_pinned() override {
    return has(CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM);
  }
  bool has_managed_memory() override { return has(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS); }

  void* allocate_managed(std::size_t bytes) override {
    const Context::RelaxedScope scope(context_);
    CUdeviceptr address = 0;
    const CUresult result = api_.cuMemAllocManaged(&address, bytes, CU_MEM_ATTACH_GLOBAL);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
    context_.check(result, "allocating managed memory");
    return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  }

  void migrate(NativeStream stream, const void* memory, std::size_t bytes) override {
    const Context::RelaxedScope scope(context_);
    context_.check(api_.cuMemPrefetchAsync(device_address(memory), bytes, handle(), stream),
                   "prefetching managed memory");
  }

 private:
  CUdevice handle() {
    CUdevice device = 0;
    context_.check(api_.cuDeviceGet(&device, context_.device().ordinal()), "finding the device");
    return device;
  }

  bool has(CUdevice_attribute attribute) {
    int value = 0;
    api_.cuDeviceGetAttribute(&value, attribute, handle());
    return value != 0;
  }

  Context context_;
  const Driver& api_ = context_.api;
  Poller poller_;
  EventStopwatch stopwatch_{context_};
};

}  // namespace

std::unique_ptr<Backend> make_cuda_backend(Device device) {
  return std::make_unique<CudaBackend>(device);
}

}  // namespace runnel::detail
