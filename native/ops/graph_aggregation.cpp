#include "ops/graph_aggregation.hpp"

#include "plan/builder.hpp"

namespace zdnn {
namespace {

Tensor flattened(PlanBuilder& builder, const Tensor& tensor) {
  return builder.reshaped(tensor, {tensor.layout.count(), 1});
}

// For each row, how many times `indices` lists it.
Tensor counts_of(PlanBuilder& builder, const Tensor& indices, int64_t rows) {
  return scatter_rows(builder, as_floats(builder, indices.dims(), 1.0), indices, rows);
}

// The features of either the source nodes or the edges, with their columns of the result and of outPositions.
struct FeatureGroup {
  bool is_of_nodes;
  Tensor features, result, positions;
};

class Aggregation {
 public:
  Aggregation(const AggregationProblem& problem, PlanBuilder& builder)
      : problem_(problem), builder_(builder), edges_(builder, problem.graph) {
    if (problem.reduction.kind != Reduction::sum)
      degrees_ = counts_of(builder, edges_.targets(), problem.graph.targets);
  }

  void forward(const FeatureGroup& group) const {
    const Tensor values =
        group.is_of_nodes ? edges_.from_sources(group.features) : edges_.load(group.features);
    if (!problem_.reduction.selects()) return builder_.map(group.result, averaged(edges_.to_targets(values)));
    const Tensor best = edges_.to_targets(values, problem_.reduction);
    builder_.map(group.result, best);
    const Expr is_best = apply(Op::logical_or, apply(Op::eq, values, edges_.from_targets(best)),
                               apply(Op::ne, values, values));
    const DataType exact = problem_.graph.edges <= 1 << 24 ? DataType::f32 : DataType::f64;
    const Tensor candidates = builder_.computed(Layout::packed(exact, values.dims()),
                                                select(is_best, Expr::index(0).cast(exact), last_edge()));
    const Tensor first = builder_.as(edges_.to_targets(candidates, {Reduction::min}),
                                     Layout::packed(DataType::s64, best.dims()));
    const Tensor origins = gather_rows(builder_, group.is_of_nodes ? edges_.sources() : edges_.callers_rows(),
                                       flattened(builder_, first));
    builder_.map(group.positions, select(degrees_ > 0.0, *origins.reshaped(best.dims()), -1.0));
  }

  // The gradient of the features, in a temporary. The caller's tensor is not written yet.
  Tensor backward(const FeatureGroup& group) const {
    const Dims& dims = group.features.dims();
    if (problem_.reduction.selects()) {
      const Layout wide = Layout::packed(DataType::s64, group.positions.dims());
      const Expr position = group.positions;
      checked_indices(builder_, builder_.computed(wide, max(position, 0.0)), dims[0], "outPositions");
      const Expr element =
          select(position < 0.0, -1.0, position * static_cast<double>(dims[1]) + Expr::index(1));
      return *scatter_rows(builder_, flattened(builder_, group.result),
                           flattened(builder_, builder_.computed(wide, element)), dims.product())
                  .reshaped(dims);
    }
    const Tensor of_edges =
        edges_.from_targets(as_floats(builder_, group.result.dims(), averaged(group.result)));
    return group.is_of_nodes ? edges_.to_sources(of_edges)
                             : scatter_rows(builder_, of_edges, edges_.callers_rows(), dims[0]);
  }

 private:
  double last_edge() const { return static_cast<double>(problem_.graph.edges - 1); }
  Expr averaged(const Tensor& sums) const {
    return problem_.reduction.kind == Reduction::mean ? sums / max(degrees_, 1.0) : Expr(sums);
  }

  const AggregationProblem& problem_;
  PlanBuilder& builder_;
  const Edges edges_;
  Tensor degrees_;
};

}  // namespace

void lower(const AggregationProblem& problem, PlanBuilder& builder) {
  using P = AggregationProblem;
  const GraphShape& graph = problem.graph;
  const auto matrix = [&](int slot, DataType type, int64_t rows, int64_t width) {
    return builder.external(slot, Layout::packed(type, {rows, width}));
  };
  const int64_t combined_width = problem.node_width + problem.edge_width;
  const Tensor result = matrix(P::kResult, problem.type, graph.targets, combined_width + problem.own_width);
  const Tensor positions = matrix(P::kPositions, graph.index_type, graph.targets, combined_width);
  std::vector<FeatureGroup> groups;
  const auto add_group = [&](int slot, int64_t rows, int64_t first, int64_t width) {
    if (width == 0) return;
    groups.push_back({slot == P::kNodeFeatures, matrix(slot, problem.type, rows, width),
                      result.sliced(1, first, width), positions.sliced(1, first, width)});
  };
  add_group(P::kNodeFeatures, graph.sources, 0, problem.node_width);
  add_group(P::kEdgeFeatures, graph.edges, problem.node_width, problem.edge_width);

  const Aggregation aggregation(problem, builder);
  if (problem.is_backward) {
    // All positions are checked before any gradient is written.
    std::vector<Output> gradients;
    for (const FeatureGroup& group : groups)
      gradients.emplace_back(group.features, aggregation.backward(group));
    for (const Output& gradient : gradients) builder.map_all({gradient});
  } else {
    for (const FeatureGroup& group : groups) aggregation.forward(group);
  }
  if (problem.own_width == 0) return;
  const Tensor own = matrix(P::kOwnFeatures, problem.type, graph.targets, problem.own_width),
               appended = result.sliced(1, combined_width, problem.own_width);
  builder.map(problem.is_backward ? own : appended, problem.is_backward ? appended : own);
}

void lower(const TypedAggregationProblem& problem, PlanBuilder& builder) {
  using P = TypedAggregationProblem;
  const GraphShape& graph = problem.graph;
  const auto floats = [&](int slot, const Dims& dims) {
    return builder.external(slot, Layout::packed(DataType::f32, dims));
  };
  const Dims of_nodes{graph.sources, 1, problem.width}, of_weights{problem.types, problem.bases, 1};
  const Tensor features = floats(P::kFeatures, of_nodes), weights = floats(P::kWeights, of_weights);
  const Tensor result =
      floats(P::kResult, {graph.targets, problem.bases + bool{problem.appends_own}, problem.width});
  const Tensor bases = result.sliced(1, 0, problem.bases);
  const Tensor own = problem.appends_own ? result.sliced(1, problem.bases, 1) : Tensor{};

  const Edges edges(builder, graph);
  const Tensor types =
      checked_indices(builder, builder.external(P::kTypes, Layout::packed(DataType::s32, {graph.edges})),
                      problem.types, "edgeTypes");
  // Edges are summed into bins: one for each pair of a target node and an edge type.
  const int64_t bin_count = graph.targets * problem.types;
  const Tensor bins =
      builder.computed(index_list(graph.edges), edges.targets() * static_cast<double>(problem.types) + types);
  Expr share = 1.0;
  if (problem.takes_means)
    share = share / gather_rows(builder, counts_of(builder, bins, bin_count), bins).with_unit_axis(2);
  const Expr coefficient = problem.has_weights ? share * gather_rows(builder, weights, types) : share;
  const Dims of_edges{graph.edges, problem.has_weights ? problem.bases : 1, problem.width};

  if (!problem.wants_diff_features && !problem.wants_diff_weights) {
    const Tensor messages = as_floats(builder, of_edges, coefficient * edges.from_sources(features));
    builder.map(bases, problem.has_weights
                           ? edges.to_targets(messages)
                           : *scatter_rows(builder, messages, bins, bin_count).reshaped(bases.dims()));
    if (own) builder.map(own, features.sliced(0, 0, graph.targets));
    return;
  }
  const Tensor diff_messages =
      problem.has_weights
          ? edges.from_targets(bases)
          : gather_rows(builder, builder.reshaped(bases, {bin_count, 1, problem.width}), bins);
  if (problem.wants_diff_weights) {
    const Tensor of_each_edge =
        summed(builder, of_edges, share * diff_messages * edges.from_sources(features), 2);
    builder.map(floats(P::kDiffWeights, of_weights),
                scatter_rows(builder, of_each_edge, types, problem.types));
  }
  if (problem.wants_diff_features) {
    const Tensor sums = edges.to_sources(summed(builder, of_edges, coefficient * diff_messages, 1));
    if (own) builder.map(sums.sliced(0, 0, graph.targets), Expr(sums.sliced(0, 0, graph.targets)) + own);
    builder.map(floats(P::kDiffFeatures, of_nodes), sums);
  }
}

}  // namespace zdnn
