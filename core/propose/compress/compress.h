#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "core/base/progress.h"
#include "core/format/lut/stored.h"
#include "core/graph/firmware/footprint.h"
#include "core/validate/check.h"

namespace bitpress {

/// One entry of a spec.
struct TensorRequest {
  TensorRef tensor;
  int index_bits = 0;
  /// The tables it asks for, if it says: along an axis, or -1 for a single one.
  std::optional<int> table_axis;
};

struct CompressOptions {
  /// Chooses tensors automatically, with indices of at most this width. Without it, `spec` does.
  std::optional<int> index_bits;
  std::vector<TensorRequest> spec;
  LutForm form = LutForm::DecodeOp;
  /// For an Ethos-U, the clustered weights are stored plainly, and Vela compresses them.
  Runtime runtime = Runtime::Micro;
  bool lossless_only = false;
  bool allow_degraded = false;
  Thresholds thresholds;
  std::optional<bool> keep_state;
};

struct CompressedTensorReport {
  TensorRef tensor;  ///< In the model given.
  std::string name;
  int index_bits = 0;
  size_t tables = 0;
  uint64_t original_bytes = 0;
  uint64_t bytes = 0;
  std::optional<double> snr_db;  ///< Of its values; nothing when they are all kept.
};

struct SkippedTensor {
  TensorRef tensor;
  std::string name;
  std::string reason;
};

struct Compression {
  Model model;
  LutForm form = LutForm::DecodeOp;
  std::vector<CompressedTensorReport> tensors;
  std::vector<SkippedTensor> skipped;
  std::optional<Footprint> footprint;
  std::optional<Validation> validation;
  Verdict verdict;
  std::vector<Warning> warnings;
  /// Why the model must not be handed out, as the message of an ErrorKind::Degraded.
  std::optional<std::string> refusal;

  bool is_lossless() const;
};

struct CompressSamples {
  std::span<const Sample> fitting;  ///< Where values must change, these say how.
  std::span<const Sample> checking;
  Grounds grounds{Basis::HeldOut};  ///< Of the latter.
};

/// Stores constants as look-up tables. Fails for a result that is unchanged.
Compression compress(const Model& model, const CompressOptions& options,
                     const CompressSamples& samples, const Progress& progress);

/// From the API's options, and to `CompressionReport` of wasm/src/types/compression.ts.
void from_json(const Json& json, CompressOptions& options);
Json report_json(const Compression& compression, uint64_t original_bytes);

}  // namespace bitpress
