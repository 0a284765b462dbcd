#include "backend/cuda/call_table.hpp"

#include <cupti.h>

#include <algorithm>

namespace runnel::detail {
namespace {

using Kind = DriverCall::Kind;

template <class Arguments>
void read_handles(const void* erased, DriverCall& call) {
  const auto& arguments = *static_cast<const Arguments*>(erased);
  if constexpr (requires { arguments.hStream; }) call.stream = arguments.hStream;
  if constexpr (requires { arguments.stream; }) call.stream = arguments.stream;
  if constexpr (requires { arguments.hEvent; }) call.event = arguments.hEvent;
  if constexpr (requires { arguments.config; }) {
    if (arguments.config != nullptr) call.stream = arguments.config->hStream;
  }
}

// Of the copies without a stream, only those to the host are sure to have ended on return.

void read_copy_to_host(const void* /*erased*/, DriverCall& call) { call.waits = true; }

template <class Arguments>
void read_any_copy(const void* erased, DriverCall& call) {
  const auto& arguments = *static_cast<const Arguments*>(erased);
  CUdeviceptr target = 0;
  if constexpr (requires { arguments.dst; }) {
    target = arguments.dst;
  } else if (arguments.pCopy == nullptr ||
             arguments.pCopy->dstMemoryType != CU_MEMORYTYPE_UNIFIED) {
    call.waits = arguments.pCopy != nullptr && arguments.pCopy->dstMemoryType == CU_MEMORYTYPE_HOST;
    return;
  } else {
    target = arguments.pCopy->dstDevice;
  }
  MemoryType type = MemoryType::pageable;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  gpu_calls().memory_type(reinterpret_cast<const void*>(target), &type);
  call.waits = type != MemoryType::device;
}

struct KnownCall {
  std::string_view function;
  CallShape shape;
};

// clang-format off
#define RUNNEL_CALL(kind, name) KnownCall{#name, {Kind::kind, &read_handles<name##_params>}}
#define RUNNEL_LAUNCH(name) KnownCall{#name, {Kind::work, &read_handles<name##_params>, true}}
#define RUNNEL_COPY(name) KnownCall{#name, {Kind::work, &read_any_copy<name##_params>}}

constexpr KnownCall known_functions[] = {
    RUNNEL_LAUNCH(cuLaunchKernel), RUNNEL_LAUNCH(cuLaunchKernelEx),
    RUNNEL_LAUNCH(cuLaunchCooperativeKernel),
    RUNNEL_CALL(work, cuGraphLaunch), RUNNEL_CALL(work, cuLaunchHostFunc),
    RUNNEL_CALL(work, cuStreamAddCallback),
    RUNNEL_CALL(work, cuMemcpyAsync), RUNNEL_CALL(work, cuMemcpyPeerAsync),
    RUNNEL_CALL(work, cuMemcpyHtoDAsync_v2), RUNNEL_CALL(work, cuMemcpyDtoHAsync_v2),
    RUNNEL_CALL(work, cuMemcpyDtoDAsync_v2), RUNNEL_CALL(work, cuMemcpyHtoAAsync_v2),
    RUNNEL_CALL(work, cuMemcpyAtoHAsync_v2), RUNNEL_CALL(work, cuMemcpy2DAsync_v2),
    RUNNEL_CALL(work, cuMemcpy3DAsync_v2),
    RUNNEL_CALL(work, cuMemsetD8Async), RUNNEL_CALL(work, cuMemsetD16Async),
    RUNNEL_CALL(work, cuMemsetD32Async), RUNNEL_CALL(work, cuMemsetD2D8Async),
    RUNNEL_CALL(work, cuMemsetD2D16Async), RUNNEL_CALL(work, cuMemsetD2D32Async),
    RUNNEL_CALL(work, cuStreamWriteValue32_v2), RUNNEL_CALL(work, cuStreamWriteValue64_v2),
    RUNNEL_CALL(work, cuStreamBatchMemOp_v2),

    // These use the default stream.
    RUNNEL_COPY(cuMemcpy), RUNNEL_COPY(cuMemcpy2D_v2), RUNNEL_COPY(cuMemcpy2DUnaligned_v2),
    RUNNEL_COPY(cuMemcpy3D_v2),
    {"cuMemcpyDtoH_v2", {Kind::work, &read_copy_to_host}},
    {"cuMemcpyAtoH_v2", {Kind::work, &read_copy_to_host}},
    {"cuMemcpyHtoD_v2", {Kind::work}}, {"cuMemcpyDtoD_v2", {Kind::work}},
    {"cuMemcpyHtoA_v2", {Kind::work}}, {"cuMemcpyDtoA_v2", {Kind::work}},
    {"cuMemcpyAtoD_v2", {Kind::work}}, {"cuMemcpyAtoA_v2", {Kind::work}},
    {"cuMemsetD8_v2", {Kind::work}}, {"cuMemsetD16_v2", {Kind::work}},
    {"cuMemsetD32_v2", {Kind::work}}, {"cuMemsetD2D8_v2", {Kind::work}},
    {"cuMemsetD2D16_v2", {Kind::work}}, {"cuMemsetD2D32_v2", {Kind::work}},

    RUNNEL_CALL(bookkeeping, cuMemAllocAsync), RUNNEL_CALL(bookkeeping, cuMemAllocFromPoolAsync),
    RUNNEL_CALL(bookkeeping, cuMemFreeAsync), RUNNEL_CALL(bookkeeping, cuMemPrefetchAsync),
#if CUDA_VERSION >= 12020
    RUNNEL_CALL(bookkeeping, cuMemPrefetchAsync_v2),
#endif
    RUNNEL_CALL(bookkeeping, cuGraphUpload), RUNNEL_CALL(bookkeeping, cuStreamWaitValue32_v2),
    RUNNEL_CALL(bookkeeping, cuStreamWaitValue64_v2),

    RUNNEL_CALL(destroy, cuStreamDestroy_v2),
    RUNNEL_CALL(record, cuEventRecord), RUNNEL_CALL(record, cuEventRecordWithFlags),
    RUNNEL_CALL(wait, cuStreamWaitEvent),
    RUNNEL_CALL(stream_ended, cuStreamSynchronize), RUNNEL_CALL(stream_ended, cuStreamQuery),
    RUNNEL_CALL(event_ended, cuEventSynchronize), RUNNEL_CALL(event_ended, cuEventQuery),
    {"cuCtxSynchronize", {Kind::all_ended}}, {"cuCtxSynchronize_v2", {Kind::all_ended}},
};

/// The beginnings of the names of functions that give no stream anything.
constexpr std::string_view harmless_families[] = {
    "cuInit", "cuDriverGet", "cuGet", "cuDevice", "cuOccupancy", "cuPointer", "cuProfiler",
    "cuCtxGet", "cuCtxSet", "cuCtxPush", "cuCtxPop", "cuCtxEnablePeer", "cuThreadExchange",
    "cuModule", "cuLibrary", "cuLink", "cuKernel", "cuFunc", "cuTensorMap", "cuUserObject",
    "cuTexObject", "cuSurfObject", "cuArray", "cuMipmappedArray", "cuIpc", "cuLogs",
    "cuEventCreate", "cuEventDestroy", "cuEventElapsedTime",
    "cuStreamCreate", "cuStreamGet", "cuStreamSetAttribute", "cuStreamCopyAttributes",
    "cuStreamIsCapturing", "cuStreamBeginCapture", "cuStreamEndCapture", "cuStreamUpdateCapture",
    "cuMemAlloc", "cuMemFree", "cuMemGet", "cuMemHost", "cuMemPool", "cuMemAdvise", "cuMemRange",
    "cuMemAddress", "cuMemCreate", "cuMemRelease", "cuMemMap", "cuMemUnmap", "cuMemSetAccess",
    "cuGraphCreate", "cuGraphDestroy", "cuGraphClone", "cuGraphAdd", "cuGraphGet", "cuGraphRemove",
    "cuGraphInstantiate", "cuGraphExec", "cuGraphNode", "cuGraphKernelNode", "cuGraphMem",
    "cuGraphHostNode", "cuGraphEvent", "cuGraphChild", "cuGraphRetain", "cuGraphRelease",
};
// clang-format on

bool is_harmless(std::string_view function) {
  if (function.find("Async") != std::string_view::npos) return false;
  return std::ranges::any_of(harmless_families,
                             [&](std::string_view family) { return function.starts_with(family); });
}

}  // namespace

CallShape shape_of(std::string_view function) {
  // Both forms of a function take the same arguments.
  const bool per_thread = function.ends_with("_ptsz") || function.ends_with("_ptds");
  if (per_thread) function.remove_suffix(5);
  const KnownCall* known = std::ranges::find(known_functions, function, &KnownCall::function);
  if (known == std::end(known_functions)) {
    return {is_harmless(function) ? Kind::harmless : Kind::unknown};
  }
  CallShape shape = known->shape;
  shape.per_thread = per_thread;
  return shape;
}

}  // namespace runnel::detail
