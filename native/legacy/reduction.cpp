#include "ops/reduction.hpp"

#include "api.hpp"
#include "base/status.hpp"
#include "enum_names.hpp"
#include "legacy/tensor.hpp"
#include "plan/cache.hpp"

namespace zdnn {

class ReduceTensorDescriptor : public Tagged<ReduceTensorDescriptor> {
 public:
  Reduction reduction() const {
    return {static_cast<Reduction::Kind>(op), nan_option == CUDNN_PROPAGATE_NAN};
  }

  // Packed, whatever C's strides are; of rank 0 if the call gives no indices.
  Layout index_layout(const Layout& c) const {
    const bool wanted = indices == CUDNN_REDUCE_TENSOR_FLATTENED_INDICES && reduction().selects();
    return wanted ? Layout::packed(DataType::s32, c.dims) : Layout{};
  }

  std::string summary() const {
    return cat({name_of(op), ", ", name_of(nan_option), ", ", name_of(indices)});
  }

  cudnnReduceTensorOp_t op = CUDNN_REDUCE_TENSOR_ADD;
  cudnnDataType_t compute_type = CUDNN_DATA_FLOAT;
  cudnnNanPropagation_t nan_option = CUDNN_NOT_PROPAGATE_NAN;
  cudnnReduceTensorIndices_t indices = CUDNN_REDUCE_TENSOR_NO_INDICES;
  cudnnIndicesType_t indices_type = CUDNN_32BIT_INDICES;
};

namespace {

void require_reducible(TensorArg aDesc, TensorArg cDesc) {
  const Dims &a = layout_of(aDesc).dims, &c = layout_of(cDesc).dims;
  ZDNN_REQUIRE(broadcasts_to(c, a), "each dimension of cDesc ", c, " must be 1 or that of aDesc ", a);
}

size_t bytes_of(const Layout& indices) { return indices.rank() > 0 ? indices.end_byte() : 0; }

}  // namespace

namespace api {

void CreateReduceTensorDescriptor(ReduceTensorDescriptor*& reduceTensorDesc) {
  reduceTensorDesc = new ReduceTensorDescriptor;
}

void DestroyReduceTensorDescriptor(ReduceTensorDescriptor* reduceTensorDesc) { delete reduceTensorDesc; }

void SetReduceTensorDescriptor(ReduceTensorDescriptor& reduceTensorDesc, cudnnReduceTensorOp_t reduceTensorOp,
                               cudnnDataType_t reduceTensorCompType, cudnnNanPropagation_t reduceTensorNanOpt,
                               cudnnReduceTensorIndices_t reduceTensorIndices,
                               cudnnIndicesType_t reduceTensorIndicesType) {
  reduceTensorDesc.op = reduceTensorOp;
  reduceTensorDesc.compute_type = reduceTensorCompType;
  reduceTensorDesc.nan_option = reduceTensorNanOpt;
  reduceTensorDesc.indices = reduceTensorIndices;
  reduceTensorDesc.indices_type = reduceTensorIndicesType;
}

void GetReduceTensorDescriptor(const ReduceTensorDescriptor& reduceTensorDesc,
                               cudnnReduceTensorOp_t& reduceTensorOp, cudnnDataType_t& reduceTensorCompType,
                               cudnnNanPropagation_t& reduceTensorNanOpt,
                               cudnnReduceTensorIndices_t& reduceTensorIndices,
                               cudnnIndicesType_t& reduceTensorIndicesType) {
  reduceTensorOp = reduceTensorDesc.op;
  reduceTensorCompType = reduceTensorDesc.compute_type;
  reduceTensorNanOpt = reduceTensorDesc.nan_option;
  reduceTensorIndices = reduceTensorDesc.indices;
  reduceTensorIndicesType = reduceTensorDesc.indices_type;
}

void GetReductionIndicesSize(Handle&, const ReduceTensorDescriptor& reduceTensorDesc, TensorArg aDesc,
                             TensorArg cDesc, size_t& sizeInBytes) {
  require_reducible(aDesc, cDesc);
  sizeInBytes = bytes_of(reduceTensorDesc.index_layout(cDesc->layout));
}

void GetReductionWorkspaceSize(Handle&, const ReduceTensorDescriptor&, TensorArg aDesc, TensorArg cDesc,
                               size_t& sizeInBytes) {
  require_reducible(aDesc, cDesc);
  sizeInBytes = 0;
}

void ReduceTensor(Handle& handle, const ReduceTensorDescriptor& reduceTensorDesc, Optional<void> indices,
                  size_t indicesSizeInBytes, void*, size_t, In alpha, TensorArg aDesc, In A, In beta,
                  TensorArg cDesc, Out C) {
  require_reducible(aDesc, cDesc);
  const Layout &a = aDesc->layout, &c = cDesc->layout;
  const Layout index_layout = reduceTensorDesc.index_layout(c);
  ZDNN_REQUIRE(indicesSizeInBytes >= bytes_of(index_layout), "indicesSizeInBytes is ", indicesSizeInBytes,
               "; the indices need ", bytes_of(index_layout));
  const ReductionProblem problem{reduceTensorDesc.reduction(), a, c,
                                 Blend::of(alpha.pointer, beta.pointer, c.type), index_layout};
  run(handle, problem, {A, C, alpha, beta, indices});
}

}  // namespace api
}  // namespace zdnn
