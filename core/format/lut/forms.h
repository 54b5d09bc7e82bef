#pragma once

// Each form's reader and writer, behind stored.h.

#include "core/base/error.h"
#include "core/format/lut/stored.h"
#include "core/format/model/short_names.h"

namespace bitpress {

std::vector<CompressedTensor> read_decode_ops(const Model& model);
void write_decode_ops(Model& model, const LutsByTensor& luts);

std::vector<CompressedTensor> read_lut_metadata(const Model& model);
void write_lut_metadata(Model& model, const LutsByTensor& luts);

/// Runs `work`, and puts the tensor before the clause of any Error from it.
template <class Work>
auto naming_tensor(const Model& model, TensorRef ref, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    fail(error.kind(), "Compressed tensor ", ref.tensor, " ", quoted_name(model[ref].name),
         " cannot be read: ", error.what());
  }
}

}  // namespace bitpress
