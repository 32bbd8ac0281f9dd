/** Mopla: linear algebra that stores data in as few bits as the accuracy allows and computes in FP64.
 *
 *  Rules for the whole API:
 *  - A call that fails returns a status, leaves a message in its context and frees what it took.
 *  - An object keeps alive what it uses, so handles can be destroyed in any order. Destroying NULL is safe.
 *  - A context and its objects serve one thread at a time. Separate contexts are independent.
 *  - Vectors lie in the context's memory, at any alignment that a double allows.
 *  - Every struct begins with its own size; its _INIT macro sets that and the defaults, as does an options
 *    struct's _init function, which takes the caller's sizeof. NULL options mean
 *    the defaults. Structs only grow at the end, and enums only gain values. */
#ifndef MOPLA_MOPLA_H
#define MOPLA_MOPLA_H

#include <mopla/array.h>
#include <mopla/buffer.h>
#include <mopla/cholesky.h>
#include <mopla/context.h>
#include <mopla/csr.h>
#include <mopla/dense.h>
#include <mopla/format.h>
#include <mopla/geo.h>
#include <mopla/graph.h>
#include <mopla/io.h>
#include <mopla/jacobi.h>
#include <mopla/lsqr.h>
#include <mopla/lu.h>
#include <mopla/operator.h>
#include <mopla/plan.h>
#include <mopla/refine.h>
#include <mopla/runs.h>
#include <mopla/solver.h>
#include <mopla/sparse.h>
#include <mopla/status.h>
#include <mopla/table.h>
#include <mopla/tune.h>

#endif
