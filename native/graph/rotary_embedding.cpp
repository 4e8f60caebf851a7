#include "graph/rotary_embedding.hpp"

#include "graph/lowerer.hpp"

namespace zdnn::graph {
namespace {

class RotaryEmbeddingNode : public Node {
 public:
  RotaryEmbeddingNode(const Rotation& rotation, const TensorRef& x, const TensorRef& angles,
                      const TensorRef& y)
      : Node("rotary embedding", {x, angles}, {y}), rotation_(rotation) {
    ZDNN_REQUIRE_SHAPE(x->rank() == 4 && y->dims() == x->dims(), "in RoPE, ", *x, " and ", *y,
                       " must have the same four dimensions");
    const int64_t tokens = x->dims()[2], features = x->dims()[3];
    if (rotation.width == 0) rotation_.width = features;
    const int64_t width = rotation_.width;
    ZDNN_REQUIRE(width > 0 && width <= features && width % 2 == 0, "ROPE_DIM is ", rotation.width,
                 ", but RoPE turns an even number of the features of ", *x);
    const Dims& table = angles->dims();
    ZDNN_REQUIRE_SHAPE(
        table.size() == 4 && table[0] >= tokens && table[1] == 1 && table[2] == 1 && table[3] >= width / 2,
        "RoPE's angles, ", *angles, ", must be at least ", Dims{tokens, 1, 1, width / 2});
  }

  void lower(Lowerer& lowerer) const override {
    const Tensor x = lowerer.read(inputs()[0]), angles = lowerer.read(inputs()[1]);
    rotate(lowerer.builder(), rotation_, x, angles, lowerer.write(outputs()[0]));
  }
  bool takes_ragged_tensors() const override { return true; }

 private:
  Rotation rotation_;
};

}  // namespace

NodeRef rotary_embedding_node(const Rotation& rotation, const TensorRef& x, const TensorRef& angles,
                              const TensorRef& y) {
  return std::make_shared<RotaryEmbeddingNode>(rotation, x, angles, y);
}

}  // namespace zdnn::graph
