#!/usr/bin/env bash
# Damaged files are passed over and replaced. Files that are someone else's never are.
# shellcheck source=tests/models/train/checkpoints/store.sh
source tests/models/train/checkpoints/store.sh

run+=(-train_steps 4)
ok "${run[@]}" -save_model whole/m

fresh_copy() {
    rm -rf damaged
    cp -r whole damaged
}

# Whatever part of the newest file is hit, the run ends as the unbroken one did.
size=$(stat -c %s whole/m_step_4.pt)
for damage in "set_byte 0" "set_byte 26" "set_byte 35" "set_byte 100" "set_byte $((size - 3))" "cut 0" "cut 3" "cut 40" \
    "cut 700" "cut $((size - 1))" zeros; do
    fresh_copy
    case $damage in
    set_byte*) set_byte damaged/m_step_4.pt "${damage#* }" 238 ;;
    cut*) truncate -s "${damage#* }" damaged/m_step_4.pt ;;
    zeros) head -c "$size" /dev/zero >damaged/m_step_4.pt ;;
    esac
    ok "${run[@]}" -save_model damaged/m
    equal "$damage: $(cd damaged && echo *)" "$damage: m_step_2.pt m_step_4.pt"
    same_weights {damaged,whole}/m_step_4.pt || die "$damage: other weights"
done

# The only checkpoint is damaged: the run starts again, though it draws another seed.
fresh_copy
rm damaged/m_step_2.pt
flip_byte damaged/m_step_4.pt
ok "${run[@]}" -save_model damaged/m -seed -1
holds err "Skipping a checkpoint: damaged/m_step_4.pt"
lacks err "Loading checkpoint"
equal "$(cd damaged && echo *)" "m_step_2.pt m_step_4.pt"

# A later release's checkpoint stops even a run that could resume. Its version is raised, and its checksums repaired.
fresh_copy
newer=damaged/m_step_4.pt
set_byte $newer $(($(grep -abo -m 1 'version[JK]' $newer | head -n 1 | cut -d : -f 1) + 8)) 2
tail -c +65 $newer | head -c "$(od -An -tu4 -j 18 -N 4 $newer | xargs)" | gzip | tail -c 8 | head -c 4 >crc || true
for at in 14 $(($(grep -abo archive/data.pkl $newer | tail -n 1 | cut -d : -f 1) - 30)); do
    dd if=crc of=$newer bs=1 seek="$at" conv=notrunc status=none
done
cp $newer newer
refused 1 "m_step_4.pt cannot be read" "${run[@]}" -save_model damaged/m
holds err "upgrade ferry"
same_files $newer newer
ok "${run[@]}" -save_model damaged/m -overwrite
same_files {damaged,whole}/m_step_4.pt

# A file that is no checkpoint keeps its name, and the run saves beside it and finds that again.
fresh_copy
echo "my notes" | tee notes >damaged/m_step_4.pt
ok "${run[@]}" -save_model damaged/m
same_files damaged/m_step_4.pt notes
same_files damaged/m_step_4.line-*.pt whole/m_step_4.pt
ok "${run[@]}" -save_model damaged/m
holds err "Nothing is left to do"

# The temporary files of dead commands go. Those of a live one, and other people's, stay.
fresh_copy
true &
dead=$!
await_exit $dead
touch "damaged/m_step_6.pt.$dead-0.tmp" "damaged/m_step_6.pt.$$-0.tmp" damaged/m_step_6.pt.mine.tmp "damaged/n_step_6.pt.$dead-0.tmp"
touch -d '2 hours ago' "damaged/m_step_8.pt.$$-0.tmp" damaged/m_step_6.pt.mine.tmp
ok "${run[@]}" -save_model damaged/m
equal "$(cd damaged && echo *.tmp)" "m_step_6.pt.$$-0.tmp m_step_6.pt.mine.tmp n_step_6.pt.$dead-0.tmp"
