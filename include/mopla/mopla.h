/** Mopla: linear algebra that stores data in as few bits as the accuracy allows and computes in FP64.
 *
 *  Rules for the whole API:
 *  - A call that fails returns a status, leaves a message in its context and frees what it took.
 *  - A call that makes handles puts them in its last arguments, or NULL if it fails. The caller
 *    destroys them.
 *  - An object keeps alive the objects that it uses, so handles can be destroyed in any order. Destroying
 *    NULL is safe.
 *  - Arrays, strings and structs are read during the call and not kept, unless it says that they are
 *    borrowed. What is lent stays the library's.
 *  - Vectors and the matrices X, Y and B are in the context's memory, at any alignment that a double allows.
 *    All else is in host memory. Calls state their exceptions.
 *  - Arguments go: the object, the problem, the options, the inputs, the outputs, the report.
 *  - A report is of one run, and may be NULL. An info comes from a describe function, at any time.
 *  - Dense matrices go by columns. Indices count from 0, unless a struct has a base.
 *  - A context and its objects serve one thread at a time. Separate contexts are independent.
 *  - Every struct begins with its own size. For one that the caller declares, an _INIT macro sets that and
 *    the defaults, or an inline constructor if it describes arrays. Options also have an _init function,
 *    which takes the caller's sizeof, and NULL for them means the defaults.
 *  - Structs only grow at the end, and enums only gain values. */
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
#include <mopla/ilu.h>
#include <mopla/io.h>
#include <mopla/jacobi.h>
#include <mopla/lsqr.h>
#include <mopla/lu.h>
#include <mopla/multigrid.h>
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
