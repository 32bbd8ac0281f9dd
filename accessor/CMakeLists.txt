target_sources(mopla_objects PRIVATE
    array.c format.c round.c value_stats.c
    plan/buffer.c plan/choice.c plan/plan.c plan/ranges.c plan/tune.c)
