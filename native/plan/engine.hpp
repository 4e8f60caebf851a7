// A device, and the providers that compute on it. Engines live as long as the process, and each plan belongs
// to one.
#pragma once

#include <string>
#include <vector>

#include "plan/provider.hpp"

namespace zdnn {

class Engine {
 public:
  Engine(std::string description, std::vector<const Provider*> providers)
      : description(std::move(description)), providers(std::move(providers)) {}
  Engine(const Engine&) = delete;
  virtual ~Engine() = default;

  // Whether plans ask the caller for their temporaries' memory, as workspace.
  virtual bool takes_workspace() const { return false; }

  const std::string description;                 // For people: "cuda (NVIDIA H100, profile nvidia)".
  const std::vector<const Provider*> providers;  // In the order in which they are offered work.
};

}  // namespace zdnn
