// Tensor and filter transforms. A destination's own descriptor gives its strides, so the transform's format
// matters only to cudnnInitTransformDest. Scalars are doubles if either tensor is.
#include "legacy/transform.hpp"

#include <algorithm>
#include <climits>

#include "api.hpp"
#include "engines/run.hpp"
#include "enum_names.hpp"
#include "legacy/sequence_arguments.hpp"
#include "legacy/tensor.hpp"

namespace zdnn {
namespace {

constexpr int64_t kMostPositions = 1 << 16;

template <class T>
Dims values_or_zeros(const T* values, int count) {
  return values ? Dims(values, count) : Dims::filled(count, 0);
}

template <class Argument>
void transform(Handle& handle, const TensorTransformDescriptor& descriptor, In alpha, Argument srcDesc,
               In src, In beta, Argument dstDesc, Out dst) {
  const VectorLayout from = vector_layout_of(srcDesc), to = vector_layout_of(dstDesc);
  const Transform transform = descriptor.transform(from.layout.dims, srcDesc.name);
  const Dims expected = transform.dst_dims(from.layout.dims);
  ZDNN_REQUIRE(to.layout.dims == expected, dstDesc.name, " has dimensions ", to.layout.dims, "; ",
               srcDesc.name, " ", from.layout.dims, " transforms into ", expected);
  const DataType scalars = to.layout.type == DataType::f64 ? DataType::f64 : from.layout.type;
  run(handle, TransformProblem{transform, from, to, Blend::of(alpha.pointer, beta.pointer, scalars)},
      {src, dst, alpha, beta});
}

}  // namespace

Transform TensorTransformDescriptor::transform(const Dims& src, const char* name) const {
  const int rank = src.size();
  Transform result{settings.pads_before.slice(0, rank), settings.pads_after.slice(0, rank),
                   settings.folds.slice(0, rank - 2), settings.unfolds};
  int64_t positions = 1;
  for (int64_t& fold : result.folds) {
    fold = std::max<int64_t>(fold, 1);
    positions *= fold;
    ZDNN_SUPPORTED(positions <= kMostPositions, "the folds ", settings.folds, " may move at most ",
                   kMostPositions, " pixels into the channels");
  }
  const Dims dims = result.dst_dims(src);
  for (int64_t size : dims) {
    ZDNN_REQUIRE(size > 0 && size <= INT_MAX, name, " ", src, " cannot be transformed into ", dims);
  }
  return result;
}

std::string TensorTransformDescriptor::summary() const {
  return cat({name_of(format), ", padding ", settings.pads_before, " and ", settings.pads_after,
              settings.unfolds ? ", unfolds " : ", folds ", settings.folds});
}

namespace api {

void CreateTensorTransformDescriptor(TensorTransformDescriptor*& transformDesc) {
  transformDesc = new TensorTransformDescriptor;
}

void DestroyTensorTransformDescriptor(TensorTransformDescriptor* transformDesc) { delete transformDesc; }

void SetTensorTransformDescriptor(TensorTransformDescriptor& transformDesc, uint32_t nbDims, int destFormat,
                                  const int32_t* padBeforeA, const int32_t* padAfterA, const uint32_t* foldA,
                                  cudnnFoldingDirection_t direction) {
  require_count(std::min<uint32_t>(nbDims, INT_MAX), "nbDims", 2, CUDNN_DIM_MAX);
  ZDNN_SUPPORTED(destFormat >= CUDNN_TENSOR_NCHW && destFormat <= CUDNN_TENSOR_NCHW_VECT_C, "destFormat is ",
                 destFormat, ", which is no tensor format");
  transformDesc.format = static_cast<cudnnTensorFormat_t>(destFormat);
  transformDesc.settings = {values_or_zeros(padBeforeA, nbDims), values_or_zeros(padAfterA, nbDims),
                            values_or_zeros(foldA, nbDims - 2), direction == CUDNN_TRANSFORM_UNFOLD};
}

void GetTensorTransformDescriptor(const TensorTransformDescriptor& transformDesc, uint32_t nbDimsRequested,
                                  cudnnTensorFormat_t* destFormat, int32_t* padBeforeA, int32_t* padAfterA,
                                  uint32_t* foldA, cudnnFoldingDirection_t* direction) {
  ZDNN_REQUIRE(nbDimsRequested > 2 && nbDimsRequested <= CUDNN_DIM_MAX, "nbDimsRequested is ",
               nbDimsRequested, "; it must be from 3 to ", CUDNN_DIM_MAX);
  const Transform& settings = transformDesc.settings;
  report(destFormat, transformDesc.format);
  copy_out(settings.pads_before, nbDimsRequested, padBeforeA);
  copy_out(settings.pads_after, nbDimsRequested, padAfterA);
  copy_out(settings.folds, nbDimsRequested - 2, reinterpret_cast<int*>(foldA));
  report(direction, settings.unfolds ? CUDNN_TRANSFORM_UNFOLD : CUDNN_TRANSFORM_FOLD);
}

// The destination keeps the source's type, and a vector type has only one format.
void InitTransformDest(const TensorTransformDescriptor& transformDesc, TensorArg srcDesc,
                       TensorDescriptor& destDesc, size_t* destSizeInBytes) {
  const auto [src, lanes] = vector_layout_of(srcDesc);
  ZDNN_SUPPORTED(lanes > 1 || transformDesc.format != CUDNN_TENSOR_NCHW_VECT_C,
                 "transformDesc asks for a vectorised format, and srcDesc has no vector type");
  destDesc.set_packed(lanes > 1 ? CUDNN_TENSOR_NCHW_VECT_C : transformDesc.format, srcDesc->data_type,
                      transformDesc.transform(src.dims, srcDesc.name).dst_dims(src.dims));
  report(destSizeInBytes, destDesc.layout.count() * size_of(src.type));
}

void TransformTensor(Handle& handle, In alpha, TensorArg xDesc, In x, In beta, TensorArg yDesc, Out y) {
  transform(handle, TensorTransformDescriptor(), alpha, xDesc, x, beta, yDesc, y);
}

void TransformTensorEx(Handle& handle, const TensorTransformDescriptor& transDesc, In alpha,
                       TensorArg srcDesc, In srcData, In beta, TensorArg destDesc, Out destData) {
  transform(handle, transDesc, alpha, srcDesc, srcData, beta, destDesc, destData);
}

void TransformFilter(Handle& handle, const TensorTransformDescriptor& transDesc, In alpha, FilterArg srcDesc,
                     In srcData, In beta, FilterArg destDesc, Out destData) {
  transform(handle, transDesc, alpha, srcDesc, srcData, beta, destDesc, destData);
}

}  // namespace api
}  // namespace zdnn
