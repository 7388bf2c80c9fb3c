#include "prim/checker/cases/hard_rows.h"

#include <algorithm>
#include <cmath>

namespace prim {
namespace {

using Row = std::span<double>;

// Variety k is offset + spread * noise for the kth pair, kept inside the dtype's range.
RowKind affine(Probe probe, std::vector<std::pair<double, double>> pairs, double largest,
               bool extreme = false) {
  const int64_t count = std::ssize(pairs);
  return {probe, count,
          [pairs = std::move(pairs), largest](Row row, int64_t variety, Random&) {
            const auto [offset, spread] = pairs[variety];
            for (double& x : row) x = std::clamp(offset + spread * x, -largest, largest);
          },
          extreme};
}

RowKind masked(double mask, bool extreme) {
  return {extreme ? Probe::extremes : Probe::masks, 6,
          [mask](Row row, int64_t variety, Random& random) {
            const int64_t length = std::ssize(row);
            const int64_t kept =
                variety == 0 || variety == 3 ? length - 1 : (variety == 1 ? 0 : random.below(length));
            for (int64_t i = 0; i < length; ++i) {
              const std::array<bool, 6> hidden{i<length * 3 / 4, i> length / 4, random.below(2) == 0, true,
                                               true, i == 0};
              if (hidden[variety] && i != kept) row[i] = mask;
            }
          },
          extreme};
}

void tie(Row row, int64_t variety, Random&) {
  for (double& x : row) x = variety == 0 ? std::min(x, 0.5) : std::round(x);
  if (variety == 2) row.front() = row.back() = 5;
}

// One element outweighs the rest, so that leaving it out shows at any length and in any dtype.
void spike(Row row, int64_t variety, Random& random) {
  const auto length = static_cast<double>(row.size());
  if (variety < 4) {
    const std::array<size_t, 4> places{row.size() - 1, 0, row.size() - 1,
                                       static_cast<size_t>(random.below(std::ssize(row)))};
    row[places[variety]] = variety == 2 ? 120 + 4 * std::sqrt(length) : 12 + std::sqrt(length);
    return;
  }
  // A ramp moves the running maximum at every step, or never.
  for (size_t i = 0; i < row.size(); ++i)
    row[i] = (variety == 4 ? 30 : -30) * static_cast<double>(i) / length;
}

// Clean rows lie between the others, to show any leak from one row to the next.
void spoil(Row row, int64_t variety, Random& random) {
  const std::array<double, 8> values{NAN, 1, NAN, NAN, HUGE_VAL, 1, -HUGE_VAL, -0.0};
  if (variety >= 6) {
    std::ranges::fill(row, values[variety]);
  } else {
    row[variety == 0 ? 0 : (variety == 2 ? row.size() - 1 : random.below(std::ssize(row)))] = values[variety];
  }
}

}  // namespace

void shape_rows(std::span<double> values, int64_t stride, int64_t length, const RowKind& kind,
                int64_t first_variety, Random& random) {
  std::vector<double> row(length);
  for (int64_t r = 0; r * length < std::ssize(values); ++r) {
    double* first = values.data() + r / stride * stride * length + r % stride;
    for (int64_t i = 0; i < length; ++i) row[i] = first[i * stride];
    kind.shape(row, (first_variety + r) % kind.varieties, random);
    for (int64_t i = 0; i < length; ++i) first[i * stride] = row[i];
  }
}

std::vector<RowKind> hard_rows(const Problem& problem) {
  const FloatFormat& format = format_of(problem.dtype);
  const double top = format.largest;
  const auto* eps = std::get_if<double>(problem.attributes.find("eps"));
  const double root_eps = eps != nullptr && *eps > 0 ? std::sqrt(*eps) : 1e-3;
  // Noise that the dtype can still hold beside the offset.
  const auto around = [&](double offset) {
    return std::pair(offset, std::max(1.0, 2 * ulp(problem.dtype, offset)));
  };
  const double far = problem.dtype == DType::f64 ? 1e9 : 40000;

  std::vector<RowKind> kinds{
      affine(Probe::small_variance,
             {{0, root_eps}, {0, root_eps / 8}, {0, root_eps * 8}, {0, 1e-3}, {0, 1e-6}}, top),
      affine(Probe::large_values,
             {{0, 8}, {0, 40}, {0, 300}, {0, 5000}, {0, problem.order > 1 || problem.excerpt ? 1e4 : 0x1p30}},
             top),
      affine(Probe::large_mean,
             {around(3), around(100), around(-120), around(1000), around(-1000), around(5000), around(far),
              around(-far), around(far * 0.7)},
             top),
      affine(Probe::constant_rows,
             {{0, 0}, {1, 0}, {-0.1, 0}, {7.3, 0}, {123.4, 0}, {-999.9, 0}, {31415.9, 0}}, top),
      {Probe::ties, 3, tie},
      {Probe::spikes, 6, spike},
      masked(-HUGE_VAL, false),
      masked(problem.dtype == DType::f16 ? -1e4 : -1e9, false),
      {Probe::specials, 8, spoil},
  };
  // A derivative of order k scales as the kth power of these magnitudes, and soon leaves the dtype.
  if (problem.order <= 1 && problem.dtype != DType::f16) {
    const double tiny = format.smallest_normal;
    kinds.push_back(affine(
        Probe::extremes,
        {{0, 4 * std::sqrt(top)}, {0, top / 8}, {top / 2, top / 8}, {0, std::sqrt(tiny) / 4}, {0, tiny / 16}},
        top, true));
    kinds.push_back(masked(-top, true));
  }
  return kinds;
}

}  // namespace prim
