/** Gaussian-process geostatistics on the tile Cholesky: likelihood, fitting, kriging and simulation.
 *
 *  Every array here is in host memory and in the caller's order, on any device.
 *
 *  Unless the options or the context's plan name an accuracy, it is automatic: a log-likelihood is within
 * 0.01, a mean within 0.01 of its predictive deviation, and a variance within 1%. Each call estimates its
 * result's error, and factors more tightly until that holds. If even FP64 cannot give it, the call returns
 *  MOPLA_NOT_CONVERGED with the results that it has. An accuracy that is named is the factor's, as in
 *  cholesky.h, and the results are not checked. */
#ifndef MOPLA_GEO_H
#define MOPLA_GEO_H

#include <math.h>

#include <mopla/cholesky.h>

#define MOPLA_MAX_COVARIATES 60
#define MOPLA_MAX_NEIGHBOURS 512

typedef struct mopla_sites {
    size_t size;
    int64_t count;
    int dimensions; /**< 1 to 3 */
    /** The two coordinates are longitude and latitude in degrees, and distances are chords, in km, through a
     *  sphere of radius 6,371. */
    bool on_sphere;
    const double *coordinates; /**< site after site */
    int64_t covariate_count;
    const double *covariates; /**< site after site: further terms of the mean */
    const double *times;      /**< NULL, or one more coordinate, which has a range of its own */
    const double *noise;      /**< NULL, or each measurement's known variance, which adds to the nugget */
} mopla_sites;

static inline mopla_sites mopla_sites_from(int64_t count, int dimensions, const double *coordinates)
{
    const mopla_sites sites = {sizeof sites, count, dimensions, false, coordinates, 0, NULL, NULL, NULL};
    return sites;
}

/** Points of a grid on the unit box, each moved by up to `jitter` of a cell (0 to 0.5; 0.4 is usual). The
 *  grid is the smallest square or cube with that many points; those left out are spread evenly. */
MOPLA_API mopla_status mopla_sites_generate(mopla_context *ctx, int64_t count, int dimensions, double jitter,
                                            uint64_t seed, double *coordinates);

/** An order that keeps near sites together: order[k] is the site to put in place k. */
MOPLA_API mopla_status mopla_sites_order(mopla_context *ctx, const mopla_sites *sites, int64_t *order);

/** first[i] is the first site with site i's position and time: i itself unless it is a duplicate. A site with
 *  known noise above 0 is no duplicate, and has none. */
MOPLA_API mopla_status mopla_sites_find_duplicates(mopla_context *ctx, const mopla_sites *sites,
                                                   int64_t *first);

/** first[i] is the first site of which site i is a copy, with the same position, value and covariates: i
 *  itself unless it is one. If no place has two different values, all such sites are copies. Otherwise only
 *  those whose value occurs at no other place are, and only if they are over twice as many as the differences
 *  within places. */
MOPLA_API mopla_status mopla_sites_find_repeats(mopla_context *ctx, const mopla_sites *sites,
                                                const double *values, int64_t *first);

/** For sites on the sphere, the longitude from which a linear mean counts eastward. It is in the middle of
 * the widest stretch without sites, which is the date line's unless another is over 15 degrees wider; and it
 * is written so that the first site's longitude stays as it was given. */
MOPLA_API mopla_status mopla_sites_find_west(mopla_context *ctx, const mopla_sites *sites, double *west);

/** The same longitude, from `west` up to west + 360. A pole's is the middle one. */
MOPLA_API double mopla_longitude_from(double west, double longitude, double latitude);

typedef enum mopla_kernel {
    MOPLA_KERNEL_MATERN = 0,         /**< 2^(1 - nu) / Gamma(nu) x^nu K_nu(x), where x = distance / range */
    MOPLA_KERNEL_SQUARED_EXPONENTIAL /**< exp(-x^2) */
} mopla_kernel;

typedef enum mopla_likelihood_kind {
    MOPLA_LIKELIHOOD_AUTO = 0, /**< exact, unless its factor cannot fit in memory */
    MOPLA_LIKELIHOOD_EXACT,
    /** Vecchia's approximation, in which a site depends only on its nearest neighbours. Time and memory grow
     * as the sites do. There is no factor, and the accuracy is not checked: to see how good a result is,
     * compute it again with twice the neighbours. */
    MOPLA_LIKELIHOOD_NEIGHBOURS
} mopla_likelihood_kind;

/** variance * correlation, plus the nugget on the diagonal alone; and how its likelihood is taken. In a fit,
 * NaN marks what is to be estimated. Every member after the nugget may be left as zero. */
typedef struct mopla_covariance {
    size_t size;
    mopla_kernel kernel;
    double variance, range;
    double smoothness; /**< Matern's nu, from 1e-6 to 1,000 */
    double nugget;
    /** Anisotropy, for two coordinates on a plane. The range holds in the direction `angle`, in degrees
     *  anticlockwise from the first axis. Across that it is range / ratio. A ratio of 0 is taken as 1. */
    double ratio, angle;
    double time_range; /**< only for sites with times: x^2 = (distance / range)^2 + (time / time_range)^2 */
    mopla_likelihood_kind likelihood;
    bool reml;          /**< the likelihood is the restricted one, which allows for the fitted mean */
    int64_t neighbours; /**< of a site, up to MOPLA_MAX_NEIGHBOURS; 0 for 30. A target has twice as many. */
} mopla_covariance;

#define MOPLA_COVARIANCE_INIT                                                                                \
    {                                                                                                        \
        sizeof(mopla_covariance), MOPLA_KERNEL_MATERN, NAN, NAN, NAN, NAN, 1, 0, NAN, MOPLA_LIKELIHOOD_AUTO, \
            false, 0                                                                                         \
    }
MOPLA_API void mopla_covariance_init(mopla_covariance *covariance, size_t size);

/** The covariance matrix of the sites, in their given order, as a dense symmetric operator. It copies the
 *  sites. Its factor is small only if they are in an order such as mopla_sites_order's. */
MOPLA_API mopla_status mopla_covariance_create(mopla_context *ctx, const mopla_sites *sites,
                                               const mopla_covariance *covariance, mopla_operator **A);

/** The mean is a linear combination of its terms: 1, then the coordinates, then any covariates. On the
 *  sphere the longitude is mopla_longitude_from's, for the data's mopla_sites_find_west. */
typedef enum mopla_mean {
    MOPLA_MEAN_ZERO = 0, /**< the covariates alone */
    MOPLA_MEAN_CONSTANT,
    MOPLA_MEAN_LINEAR
} mopla_mean;

/** Measurements at sites, with the factor of the covariance that was last used with them. */
typedef struct mopla_geo mopla_geo;

/** Copies the sites and the values. The options are for every factorisation, and may be NULL. */
MOPLA_API mopla_status mopla_geo_create(mopla_context *ctx, const mopla_sites *sites, const double *values,
                                        mopla_mean mean, const mopla_cholesky_options *options,
                                        mopla_geo **geo);
MOPLA_API void mopla_geo_destroy(mopla_geo *geo);

typedef struct mopla_likelihood {
    size_t size;
    double log_likelihood;
    double error; /**< the estimated size of what rounding does to it; automatic accuracy adds a margin */
    int64_t terms;
    /** Of the mean, by generalised least squares, with their standard errors at this covariance. The arrays
     *  are lent until the next likelihood. */
    const double *coefficients, *coefficient_errors;
    int64_t neighbours; /**< how many each site had; 0 if the likelihood is exact */
} mopla_likelihood;

#define MOPLA_LIKELIHOOD_INIT                            \
    {                                                    \
        sizeof(mopla_likelihood), 0, 0, 0, NULL, NULL, 0 \
    }

/** The Gaussian log-likelihood of the values under a covariance that has all its parameters. */
MOPLA_API mopla_status mopla_geo_likelihood(mopla_geo *geo, const mopla_covariance *covariance,
                                            mopla_likelihood *likelihood);

/** The factor that the last call used: of the covariance over its variance, with the sites in Mopla's order.
 *  It is lent until the next call; NULL if there is none, as after the neighbour likelihood. */
MOPLA_API const mopla_operator *mopla_geo_factor(const mopla_geo *geo);

/** Called between the evaluations of a fit, with the best so far. Non-zero cancels. A fit to 1,000 sites or
 *  more starts on a neighbour likelihood, whose evaluations it also hears of, with a count of their own. The
 *  best starts afresh if the search does. */
typedef int (*mopla_fit_monitor)(void *user, int64_t evaluations, const mopla_covariance *best,
                                 double log_likelihood);

typedef struct mopla_fit_options {
    size_t size;
    int64_t max_evaluations;
    bool standard_errors; /**< false may spare up to about 40 evaluations */
    mopla_fit_monitor monitor;
    void *monitor_user;
} mopla_fit_options;

#define MOPLA_FIT_OPTIONS_INIT                            \
    {                                                     \
        sizeof(mopla_fit_options), 1000, true, NULL, NULL \
    }
MOPLA_API void mopla_fit_options_init(mopla_fit_options *options, size_t size);

typedef enum mopla_parameter {
    MOPLA_PARAMETER_VARIANCE = 0,
    MOPLA_PARAMETER_RANGE,
    MOPLA_PARAMETER_SMOOTHNESS,
    MOPLA_PARAMETER_NUGGET,
    MOPLA_PARAMETER_RATIO,
    MOPLA_PARAMETER_ANGLE,
    MOPLA_PARAMETER_TIME_RANGE
} mopla_parameter;

/** Its arrays are by mopla_parameter, with room for more. */
typedef struct mopla_fit_report {
    size_t size;
    int64_t evaluations; /**< of the likelihood that was maximised */
    double log_likelihood;
    /** From the observed information. NaN if the parameter was fixed or ended on a bound, or the likelihood
     *  is too flat or too noisy to measure. */
    double standard_errors[8];
    int on_bound[8]; /**< -1 or 1 if the estimate is at the lower or upper end of the search */
    /** With twice the neighbours: how much the log-likelihood at the estimates changes, and the most that an
     *  estimate moves, in standard errors, by one step of Fisher scoring. NaN if the likelihood is exact. */
    double doubling_change, doubling_shift;
} mopla_fit_report;

#define MOPLA_FIT_REPORT_INIT                              \
    {                                                      \
        sizeof(mopla_fit_report), 0, 0, {0}, {0}, NAN, NAN \
    }

/** Replace each NaN of the covariance by its maximum-likelihood estimate. On MOPLA_NOT_CONVERGED they are the
 *  best that was found; on any other failure the covariance is unchanged. options and report may be NULL.
 *  Later calls on the data start from the automatic accuracy that the fit needed. If the range, the ratio and
 * the angle are all estimated, the range is the longest. If MOPLA_LIKELIHOOD_AUTO had to take the neighbour
 * likelihood, the covariance then names that.
 *
 *  The nugget cannot be estimated from data with copies (mopla_sites_find_repeats): the message names them.
 */
MOPLA_API mopla_status mopla_geo_fit(mopla_geo *geo, mopla_covariance *covariance,
                                     const mopla_fit_options *options, mopla_fit_report *report);

/** Kriging. The variances are of the field without the nugget, and include the uncertainty of the fitted
 *  mean. They are nearly all of the work, and may be NULL.
 *
 *  Without a nugget, a target at a site gets that site's value. Within a hundredth of the sites' spacing from
 *  one, the automatic accuracy counts a variance as at least 1e-12 of the model's. */
MOPLA_API mopla_status mopla_geo_predict(mopla_geo *geo, const mopla_covariance *covariance,
                                         const mopla_sites *targets, double *means, double *variances);

/** The same with the covariances between all the targets, as a full matrix. It needs the exact likelihood,
 * and memory for the sites times the targets. */
MOPLA_API mopla_status mopla_geo_predict_jointly(mopla_geo *geo, const mopla_covariance *covariance,
                                                 const mopla_sites *targets, double *means,
                                                 double *covariances);

/** How well measurements were predicted. */
typedef struct mopla_scores {
    size_t size;
    double rmse;
    double crps;     /**< the mean continuous ranked probability score, in the values' unit */
    double coverage; /**< the share that lie within their 95% intervals */
} mopla_scores;

#define MOPLA_SCORES_INIT             \
    {                                 \
        sizeof(mopla_scores), 0, 0, 0 \
    }

/** Cross-validation. The sites are dealt at random into `folds` parts, and each part is predicted from the
 * others; with 0, each site is. The mean is fitted again each time, but the covariance is not. The variances
 * are of the measurements, with their noise. The two arrays have an entry for each site, and may be NULL. */
MOPLA_API mopla_status mopla_geo_validate(mopla_geo *geo, const mopla_covariance *covariance, int64_t folds,
                                          uint64_t seed, double *means, double *variances,
                                          mopla_scores *scores);

/** The semivariogram of the values less their fitted mean and their known noise, and the covariance's own, in
 *  `bins` equal steps of distance. Each array has an entry for each bin, which is NaN if no pair fell in it.
 *  Anisotropy and time are scaled into the distance, which is in the range's unit. Beyond 10,000 sites only
 * some of the pairs are taken. */
MOPLA_API mopla_status mopla_geo_variogram(mopla_geo *geo, const mopla_covariance *covariance, int64_t bins,
                                           double *distances, double *empirical, double *fitted);

/** `replicas` fields, one after another, with zero mean and with the nugget's noise. A field depends on the
 *  seed and on its number, but not on how many there are. */
MOPLA_API mopla_status mopla_geo_simulate(mopla_context *ctx, const mopla_sites *sites,
                                          const mopla_covariance *covariance,
                                          const mopla_cholesky_options *options, uint64_t seed,
                                          int64_t replicas, double *values);

/** The same, conditional on the data: their mean is kriging's, and their variance kriging's plus the
 *  nugget. */
MOPLA_API mopla_status mopla_geo_simulate_conditional(mopla_geo *geo, const mopla_covariance *covariance,
                                                      const mopla_sites *targets, uint64_t seed,
                                                      int64_t replicas, double *values);

#endif
