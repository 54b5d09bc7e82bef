#include "core/format/lut/stored_json.h"

#include "core/base/json.h"
#include "core/format/model/short_names.h"

namespace bitpress {

std::string_view name_of(LutForm form) { return form == LutForm::Metadata ? "metadata" : "decode"; }

LutForm lut_form_named(std::string_view name) {
  for (const LutForm form : {LutForm::DecodeOp, LutForm::Metadata}) {
    if (name_of(form) == name) return form;
  }
  fail(ErrorKind::BadArgument, "The form is ", in_quotes(name), ", not 'decode' or 'metadata'");
}

Json compression_json(const Model& model) {
  Json tensors = Json::array();
  for (const CompressedTensor& entry : find_compressed(model)) {
    const Lut& lut = entry.lut;
    const auto elements = static_cast<int64_t>(indices_of(model, entry).size());
    Json& json = tensors.emplace_back(Json{{"form", name_of(entry.form)},
                                           {"subgraph", entry.tensor.subgraph},
                                           {"tensor", entry.tensor.tensor},
                                           {"name", model[entry.tensor].name},
                                           {"shortName", short_name(model[entry.tensor].name)},
                                           {"type", name_of(lut.type)},
                                           {"shape", lut.shape},
                                           {"indicesTensor", entry.indices},
                                           {"valueBuffer", entry.value_buffer},
                                           {"indexBits", lut.index_bits},
                                           {"tables", lut.layout().tables()},
                                           {"tableLength", lut.stride},
                                           {"originalBytes", storage_bytes(lut.type, elements)},
                                           {"bytes", lut.indices.size() + lut.tables.size()}});
    if (lut.axis) json["axis"] = *lut.axis;
  }
  return {{"version", 1}, {"tensors", tensors}};
}

}  // namespace bitpress
