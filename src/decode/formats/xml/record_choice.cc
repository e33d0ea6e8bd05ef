#include "decode/formats/xml/record_choice.h"

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <ranges>
#include <string_view>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.h"
#include "base/text.h"

namespace skippr::xml {
namespace {

/// From the root element down.
using ShapePath = std::vector<const Shape*>;

bool is_named(const Shape& shape, std::initializer_list<std::string_view> names) {
  return std::ranges::contains(names, ascii_lower(shape.name));
}

ShapePath elements_of(const Shape& parent) {
  ShapePath elements = parent.fields;
  std::erase_if(elements, [](const Shape* field) { return field->is_attribute; });
  return elements;
}

bool is_empty(const Shape& shape) { return shape.fields.empty() && !shape.has_text; }

/// As `orders`, `OrderList` and `ArrayOfOrder` are of `order`.
bool is_plural_of(const Shape& list, const Shape& member) {
  const std::string plural = ascii_lower(list.name);
  const std::string one = ascii_lower(member.name);
  for (const char* ending : {"s", "es", "list", "_list", "set"}) {
    if (plural == one + ending) return true;
  }
  return plural == "arrayof" + one ||
         (one.ends_with('y') && plural == one.substr(0, one.size() - 1) + "ies");
}

/// Whether the names say that `member` is a record, even where there is only one.
bool is_named_as_record(const Shape& list, const Shape& member) {
  return is_named(member, {"row", "record"}) || is_plural_of(list, member);
}

/// Adds the outermost elements below `path` that could be the records.
void find_candidates(ShapePath& path, std::vector<ShapePath>& found) {
  const Shape& parent = *path.back();
  if (parent.is_mixed) return;
  for (const Shape* child : elements_of(parent)) {
    if (child->fields.empty()) continue;
    path.push_back(child);
    if (child->repeats || is_named_as_record(parent, *child)) {
      found.push_back(path);
    } else {
      find_candidates(path, found);
    }
    path.pop_back();
  }
}

/// The entries of an RSS or Atom feed, beside which other elements repeat too.
const Shape* find_feed_entries(const Shape& root) {
  const auto child = [](const Shape* parent, std::string_view name) -> const Shape* {
    if (parent == nullptr) return nullptr;
    const auto found = std::ranges::find(parent->fields, name, &Shape::name);
    return found == parent->fields.end() || (*found)->is_attribute ? nullptr : *found;
  };
  if (root.name == "rss") return child(child(&root, "channel"), "item");
  if (root.name == "RDF") return child(&root, "item");
  return root.name == "feed" ? child(&root, "entry") : nullptr;
}

/// The hint has the first, so that should be one that loses nothing.
[[noreturn]] void throw_doubt(const ShapePath& choices) {
  constexpr std::size_t kMaxNamed = 5;
  const auto names = choices | std::views::take(kMaxNamed) |
                     std::views::transform([](auto* shape) { return shape->written_name(); });
  throw Error(
      ErrorKind::kSource,
      fmt::format("the XML's records could be <{}>", fmt::join(names, "> or <")),
      fmt::format("Name their element, as in `record_tag: {}`.", choices[0]->written_name()));
}

/// As an order has its `id` or `OrderNumber`.
bool has_identity(const Shape& shape) {
  const std::string own = ascii_lower(shape.name);
  return std::ranges::any_of(shape.fields, [&](const Shape* field) {
    return is_named(*field, {"id", "number", own + "id", own + "_id", own + "number"});
  });
}

/// In `<order><id/><line/><line/></order>` the order may be the one record, and so may any element
/// with other fields that is its parent's only child.
void require_no_lone_record_above(const ShapePath& path) {
  if (is_named(*path.back(), {"row", "record"})) return;
  for (std::size_t level = 0; level + 1 < path.size(); ++level) {
    const Shape& above = *path[level];
    const bool is_only_child = level > 0 && elements_of(*path[level - 1]).size() == 1;
    const bool may_be_record =
        has_identity(above) || (is_only_child && elements_of(above).size() > 1);
    if (may_be_record && !is_plural_of(above, *path.back())) throw_doubt({&above, path.back()});
  }
}

/// Whether an element with only attributes is a list, such as `<orders count="0"/>`, and no record.
bool is_named_as_list(const Shape& shape) {
  const std::string name = ascii_lower(shape.name);
  return is_named(shape, {"data", "root", "export"}) ||
         (name.ends_with('s') && !name.ends_with("ss") && !name.ends_with("us"));
}

bool is_empty_list(const Shape& root) {
  const ShapePath elements = elements_of(root);
  if (root.has_text) return false;
  if (elements.empty()) return root.fields.empty() || is_named_as_list(root);
  return std::ranges::any_of(elements, [](const Shape* element) {
    return is_empty(*element) && is_named(*element, {"items", "rows", "records"});
  });
}

/// What stands before or after a list of records, and is none.
bool is_named_as_frame(const Shape* shape) {
  return !shape->fields.empty() &&
         is_named(*shape, {"header", "hdr", "meta", "metadata", "footer", "trailer"});
}

/// With no list of objects: a list of plain values, or one record inside any bare wrappers.
const Shape* choose_without_candidates(const Shape& root) {
  if (root.name == "rss" ||
      (is_empty_list(root) && (is_named_as_list(root) || !has_identity(root))))
    return nullptr;
  const Shape* shape = &root;
  while (!shape->has_text && !shape->repeats) {
    ShapePath elements = elements_of(*shape);
    // An export has its header even on a day with one record, or none.
    if (shape == &root && is_named_as_list(root) &&
        std::erase_if(elements, is_named_as_frame) > 0 && elements.empty()) {
      return nullptr;
    }
    if (elements.size() != 1) break;
    const Shape& only = *elements.front();
    const bool is_wrapped = !only.fields.empty() && (shape == &root || shape->fields.size() == 1);
    const bool is_listed = (only.repeats && shape == &root) || is_plural_of(*shape, only);
    if (!is_wrapped && !is_listed) break;
    if (shape == &root && !is_listed && has_identity(root)) throw_doubt({shape, &only});
    shape = &only;
  }
  return shape;
}

const Shape* detect_records(const Shape& root) {
  if (const Shape* entries = find_feed_entries(root)) return entries;
  ShapePath path = {&root};
  std::vector<ShapePath> candidates;
  find_candidates(path, candidates);
  if (candidates.empty()) return choose_without_candidates(root);
  const auto repeats = [](const ShapePath& candidate) { return candidate.back()->repeats; };
  if (std::ranges::any_of(candidates, repeats)) std::erase_if(candidates, std::not_fn(repeats));
  if (candidates.size() > 1) {
    ShapePath choices;
    for (const ShapePath& candidate : candidates) choices.push_back(candidate.back());
    throw_doubt(choices);
  }
  require_no_lone_record_above(candidates.front());
  return candidates.front().back();
}

bool leads_to(const Shape& shape, const Shape* records) {
  return &shape == records || std::ranges::any_of(shape.fields, [&](const Shape* field) {
    return leads_to(*field, records);
  });
}

void add_paths_outside(const Shape& shape, const std::string& path, const Shape* records,
                       std::vector<std::string>& paths) {
  if (&shape == records) return;
  if (shape.has_text) paths.push_back(path + "/text()");
  for (const Shape* field : shape.fields) {
    const std::string below = path + (field->is_attribute ? "/@" : "/") + field->written_name();
    if (leads_to(*field, records)) {
      add_paths_outside(*field, below, records, paths);
    } else if (field->is_attribute || !is_empty(*field)) {
      paths.push_back(below);
    }
  }
}

}  // namespace

const Shape* choose_records(const Outline& outline, const std::string& record_tag) {
  const Shape& root = *outline.document().fields.front();
  if (record_tag.empty()) return detect_records(root);
  if (outline.tagged != nullptr) return outline.tagged;
  const auto repeats = [](const Shape& shape) { return shape.repeats; };
  if (is_empty_list(root) && std::ranges::none_of(outline.shapes, repeats)) return nullptr;
  std::vector<std::string> names;
  for (const Shape& shape : outline.shapes | std::views::drop(1)) {
    if (shape.repeats || !shape.fields.empty()) names.push_back(shape.written_name());
  }
  throw Error(ErrorKind::kSource,
              fmt::format("the XML has no element <{}>, which `record_tag` names", record_tag),
              suggest(record_tag, names));
}

std::vector<std::string> paths_outside(const Outline& outline, const Shape* records) {
  const Shape& root = *outline.document().fields.front();
  std::vector<std::string> paths;
  add_paths_outside(root, root.written_name(), records, paths);
  return paths;
}

}  // namespace skippr::xml
