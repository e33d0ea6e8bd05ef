#include "store/open_store.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "store/bucket.h"
#include "store/s3/bucket.h"

namespace skippr {
namespace {

constexpr std::array kServices = {
    aws::kS3,
};

}  // namespace

std::unique_ptr<ObjectStore> open_store(std::string_view uri, StoreOptions options) {
  return is_local(uri) ? make_file_store(*options.disk) : make_bucket_store(std::move(options));
}

std::string qualified_uri(std::string_view uri, const StoreOptions& options) {
  const std::string_view server = options.endpoint;
  return fmt::format("{} {}", server.substr(0, server.find_last_not_of('/') + 1), uri);
}

const BucketService* find_service(std::string_view uri) {
  const std::size_t scheme_end = uri.find("://");
  if (scheme_end == 0 || scheme_end == std::string_view::npos) return nullptr;
  const std::string_view scheme = uri.substr(0, scheme_end);
  const std::string_view path = uri.substr(scheme_end + 3);
  if (path.empty() || path.starts_with('/')) return nullptr;
  const auto* found = std::ranges::find_if(kServices, [&](const BucketService& service) {
    return scheme == service.scheme || scheme == service.alias;
  });
  return found != kServices.end() ? found : nullptr;
}

std::string service_names() {
  return fmt::to_string(fmt::join(kServices | std::views::transform(&BucketService::name), " or "));
}

std::string example_uris(std::string_view path) {
  const auto example = [&](const BucketService& service) {
    return fmt::format("{}://{}", service.scheme, path);
  };
  return fmt::to_string(fmt::join(kServices | std::views::transform(example), " or "));
}

}  // namespace skippr
