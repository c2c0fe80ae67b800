#include "settings/tokens.h"

#include <openssl/sha.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/classification.hpp>
#include <nlohmann/json.hpp>

#include "settings/readers.h"
#include "settings/sources.h"

namespace leafd {
namespace {

std::optional<Rights::NameSet> to_names(const nlohmann::json& list) {
  auto names = list.get<Rights::NameSet>();
  return names.contains("*") ? std::nullopt : std::optional(std::move(names));
}

// This and the next two throw where a value has the wrong type.
Result<Rights> to_rights(const nlohmann::json& object) {
  Rights rights;
  if (object.contains("schemes")) rights.schemes = to_names(object["schemes"]);
  if (object.contains("tag_prefixes")) {
    object["tag_prefixes"].get_to(rights.tag_prefixes);
    rights.tags.emplace();
  }
  if (object.contains("tags")) rights.tags = to_names(object["tags"]);
  if (!rights.tag_prefixes.contains("")) return rights;
  return bad_setting("an empty prefix would allow every tag; leave tag_prefixes out for that");
}

Status read_secret(const nlohmann::json& object, Token& token) {
  if (object.contains("token") == object.contains("sha256"))
    return bad_setting("each entry needs either token or sha256");
  if (object.contains("token")) {
    token.secret = object["token"];
    token.sha256 = sha256_of(token.secret);
    if (!token.secret.empty() && boost::all(token.secret, boost::is_graph())) return {};
    return bad_setting("a token must be ASCII text without spaces, and not empty");
  }
  token.sha256 = boost::to_lower_copy(std::string(trim(object["sha256"].get<std::string>())));
  if (token.sha256 == sha256_of("")) return bad_setting("a sha256 is that of an empty token");
  if (token.sha256.size() == 64 && boost::all(token.sha256, boost::is_xdigit())) return {};
  return bad_setting("a sha256 must be 64 hex digits, as from `printf %s TOKEN | sha256sum`");
}

Result<Token> to_token(const nlohmann::json& object) {
  constexpr std::array keys{"name", "token", "sha256", "tags", "tag_prefixes", "schemes"};
  for (const auto& [key, value] : object.get_ref<const nlohmann::json::object_t&>()) {
    // A misspelt "tags" would allow every tag.
    if (std::ranges::count(keys, key) == 0)
      return bad_setting("a token has only the keys {}", joined(keys));
  }
  Token token;
  token.name = object.value("name", "");
  if (object.contains("name") && !check_name(token.name))
    return bad_setting("a token's name must have from 1 to 255 characters");
  TRY(read_secret(object, token));
  token.rights = TRY(to_rights(object));
  return token;
}

}  // namespace

std::string sha256_of(std::string_view secret) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(secret.data()), secret.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return to_hex(digest);
}

std::vector<std::string> token_warnings(const std::vector<Token>& tokens) {
  std::vector<std::string> warnings;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    Rights::NameSet names = token.rights.tags.value_or(Rights::NameSet());
    names.insert(token.rights.tag_prefixes.begin(), token.rights.tag_prefixes.end());
    for (const std::string& name : names) {
      if (name.find('*') == name.npos) continue;
      warnings.push_back(fmt::format(
          R"(token {} of auth.tokens names {}, in which * is no wildcard; write "tag_prefixes": [{}])",
          token.name.empty() ? std::to_string(i + 1) : in_quotes(token.name), in_quotes(name),
          in_quotes(cut(name, '*').first)));
    }
  }
  return warnings;
}

Status readers::tokens(std::string_view value, std::vector<Token>& field) {
  constexpr auto example = R"([{"token": "...", "tags": ["order"], "schemes": ["segment"]}])";
  field.clear();
  std::set<std::string> hashes;
  return read_json_array(value, example, [&](const nlohmann::json& object) -> Status {
    const Token& token = field.emplace_back(TRY(to_token(object)));
    return hashes.insert(token.sha256).second ? Status() : bad_setting("a token is there twice");
  });
}

}  // namespace leafd
