#include "intake/php_model.hpp"

#include <algorithm>
#include <array>

#include "model/errors.hpp"
#include "model/text.hpp"

namespace jobdock::runner {
namespace {

using namespace std::string_view_literals;

// MySQL's limit. Many models may refer to one row, and each searches it.
constexpr size_t max_columns = 4096;

struct Orm {
  std::string_view row;                   // the property that holds the columns
  std::array<std::string_view, 2> marks;  // others, which tell a model from an object that only has that one
  std::string_view key;                   // the plain name of the one that names the primary key
};

constexpr std::array orms{
    // think-orm 2 and 3, whose private property names its class; then think-orm 4, and Eloquent.
    Orm{"\0think\\Model\0data"sv, {}, "pk"}, Orm{"data", {"origin", "withAttr"}, "pk"},
    Orm{"\0*\0attributes"sv, {"\0*\0original"sv, "\0*\0primaryKey"sv}, "primaryKey"}};

bool is_model(const PhpValue& object, const Orm& orm) {
  const auto has = [&](std::string_view key) { return key.empty() || object.find(key) != nullptr; };
  return has(orm.row) && std::ranges::all_of(orm.marks, has);
}

std::vector<std::string_view> key_columns(const PhpValue& model, const Orm& orm, const PhpValues& values) {
  std::vector<std::string_view> columns;
  for (const PhpValue::Member& property : model.members) {
    if (property_name(property.key) != orm.key) continue;
    const PhpValue& key = values[property.value];
    if (key.kind == PhpValue::Kind::string) return {key.text};
    for (const PhpValue::Member& column : key.members) columns.push_back(values[column.value].text);
    break;
  }
  if (columns.empty()) columns.emplace_back("id");
  return columns;
}

}  // namespace

std::optional<std::vector<PhpValue::Member>> primary_key_of(const PhpValue& object, const PhpValues& values) {
  const auto* orm = std::ranges::find_if(orms, [&](const Orm& each) { return is_model(object, each); });
  if (orm == orms.end()) return std::nullopt;

  const PhpValue& row = values[object.find(orm->row)->value];
  if (row.members.size() > max_columns)
    throw TooLarge(cat("it holds a model of over ", max_columns, " columns"));
  std::vector<PhpValue::Member> key;
  for (const std::string_view name : key_columns(object, *orm, values)) {
    const PhpValue::Member* column = row.find(name);
    if (column == nullptr || values[column->value].kind == PhpValue::Kind::null) {
      throw BadInput(cat("it holds a model ", quote(object.text), " without its primary key ", quote(name)));
    }
    key.push_back(*column);
  }
  return key;
}

}  // namespace jobdock::runner
