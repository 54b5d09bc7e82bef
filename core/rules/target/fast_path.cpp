#include "core/rules/target/fast_path.h"

#include "core/rules/target/ethos_ops.h"
#include "core/rules/target/gpu_ops.h"
#include "core/rules/target/xnnpack_ops.h"

namespace bitpress {

std::vector<SlowOp> ops_off_fast_path(const Model& model, const Target& target) {
  std::vector<SlowOp> slow;
  if (target.runtime == Runtime::Micro) return slow;
  for (const SubgraphIndex subgraph : model.subgraphs.indices()) {
    slow.append_range(is_ethos(target.runtime) ? ops_off_npu(model, subgraph, target.runtime)
                      : target.runtime == Runtime::Gpu ? ops_off_gpu(model, subgraph)
                                                       : ops_off_xnnpack(model, subgraph));
  }
  return slow;
}

}  // namespace bitpress
