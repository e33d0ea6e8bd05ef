#include "config/yaml/parse.h"

#include <algorithm>
#include <map>
#include <sstream>
#include <string_view>
#include <utility>

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include "config/yaml/scan.h"
#include "config/yaml/syntax.h"

namespace skippr::yaml {
namespace {

using Form = Node::Form;

constexpr std::size_t kMaxDepth = 32;
constexpr std::size_t kMaxExpandedBytes = 16 << 20;
constexpr std::string_view kCoreTags = "tag:yaml.org,2002:";

/// Builds nodes from yaml-cpp's events, and finds where each one ends.
class Builder final : public YAML::EventHandler {
 public:
  Builder(std::string_view text, const Lines& lines) : text_(text), lines_(lines) {}

  std::vector<Node> take_nodes() {
    if (nodes_.empty()) nodes_.emplace_back();
    return std::move(nodes_);
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (!nodes_.empty()) {
      // yaml-cpp also starts a document at whatever it could not fit into the last one.
      lines_.fail_syntax(position(mark), "more follows the end of the document");
    }
  }

  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Node node = start(Form::kScalar, mark);
    std::string_view word = word_at(text_, node.content);
    if (expects_key() && word.ends_with(':')) word.remove_suffix(1);
    const bool is_spelt = word == "~" || word == "null" || word == "Null" || word == "NULL";
    if (is_spelt && node.span.begin >= cursor_) {
      node.scalar.text = word;
      node.span.end = node.content + word.size();
    } else if (anchor != YAML::NullAnchor) {
      node.content = node.span.end = node.span.begin + word_at(text_, node.span.begin).size();
    } else {  // The mark is at whatever comes next; the node is just after its `:` or `-`.
      const std::size_t next = skip_blanks(text_, cursor_);
      const bool in_list = !open_.empty() && nodes_[open_.back().id].form == Form::kList;
      const bool has_indicator = text_.substr(next).starts_with(in_list ? '-' : ':');
      node.span.begin = node.content = node.span.end = has_indicator ? next + 1 : cursor_;
    }
    finish(add(std::move(node)), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Node node = start(Form::kAlias, mark);
    const auto target = anchors_.find(anchor);
    if (target == anchors_.end()) {
      lines_.fail(node.span.begin, "this alias is inside its own anchor", "Write the value out.");
    }
    node.target = target->second;
    node.span.end = node.content + word_at(text_, node.content).size();
    finish(add(std::move(node)), YAML::NullAnchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    Node node = start(Form::kScalar, mark);
    if (tag != "?" && (tag != "!" || text_[node.span.begin] == '!') &&
        !tag.starts_with(kCoreTags)) {
      lines_.fail(node.span.begin, "YAML tags are not supported", "Quote text that starts with !.");
    }
    node.scalar.text = value;
    const bool is_text = tag == "!" || tag.ends_with(":str");
    node.scalar.kind = is_text ? ConfigValue::Kind::kText : plain_kind(value);
    node.merges = value == "<<" && !is_text;
    find_scalar_end(node);
    finish(add(std::move(node)), anchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    open(start(Form::kList, mark), anchor, style);
  }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    open(start(Form::kMap, mark), anchor, style);
  }

  void OnSequenceEnd() override { close('['); }
  void OnMapEnd() override { close('{'); }

 private:
  /// A list or map whose end has not come yet.
  struct Open {
    NodeId id;
    YAML::anchor_t anchor;
    std::map<std::string, int> key_lines;
  };

  /// What a node comes to once its aliases are followed.
  struct Bulk {
    std::size_t depth = 1;
    std::size_t bytes = sizeof(ConfigValue);
  };

  std::size_t position(const YAML::Mark& mark) const {
    return std::min(static_cast<std::size_t>(mark.pos), text_.size());
  }

  bool expects_key() const {
    if (open_.empty()) return false;
    const Node& parent = nodes_[open_.back().id];
    return parent.form == Form::kMap && parent.children.size() % 2 == 0;
  }

  Node start(Form form, const YAML::Mark& mark) const {
    const std::size_t at = position(mark);
    Node node{
        .form = form, .span = {.begin = at, .end = at}, .content = skip_properties(text_, at)};
    node.scalar.line = lines_.line_of(at);
    return node;
  }

  void find_scalar_end(Node& node) const {
    const std::string_view rest = text_.substr(node.content);
    if (rest.starts_with('"') || rest.starts_with('\'')) {
      const auto end = quoted_end(text_, node.content);
      if (!end) lines_.fail(node.content, "this quote is never closed", "Add the closing quote.");
      node.span.end = *end;
      return;
    }
    if (rest.starts_with('|') || rest.starts_with('>')) {
      if (node.scalar.text.empty()) {
        lines_.fail(node.content, "a bare | or > starts a block of text, but none follows",
                    "To mean the character, put it in quotes.");
      }
      node.content = line_end(text_, node.content);
    }
    node.span.end = unquoted_end(text_, node.content, node.scalar.text);
  }

  NodeId add(Node node) {
    if (!open_.empty()) node.parent = open_.back().id;
    bulks_.push_back(node.form == Form::kAlias
                         ? bulks_[node.target]
                         : Bulk{.bytes = sizeof(ConfigValue) + node.scalar.text.size()});
    if (open_.size() + bulks_.back().depth > kMaxDepth) {
      lines_.fail(node.span.begin, fmt::format("nested more than {} levels deep", kMaxDepth),
                  "Check for unclosed brackets.");
    }
    expanded_bytes_ += bulks_.back().bytes;
    if (expanded_bytes_ > kMaxExpandedBytes) {
      lines_.fail(node.span.begin, "too large for a config once its aliases are expanded",
                  "Check that this is the right file, and use fewer aliases.");
    }
    nodes_.push_back(std::move(node));
    return nodes_.size() - 1;
  }

  void finish(NodeId id, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = id;
    cursor_ = std::max(cursor_, nodes_[id].span.end);
    if (open_.empty()) return;
    if (expects_key()) check_key(nodes_[id]);
    const NodeId parent = open_.back().id;
    nodes_[parent].children.push_back(id);
    bulks_[parent].depth = std::max(bulks_[parent].depth, bulks_[id].depth + 1);
    bulks_[parent].bytes += bulks_[id].bytes;
  }

  void check_key(const Node& key) {
    const std::size_t at = key.span.begin;
    if (!nodes_[open_.back().id].flow && line_before(text_, at).contains('\t')) lines_.fail_tab(at);
    const Node& name = key.form == Form::kAlias ? nodes_[key.target] : key;
    if (name.form != Form::kScalar) lines_.fail_syntax(at, "a key must be text");
    const auto [first, is_new] = open_.back().key_lines.emplace(name.scalar.text, key.scalar.line);
    if (!is_new) {
      lines_.fail(at, fmt::format("duplicate key '{}'", name.scalar.text),
                  fmt::format("It is already on line {}; keep one of the two.", first->second));
    }
  }

  void open(Node node, YAML::anchor_t anchor, YAML::EmitterStyle::value style) {
    node.flow = style == YAML::EmitterStyle::Flow;
    cursor_ = std::max(cursor_, node.span.begin);
    open_.push_back({.id = add(std::move(node)), .anchor = anchor});
  }

  void close(char bracket) {
    const NodeId id = open_.back().id;
    const YAML::anchor_t anchor = open_.back().anchor;
    open_.pop_back();
    Node& node = nodes_[id];
    node.span.end = cursor_;
    // The pair in `[a: b]` is a flow map without brackets.
    if (node.flow && text_.substr(node.content).starts_with(bracket)) {
      const std::size_t closer = skip_blanks(text_, std::max(cursor_, node.content + 1), ",:");
      node.span.end = std::min(closer + 1, text_.size());
    }
    finish(id, anchor);
  }

  std::string_view text_;
  const Lines& lines_;
  std::vector<Node> nodes_;
  std::vector<Bulk> bulks_;  ///< One for each node.
  std::vector<Open> open_;
  std::map<YAML::anchor_t, NodeId> anchors_;  ///< Of finished nodes only.
  std::size_t cursor_ = 0;                    ///< The end of what has been read.
  std::size_t expanded_bytes_ = 0;
};

}  // namespace

std::vector<Node> parse_nodes(const std::string& text, const Place& file) {
  const Lines lines(text, file);
  lines.check_characters();
  Builder builder(text, lines);
  std::istringstream stream(join_surrogates(text));
  try {
    YAML::Parser parser(stream);
    if (parser.HandleNextDocument(builder)) parser.HandleNextDocument(builder);
  } catch (const YAML::Exception& error) {
    lines.fail_syntax(static_cast<std::size_t>(error.mark.pos), error.msg);
  }
  return builder.take_nodes();
}

}  // namespace skippr::yaml
