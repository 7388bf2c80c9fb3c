// The ops, dtypes and subjects that the arguments name.
#pragma once

#include "commands.h"
#include "prim/checker/user/backend.h"
#include "prim/ir/catalogue.h"

namespace prim::cli {

// An option may be repeated, and may hold several names with commas between.
Words listed(const Words& lists);

class Selection {
 public:
  explicit Selection(const Arguments& arguments);

  // For a command that works on one op, in one dtype.
  const Op& op() const;
  Attributes attributes() const;
  DType dtype() const;

  // The user's kernel or backend, or the project's kernels behind --target, if there is one.
  std::optional<Subject> kernel() const;
  // Of --backend or --target, with --keep and --force.
  std::optional<OutsideBackend> backend() const;
  std::vector<Subject> builtin(Device device) const;
  Device device() const;

  Catalogue catalogue;
  Words ops;
  std::vector<DType> dtypes;
  std::vector<Extents> shapes;

 private:
  const Arguments& arguments_;
  std::string rule_text_;
  std::string rule_arguments_;
};

}  // namespace prim::cli
