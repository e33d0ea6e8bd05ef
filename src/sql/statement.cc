#include "sql/statement.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/text.h"
#include "decode/rules.h"
#include "sql/tokens.h"

namespace skippr::sql {
namespace {

using Action = ColumnEdit::Action;
using Verb = PipelineStatement::Verb;

/// In the order of Verb.
constexpr auto kVerbs =
    std::to_array<std::string_view>({"SHOW", "ENABLE", "DISABLE", "RESET", "DROP"});

/// SQL's names for types, without their spaces, where they differ from ours.
constexpr auto kTypeNames = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"bigint", "long"},
    {"blob", "binary"},
    {"bool", "boolean"},
    {"datetime", "timestamp"},
    {"doubleprecision", "double"},
    {"integer", "int"},
    {"numeric", "decimal"},
    {"real", "float"},
    {"text", "string"},
    {"timestampwithouttimezone", "timestamp"},
    {"timestampwithtimezone", "timestamptz"},
    {"varchar", "string"},
});

constexpr const char* kAlterForms =
    "ALTER TABLE p.t takes RENAME COLUMN a TO b, MERGE COLUMN a INTO b, DROP COLUMN a, or "
    "ALTER COLUMN a TYPE t.";
constexpr const char* kPipelineForms =
    "Write SHOW, ENABLE, DISABLE, RESET or DROP, then PIPELINE and its name. RESET and DROP "
    "may end in FORCE.";
constexpr const char* kTypes =
    "Choose from: VARCHAR, BIGINT, INTEGER, DOUBLE, FLOAT, DECIMAL(p,s) with p up to 38, BOOLEAN, "
    "DATE, TIMESTAMP, TIMESTAMPTZ, JSON, EPOCH_S, EPOCH_MS, EPOCH_US.";

class Parser {
 public:
  explicit Parser(std::string_view sql) : tokens_(sql) {}

  std::vector<Statement> statements() {
    std::vector<Statement> all;
    while (true) {
      while (tokens_.skip(";")) {
      }
      const Token first = tokens_.peek();
      if (first.kind == Token::Kind::kEnd) return all;
      std::optional<Statement> next = statement();
      if (!next && all.empty()) return all;
      if (!next) tokens_.reject(first, "ALTER TABLE or a pipeline statement", "Run it by itself.");
      all.push_back(std::move(*next));
      if (!at_end()) tokens_.reject(tokens_.peek(), "the end of the statement", forms_);
    }
  }

 private:
  bool at_end() const {
    const Token& next = tokens_.peek();
    return next.kind == Token::Kind::kEnd ||
           (next.kind == Token::Kind::kSymbol && next.text == ";");
  }

  std::optional<Statement> statement() {
    if (tokens_.skip("ALTER")) {
      return tokens_.skip("TABLE") ? std::optional<Statement>(alter_table()) : std::nullopt;
    }
    forms_ = kPipelineForms;
    const auto* word =
        std::ranges::find_if(kVerbs, [&](std::string_view verb) { return tokens_.skip(verb); });
    if (word == kVerbs.end()) return std::nullopt;
    const auto verb = static_cast<Verb>(word - kVerbs.begin());
    if (verb == Verb::kEnable || verb == Verb::kDisable) {
      expect("PIPELINE");
    } else if (!tokens_.skip("PIPELINE") || (verb == Verb::kShow && at_end())) {
      return std::nullopt;
    }
    PipelineStatement parsed{verb, name("the name of a pipeline")};
    parsed.force = (verb == Verb::kReset || verb == Verb::kDrop) && tokens_.skip("FORCE");
    return parsed;
  }

  AlterTable alter_table() {
    forms_ = kAlterForms;
    AlterTable alter;
    alter.table.push_back(name("the name of a table"));
    if (tokens_.skip(".")) alter.table.push_back(name("the name of a table"));
    ColumnEdit& edit = alter.edit;
    edit.action = action();
    tokens_.skip("COLUMN");
    edit.column = path();
    if (edit.action == Action::kRename) {
      expect("TO");
      edit.other.push_back(new_name(edit.column));
    } else if (edit.action == Action::kMerge) {
      expect("INTO");
      edit.other = path();
    } else if (edit.action == Action::kRetype) {
      if (tokens_.skip("SET")) expect("DATA");
      expect("TYPE");
      read_type(edit);
    }
    return alter;
  }

  Action action() {
    if (tokens_.skip("RENAME")) return Action::kRename;
    if (tokens_.skip("MERGE")) return Action::kMerge;
    if (tokens_.skip("DROP")) return Action::kDrop;
    if (tokens_.skip("ALTER")) return Action::kRetype;
    tokens_.reject(tokens_.peek(), "RENAME, MERGE, DROP or ALTER", forms_);
  }

  void expect(std::string_view spelling) {
    if (!tokens_.skip(spelling)) tokens_.reject(tokens_.peek(), spelling, forms_);
  }

  std::string name(std::string_view expected) {
    const Token token = tokens_.take();
    if (token.kind == Token::Kind::kSymbol || token.text.empty()) {
      tokens_.reject(token, expected, "A name with other signs than _ and - needs double quotes.");
    }
    return token.text;
  }

  void read_brackets(ColumnPath& steps) {
    while (tokens_.skip("[")) {
      expect("]");
      steps.emplace_back();
    }
  }

  ColumnPath path() {
    ColumnPath steps;
    while (steps.empty() || tokens_.skip(".")) {
      steps.push_back(name("the name of a column"));
      read_brackets(steps);
    }
    return steps;
  }

  /// It may repeat the path of the struct that `column` is in.
  std::string new_name(const ColumnPath& column) {
    for (auto parent = column.begin();; ++parent) {
      const Token token = tokens_.peek();
      const std::string text = name("the new name");
      if (printable(text) != text) tokens_.reject(token, "a printable name", "Choose another.");
      if (!tokens_.skip(".")) return token.kind == Token::Kind::kWord ? ascii_lower(text) : text;
      while (parent != column.end() && parent->empty()) ++parent;
      if (column.end() - parent < 2 || !equals_ignoring_case(*parent, text)) {
        tokens_.reject(token, "the new name alone", "A column cannot move to another struct.");
      }
    }
  }

  void read_type(ColumnEdit& edit) {
    Token first = tokens_.peek();
    std::string text;
    while (tokens_.peek().kind == Token::Kind::kWord) text += ascii_lower(tokens_.take().text);
    for (const auto& [theirs, ours] : kTypeNames) {
      if (text == theirs) text = ours;
    }
    if (tokens_.skip("(")) {
      text += '(';
      while (!at_end() && !text.ends_with(')')) text += tokens_.take().text;
      first.text += text.substr(text.find('('));
    }
    const auto declarable = parse_declared_column({}, text);
    const auto type = declarable ? declarable->type : parse_type(text);
    if (!type || type->kind == Kind::kUntyped || is_nested(type->kind)) {
      tokens_.reject(first, "a type", kTypes);
    }
    edit.type = *type;
    edit.spelling.epoch_exponent = declarable ? declarable->epoch_exponent : -1;
    read_brackets(edit.column);
  }

  Tokens tokens_;
  const char* forms_ = "";
};

}  // namespace

std::vector<Statement> parse_statements(std::string_view sql) { return Parser(sql).statements(); }

}  // namespace skippr::sql
