#include "abi/cudnn8/algorithm.hpp"

#include <cstring>
#include <memory>
#include <vector>

#include "abi/release.hpp"
#include "api.hpp"

namespace zdnn {

std::string AlgorithmDescriptor::summary() const { return cat({"algorithm ", algorithm}); }

std::string AlgorithmPerformance::summary() const {
  return cat({"status ", caller_status, ", ", time, " ms, ", memory, " bytes"});
}

void AlgorithmPerformance::record(int algorithm, cudnnStatus_t status, float milliseconds,
                                  size_t workspace_bytes) {
  own_descriptor.algorithm = algorithm;
  descriptor = &own_descriptor;
  caller_status = abi::caller_status(status);
  time = milliseconds;
  memory = workspace_bytes;
}

}  // namespace zdnn

namespace zdnn::api {
namespace {

// What cudnnSaveAlgorithm writes, and programs may keep in files.
struct SavedAlgorithm {
  char magic[8] = {'z', 'd', 'n', 'n', 'a', 'l', 'g', 'o'};
  int32_t format = 1;
  int32_t algorithm = 0;
};

void require_room(size_t bytes) {
  ZDNN_REQUIRE(bytes >= sizeof(SavedAlgorithm), "algoSpaceSizeInBytes is ", bytes, "; it must be at least ",
               sizeof(SavedAlgorithm));
}

}  // namespace

void CreateAlgorithmDescriptor(AlgorithmDescriptor*& algoDesc) { algoDesc = new AlgorithmDescriptor; }

void DestroyAlgorithmDescriptor(AlgorithmDescriptor* algoDesc) { delete algoDesc; }

void SetAlgorithmDescriptor(AlgorithmDescriptor& algoDesc, cudnnAlgorithm_t algorithm) {
  static_assert(sizeof algorithm == sizeof algoDesc.algorithm);
  std::memcpy(&algoDesc.algorithm, &algorithm, sizeof algorithm);
}

void GetAlgorithmDescriptor(const AlgorithmDescriptor& algoDesc, cudnnAlgorithm_t& algorithm) {
  std::memcpy(&algorithm, &algoDesc.algorithm, sizeof algorithm);
}

void CopyAlgorithmDescriptor(const AlgorithmDescriptor& src, AlgorithmDescriptor& dest) { dest = src; }

void GetAlgorithmSpaceSize(Handle&, const AlgorithmDescriptor&, size_t& algoSpaceSizeInBytes) {
  algoSpaceSizeInBytes = sizeof(SavedAlgorithm);
}

void SaveAlgorithm(Handle&, const AlgorithmDescriptor& algoDesc, Out algoSpace, size_t algoSpaceSizeInBytes) {
  require_room(algoSpaceSizeInBytes);
  SavedAlgorithm saved;
  saved.algorithm = algoDesc.algorithm;
  std::memcpy(algoSpace.pointer, &saved, sizeof saved);
}

void RestoreAlgorithm(Handle&, In algoSpace, size_t algoSpaceSizeInBytes, AlgorithmDescriptor& algoDesc) {
  require_room(algoSpaceSizeInBytes);
  const SavedAlgorithm expected;
  SavedAlgorithm saved;
  std::memcpy(&saved, algoSpace.pointer, sizeof saved);
  ZDNN_SUPPORTED(std::memcmp(saved.magic, expected.magic, sizeof saved.magic) == 0,
                 "algoSpace was not written by zdnn's cudnnSaveAlgorithm");
  ZDNN_SUPPORTED(saved.format == expected.format, "algoSpace has format ", saved.format,
                 "; this zdnn reads format ", expected.format);
  algoDesc.algorithm = saved.algorithm;
}

void CreateAlgorithmPerformance(Named<AlgorithmPerformance*> algoPerf, int numberToCreate) {
  std::vector<std::unique_ptr<AlgorithmPerformance>> created;
  for (int i = 0; i < numberToCreate; ++i) created.push_back(std::make_unique<AlgorithmPerformance>());
  for (int i = 0; i < numberToCreate; ++i) algoPerf.pointer[i] = created[i].release();
}

void DestroyAlgorithmPerformance(Named<AlgorithmPerformance*> algoPerf, int numberToDestroy) {
  for (int i = 0; i < numberToDestroy; ++i) {
    const AlgorithmPerformance* record = algoPerf.pointer[i];
    ZDNN_REQUIRE(!record || record->is(ObjectKind::AlgorithmPerformance), "algoPerf[", i,
                 "] is not a live cudnnAlgorithmPerformance_t");
  }
  for (int i = 0; i < numberToDestroy; ++i) delete std::exchange(algoPerf.pointer[i], nullptr);
}

void SetAlgorithmPerformance(AlgorithmPerformance& algoPerf, AlgorithmDescriptor* algoDesc, int status,
                             float time, size_t memory) {
  algoPerf.descriptor = algoDesc;
  algoPerf.caller_status = status;
  algoPerf.time = time;
  algoPerf.memory = memory;
}

void GetAlgorithmPerformance(const AlgorithmPerformance& algoPerf, AlgorithmDescriptor*& algoDesc,
                             cudnnStatus_t& status, float& time, size_t& memory) {
  algoDesc = algoPerf.descriptor;
  status = static_cast<cudnnStatus_t>(algoPerf.caller_status);
  time = algoPerf.time;
  memory = algoPerf.memory;
}

}  // namespace zdnn::api
