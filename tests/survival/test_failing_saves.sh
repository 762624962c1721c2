#!/usr/bin/env bash
# Each write, sync, close and rename of a save fails in turn: once, for good, and by a kill. The run always resumes,
# and no bad checkpoint is left to load. The arguments are the errors to inject.
# shellcheck source=tests/survival/survival.sh
source tests/survival/survival.sh

toy_data data 37 1
run=(train "${brief[@]}" "${lstm[@]}" -save_checkpoint_steps 2 -keep_checkpoint 1)
ok "${run[@]}" -save_model before/m -train_steps 2
ok "${run[@]}" -save_model whole/m -train_steps 4
run+=("-save_model" disk/m -train_steps 4)

# save_with FAULT_SETTING...: the run goes from step 2 to its last save.
save_with() {
    rm -rf disk
    cp -r before disk
    faulty disk/m_step_4 FAULT_CALLS="write fsync close rename" "$@" -- "${run[@]}"
}

finished() {
    same_files {disk,whole}/m_step_4.pt
    equal "$(ls disk)" m_step_4.pt
}

resumes() {
    equal "$(steps_in disk)" 2
    ok "${run[@]}"
    holds err "Loading checkpoint from disk/m_step_2.pt"
    finished
}

save_with
equal "$(uniq calls | xargs)" "write fsync close rename"
calls=$(wc -l <calls)
((calls > 4)) || die "the save should take several writes"

for ((call = 1; call <= calls; call++)); do
    for error in "${@:-EIO}"; do
        save_with FAULT_FIRST=$call FAULT_KIND="$error"
        holds calls FAULT
        exited 0
        finished

        save_with FAULT_FIRST=$call FAULT_KIND="$error" FAULT_COUNT=1000000
        exited 1
        no_leftovers disk
        resumes
    done
    save_with FAULT_FIRST=$call FAULT_KIND=KILL
    exited 137
    resumes
done

# A save that is not the last may fail for good without ending the run.
rm -rf disk
faulty disk/m_step_2 FAULT_CALLS=write FAULT_FIRST=1 FAULT_COUNT=1000000 FAULT_KIND=ENOSPC -- "${run[@]}"
exited 0
holds err "No space left on device"
finished
