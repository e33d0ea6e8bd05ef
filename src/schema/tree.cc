#include "schema/tree.h"

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace skippr {
namespace {

constexpr std::size_t kExampleWidth = 48;

struct Line {
  std::string name;
  std::string type;
  std::string example;
};

/// The struct whose members stand under `field`: itself, or what its lists and maps hold.
const Field& innermost(const Field* field) {
  while (field->type.kind == Kind::kList || field->type.kind == Kind::kMap) {
    field = &field->children.back();
  }
  return *field;
}

void collect(const Field& parent, const std::string& path, const std::string& indent,
             const Examples& examples, std::vector<Line>& lines) {
  for (const Field& field : parent.children) {
    const bool last = &field == &parent.children.back();
    const std::string field_path = join_path(path, field.name);
    const auto example = examples.find(field_path);
    lines.push_back(
        {indent + (last ? "└─ " : "├─ ") + printable(field.name), describe_type(field),
         example == examples.end() ? "" : abbreviate(printable(example->second), kExampleWidth)});
    collect(innermost(&field), field_path, indent + (last ? "   " : "│  "), examples, lines);
  }
}

}  // namespace

std::string render_tree(const Schema& schema, const Examples& examples) {
  std::vector<Line> lines;
  collect(schema.root, "", "", examples, lines);
  std::size_t name_width = 0;
  std::size_t type_width = 0;
  for (const Line& line : lines) {
    name_width = std::max(name_width, display_width(line.name));
    type_width = std::max(type_width, line.type.size());
  }
  std::string text;
  for (const Line& line : lines) {
    text += line.name + std::string(name_width - display_width(line.name) + 2, ' ') + line.type;
    if (!line.example.empty()) {
      text += std::string(type_width - line.type.size() + 2, ' ') + line.example;
    }
    text += '\n';
  }
  return text;
}

}  // namespace skippr
