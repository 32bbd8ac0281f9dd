#!/usr/bin/env bash
# modis.sh MOPLA DATA.csv.gz: fit the training pixels of the MODIS land surface temperatures (Heaton et al. 2019),
# predict the held-out ones, and score that. The columns are Lon, Lat, MaskTemp and TrueTemp. Files go to this folder.
set -euo pipefail
mopla=$1 data=$2

zcat -f "$data" | awk -F, 'NR == 1 || ($3 == "NA" && $4 != "NA")' >held-out.csv
"$mopla" geo fit "$data" --coords Lon,Lat --planar --value MaskTemp --mean linear --smoothness 0.5 --nugget 0 \
    --accuracy 1e-7 --out fit.json
"$mopla" geo predict "$data" --model fit.json --accuracy 1e-7 --at held-out.csv --noisy --out predictions.csv --plot map.png

# A prediction has the columns of its site, and then its mean and its variance.
awk -F, 'NR > 1 { error = $(NF - 1) - $4; squares += error ^ 2; inside += error ^ 2 <= 1.96 ^ 2 * $NF; count++ }
    END { printf "%d pixels: RMSE %.3f, and the 95%% intervals cover %.1f%%\n", count, sqrt(squares / count), 100 * inside / count }' \
    predictions.csv
