#include "core/runtime/compute/compute.h"

namespace bitpress {
namespace {

using namespace op_kernels;

class ComputeKernel final : public Kernel {
 public:
  explicit ComputeKernel(Prepare prepare_op) : prepare_(prepare_op) {}
  void prepare(OpContext& context) override { run_ = prepare_(context); }
  void run(OpContext& context) override { run_(context); }

 private:
  Prepare prepare_;
  Run run_;
};

}  // namespace

KernelPointer make_compute_kernel(const Operator& op) {
  for (const Rows family : {convolution_rows(), matrix_rows(), arithmetic_rows(), activation_rows(),
                            conversion_rows(), image_rows()}) {
    for (const Row& row : family) {
      if (row.code != op.code || (op.code == OpCode::Custom && row.custom_code != op.custom_code))
        continue;
      return std::make_unique<ComputeKernel>(row.prepare);
    }
  }
  return nullptr;
}

}  // namespace bitpress
