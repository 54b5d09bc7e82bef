#include "core/quantize/weights/groups.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/format/model/short_names.h"

namespace bitpress {
namespace {

class ComputedSource final : public ByteSource {
 public:
  using Compute = std::function<void(uint64_t, MutableByteView)>;

  ComputedSource(uint64_t size, size_t unit_bytes, size_t piece_bytes, Compute compute)
      : size_(size),
        unit_(unit_bytes),
        piece_(std::max<size_t>(piece_bytes / unit_bytes, 1) * unit_bytes),
        compute_(std::move(compute)) {}

  uint64_t size() const override { return size_; }

  void read(uint64_t offset, MutableByteView into) const override {
    while (!into.empty()) {
      const auto skipped = static_cast<size_t>(offset % unit_);
      const uint64_t start = offset - skipped;
      const uint64_t covering = (uint64_t{skipped} + into.size() + unit_ - 1) / unit_ * unit_;
      const auto length = static_cast<size_t>(std::min({covering, piece_, size_ - start}));
      const size_t taken = std::min(length - skipped, into.size());
      if (taken == length && reinterpret_cast<uintptr_t>(into.data()) % alignof(float) == 0) {
        compute_(start, into.first(length));
      } else {
        Memory piece(length);
        compute_(start, piece.as<uint8_t>());
        std::copy_n(piece.data() + skipped, taken, into.data());
      }
      offset += taken;
      into = into.subspan(taken);
    }
  }

 private:
  uint64_t size_;
  uint64_t unit_;
  uint64_t piece_;
  Compute compute_;
};

}  // namespace

GroupLayout::GroupLayout(const Weight& weight, const WeightFormat& format)
    : elements(element_count(weight.shape)), run(elements) {
  const Shape& shape = weight.shape;
  const auto refuse = [&](ErrorKind kind, const std::string& fault) {
    fail(kind, "Tensor ", quoted_name(weight.name), " of shape ", shape_text(shape), " ", fault);
  };
  if (elements == 0 || weight.values.size() / sizeof(float) < static_cast<uint64_t>(elements)) {
    refuse(ErrorKind::Malformed, concat("cannot be read from ", weight.values.size(), " bytes"));
  }
  if (format.granularity == Granularity::Channel) {
    if (format.axis < 0 || static_cast<size_t>(format.axis) >= shape.size()) {
      refuse(ErrorKind::Unsupported, concat("has no channel axis ", format.axis));
    }
    groups = shape[format.axis];
    run = element_count(Shape(shape.begin() + format.axis + 1, shape.end()));
  } else if (format.granularity == Granularity::Block) {
    if (shape.empty() || format.block_size <= 0 || shape.back() % format.block_size != 0) {
      refuse(ErrorKind::Unsupported, concat("does not divide into blocks of ", format.block_size));
    }
    run = format.block_size;
    groups = elements / run;
  }
  if (groups == 1) run = elements;
}

void for_each_stretch(const GroupLayout& layout, int64_t first, std::span<const float> piece,
                      const std::function<void(const Stretch&)>& visit) {
  for (size_t offset = 0; offset < piece.size();) {
    const int64_t position = first + static_cast<int64_t>(offset);
    const int64_t group = position / layout.run % layout.groups;
    const int64_t into_run = position % layout.run;
    const int64_t reach = into_run ? layout.run - into_run : (layout.groups - group) * layout.run;
    const auto length = static_cast<size_t>(std::min<int64_t>(reach, piece.size() - offset));
    visit({offset, piece.subspan(offset, length),
           static_cast<size_t>(std::min<int64_t>(layout.run, length)), static_cast<size_t>(group)});
    offset += length;
  }
}

void for_each_piece(const Data& values, int64_t unit,
                    const std::function<void(int64_t, std::span<float>)>& visit) {
  const auto elements = static_cast<int64_t>(values.size() / sizeof(float));
  const int64_t step = std::min(elements, std::max<int64_t>(kPieceElements / unit, 1) * unit);
  Memory buffer(step * sizeof(float));
  for (int64_t first = 0; first < elements; first += step) {
    const auto piece =
        buffer.as<float>().first(static_cast<size_t>(std::min(step, elements - first)));
    values.read(first * sizeof(float), writable_bytes(piece));
    visit(first, piece);
  }
}

void for_each_group(const Weight& weight, const GroupLayout& layout,
                    const std::function<void(size_t, std::span<float>)>& visit) {
  const Data values = weight.values.slice(0, layout.elements * sizeof(float));
  const auto run = static_cast<size_t>(layout.run);
  if (layout.is_contiguous()) {
    size_t group = 0;
    for_each_piece(values, layout.run, [&](int64_t /*first*/, std::span<float> piece) {
      for (size_t at = 0; at < piece.size(); at += run) visit(group++, piece.subspan(at, run));
    });
    return;
  }
  const auto memory = values.load();
  const auto all = memory->as<float>();
  const auto groups = static_cast<size_t>(layout.groups);
  std::vector<float> gathered(all.size() / groups);
  for (size_t group = 0; group < groups; ++group) {
    for (size_t at = 0; at < gathered.size(); at += run) {
      std::copy_n(&all[at * groups + group * run], run, &gathered[at]);
    }
    visit(group, gathered);
  }
}

Data computed_data(uint64_t size, size_t unit_bytes, size_t piece_bytes,
                   std::function<void(uint64_t, MutableByteView)> compute) {
  return Data(std::make_shared<ComputedSource>(size, unit_bytes, piece_bytes, std::move(compute)));
}

}  // namespace bitpress
