#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace jobdock::runner {

struct JsonOutline;

// A key with fields of `data` in braces, such as "order:{order_id}".
class KeyTemplate {
 public:
  // Throws BadInput if the braces do not pair up, or name no field.
  explicit KeyTemplate(std::string_view text);

  // The values 7 and "7" give the same key. Throws BadInput if a field is missing, or is no string,
  // number or boolean, or if the key grows too long. `subject` names the key, as "its idempotency key" does.
  std::string fill(std::string_view data, std::string_view subject) const;
  std::string fill(const JsonOutline& data, std::string_view subject) const;

  const std::string& text() const { return text_; }

 private:
  struct Piece {
    std::string before;
    std::string field;
  };

  std::string text_;
  std::vector<Piece> pieces_;
  std::string after_;
};

}  // namespace jobdock::runner
