#include "core/format/model/compiled_code.h"

#include "core/format/model/file_kind.h"

namespace bitpress {
namespace {

/// A key of the FlexBuffer that LiteRT's compiler plugins write, whatever they call the op. A
/// FlexBuffer begins with its first keys.
constexpr std::string_view kBytecodeOffsetKey = "bytecode_offset";
constexpr size_t kSearchedOptionBytes = 4096;

}  // namespace

std::optional<OpRef> find_compiled_code(const Model& model) {
  for (const SubgraphIndex subgraph : model.subgraphs.indices()) {
    for (const OpIndex index : model.subgraphs[subgraph].operators.indices()) {
      const OpRef ref{subgraph, index};
      const Data& options = model[ref].custom_options;
      if (!options.empty() && head_of(options, kSearchedOptionBytes).contains(kBytecodeOffsetKey))
        return ref;
    }
  }
  return std::nullopt;
}

}  // namespace bitpress
