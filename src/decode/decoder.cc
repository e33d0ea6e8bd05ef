#include "decode/decoder.h"

#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "schema/evolution.h"

namespace skippr {
namespace {

std::shared_ptr<const Schema> find_schema(const Schemas& schemas, std::string_view table) {
  const auto found = schemas.find(table);
  return found == schemas.end() ? nullptr : found->second;
}

class TableDecoders final : public TableSink {
 public:
  TableDecoders(const Schemas& schemas, const DecodeRules& rules)
      : schemas_(schemas), rules_(rules) {}

  std::optional<Failure> add(std::string_view table, const Node& record,
                             std::string_view /*raw*/) override {
    return decoder_for(table).add(record);
  }

  void declare(std::string_view table, const Node& specimen) override {
    decoder_for(table).declare(specimen);
  }

  std::map<std::string, DecodedTable> finish() {
    std::map<std::string, DecodedTable> tables;
    for (auto& [name, decoder] : decoders_) {
      DecodedTable table = decoder.finish();
      // Records that were all turned away make no table.
      if (table.base || !table.batches.empty() || table.schema->root.is_stored()) {
        tables.emplace(name, std::move(table));
      }
    }
    return tables;
  }

 private:
  TableDecoder& decoder_for(std::string_view table) {
    if (last_ != decoders_.end() && last_->first == table) [[likely]] {
      return last_->second;
    }
    last_ = decoders_.find(table);
    if (last_ == decoders_.end()) {
      auto base = find_schema(schemas_, table);
      if (!base) check_namespace_count(schemas_.size() + ++new_tables_, rules_.limits);
      const std::string name(table);
      last_ = decoders_.try_emplace(name, name, std::move(base), rules_).first;
    }
    return last_->second;
  }

  const Schemas& schemas_;
  const DecodeRules& rules_;
  std::map<std::string, TableDecoder, std::less<>> decoders_;
  decltype(decoders_)::iterator last_ = decoders_.end();
  std::size_t new_tables_ = 0;
};

/// The table's next schema, or null on a conflict.
std::shared_ptr<const Schema> reconcile_table(const std::shared_ptr<const Schema>& current,
                                              const DecodedTable& table, const Limits& limits) {
  if (current == table.base) return table.schema;
  if (!current || table.needs_exact_base) return nullptr;
  std::optional<Schema> merged = merge(*current, *table.schema);
  if (!merged || merged->root.leaf_count() > limits.max_columns) return nullptr;
  return *merged == *current ? current : std::make_shared<const Schema>(std::move(*merged));
}

}  // namespace

DecodedChunk decode_chunk(const Chunk& chunk, std::string_view stream, const Schemas& schemas,
                          const DecodeRules& rules) {
  TableDecoders decoders(schemas, rules);
  Routing routing = route(chunk, stream, rules, decoders);
  return {decoders.finish(), std::move(routing)};
}

std::shared_ptr<const Schemas> reconcile(const std::shared_ptr<const Schemas>& current,
                                         const DecodedChunk& decoded, const Limits& limits) {
  std::shared_ptr<Schemas> changed;
  for (const auto& [name, table] : decoded.tables) {
    const auto before = find_schema(*current, name);
    auto after = reconcile_table(before, table, limits);
    if (!after) return nullptr;
    if (after == before) continue;
    if (!changed) changed = std::make_shared<Schemas>(*current);
    (*changed)[name] = std::move(after);
  }
  if (!changed) return current;
  const bool too_many =
      changed->size() > current->size() && changed->size() > limits.max_namespaces;
  return too_many ? nullptr : changed;
}

void check_namespace_count(std::size_t count, const Limits& limits) {
  if (count <= limits.max_namespaces) return;
  throw Error(ErrorKind::kConfig,
              fmt::format("the pipeline would have more than {}, the limit max_namespaces",
                          counted(limits.max_namespaces, "namespace")),
              "Check that namespace_fields name a kind of record rather than an id, set the "
              "source's `namespace`, or raise max_namespaces.");
}

}  // namespace skippr
