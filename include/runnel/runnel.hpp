// All of Runnel, apart from runnel/algorithms.hpp, which is slow to compile under nvcc.
#pragma once

#include "runnel/array.hpp"
#include "runnel/atomic.hpp"
#include "runnel/device.hpp"
#include "runnel/error.hpp"
#include "runnel/event.hpp"
#include "runnel/future.hpp"
#include "runnel/geometry.hpp"
#include "runnel/index_space.hpp"
#include "runnel/partition.hpp"
#include "runnel/plugin.hpp"
#include "runnel/queue.hpp"
#include "runnel/reducers.hpp"
#include "runnel/replay.hpp"
#include "runnel/version.hpp"
