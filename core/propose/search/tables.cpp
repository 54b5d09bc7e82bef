#include "core/propose/search/tables.h"

#include <algorithm>

#include "core/format/model/decode.h"

namespace bitpress {

std::map<TensorRef, FixedWeight> clipped_tables(const Model& model, const ResolvedRecipe& settings,
                                                const Plan& plan,
                                                const std::map<TensorRef, FixedWeight>& known) {
  std::map<TensorRef, FixedWeight> tables;
  for (const SubgraphIndex subgraph : model.subgraphs.indices()) {
    for (const OpIndex index : model.subgraphs[subgraph].operators.indices()) {
      const OpRef op{subgraph, index};
      const std::optional<WeightFormat>& format = plan[op].weights;
      // At 8 bits the search gains next to nothing. One scale for all rows is the output's too.
      if (model[op].code != OpCode::EmbeddingLookup || !format || !format->symmetric ||
          type_row(format->type).bits >= 8 || format->granularity == Granularity::Tensor ||
          !algorithm_row(settings[op].setting.algorithm).is_plain()) {
        continue;
      }
      const TensorRef ref{subgraph, model[op].input(plan[op].weights_input)};
      if (known.contains(ref)) continue;
      // Signatures share a table, which is searched once.
      const auto twin = std::ranges::find_if(tables, [&](const auto& entry) {
        return model[entry.first].buffer == model[ref].buffer &&
               model[entry.first].shape == model[ref].shape && entry.second.format == *format;
      });
      const Weight weight{model[ref].name, model[ref].shape, real_data(model, ref)};
      tables[ref] = twin != tables.end()
                        ? twin->second
                        : FixedWeight{*format, choose_weight({weight, *format, Algorithm::Mse})};
    }
  }
  return tables;
}

}  // namespace bitpress
