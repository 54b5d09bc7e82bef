#include "core/rules/recipe/regex/matcher.h"

#include <algorithm>
#include <utility>

#include "core/rules/recipe/regex/syntax.h"

namespace bitpress::regex {
namespace {

using Code = Instruction::Code;

constexpr uint64_t kMostRememberedVisits = uint64_t{1} << 28;

}  // namespace

void Matcher::set_text(std::string_view text) {
  bytes_ = text;
  text_.reset();
}

std::optional<bool> Matcher::search(const Program& program) {
  steps_ += 1 + static_cast<int64_t>(bytes_.size() / 16);
  if (steps_ > kTotalSteps) return std::nullopt;
  if (!bytes_.contains(program.required_text)) return false;
  if (program.is_plain_text) return true;

  if (!text_) text_ = decode_utf8(bytes_);
  const auto length = static_cast<int32_t>(text_->size());
  program_ = &program;
  stack_.clear();
  registers_.assign(program.registers, kNoMatch);
  visited_.clear();
  steps_ += program.registers;
  stop_at_ = steps_ + kSearchSteps;
  // Where groups are read, the way to a place matters, so having been there proves nothing.
  const bool can_remember =
      !program.reads_groups && uint64_t{1} * program.forks * (length + 1) <= kMostRememberedVisits;
  remember_from_ = can_remember ? steps_ + 4 * length + 256 : INT64_MAX;

  const Instruction& first = program.instructions[0];
  const bool anchored =
      first.code == Code::Anchor && static_cast<Anchor>(first.value) == Anchor::TextStart;
  bool found = false;
  for (int32_t start = 0; !found && start <= (anchored ? 0 : length); ++start) {
    found = run(0, start) != kNoMatch;
  }
  if (steps_ > stop_at_) return std::nullopt;
  // Linear work is what a large model honestly costs, so it counts less toward the total.
  steps_ -= std::min<int64_t>(steps_ - (stop_at_ - kSearchSteps), 16 * length) * 3 / 4;
  return found;
}

/// Gives the position at which Succeed was reached.
int32_t Matcher::run(int32_t counter, int32_t position) {
  const size_t floor = stack_.size();
  for (Step at{counter, position}; ++steps_ <= stop_at_;) {
    const Instruction& instruction = program_->instructions[at.counter++];
    if (instruction.code == Code::Succeed) return at.position;
    if (!execute(instruction, at) && !backtrack(floor, at)) break;
  }
  return kNoMatch;
}

int32_t Matcher::run_nested(int32_t counter, int32_t position, bool keeps_groups) {
  if (position < 0) return kNoMatch;
  const size_t floor = stack_.size();
  const size_t earlier_visits = nested_visits_.size();
  ++depth_;
  const int32_t end = run(counter, position);
  --depth_;
  if (end != kNoMatch) {
    // A visit stands for a failure, which these were not: the next call may need them again.
    for (size_t i = earlier_visits; i < nested_visits_.size(); ++i) {
      visited_[nested_visits_[i]] = false;
    }
    const auto is_way = [](const Step& step) { return step.counter >= 0; };
    stack_.erase(std::remove_if(stack_.begin() + floor, stack_.end(), is_way), stack_.end());
    Step unused{};
    if (!keeps_groups) backtrack(floor, unused);
  }
  nested_visits_.resize(earlier_visits);
  return end;
}

[[gnu::always_inline]] inline bool Matcher::execute(const Instruction& instruction, Step& at) {
  const std::u32string& text = *text_;
  const auto [code, folding, value, target] = instruction;
  const bool at_end = static_cast<size_t>(at.position) >= text.size();
  switch (code) {
    case Code::Literal: {
      if (at_end) return false;
      const char32_t character = text[at.position++];
      return (folding == Folding::None ? character : fold(character, folding)) ==
             static_cast<char32_t>(value);
    }
    case Code::Set: return !at_end && program_->sets[value].contains(text[at.position++]);
    case Code::Anchor: return holds(value, at.position);
    case Code::Fork:
    case Code::LazyFork:
      if (steps_ >= remember_from_ && !is_first_visit(value, at.position)) return false;
      stack_.push_back(
          {code == Code::Fork ? target : std::exchange(at.counter, target), at.position});
      return true;
    case Code::Save:
      stack_.push_back({~value, std::exchange(registers_[value], at.position)});
      return true;
    case Code::IfStalled:
      if (registers_[value] == at.position) at.counter = target;
      return true;
    case Code::IfUnset:
      if (!has_matched(value)) at.counter = target;
      return true;
    case Code::Reference: return take_reference(instruction, at.position);
    case Code::Atomic:
      at = {target, run_nested(at.counter, at.position, true)};
      return at.position != kNoMatch;
    case Code::Look:
    case Code::NegativeLook: {
      const bool wanted = code == Code::Look;
      const int32_t end =
          run_nested(std::exchange(at.counter, target), at.position - value, wanted);
      return (end != kNoMatch) == wanted;
    }
    default: at.counter = target; return true;
  }
}

bool Matcher::backtrack(size_t floor, Step& at) {
  while (stack_.size() > floor) {
    at = stack_.back();
    stack_.pop_back();
    if (at.counter >= 0) return true;
    registers_[~at.counter] = at.position;
  }
  return false;
}

bool Matcher::is_first_visit(int32_t fork, int32_t position) {
  const size_t positions = text_->size() + 1;
  if (visited_.empty()) {
    visited_.resize(program_->forks * positions);
    steps_ += static_cast<int64_t>(visited_.size() / 64);
  }
  const auto visit = static_cast<uint32_t>(fork * positions + position);
  if (visited_[visit]) return false;
  visited_[visit] = true;
  if (depth_ > 0) nested_visits_.push_back(visit);
  return true;
}

bool Matcher::holds(int32_t anchor, int32_t position) const {
  const std::u32string& text = *text_;
  const auto length = static_cast<int32_t>(text.size());
  const auto at_boundary = [&](bool ascii_only) {
    return (position > 0 && is_word_character(text[position - 1], ascii_only)) !=
           (position < length && is_word_character(text[position], ascii_only));
  };
  switch (static_cast<Anchor>(anchor)) {
    case Anchor::TextStart: return position == 0;
    case Anchor::TextEnd: return position == length;
    case Anchor::LineStart: return position == 0 || text[position - 1] == '\n';
    case Anchor::LineEnd: return position == length || text[position] == '\n';
    case Anchor::LastLineEnd:
      return position == length || (position == length - 1 && text[position] == '\n');
    case Anchor::Boundary: return at_boundary(false);
    case Anchor::AsciiBoundary: return at_boundary(true);
    case Anchor::NoBoundary: return length > 0 && !at_boundary(false);
    case Anchor::NoAsciiBoundary: return length > 0 && !at_boundary(true);
  }
  return false;
}

bool Matcher::has_matched(int32_t group) const {
  return registers_[2 * group] != kNoMatch && registers_[2 * group + 1] >= registers_[2 * group];
}

bool Matcher::take_reference(const Instruction& instruction, int32_t& position) {
  if (!has_matched(instruction.value)) return false;
  const std::u32string& text = *text_;
  const int32_t end = registers_[2 * instruction.value + 1];
  for (int32_t i = registers_[2 * instruction.value]; i < end; ++i, ++position, ++steps_) {
    if (static_cast<size_t>(position) == text.size() ||
        fold(text[i], instruction.folding) != fold(text[position], instruction.folding)) {
      return false;
    }
  }
  return true;
}

}  // namespace bitpress::regex
