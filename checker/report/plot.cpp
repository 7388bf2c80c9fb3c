#include "prim/checker/report/plot.h"

#include <algorithm>

#include "prim/checker/report/likeness.h"
#include "prim/checker/report/markup.h"
#include "prim/checker/report/text.h"
#include "prim/ir/error.h"

namespace prim {
namespace {

constexpr double left = 40, right = 470, top = 20, bottom = 130;

class Plot {
 public:
  explicit Plot(const Result& result) : result_(result), steps_(step_of(HUGE_VAL, result.dtype)) {
    double worst = 1;
    for (const auto& [input, ulps] : result.profile) worst = std::max(worst, std::min(ulps, 1e12));
    logarithmic_ = worst > 16;
    ceiling_ = logarithmic_ ? std::pow(100, std::ceil(std::log10(worst) / 2))
                            : std::exp2(std::ceil(std::log2(worst)));
  }

  std::string svg() const {
    return fmt::format(
        R"(<svg viewBox="0 0 480 150" role="img" aria-label="error against input">)"
        R"(<text x="{}" y="11" class="start">worst error in ULP against {}</text>{}{}{}{}</svg>)",
        left, escaped(result_.input), error_axis(), input_axis(), bands(), bars());
  }

 private:
  double x_of(double step) const { return std::lerp(left, right, (step + steps_ + 0.5) / (2 * steps_ + 1)); }
  int step(double input) const { return step_of(input, result_.dtype); }

  double y_of(double ulps) const {
    const double shown = ulps > 0 ? std::min(ulps, ceiling_) : 0;
    return std::lerp(bottom, top, logarithmic_ ? std::log1p(shown) / std::log1p(ceiling_) : shown / ceiling_);
  }

  static std::string label(double value) {
    const double magnitude = std::abs(value);
    if (magnitude == 0 || (magnitude >= 0.01 && magnitude <= 1000)) return fmt::format("{:g}", value);
    return fmt::format("{}1e{:.0f}", value < 0 ? "-" : "", std::log10(magnitude));
  }

  std::string error_axis() const {
    std::string text;
    for (const double ulps : {0.0, logarithmic_ ? std::sqrt(ceiling_) : ceiling_ / 2, ceiling_}) {
      text += fmt::format(
          R"(<path class="grid" d="M{0} {1:.0f}H{2}"/><text x="{3}" y="{4:.0f}" class="end">{5}</text>)",
          left, y_of(ulps), right, left - 5, y_of(ulps) + 4, label(ulps));
    }
    return text;
  }

  std::string input_axis() const {
    constexpr double label_width = 30;
    std::vector<double> taken;
    std::string ticks;
    std::string text;
    for (const double magnitude : {0.0, 1.0, 100.0, 0.01, 10.0, 0.1, 1e4, 1e10, 1e30}) {
      for (const double input : {magnitude, -magnitude}) {
        const double x = x_of(step(input));
        const auto crowds = [&](double other) { return std::abs(other - x) < label_width; };
        if (step(magnitude) == steps_ || std::ranges::any_of(taken, crowds)) continue;
        taken.push_back(x);
        ticks += fmt::format("M{:.0f} {}V{}", x, top, bottom + 4);
        text += fmt::format(R"(<text x="{:.0f}" y="{}">{}</text>)", x, bottom + 15, label(input));
      }
    }
    return fmt::format(R"(<path class="grid" d="{}"/>{})", ticks, text);
  }

  std::string bands() const {
    std::string text;
    for (const Finding& finding : result_.findings) {
      for (const Range& range : finding.ranges) {
        if (std::isnan(range.low)) continue;
        const double from = x_of(step(range.low) - 0.5);
        const double width = x_of(step(range.high) + 0.5) - from;
        // A solid cap keeps a narrow band visible behind the bars.
        text += fmt::format(
            R"(<g class="{0}"><title>{1}: {2}</title><path class="band" d="M{3:.1f} {4}h{5:.1f}V{6}H{3:.1f}"/>)"
            R"(<path class="bar" d="M{3:.1f} {4}h{5:.1f}v-4H{3:.1f}"/></g>)",
            name_of(finding.accepted ? Verdict::skipped : verdict_of(finding.symptom)),
            escaped(phrase_of(finding.symptom)), escaped(describe(range, result_.input)), from, top, width,
            bottom);
      }
    }
    return text;
  }

  // One outline, with a corner only where the height changes, keeps a page of many plots small.
  std::string bars() const {
    std::vector<double> heights(2 * steps_ + 2, bottom);
    for (const auto& [input, ulps] : result_.profile) {
      double& y = heights[step(input) + steps_];
      y = std::min({y, std::round(y_of(ulps)), bottom - 1});
    }
    std::string path = fmt::format("M{} {}", left, bottom);
    for (int i = 0; i < std::ssize(heights); ++i) {
      if (heights[i] != (i == 0 ? bottom : heights[i - 1]))
        path += fmt::format("H{:.0f}V{:.0f}", x_of(i - steps_ - 0.5), heights[i]);
    }
    return fmt::format(R"(<path class="bar series0" d="{}"/>)", path);
  }

  const Result& result_;
  int steps_;  // on each side of 0
  bool logarithmic_;
  double ceiling_;
};

}  // namespace

std::string error_plot(const Result& result) { return result.profile.empty() ? "" : Plot(result).svg(); }

}  // namespace prim
