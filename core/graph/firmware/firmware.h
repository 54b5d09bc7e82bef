#pragma once

// What firmware needs to know of a model. wasm/src/micro turns it into source files.

#include <string>
#include <string_view>
#include <vector>

#include "core/base/json_fwd.h"
#include "core/graph/firmware/arena.h"
#include "core/rules/target/target.h"

namespace bitpress {

struct FirmwareOptions {
  /// An Ethos-U insists on a model that Vela compiled, which is also recognized without it.
  Runtime runtime = Runtime::Micro;
  bool strip = false;
  bool force = false;  ///< Goes on although TFLite Micro's stock kernels cannot run the model.
};

struct FirmwareOp {
  std::string name;
  std::string_view resolver_method;  ///< Empty when TFLite Micro has no such op.
};

struct Firmware {
  Model model;
  ArenaEstimate arena;
  std::vector<FirmwareOp> ops;  ///< Each once, by name.
  std::vector<Tensor> inputs;   ///< With their names, even if `model` was stripped.
  std::vector<Tensor> outputs;
  size_t resource_variables = 0;         ///< The interpreter must be given room for them.
  bool needs_compression_build = false;  ///< Only a USE_TFLM_COMPRESSION build reads its weights.
};

Firmware prepare_firmware(Model model, const FirmwareOptions& options);

/// All but the model.
void to_json(Json& json, const Firmware& firmware);

}  // namespace bitpress
