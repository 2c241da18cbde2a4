#!/bin/bash
# Runs a job file on a Dask cluster that lives inside one SLURM allocation, with a worker for each task:
#
#   sbatch jobs/launchers/slurm.sbatch jobs/nightly-classifier.toml --date 2027-01-31
#
# Submit it with daskeval's environment active, from a folder that every node sees.
# Options given to sbatch win over these:
#SBATCH --job-name=daskeval
#SBATCH --ntasks=4
#SBATCH --cpus-per-task=4
#SBATCH --mem-per-cpu=2G
#SBATCH --time=01:00:00
#SBATCH --output=daskeval-%j.log
set -euo pipefail

private=$(mktemp -d "$PWD/.daskeval-$SLURM_JOB_ID-XXXXXX")
exec 3>"$private/cluster.log"
stop() {
    local status=$?
    set +e
    # The cluster's own log matters only if the run broke.
    ((status == 1)) && cat "$private/cluster.log"
    [[ -v workers ]] && kill "$workers" && wait "$workers"
    [[ -v scheduler ]] && kill "$scheduler" && wait "$scheduler"
    exec 3>&-
    rm -rf "$private"
    exit "$status"
}
trap stop EXIT

# Whoever can talk to a Dask scheduler can run code as you. This one admits only a certificate made for this job.
openssl ecparam -genkey -name prime256v1 -noout -out "$private/key.pem"
openssl req -x509 -new -key "$private/key.pem" -days 30 -subj /CN=daskeval -out "$private/cert.pem"
cluster=(--scheduler-file "$private/scheduler.json"
         --tls-ca-file "$private/cert.pem" --tls-cert "$private/cert.pem" --tls-key "$private/key.pem")
server=(--protocol tls --no-dashboard --dashboard-address 127.0.0.1:0)
export DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION=True DASK_LOGGING__DISTRIBUTED=warning

dask scheduler "${cluster[@]}" "${server[@]}" --host "$(hostname)" --port 0 >&3 2>&3 &
scheduler=$!

# Dask does not see SLURM's limits, so pass them on.
cores=$SLURM_CPUS_PER_TASK
srun --cpus-per-task "$cores" dask worker "${cluster[@]}" "${server[@]}" \
    --nthreads "$cores" --memory-limit "$((cores * SLURM_MEM_PER_CPU))MiB" --death-timeout 120 >&3 2>&3 &
workers=$!

# The SLURM job ends with daskeval's exit status.
daskeval run "$@" "${cluster[@]}"
