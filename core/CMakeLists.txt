target_sources(mopla_objects PRIVATE
    communicator.c context.c memory.c message.c module.c parallel.c sized.c status.c
    distributed/comm_pattern.c distributed/distribution.c distributed/ghosts.c distributed/halo.c
    operator/callback.c operator/columns.c operator/operator.c operator/transpose.c)
