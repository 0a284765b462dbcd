// The test program's own operator new keeps these counts. Runnel allocates through it, but for the
// buffers that it lends to CUPTI. CUPTI itself calls malloc.
#pragma once

#include <cstddef>
#include <cstdint>

#ifdef TEST_SANITIZES_THREAD
inline constexpr bool new_is_counted = false;  // clang's ThreadSanitizer forbids replacing it.
#else
inline constexpr bool new_is_counted = true;
#endif

/// By this thread.
long calls_to_new();
/// What all threads have taken and not given back.
std::size_t bytes_from_new();
/// From now on, this thread's larger requests throw.
void limit_new(std::size_t bytes = SIZE_MAX);
