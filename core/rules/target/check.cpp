#include "core/rules/target/check.h"

#include "core/base/error.h"
#include "core/format/lut/stored.h"
#include "core/format/model/compiled_code.h"
#include "core/format/model/graph.h"
#include "core/format/model/writer.h"
#include "core/rules/target/op_check.h"

namespace bitpress {
namespace {

constexpr const char* kWholeFile = "the file";

std::optional<Obstacle> micro_tensor_obstacle(const Tensor& tensor) {
  if (tensor.external_buffer != 0) {
    return Obstacle{"external-buffer",
                    "Its bytes are in another file, where TFLite Micro cannot see them.",
                    "Export the model with its weights inside."};
  }
  if (tensor.quantization.blocks) {
    return Obstacle{"blockwise", "TFLite Micro cannot read tensors quantized in blocks.",
                    "Quantize the float model with a static recipe and the micro target."};
  }
  if (tensor.sparsity) {
    return Obstacle{"sparse", "TFLite Micro cannot read sparse tensors.",
                    "Quantize the model, or apply the float32 recipe: both store it dense."};
  }
  if (tensor.type == TensorType::String || tensor.type == TensorType::Variant) {
    return Obstacle{"tensor-type",
                    concat("TFLite Micro has no ", name_of(tensor.type), " tensors."),
                    "Export the model without them."};
  }
  return std::nullopt;
}

class Checker {
 public:
  Checker(const Model& model, const Target& target) : model_(model), target_(target) {}

  std::vector<TargetProblem> run() {
    if (uses_micro(target_.runtime)) {
      check_micro_storage();
      check_table_axes();
    }
    if (target_.runtime != Runtime::Micro &&
        find_metadata(model_, kCompressionMetadataName) != nullptr) {
      add_for_file({"compressed",
                    concat(is_ethos(target_.runtime) ? "Vela" : "LiteRT",
                           " cannot read compressed tensors."),
                    "Decompress the model."});
    }
    if (target_.batch_size) check_batch_size(*target_.batch_size);
    for (const SubgraphIndex subgraph : model_.subgraphs.indices()) check_subgraph(subgraph);
    return std::move(problems_);
  }

 private:
  void add_for_file(Obstacle obstacle) {
    problems_.push_back({.obstacle = std::move(obstacle), .subject = kWholeFile});
  }

  void add(TensorRef ref, Obstacle obstacle) {
    problems_.push_back(
        {.obstacle = std::move(obstacle), .tensor = ref, .subject = describe(model_, ref)});
  }

  void check_subgraph(SubgraphIndex index) {
    const Subgraph& subgraph = model_.subgraphs[index];
    if (uses_micro(target_.runtime)) {
      for (const TensorIndex tensor : subgraph.tensors.indices()) {
        if (auto obstacle = micro_tensor_obstacle(subgraph.tensors[tensor]))
          add({index, tensor}, *obstacle);
      }
    }
    for (const OpIndex op : subgraph.operators.indices()) {
      const OpRef ref{index, op};
      if (auto obstacle = check_op(model_, ref, target_)) {
        problems_.push_back({.obstacle = *obstacle, .op = ref, .subject = describe(model_, ref)});
      }
    }
  }

  void check_micro_storage() {
    if (find_compiled_code(model_)) return;  // Its op is named, and the writer would refuse it.
    if (written_size(model_) > kFlatbufferBytes) {
      add_for_file({"too-large", "TFLite Micro reads no model past 2 GB.", "Use a smaller model."});
    } else if (model_.has_offset_buffers) {
      add_for_file({"offset-buffers",
                    "Its weights lie behind the flatbuffer. TFLite Micro cannot see them there, "
                    "and would compute on "
                    "whatever its arena holds.",
                    "Export it as firmware with Bitpress, which stores them inside."});
    }
  }

  void check_table_axes() {
    std::vector<CompressedTensor> compressed;
    try {
      compressed = find_compressed(model_);
    } catch (const Error& error) {
      // The runtime also decodes methods that we do not.
      if (error.kind() != ErrorKind::Unsupported) throw;
    }
    for (const CompressedTensor& entry : compressed) {
      const TableLayout expected(entry.lut.shape, runtime_table_axis(model_[entry.tensor]));
      const TableLayout found = entry.lut.layout();
      if (found.tables() != expected.tables() ||
          (found.tables() > 1 && entry.lut.axis != runtime_table_axis(model_[entry.tensor]))) {
        add(entry.tensor, {"table-axis",
                           "TFLite Micro expects one look-up table for each of the tensor's "
                           "scales, and would decode "
                           "wrong values from these.",
                           "Decompress the model and compress it again."});
      }
    }
  }

  void check_batch_size(int32_t batch_size) {
    for (const SubgraphIndex subgraph : entry_subgraphs(model_)) {
      for (const TensorIndex input : model_.subgraphs[subgraph].inputs) {
        const Tensor& tensor = model_[{subgraph, input}];
        const bool is_dynamic = !tensor.shape_signature.empty() && tensor.shape_signature[0] < 0;
        if (tensor.shape.empty() || (!is_dynamic && tensor.shape[0] == batch_size)) continue;
        add({subgraph, input},
            {"batch-size",
             concat("Its batch size is ", is_dynamic ? "dynamic" : concat(tensor.shape[0]),
                    ", not ", batch_size, "."),
             is_dynamic ? "Quantize the model for this target."
                        : "Export the model with that batch size."});
      }
    }
  }

  const Model& model_;
  const Target& target_;
  std::vector<TargetProblem> problems_;
};

}  // namespace

std::vector<TargetProblem> check_target(const Model& model, const Target& target) {
  return Checker(model, target).run();
}

}  // namespace bitpress
