#include "ops/attention_rows.hpp"

namespace zdnn {

bool Rows::operator==(const Rows& other) const {
  return data.same_view(other.data) && lengths.same_view(other.lengths) && pages.same_view(other.pages);
}

}  // namespace zdnn
