#pragma once

#include <memory>

#include "mpi/channel.hpp"

namespace runnel::detail {

/// The channel of one communicator's all-reduces.
std::shared_ptr<Channel> make_reduction_channel(CommunicatorState& ranks);

}  // namespace runnel::detail
