#!/usr/bin/env bash
# The corpus pipeline, under make and as a Slurm array, is killed and repeated.
# shellcheck source=tests/examples/examples.sh
source tests/examples/examples.sh

ok "${run[@]}" -save_model m -train_steps 2
mv m_step_2.pt model.pt
toy_text corpus 60 5
mv corpus.src corpus.en
search=(-threads 1 -batch_size 1 -beam_size 2 -max_length 6 -with_score -save_every 0.000001s)
ok translate -model model.pt -src corpus.en -output whole.de "${search[@]}"

# With the file `kill_part_2`, the second part is killed in its third save.
export FERRY HERE=$here TOOLS=$tools
stub ferry <<'END'
echo "$7" >>started
if [[ $7 == 2/* && -e kill_part_2 ]]; then
    rm kill_part_2
    export FAULT_PATH=$HERE/$9 FAULT_CALLS=rename FAULT_FIRST=3 FAULT_KIND=KILL LD_PRELOAD=libfaults.so \
        LD_LIBRARY_PATH=$TOOLS:$LD_LIBRARY_PATH ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0
fi
exec "$FERRY" "$@"
END

pipeline=(make -f "$examples/corpus.mk" PARTS=3 "OPTIONS=${search[*]}")
touch kill_part_2
fails "${pipeline[@]}"
absent corpus.de
succeeds "${pipeline[@]}"
holds err "Resuming"
same_files corpus.de whole.de
succeeds "${pipeline[@]}"
equal "$(xargs <started)" "1/3 2/3 2/3 3/3"

# task NUMBER [OPTION...]
task() {
    SLURM_ARRAY_JOB_ID=77 SLURM_ARRAY_TASK_ID=$1 SLURM_CPUS_PER_TASK=1 PARTS=3 \
        "$examples/corpus-slurm.sh" model.pt corpus.en slurm.de "${search[@]}" "${@:2}"
}

# A task that runs out of time asks for another turn, and one that is killed does not.
stub scontrol <<<'echo "$*" >>asked'
rm started
touch kill_part_2
succeeds task 1 -max_time 0.000001s
fails task 2
for number in 1 2 3 1 2 3; do
    succeeds task $number
done
equal "$(<asked)" "requeue 77_1"
succeeds "${pipeline[@]}" OUT=slurm.de
same_files slurm.de whole.de
equal "$(xargs <started)" "1/3 2/3 1/3 2/3 3/3"
