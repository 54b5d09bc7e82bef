#pragma once

#include <tuple>

#include "core/base/cached.h"
#include "core/format/model/model.h"

namespace bitpress {
namespace kernels {
class Convolver;
}

/// The constants of one model, as loaded and as packed. The interpreters that run it on several
/// threads share these, and so hold one copy between them.
struct SharedConstants {
  CachedByKey<BufferIndex, const Memory> buffers;

  /// By the op, the position of its weights, and the shapes of its input and its output.
  CachedByKey<std::tuple<OpRef, int, Shape, Shape>, kernels::Convolver> convolvers;
};

}  // namespace bitpress
