// The CPU engine. Its plans run on the host, so it has no queue and no memory to lend.
#include "engines/kind.hpp"

#include "providers/composite/provider.hpp"
#include "providers/cpu/provider.hpp"
#include "providers/onednn/engine.hpp"
#include "providers/onednn/provider.hpp"

namespace zdnn {
namespace {

const Engine* engine_if(bool is_wanted) {
  if (!is_wanted) return nullptr;
  static const Engine* const engine = [] {
    host_onednn();  // A missing library fails in cudnnCreate, not in the first convolution.
    return new Engine("cpu", {&cpu::provider(), &onednn::host_provider(), &composite::provider()});
  }();
  return engine;
}

class CpuLink : public Link {
 public:
  explicit CpuLink(const Request& request) : is_wanted_(request.wish != Request::unwanted) {}

  const Engine* engine_for(Pointers) override { return engine_if(is_wanted_); }
  std::shared_ptr<Queue> queue() override { return nullptr; }
  bool is_present() override { return false; }
  CopyQueue* claim(std::vector<Transfer>&, Mirror&) override { return nullptr; }

 private:
  const bool is_wanted_;
};

class CpuKind : public EngineKind {
 public:
  std::unique_ptr<Link> link(const Handle&, const Request& request) const override {
    return std::make_unique<CpuLink>(request);
  }
  const Engine* expected_engine(const Request& request) const override {
    return engine_if(request.wish != Request::unwanted);
  }
};

}  // namespace

const EngineKind& cpu_kind() {
  static const EngineKind& kind = *new CpuKind;
  return kind;
}

}  // namespace zdnn
