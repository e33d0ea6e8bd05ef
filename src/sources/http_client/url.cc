#include "sources/http_client/url.h"

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include <curl/curl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"

namespace skippr::http_client {
namespace {

std::string normal_origin(const std::string& url) {
  std::string origin = ascii_lower(http::origin(url).value());
  const std::string_view usual_port = origin.starts_with("https:") ? ":443" : ":80";
  if (origin.ends_with(usual_port)) origin.resize(origin.size() - usual_port.size());
  return origin;
}

/// The pieces between the separators that stand outside quotes and angle brackets, trimmed.
std::vector<std::string_view> split_field(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  std::size_t start = 0;
  char closer = '\0';
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (closer != '\0') {
      if (c == '\\' && closer == '"') ++at;
      if (c == closer) closer = '\0';
    } else if (c == '"' || c == '<') {
      closer = c == '<' ? '>' : '"';
    } else if (c == separator) {
      pieces.push_back(trim(text.substr(start, at - start)));
      start = at + 1;
    }
  }
  pieces.push_back(trim(text.substr(start)));
  return pieces;
}

bool says_next(std::string_view parameter) {
  const std::vector<std::string_view> sides = split_field(parameter, '=');
  if (sides.size() != 2 || !equals_ignoring_case(sides[0], "rel")) return false;
  std::string relations = ascii_lower(sides[1]);
  std::erase(relations, '"');
  return std::ranges::contains(split(relations, ' '), "next");
}

}  // namespace

std::optional<std::string> resolve(const std::string& base, const std::string& reference) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url(curl_url(), curl_url_cleanup);
  char* text = nullptr;
  if (reference.contains('\0') ||
      curl_url_set(url.get(), CURLUPART_URL, base.c_str(), 0) != CURLUE_OK ||
      curl_url_set(url.get(), CURLUPART_URL, reference.c_str(), CURLU_ALLOW_SPACE) != CURLUE_OK ||
      curl_url_get(url.get(), CURLUPART_URL, &text, 0) != CURLUE_OK) {
    return std::nullopt;
  }
  const std::unique_ptr<char, decltype(&curl_free)> owned(text, curl_free);
  // Servers do write timestamps into their links with the space unescaped.
  const std::string resolved = fmt::to_string(fmt::join(split(text, ' '), "%20"));
  return http::origin(resolved) ? std::optional(resolved) : std::nullopt;
}

bool is_same_origin(const std::string& a, const std::string& b) {
  return normal_origin(a) == normal_origin(b);
}

std::optional<std::string> keep_encrypted(const std::string& from, std::string target) {
  if (normal_origin(from).starts_with("http:") || normal_origin(target).starts_with("https:")) {
    return target;
  }
  target.insert(target.find(':'), "s");
  return is_same_origin(from, target) ? std::optional(target) : std::nullopt;
}

std::string with_parameter(std::string_view url, std::string_view name, std::string_view value) {
  url = url.substr(0, url.find('#'));
  const std::size_t mark = url.find('?');
  std::vector<std::string> pairs;
  if (mark != std::string_view::npos) pairs = split(url.substr(mark + 1), '&');
  const std::string escaped = http::escape(name);
  std::erase_if(pairs, [&](std::string_view pair) {
    const std::string_view key = pair.substr(0, pair.find('='));
    return pair.empty() || key == name || key == escaped;
  });
  pairs.push_back(escaped + '=' + http::escape(value));
  return fmt::format("{}?{}", url.substr(0, mark), fmt::join(pairs, "&"));
}

std::string without_secrets(std::string_view url) {
  std::string plain(url.substr(0, url.find_first_of("?#")));
  const std::size_t slashes = plain.find("//");
  const std::size_t authority = slashes == std::string::npos ? 0 : slashes + 2;
  const std::size_t at = plain.rfind('@', plain.find('/', authority));
  if (at != std::string::npos && at >= authority) plain.erase(authority, at + 1 - authority);
  return plain;
}

std::vector<std::string> credentials_in(std::string_view url) {
  constexpr std::array kSecretNames = {"key", "token", "secret", "sig", "pass", "auth"};
  std::vector<std::string> credentials;
  const std::size_t mark = url.find('?');
  if (const std::size_t at = url.rfind('@', mark); at != std::string_view::npos) {
    const std::size_t start = url.find(':') + 1;
    credentials.emplace_back(url.substr(start, at - start));
  }
  if (mark == std::string_view::npos) return credentials;
  for (const std::string& pair : split(url.substr(mark + 1), '&')) {
    const std::string name = ascii_lower(pair.substr(0, pair.find('=')));
    if (std::ranges::any_of(kSecretNames, [&](const char* part) { return name.contains(part); })) {
      credentials.push_back(pair.substr(name.size()));
    }
  }
  return credentials;
}

std::optional<std::string> next_link(const http::Headers& headers) {
  for (const auto& [name, value] : headers) {
    if (!equals_ignoring_case(name, "Link")) continue;
    for (const std::string_view link : split_field(value, ',')) {
      const std::vector<std::string_view> parts = split_field(link, ';');
      const std::string_view target = parts.front();
      if (target.starts_with('<') && target.ends_with('>') &&
          std::any_of(parts.begin() + 1, parts.end(), says_next)) {
        return std::string(target.substr(1, target.size() - 2));
      }
    }
  }
  return std::nullopt;
}

}  // namespace skippr::http_client
