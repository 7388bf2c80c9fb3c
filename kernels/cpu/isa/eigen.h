// Each instruction set gets an Eigen of its own, or the linker would mix their inline functions.
#pragma once

#define PRIM_PASTE(a, b) a##b
#define PRIM_JOIN(a, b) PRIM_PASTE(a, b)
#define Eigen PRIM_JOIN(eigen_, PRIM_ISA)
#define EIGEN_DONT_PARALLELIZE
#define EIGEN_NO_DEBUG
#include <Eigen/Core>
