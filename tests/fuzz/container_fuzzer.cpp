// A .litertlm file, read and written again with each model that it holds.

#include "core/format/container/litertlm.h"
#include "core/format/model/reader.h"
#include "tests/fuzz/attempt.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  using namespace bitpress;
  attempt([&] {
    const Data written = map_model_sections(Data::copy_of({bytes, size}),
                                            [](const Section& section, size_t /*index*/) {
                                              std::optional<Model> model;
                                              attempt([&] { model = read_model(section.data); });
                                              return model;
                                            });
    written.load();
    require_success([&] { read_sections(written); });
  });
  return 0;
}
