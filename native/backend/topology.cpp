#include <algorithm>
#include <map>
#include <set>

#include "backend/engines.hpp"

namespace zdnn::backend {
namespace {

// Walks two descriptor trees side by side, pairing their tensors' ids one to one.
class Comparison {
 public:
  bool same(const Descriptor& a, const Descriptor& b) {
    if (!begun_.emplace(&a, &b).second) return true;
    const Table<AttributeSpec> attributes = a.spec().attributes;
    return a.kind() == b.kind() &&
           std::all_of(attributes.begin(), attributes.end(), [&](const auto& attribute) {
             return same(attribute, a.find(attribute.name), b.find(attribute.name));
           });
  }

 private:
  bool same(const AttributeSpec& attribute, const Value* a, const Value* b) {
    if (attribute.type == CUDNN_TYPE_HANDLE) return true;
    if (!a || !b) return !a && !b;
    switch (attribute.name) {
      case CUDNN_ATTR_TENSOR_DIMENSIONS:
      case CUDNN_ATTR_TENSOR_STRIDES: return a->count() == b->count();
      case CUDNN_ATTR_TENSOR_UNIQUE_ID: return pair(a->integers[0], b->integers[0]);
      default:
        return a->integers == b->integers && a->reals == b->reals &&
               std::equal(a->children.begin(), a->children.end(), b->children.begin(), b->children.end(),
                          [this](const auto& one, const auto& other) { return same(*one, *other); });
    }
  }

  bool pair(int64_t a, int64_t b) {
    return forward_.emplace(a, b).first->second == b && backward_.emplace(b, a).first->second == a;
  }

  std::set<std::pair<const Descriptor*, const Descriptor*>> begun_;
  std::map<int64_t, int64_t> forward_, backward_;
};

}  // namespace

bool same_topology(const Descriptor& a, const Descriptor& b) { return Comparison().same(a, b); }

}  // namespace zdnn::backend
