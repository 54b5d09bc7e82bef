// A .litertlm file, read and written again with each model that it holds.

#include "core/format/container/litertlm.h"
#include "tests/fuzz/attempt.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  using namespace bitpress;
  attempt([&] {
    const Data file = Data::copy_of({bytes, size});
    const std::vector<Section> sections = read_sections(file);
    std::map<size_t, Model> models;
    for (size_t index = 0; index < sections.size(); ++index) {
      if (sections[index].is_model())
        attempt([&] { models.emplace(index, read_section_model(sections, index)); });
    }
    const Data written = replace_models(file, models);
    written.load();
    require_success([&] { read_sections(written); });
  });
  return 0;
}
