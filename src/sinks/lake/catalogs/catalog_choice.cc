#include "sinks/lake/catalogs/catalog_choice.h"

#include <system_error>
#include <utility>

#include <fmt/format.h>

namespace skippr {
namespace {

bool is_there(const std::filesystem::path& file) {
  std::error_code out_of_reach;  // Using the warehouse will say why.
  return std::filesystem::exists(file, out_of_reach);
}

class ChosenCatalog final : public iceberg::Catalog {
 public:
  ChosenCatalog(std::unique_ptr<Catalog> catalog, CatalogChoice choice, Disk& disk)
      : catalog_(std::move(catalog)), choice_(std::move(choice)), disk_(disk) {}

  std::optional<iceberg::TableVersion> load(const iceberg::TableName& table) override {
    const auto& other = choice_.is_sqlite ? choice_.dynamodb_note : choice_.sqlite_file;
    if (choice_.is_explicit || !is_there(other)) return catalog_->load(table);
    const char* used = choice_.is_sqlite ? "dynamodb" : "sqlite";
    const char* implied = choice_.is_sqlite ? "sqlite" : "dynamodb";
    throw Error(ErrorKind::kConfig,
                fmt::format("{} shows that this lake's catalog is {}, but {} `region` implies {}",
                            other.string(), used, choice_.is_sqlite ? "having no" : "its", implied),
                fmt::format("Set `catalog: {}` to keep its tables, or `catalog: {}` to switch.",
                            used, implied));
  }

  iceberg::TableVersion commit(const iceberg::TableName& table, const iceberg::TableVersion* base,
                               iceberg::TableMetadata next) override {
    if (!choice_.is_sqlite && !is_there(choice_.dynamodb_note)) {
      disk_.create_folders(choice_.dynamodb_note.parent_path());
      write_atomically(disk_, choice_.dynamodb_note, "This catalog is a table in DynamoDB.\n");
    }
    return catalog_->commit(table, base, std::move(next));
  }

 private:
  std::unique_ptr<Catalog> catalog_;
  CatalogChoice choice_;
  Disk& disk_;
};

}  // namespace

std::unique_ptr<iceberg::Catalog> hold_to_choice(std::unique_ptr<iceberg::Catalog> catalog,
                                                 CatalogChoice choice, Disk& disk) {
  return std::make_unique<ChosenCatalog>(std::move(catalog), std::move(choice), disk);
}

}  // namespace skippr
