// Shares work among threads.
#pragma once

#include <cstddef>
#include <functional>

namespace prim {

// Calls work(worker, index) for each index below `count`. Worker 0 is the calling thread. The first exception
// stops the handing out of work, and is thrown again here.
void share_work(size_t count, int workers, const std::function<void(int worker, size_t index)>& work);

}  // namespace prim
