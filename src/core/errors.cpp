#include "runnel/error.hpp"

namespace runnel {

Error::Error(ErrorCode code, const std::string& message)
    : std::runtime_error(message), code_(code) {}

}  // namespace runnel
