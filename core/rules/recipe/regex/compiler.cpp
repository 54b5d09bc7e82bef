#include <algorithm>
#include <span>
#include <utility>

#include "core/base/error.h"
#include "core/rules/recipe/regex/program.h"
#include "core/rules/recipe/regex/syntax.h"

namespace bitpress::regex {
namespace {

using Code = Instruction::Code;
using Kind = Node::Kind;

bool is_one_character(const Node& node) {
  return node.kind == Kind::Literal || node.kind == Kind::Set;
}

bool is_plain_character(const Node& node) {
  return node.kind == Kind::Literal && node.folding == Folding::None && node.value < 128;
}

/// Whether a match exists does not depend on optional characters at its ends, as in `.*name.*`.
std::span<const Node> essential_parts(const Node& root) {
  if (root.kind != Kind::Sequence) return {&root, 1};
  const auto is_optional = [](const Node& node) {
    return node.kind == Kind::Repeat && node.least == 0 && is_one_character(node.children[0]);
  };
  std::span<const Node> parts = root.children;
  while (!parts.empty() && is_optional(parts.front())) parts = parts.subspan(1);
  while (!parts.empty() && is_optional(parts.back())) parts = parts.first(parts.size() - 1);
  return parts;
}

void find_required_text(std::span<const Node> parts, std::string& longest) {
  std::string run;
  const auto end_run = [&] {
    if (run.size() > longest.size()) longest = run;
    run.clear();
  };
  for (const Node& node : parts) {
    if (is_plain_character(node)) {
      run += static_cast<char>(node.value);
      continue;
    }
    end_run();
    if (node.kind == Kind::Sequence || node.kind == Kind::Capture || node.kind == Kind::Atomic ||
        node.kind == Kind::Look || (node.kind == Kind::Repeat && node.least > 0)) {
      find_required_text(node.children, longest);
    }
  }
  end_run();
}

class Compiler {
 public:
  explicit Compiler(Program& program) : program_(program) {}

  void emit_all(std::span<const Node> nodes) {
    for (const Node& node : nodes) emit(node);
  }

  int32_t add(Code code, int32_t value = 0, Folding folding = Folding::None) {
    program_.instructions.push_back({code, folding, value});
    return here() - 1;
  }

 private:
  int32_t here() const { return static_cast<int32_t>(program_.instructions.size()); }
  void aim(int32_t from, int32_t to) { program_.instructions[from].target = to; }
  int32_t fork(bool lazy) { return add(lazy ? Code::LazyFork : Code::Fork, program_.forks++); }

  void emit(const Node& node) {
    if (++parts_ > kMostParts) {
      fail(ErrorKind::BadRecipe, "its repeat counts multiply to more than ", kMostParts, " parts");
    }
    switch (node.kind) {
      case Kind::Sequence: return emit_all(node.children);
      case Kind::Choice: return emit_choice(node);
      case Kind::Repeat: return emit_repeat(node);
      case Kind::Capture: return emit_capture(node);
      case Kind::Condition: return emit_condition(node);
      case Kind::Atomic: return emit_nested(Code::Atomic, node);
      case Kind::Look: return emit_nested(Code::Look, node);
      case Kind::NegativeLook: return emit_nested(Code::NegativeLook, node);
      case Kind::Literal: return emit_single(Code::Literal, node);
      case Kind::Set: return emit_single(Code::Set, node);
      case Kind::Anchor: return emit_single(Code::Anchor, node);
      case Kind::Reference: return emit_single(Code::Reference, node);
    }
  }

  void emit_single(Code code, const Node& node) { add(code, node.value, node.folding); }

  void emit_choice(const Node& node) {
    std::vector<int32_t> exits;
    for (const Node& branch : std::span(node.children).first(node.children.size() - 1)) {
      const int32_t other = fork(false);
      emit(branch);
      exits.push_back(add(Code::Jump));
      aim(other, here());
    }
    emit(node.children.back());
    for (const int32_t exit : exits) aim(exit, here());
  }

  void emit_repeat(const Node& node) {
    const Node& body = node.children[0];
    for (int64_t i = 0; i < node.least; ++i) emit(body);

    // No text has room for more rounds than it has characters.
    const bool loops = node.most - node.least > static_cast<int64_t>(kLongestText);
    const bool may_stall = !is_one_character(body);
    const int32_t round_start = may_stall ? program_.registers++ : 0;
    std::vector<int32_t> exits;
    for (int64_t i = 0; i < (loops ? 1 : node.most - node.least); ++i) {
      exits.push_back(fork(node.lazy));
      if (may_stall) add(Code::Save, round_start);
      emit(body);
      if (may_stall) exits.push_back(add(Code::IfStalled, round_start));
    }
    if (loops) aim(add(Code::Jump), exits.front());
    for (const int32_t exit : exits) aim(exit, here());
  }

  void emit_capture(const Node& node) {
    if (program_.reads_groups) add(Code::Save, 2 * node.value);
    emit_all(node.children);
    if (program_.reads_groups) add(Code::Save, 2 * node.value + 1);
  }

  void emit_condition(const Node& node) {
    const int32_t test = add(Code::IfUnset, node.value);
    emit(node.children[0]);
    const int32_t exit = add(Code::Jump);
    aim(test, here());
    emit(node.children[1]);
    aim(exit, here());
  }

  void emit_nested(Code code, const Node& node) {
    const int32_t call = add(code, node.value);
    emit_all(node.children);
    add(Code::Succeed);
    aim(call, here());
  }

  Program& program_;
  size_t parts_ = 0;
};

}  // namespace

size_t Program::size() const {
  size_t total = instructions.size();
  for (const CharSet& set : sets) total += set.range_count();
  return total;
}

Program compile(std::string_view pattern) {
  if (pattern.size() > kLongestPattern) {
    fail(ErrorKind::BadRecipe, "it is longer than ", kLongestPattern, " bytes");
  }
  Syntax syntax = parse(pattern);
  Program program{.sets = std::move(syntax.sets),
                  .registers = syntax.reads_groups ? 2 * syntax.groups + 2 : 0,
                  .reads_groups = syntax.reads_groups};
  const auto parts = essential_parts(syntax.root);
  find_required_text(parts, program.required_text);
  program.is_plain_text = std::ranges::all_of(parts, is_plain_character);
  Compiler compiler(program);
  compiler.emit_all(parts);
  compiler.add(Code::Succeed);
  return program;
}

}  // namespace bitpress::regex
