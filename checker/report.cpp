#include "prim/checker/report.h"

#include <algorithm>

namespace prim {

Verdict Report::verdict() const {
  Verdict worst = Verdict::skipped;
  for (const Result& result : results) worst = std::max(worst, result.verdict);
  for (const Result& rule : rules) {
    if (worst != Verdict::skipped || rule.verdict == Verdict::fail) worst = std::max(worst, rule.verdict);
  }
  return worst;
}

void Report::settle() {
  for (std::vector<Result>* list : {&rules, &results}) {
    for (Result& result : *list) {
      result.verdict = result.inputs_checked > 0 ? Verdict::pass : Verdict::skipped;
      for (const Finding& finding : result.findings) {
        if (!finding.accepted)
          result.verdict = std::max(result.verdict, strict ? Verdict::fail : verdict_of(finding.symptom));
      }
    }
  }
}

}  // namespace prim
