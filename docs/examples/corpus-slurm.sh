#!/bin/bash
# The parts of corpus.mk as a Slurm array. It is tested with a stand-in for scontrol, and has never run under Slurm.
#
#     sbatch corpus-slurm.sh model.pt corpus.en corpus.de [OPTION...]
#
#SBATCH --array=1-8
#SBATCH --cpus-per-task=8
#SBATCH --time=4:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -u

model=$1 source=$2 output=$3
parts=${PARTS:-8} # not the array's size, so that one part can be sent again alone
part=$output.$SLURM_ARRAY_TASK_ID-of-$parts
[[ $part -nt $model && $part -nt $source ]] && exit

# -max_time is a little under --time, and its status of 75 asks for another turn.
ferry translate -model "$model" -src "$source" -part "$SLURM_ARRAY_TASK_ID/$parts" -output "$part" \
    -threads "$SLURM_CPUS_PER_TASK" -max_time 3h55m "${@:4}"
status=$?
((status != 75)) || exec scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
exit "$status"
