target_sources(mopla_objects PRIVATE
    cancel.c lanczos.c rows.c system.c
    geostat/accuracy.c geostat/columns.c geostat/evaluate.c geostat/geo.c geostat/likelihood.c geostat/weights.c
    geostat/fit/bobyqa.c geostat/fit/evaluate.c geostat/fit/fit.c geostat/fit/information.c geostat/fit/newton.c geostat/fit/scoring.c
    geostat/fit/search.c geostat/fit/start.c geostat/fit/top.c
    geostat/neighbours/fields.c geostat/neighbours/neighbours.c geostat/neighbours/slopes.c geostat/neighbours/tree.c
    geostat/model/correlation.c geostat/model/covariance.c geostat/model/longitude.c geostat/model/regression.c
    geostat/model/metric.c geostat/model/parameters.c geostat/model/repeats.c geostat/model/sites.c
    geostat/validate/leave_one_out.c geostat/validate/validation.c geostat/validate/variogram.c
    geostat/predict/joint.c geostat/predict/kriging.c geostat/predict/local.c geostat/predict/prediction.c
    geostat/predict/simulation.c geostat/predict/targets.c
    krylov/basis.c krylov/check.c krylov/columns.c krylov/methods.c krylov/names.c krylov/numbering.c krylov/solve.c
    krylov/attempts.c krylov/ladder.c krylov/lifting.c krylov/null_space.c krylov/singular.c krylov/solver.c
    krylov/watch.c krylov/weights.c
    krylov/bicgstab/convergence.c krylov/bicgstab/recurrence.c
    krylov/cg/batch.c krylov/cg/convergence.c krylov/cg/recurrence.c krylov/cg/together.c
    krylov/gmres/convergence.c krylov/gmres/recurrence.c
    krylov/minres/convergence.c krylov/minres/recurrence.c
    krylov/relax/convergence.c krylov/relax/recurrence.c
    lsqr/band/band.c lsqr/band/factor.c lsqr/band/long_rows.c lsqr/band/survey.c
    lsqr/batch.c lsqr/block_covariance.c lsqr/convergence.c lsqr/covariance.c lsqr/equations.c lsqr/errors.c
    lsqr/gram.c lsqr/guard.c lsqr/iteration.c lsqr/lsqr.c lsqr/preconditioner.c lsqr/rules.c
    lsqr/shortest.c lsqr/variances.c lsqr/weights.c lsqr/workspace.c
    pagerank/columns.c pagerank/convergence.c pagerank/extrapolate.c pagerank/group.c pagerank/pagerank.c
    pagerank/sweep.c
    precond/amg/aggregate.c precond/amg/coarsen.c precond/amg/coarsest.c precond/amg/cycle.c precond/amg/finest.c
    precond/amg/formats.c precond/amg/layout.c precond/amg/near_null.c precond/amg/nodes.c precond/amg/scale.c
    precond/amg/schur.c precond/amg/setup.c precond/amg/spectrum.c
    precond/block_jacobi/batches.c precond/block_jacobi/empty_rows.c precond/block_jacobi/jacobi.c
    precond/block_jacobi/partition.c
    precond/direct/direct.c
    precond/ilu/eliminate.c precond/ilu/ilu.c precond/ilu/pack.c precond/ilu/schedule.c
    precond/ladder/assess.c precond/ladder/judge.c precond/ladder/operator.c precond/ladder/rungs.c
    precond/smoother/relaxation.c precond/smoother/smoother.c
    refine/condition.c refine/gmres.c refine/linpack.c refine/measure.c refine/refine.c refine/sensitivity.c
    refine/steps.c)
