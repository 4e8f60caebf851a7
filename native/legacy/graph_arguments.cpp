#include "legacy/graph_arguments.hpp"

#include <algorithm>

#include "base/status.hpp"
#include "enum_names.hpp"

namespace zdnn {

GraphShape shape_of(const cudnnGnnCscGraph_t& graph) {
  ZDNN_REQUIRE(graph.idxType == CUDNN_DATA_INT32 || graph.idxType == CUDNN_DATA_INT64,
               "the graph's idxType must be CUDNN_DATA_INT32 or CUDNN_DATA_INT64");
  ZDNN_REQUIRE(graph.nSrcNodes > 0 && graph.nDstNodes > 0 && graph.nIndices > 0,
               "the graph's nSrcNodes, nDstNodes and nIndices must be positive, but are ",
               Dims{graph.nSrcNodes, graph.nDstNodes, graph.nIndices});
  return {element_type(graph.idxType), graph.nSrcNodes, graph.nDstNodes, graph.nIndices,
          graph.mapCscToCoo != nullptr};
}

DataType feature_type(cudnnDataType_t type, const char* name) {
  ZDNN_REQUIRE(type == CUDNN_DATA_FLOAT || type == CUDNN_DATA_HALF || type == CUDNN_DATA_BFLOAT16, name,
               " must be float, half or bfloat16, not ", name_of(type));
  return element_type(type);
}

bool truth_of(int flag, const char* name) {
  ZDNN_REQUIRE(flag == 0 || flag == 1, name, " must be 0 or 1, not ", flag);
  return flag;
}

void require_room(const GraphShape& graph, int64_t width) {
  const int64_t rows = std::max({graph.sources, graph.targets, graph.edges});
  require_addressable({DataType::f64, {rows, width}, {0, 0}}, "a tensor on the graph");
}

}  // namespace zdnn
