#include "core/run/runtime/sample.h"

#include "core/base/error.h"
#include "core/format/model/short_names.h"
#include "core/run/runtime/interpreter.h"
#include "core/run/runtime/ops/numbers.h"

namespace bitpress {
namespace {

void feed_input(Interpreter& interpreter, TensorRef ref, const Array& array,
                const std::string& origin) {
  const Tensor& tensor = interpreter.model()[ref];
  const auto refuse = [&](const auto&... parts) {
    fail(ErrorKind::BadData, "Input ", quoted_name(tensor.name), origin.empty() ? "" : " in ",
         origin, parts...);
  };
  const bool is_converted = array.type != tensor.type;
  if (is_converted && (array.type != TensorType::Float32 || !op_kernels::holds_reals(tensor))) {
    refuse(" is ", name_of(array.type), ", but the model takes ", name_of(tensor.type));
  }
  const uint64_t bytes = storage_bytes(array.type, element_count(array.shape));
  if (array.data.size() != bytes) {
    refuse(" has ", array.data.size(), " bytes, but its shape ", shape_text(array.shape), " needs ",
           bytes);
  }
  Value& value = interpreter.resize(ref, array.shape);
  if (is_converted) {
    op_kernels::store_reals(array.data.load()->as<float>(), value);
  } else {
    array.data.read(0, {value.bytes, value.size_bytes});
  }
}

}  // namespace

void feed(Interpreter& interpreter, const Sample& sample) {
  const auto& subgraphs = interpreter.model().subgraphs;
  if (!subgraphs.contains(sample.subgraph)) {
    fail(ErrorKind::BadArgument, "The model has no subgraph ", sample.subgraph);
  }
  const std::vector<TensorIndex>& inputs = subgraphs[sample.subgraph].inputs;
  if (sample.inputs.size() != inputs.size()) {
    fail(ErrorKind::BadData, "The model takes ", inputs.size(), " inputs, but ",
         sample.origin.empty() ? "the sample" : sample.origin, " has ", sample.inputs.size());
  }
  for (size_t position = 0; position < inputs.size(); ++position) {
    feed_input(interpreter, {sample.subgraph, inputs[position]}, sample.inputs[position],
               sample.origin);
  }
}

}  // namespace bitpress
