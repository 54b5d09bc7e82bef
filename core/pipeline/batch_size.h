#pragma once

#include "core/format/model/model.h"

namespace bitpress {

/// Makes the first axis of every input `batch_size`, and writes the shapes that follow from it into
/// the tensors. Refuses an input whose first axis is fixed at another size.
void fix_batch_size(Model& model, int32_t batch_size);

}  // namespace bitpress
