#!/bin/sh
# Writes new random passwords to the .env file that compose reads. It never replaces one.
set -euC
umask 077
for name in POSTGRES_PASSWORD PREFECT_PASSWORD MLFLOW_PASSWORD MLFLOW_SECRET_KEY S3_PASSWORD; do
    echo "$name=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')"
done >"${1:-$(dirname "$0")/.env}"
