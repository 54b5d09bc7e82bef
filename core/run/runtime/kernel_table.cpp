#include "core/run/runtime/kernel_table.h"

#include <map>

#include "core/base/error.h"
#include "core/run/runtime/compute/compute.h"
#include "core/run/runtime/ops/rows.h"

namespace bitpress {
namespace {

using namespace op_kernels;

class TableKernel final : public Kernel {
 public:
  explicit TableKernel(Prepare prepare_op) : prepare_(prepare_op) {}
  void prepare(OpContext& context) override { run_ = prepare_(context); }
  void run(OpContext& context) override { run_(context); }

 private:
  Prepare prepare_;
  Run run_;
};

using Table = std::map<std::pair<OpCode, std::string_view>, Prepare>;

const Table& table() {
  static const Table kTable = [] {
    Table rows;
    for (const Rows family :
         {convolution_rows(), matrix_rows(),        arithmetic_rows(), activation_rows(),
          conversion_rows(),  image_rows(),         shape_rows(),      slice_rows(),
          join_rows(),        layout_rows(),        unary_rows(),      binary_rows(),
          reduce_rows(),      normalization_rows(), index_rows(),      select_rows(),
          search_rows(),      segment_rows(),       signal_rows(),     volume_rows(),
          detection_rows(),   random_rows(),        control_rows(),    lstm_rows(),
          recurrent_rows(),   stablehlo_rows(),     audio_rows(),      gated_delta_rows()}) {
      for (const Row& row : family) rows[{row.code, row.custom_code}] = row.prepare;
    }
    return rows;
  }();
  return kTable;
}

}  // namespace

KernelPointer make_kernel(const Operator& op) {
  const std::string_view custom_code =
      op.code == OpCode::Custom ? op.custom_code : std::string_view();
  const auto row = table().find({op.code, custom_code});
  if (row == table().end()) {
    fail(ErrorKind::Unsupported, "Bitpress has no kernel for ",
         op.code == OpCode::Custom ? concat("the custom op ", in_quotes(op.custom_code))
                                   : op.name());
  }
  return std::make_unique<TableKernel>(row->second);
}

std::vector<std::string> table_op_names() {
  std::vector<std::string> names;
  for (const auto& [key, prepare] : table()) {
    names.push_back(key.first == OpCode::Custom ? std::string(key.second) : name_of(key.first));
  }
  return names;
}

}  // namespace bitpress
