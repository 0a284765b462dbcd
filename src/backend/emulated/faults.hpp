// Makes the emulated devices fail on purpose, so that tests can reach every path of recovery.
#pragma once

namespace runnel::detail {

enum class Fault {
  one_allocation,  ///< The device seems full, once.
  allocations,     ///< It stays full.
  call,            ///< A call that would go to the CUDA driver on a GPU is refused, once.
};

/// The n-th allocation or call from now on fails, counting from 1 over all emulated devices.
void plan_fault(Fault fault, int n);
bool fault_has_struck();

// For the emulated backend.

bool allocation_is_to_fail();
/// Throws if this call is to fail.
void count_call(const char* doing);

/// While this lives, the thread's calls are part of one that has been counted.
class WithinCall {
 public:
  WithinCall();
  WithinCall(const WithinCall&) = delete;
  WithinCall& operator=(const WithinCall&) = delete;
  ~WithinCall();
};

}  // namespace runnel::detail
