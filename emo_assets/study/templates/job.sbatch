#!/bin/bash
# Runs the study under Slurm, and queues itself again when its time is up. In the study's folder:
#
#   emo fetch && sbatch job.sbatch
#
# `gpus` in study.toml counts the job's own cards from 0, so ask for as many here.
#SBATCH --gres=gpu:4
#SBATCH --cpus-per-task=8
#SBATCH --mem=96G
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append

export HF_HUB_OFFLINE=1

# One SIGTERM lets the replies that are on their way be stored.
trap 'time_is_up=1; kill -TERM "$run"' USR1
emo run &
run=$!
wait "$run"
status=$?
if [ -n "$time_is_up" ]; then
    wait "$run"
    exec scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
