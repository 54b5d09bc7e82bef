#include <algorithm>
#include <map>
#include <utility>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/rules/recipe/regex/scanner.h"
#include "core/rules/recipe/regex/syntax.h"

namespace bitpress::regex {
namespace {

using Kind = Node::Kind;

/// The bit of each flag is its place in this list.
constexpr std::u32string_view kFlagLetters = U"imsxau";
enum Flag : uint8_t {
  kIgnoreCase = 1,
  kMultiline = 2,
  kDotAll = 4,
  kVerbose = 8,
  kAscii = 16,
  kUnicode = 32,
};
constexpr unsigned kAlphabets = kAscii | kUnicode;

/// How many characters a node can match.
struct Width {
  int64_t least = 0;
  int64_t most = 0;
};

int64_t capped_product(int64_t a, int64_t b) {
  return b != 0 && a > kUnbounded / b ? kUnbounded : a * b;
}

Node parent_of(Node child, Kind kind, int64_t value = 0) {
  Node node{.kind = kind, .value = static_cast<int32_t>(std::min<int64_t>(value, INT32_MAX))};
  node.children.push_back(std::move(child));
  return node;
}

Node anchor(Anchor which) { return {.kind = Kind::Anchor, .value = static_cast<int32_t>(which)}; }

class Parser {
 public:
  explicit Parser(std::string_view pattern) : scanner_(pattern) {}

  Syntax run() && {
    take_global_flags();
    syntax_.root = choice();
    if (scanner_.peek() != Scanner::kEnd) scanner_.refuse("a ) closes nothing");
    if (highest_condition_ > syntax_.groups) scanner_.refuse("a condition names no group");
    return std::move(syntax_);
  }

 private:
  bool has(Flag flag) const { return (flags_ & flag) != 0; }

  Folding folding() const {
    if (!has(kIgnoreCase)) return Folding::None;
    return has(kAscii) ? Folding::Ascii : Folding::Unicode;
  }

  unsigned take_flag_letters() {
    unsigned flags = 0;
    while (is_one_of(scanner_.peek(), kFlagLetters))
      flags |= 1U << kFlagLetters.find(scanner_.next());
    return flags;
  }

  void check_alphabet(unsigned flags) const {
    if ((flags & kAlphabets) == kAlphabets) scanner_.refuse("the flags a and u exclude each other");
  }

  void take_global_flags() {
    while (true) {
      scanner_.skip_ignored(has(kVerbose));
      size_t end = 2;
      while (is_one_of(scanner_.peek(end), kFlagLetters)) ++end;
      if (end == 2 || scanner_.peek(end) != ')' || !scanner_.take(U"(?")) return;
      flags_ |= take_flag_letters();
      check_alphabet(flags_);
      scanner_.next();
    }
  }

  Node choice() {
    Node first = sequence();
    if (scanner_.peek() != '|') return first;
    Node node = parent_of(std::move(first), Kind::Choice);
    while (scanner_.take(U"|")) node.children.push_back(sequence());
    return node;
  }

  Node sequence() {
    Node node;
    bool repeatable = false;
    while (true) {
      scanner_.skip_ignored(has(kVerbose));
      if (scanner_.peek() == Scanner::kEnd || is_one_of(scanner_.peek(), U"|)")) return node;
      if (const auto counts = scanner_.take_counts()) {
        if (!repeatable) scanner_.refuse("nothing to repeat (in a regex, .* stands for anything)");
        node.children.back() = repeat(std::move(node.children.back()), *counts);
        repeatable = false;
      } else {
        node.children.push_back(atom());
        repeatable = node.children.back().kind != Kind::Anchor;
      }
    }
  }

  Node repeat(Node body, Scanner::Counts counts) {
    const bool lazy = scanner_.take(U"?");
    const bool possessive = !lazy && scanner_.take(U"+");
    // Python never goes back into a finished round of a possessive repeat.
    if (possessive && !body.children.empty()) body = parent_of(std::move(body), Kind::Atomic);
    Node node = parent_of(std::move(body), Kind::Repeat);
    node.lazy = lazy;
    node.least = counts.least;
    node.most = counts.most;
    return possessive ? parent_of(std::move(node), Kind::Atomic) : std::move(node);
  }

  Node atom() {
    const char32_t character = scanner_.next();
    switch (character) {
      case '(': return group();
      case '[': return set(scanner_.take_set(has(kAscii), folding()));
      case '.': return set((has(kDotAll) ? CharSet() : CharSet({{'\n', '\n'}})).inverted());
      case '^': return anchor(has(kMultiline) ? Anchor::LineStart : Anchor::TextStart);
      case '$': return anchor(has(kMultiline) ? Anchor::LineEnd : Anchor::LastLineEnd);
      case '\\': return escape();
      default: return literal(character);
    }
  }

  Node literal(char32_t character) const {
    return {.kind = Kind::Literal,
            .folding = folding(),
            .value = static_cast<int32_t>(fold(character, folding()))};
  }

  Node set(CharSet members) {
    syntax_.sets.push_back(std::move(members));
    return {.kind = Kind::Set, .value = static_cast<int32_t>(syntax_.sets.size() - 1)};
  }

  Node escape() {
    const bool ascii = has(kAscii);
    if (scanner_.take(U"A")) return anchor(Anchor::TextStart);
    if (scanner_.take(U"Z")) return anchor(Anchor::TextEnd);
    if (scanner_.take(U"b")) return anchor(ascii ? Anchor::AsciiBoundary : Anchor::Boundary);
    if (scanner_.take(U"B")) return anchor(ascii ? Anchor::NoAsciiBoundary : Anchor::NoBoundary);
    if (is_one_of(scanner_.peek(), kCategoryLetters)) {
      return set(CharSet::category(scanner_.next(), ascii));
    }
    // Digits name a group, unless they start with 0 or are three octal ones.
    const auto is_octal = [&](size_t ahead) {
      return is_one_of(scanner_.peek(ahead), U"01234567");
    };
    if (is_one_of(scanner_.peek(), U"123456789") && !(is_octal(0) && is_octal(1) && is_octal(2))) {
      return reference(static_cast<int>(*scanner_.take_number(10, 2)));
    }
    return literal(scanner_.take_escaped_character());
  }

  void check_closed(int group) const {
    if (!group_widths_.contains(group))
      scanner_.refuse("a reference to a group that is not closed");
    if (groups_before_look_behind_ && group > *groups_before_look_behind_) {
      scanner_.refuse("a reference to a group of the same look-behind");
    }
  }

  Node reference(int group) {
    check_closed(group);
    syntax_.reads_groups = true;
    return {.kind = Kind::Reference, .folding = folding(), .value = group};
  }

  int group_named(const std::u32string& name) const {
    const auto found = names_.find(name);
    if (found == names_.end()) scanner_.refuse("unknown group name");
    return found->second;
  }

  Node group() {
    if (scanner_.take(U"?P=")) return reference(group_named(scanner_.take_until(')')));
    if (++depth_ > limits::kNestingDepth) {
      scanner_.refuse(concat("groups nest deeper than ", limits::kNestingDepth, " levels"));
    }
    Node node = scanner_.take(U"?") ? extension() : capture();
    if (!scanner_.take(U")")) scanner_.refuse("a ( is never closed");
    --depth_;
    return node;
  }

  Node capture() {
    const int number = ++syntax_.groups;
    Node node = parent_of(choice(), Kind::Capture, number);
    group_widths_[number] = width_of(node);
    return node;
  }

  Node named_capture() {
    const std::u32string name = scanner_.take_until('>');
    if (name.empty() || CharSet::category('d', false).contains(name[0]) ||
        !std::ranges::all_of(name, [](char32_t c) { return is_word_character(c, false); })) {
      scanner_.refuse("bad group name");
    }
    if (!names_.emplace(name, syntax_.groups + 1).second) scanner_.refuse("a group name is reused");
    return capture();
  }

  Node extension() {
    if (scanner_.take(U":")) return choice();
    if (scanner_.take(U"=")) return parent_of(choice(), Kind::Look);
    if (scanner_.take(U"!")) return parent_of(choice(), Kind::NegativeLook);
    if (scanner_.take(U"<=")) return look_behind(Kind::Look);
    if (scanner_.take(U"<!")) return look_behind(Kind::NegativeLook);
    if (scanner_.take(U">")) return parent_of(choice(), Kind::Atomic);
    if (scanner_.take(U"P<")) return named_capture();
    if (scanner_.take(U"(")) return condition();
    return with_flags();
  }

  Node look_behind(Kind kind) {
    const auto outer = groups_before_look_behind_;
    groups_before_look_behind_ = outer.value_or(syntax_.groups);
    Node body = choice();
    groups_before_look_behind_ = outer;
    const Width width = width_of(body);
    if (width.least != width.most) scanner_.refuse("a look-behind must have a fixed width");
    return parent_of(std::move(body), kind, width.least);
  }

  Node condition() {
    const auto number = scanner_.take_number(10, 9);
    if (number && (*number == 0 || !scanner_.take(U")"))) scanner_.refuse("bad group number");
    const int group = number ? static_cast<int>(*number) : group_named(scanner_.take_until(')'));
    if (groups_before_look_behind_) check_closed(group);
    highest_condition_ = std::max(highest_condition_, group);
    syntax_.reads_groups = true;
    Node node = parent_of(sequence(), Kind::Condition, group);
    node.children.push_back(scanner_.take(U"|") ? sequence() : Node{});
    if (scanner_.peek() == '|') scanner_.refuse("a condition has more than two branches");
    return node;
  }

  Node with_flags() {
    const unsigned on = take_flag_letters();
    const bool subtracts = scanner_.take(U"-");
    const unsigned off = subtracts ? take_flag_letters() : 0;
    if (on != 0 && !subtracts && scanner_.peek() == ')') {
      scanner_.refuse("flags for the whole pattern must come first");
    }
    if ((subtracts ? off : on) == 0 || (off & (on | kAlphabets)) != 0 || !scanner_.take(U":")) {
      scanner_.refuse("unknown extension or bad flags after (?");
    }
    check_alphabet(on);
    const unsigned outer = flags_;
    if ((on & kAlphabets) != 0) flags_ &= ~kAlphabets;
    flags_ = (flags_ | on) & ~off;
    Node node = choice();
    flags_ = outer;
    return node;
  }

  Width width_of(const Node& node) {
    if (node.kind == Kind::Literal || node.kind == Kind::Set) return {1, 1};
    if (node.kind == Kind::Reference) return group_widths_[node.value];
    if (node.kind == Kind::Look || node.kind == Kind::NegativeLook) return {};
    const bool branches = node.kind == Kind::Choice || node.kind == Kind::Condition;
    Width width{branches ? kUnbounded : 0, 0};
    for (const Node& child : node.children) {
      const Width part = width_of(child);
      width = branches ? Width{std::min(width.least, part.least), std::max(width.most, part.most)}
                       : Width{std::min(width.least + part.least, kUnbounded),
                               std::min(width.most + part.most, kUnbounded)};
    }
    if (node.kind != Kind::Repeat) return width;
    return {capped_product(width.least, node.least), capped_product(width.most, node.most)};
  }

  Scanner scanner_;
  Syntax syntax_;
  unsigned flags_ = 0;
  int depth_ = 0;
  int highest_condition_ = 0;
  std::optional<int> groups_before_look_behind_;
  std::map<int, Width> group_widths_;  ///< Of the closed groups.
  std::map<std::u32string, int> names_;
};

}  // namespace

Syntax parse(std::string_view pattern) { return Parser(pattern).run(); }

}  // namespace bitpress::regex
