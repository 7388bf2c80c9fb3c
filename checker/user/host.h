// The child process in which a user's kernel runs.
#pragma once

namespace prim {

// Serves the checker at the other end of `socket`, with operands in the file `memory`, until the checker goes
// away.
[[noreturn]] void host_kernel(int socket, int memory);

}  // namespace prim
