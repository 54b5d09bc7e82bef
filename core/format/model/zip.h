#pragma once

// The ZIP archive that may follow a model. Only its directory is read: entries are copied as they
// are.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/format/model/model.h"

namespace bitpress {

struct ZipEntry {
  std::string name;
  uint32_t size_bytes = 0;
};

/// The archive that ends `file` and starts at `earliest` or later. A broken one is refused.
std::optional<AppendedZip> find_zip(const Data& file, uint64_t earliest);

std::vector<ZipEntry> zip_entries(const AppendedZip& zip);

/// The archive's bytes, in pieces, with the offsets that it needs at `position` in a file.
std::vector<Data> zip_placed_at(const AppendedZip& zip, uint64_t position);

}  // namespace bitpress
