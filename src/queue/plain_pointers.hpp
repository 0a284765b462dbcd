// Finding the bodies that reach memory other than through views. The program can watch such memory
// without Runnel, so their kernels must not be held back.
#pragma once

#include "array/capture.hpp"
#include "runnel/queue.hpp"

namespace runnel::detail {

/// `payload` is a copy of the body that was made in zeroed memory, and `views` has its views. When
/// in doubt this gives true. It may copy the body, the first time that it sees the body's type.
bool may_have_plain_pointer(const ErasedBody& erased, const void* payload,
                            const Capture::Views& views, Backend& backend);

}  // namespace runnel::detail
