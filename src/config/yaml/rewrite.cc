#include "config/yaml/rewrite.h"

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "config/yaml/document.h"
#include "config/yaml/render.h"
#include "config/yaml/scan.h"

namespace skippr::yaml {
namespace {

using Form = Node::Form;

/// Text to put in the place of a span.
struct Splice {
  Span span;
  std::string text;
  Span changes;  ///< Nodes that overlap this will mean something else, or be gone.
};

/// Finds the one splice that takes a document a step closer to what is wanted.
class Planner {
 public:
  explicit Planner(const Document& document) : document_(document), text_(document.text()) {}

  Splice next(const ConfigValue& wanted) const {
    if (document_[0].form != Form::kMap) return fill_empty_document(wanted);
    Splice splice = edit_map(0, wanted);
    for (NodeId id = 0; id < document_.nodes().size(); ++id) {
      const Node& node = document_[id];
      if (node.form == Form::kAlias && document_[node.target].span.overlaps(splice.changes)) {
        return replace(id, document_.value(id));
      }
    }
    return splice;
  }

 private:
  std::string_view slice(Span span) const {
    return text_.substr(span.begin, span.end - span.begin);
  }
  std::size_t column(std::size_t at) const { return line_before(text_, at).size(); }
  bool starts_line(std::size_t at) const { return trim(line_before(text_, at)).empty(); }
  const Node& first_key(const Node& map) const { return document_[map.children.front()]; }

  /// The document's own step of indentation.
  std::size_t step() const {
    for (const Node& node : document_.nodes()) {
      const Node& parent = document_[node.parent];
      if (node.form != Form::kMap || node.flow || parent.form != Form::kMap) continue;
      const std::size_t inner = column(first_key(node).span.begin);
      const std::size_t outer = column(first_key(parent).span.begin);
      if (inner > outer) return inner - outer;
    }
    return 2;
  }

  Context context_in(const Node& parent) const {
    if (!parent.flow) return Context::kBlock;
    const Node& root = document_[0];
    const bool is_json =
        root.flow && (root.children.empty() || text_[first_key(root).content] == '"');
    return is_json ? Context::kJson : Context::kFlow;
  }

  /// The value that `map` itself, not a merge key, gives to `key`.
  std::optional<NodeId> own_value(const Node& map, std::string_view key) const {
    for (std::size_t i = 0; i < map.children.size(); i += 2) {
      const Node& name = document_.key(map, i);
      if (!name.merges && name.scalar.text == key) return map.children[i + 1];
    }
    return std::nullopt;
  }

  const Node& key_of(NodeId value) const {
    return document_[*(std::ranges::find(document_[document_[value].parent].children, value) - 1)];
  }

  bool can_edit_in_place(NodeId id, const ConfigValue& wanted) const {
    const Node& map = document_[id];
    if (map.form != Form::kMap || map.children.empty() || !wanted.is_map()) return false;
    const auto stays = [&](const std::string& key) { return wanted.find(key) != nullptr; };
    const std::vector<std::string> keys = document_.value(id).keys();
    if (std::ranges::all_of(keys, stays)) return true;
    const bool inherits =
        std::ranges::any_of(map.children, [&](NodeId child) { return document_[child].merges; });
    return !map.flow && !inherits && std::ranges::any_of(keys, stays);
  }

  Splice edit_map(NodeId id, const ConfigValue& wanted) const {
    const Node& map = document_[id];
    const ConfigValue present = document_.value(id);
    for (const ConfigValue& member : present.children) {
      const auto own = own_value(map, member.key);
      if (own && wanted.find(member.key) == nullptr) return remove(*own);
    }
    ConfigValue missing = ConfigValue::map();
    for (const ConfigValue& member : wanted.children) {
      const ConfigValue* current = present.find(member.key);
      if (current != nullptr && *current == member) continue;
      if (const auto own = own_value(map, member.key)) {
        return can_edit_in_place(*own, member) ? edit_map(*own, member) : replace(*own, member);
      }
      missing.children.push_back(member);
    }
    Splice splice = map.flow ? append_in_flow(map, missing) : append_in_block(id, missing);
    splice.changes = {.begin = map.content, .end = map.content + 1};
    return splice;
  }

  Splice replace(NodeId id, const ConfigValue& wanted) const {
    const Node& node = document_[id];
    const Node& parent = document_[node.parent];
    const auto index = std::ranges::find(parent.children, id) - parent.children.begin();
    const bool is_map_value = parent.form == Form::kMap && index % 2 == 1;
    const bool as_block = is_map_value && !parent.flow && !wanted.children.empty() &&
                          (wanted.is_map() ? !node.flow || node.children.empty()
                                           : node.form == Form::kList && !node.flow);
    std::string rendered = as_block ? "" : render_inline(wanted, context_in(parent));
    if (text_.substr(node.span.end).starts_with('#')) rendered += ' ';
    if (!is_map_value) return {.span = node.span, .text = rendered};

    const Span key = key_of(id).span;
    const Span pair = {.begin = key.begin, .end = node.span.end};
    if (!as_block && !slice(node.span).empty() && !slice(pair).contains('\n')) {
      return {.span = node.span, .text = rendered, .changes = pair};
    }

    const std::size_t indent = column(key.begin) + step();
    Splice splice{.span = {.begin = key.end, .end = pair.end}, .text = ":", .changes = pair};
    if (parent.flow) {
      for (const Span comment : document_.comments(splice.span)) {
        splice.text += " " + std::string(slice(comment)) + new_line(indent - 1);
      }
      splice.text += " " + rendered;
      return splice;
    }
    splice.span.end = line_end(text_, pair.end);
    if (!as_block) splice.text += " " + rendered;
    for (const Span comment : document_.comments(splice.span)) {
      splice.text += comment.begin < line_end(text_, key.end) ? "  " : new_line(indent);
      splice.text += slice(comment);
    }
    if (as_block) splice.text += render_block(wanted, indent, step());
    return splice;
  }

  /// Removes a pair from a block map, but not its comments.
  Splice remove(NodeId value) const {
    const std::size_t key = key_of(value).span.begin;
    const Span lines = {.begin = line_start(text_, key),
                        .end = next_line(text_, document_[value].span.end)};
    Splice splice{.span = lines, .changes = lines};
    for (const Span comment : document_.comments(lines)) {
      splice.text += std::string(column(key), ' ') + std::string(slice(comment)) + "\n";
    }
    return splice;
  }

  /// Inserts `lines`, each of which starts with its line break, at a line's start or the text's
  /// end.
  Splice insert_lines(std::size_t at, const std::string& lines) const {
    return {.span = {.begin = at, .end = at}, .text = lines.substr(column(at) == 0 ? 1 : 0) + "\n"};
  }

  /// Root keys, each after a blank line.
  std::string render_sections(const ConfigValue& sections, std::size_t indent) const {
    std::string lines;
    for (const ConfigValue& section : sections.children) {
      lines += "\n" + render_block(ConfigValue::map({{section.key, section}}), indent, step());
    }
    return lines;
  }

  Splice fill_empty_document(const ConfigValue& wanted) const {
    const Span spelt_null = document_[0].span;
    if (!slice(spelt_null).empty()) return {.span = spelt_null};
    return insert_lines(text_.size(), render_sections(wanted, 0).substr(text_.empty() ? 1 : 0));
  }

  Splice append_in_block(NodeId id, const ConfigValue& members) const {
    const Node& map = document_[id];
    const std::size_t indent = column(first_key(map).span.begin);
    // Comments that are indented further belong to the last member.
    std::size_t at = next_line(text_, map.span.end);
    while (true) {
      const std::size_t first = text_.find_first_not_of(" \t\r\n", at);
      if (first == std::string_view::npos || text_[first] != '#' || column(first) <= indent) break;
      at = next_line(text_, first);
    }
    return insert_lines(
        at, id == 0 ? render_sections(members, indent) : render_block(members, indent, step()));
  }

  Splice append_in_flow(const Node& map, const ConfigValue& members) const {
    const bool is_empty = map.children.empty();
    const std::size_t last = is_empty ? map.content + 1 : document_[map.children.back()].span.end;
    const std::size_t closer = map.span.end - 1;
    const bool one_per_line =
        !is_empty && starts_line(first_key(map).span.begin) && starts_line(closer);
    const std::string separator =
        one_per_line ? "\n" + std::string(line_before(text_, first_key(map).span.begin)) : " ";
    std::string pairs;
    for (const ConfigValue& member : members.children) {
      pairs += "," + separator + render_pair(member, context_in(map));
    }
    if (!one_per_line)
      return {.span = {.begin = last, .end = last}, .text = pairs.substr(is_empty ? 2 : 0)};

    // The comma goes right after the last value, and the new lines after any comments on it.
    const Span tail = {.begin = last, .end = line_start(text_, closer)};
    const bool has_comma = text_[skip_blanks(text_, last)] == ',';
    return {.span = tail,
            .text = (has_comma ? "" : ",") + std::string(slice(tail)) + pairs.substr(2) + "\n"};
  }

  const Document& document_;
  std::string_view text_;
};

std::size_t count_values(const ConfigValue& value) {
  std::size_t count = 1;
  for (const ConfigValue& child : value.children) count += count_values(child);
  return count;
}

[[noreturn]] void give_up(const Place& file) {
  file.fail("cannot be changed safely in the YAML style that it is written in",
            "Make this change in an editor.");
}

}  // namespace

std::string rewrite(std::string text, const ConfigValue& wanted, const Place& file) {
  Document document(std::move(text), file);
  // Each step settles a value or an alias, so many more steps than that means going in circles.
  const std::size_t most_steps = 2 * (document.nodes().size() + count_values(wanted));
  for (std::size_t steps = 0; steps < most_steps; ++steps) {
    try {
      const ConfigValue present = document.value();
      if (present == wanted || (present.is_null() && wanted.children.empty()))
        return document.text();
      const Splice splice = Planner(document).next(wanted);
      std::string changed = document.text();
      changed.replace(splice.span.begin, splice.span.end - splice.span.begin, splice.text);
      document = Document(std::move(changed), file);
    } catch (const Error&) {
      give_up(file);  // The error's line would be in a text that the user never sees.
    }
  }
  give_up(file);
}

}  // namespace skippr::yaml
