#include "prim/composite_rules/windows.h"
#include "prim/vjp/derivatives.h"

namespace prim {

// Pooling sends all of a gradient to one element, where amax would share it among ties.
void define_network_vjps(Catalogue& ops) {
  ops.edit("window_max").vjp = [](Value patches, Value inside, Value dy) {
    return Values{where(networks::is_chosen_maximum(patches, inside), dy, 0), {}};
  };
}

}  // namespace prim
