#!/usr/bin/env bash
# A checkpoint holds no optimiser state for frozen parameters. Its run resumes exactly, or goes on with other flags.
# shellcheck source=tests/models/train/toy.sh
source tests/models/train/toy.sh

toy_data data 37 1
run=(train "${brief[@]}" "${lstm[@]}" -average_decay 0.1)
frozen=(-freeze_encoder -fix_word_vecs_enc)

# moments FILE: the number of parameters that have Adam's state.
moments() {
    grep -ao exp_avg_sq "$1" | wc -l
}

# The source embeddings are one tensor, and each of the encoder's two layers is eight.
ok "${run[@]}" -save_model whole/m -train_steps 3
ok "${run[@]}" "${frozen[@]}" -save_model straight/m -train_steps 6
all=$(moments whole/m_step_3.pt)
equal "$(moments straight/m_step_6.pt)" $((all - 17))
(($(stat -c %s straight/m_step_6.pt) < $(stat -c %s whole/m_step_3.pt) * 4 / 5)) || die "the checkpoint did not shrink"

ok "${run[@]}" "${frozen[@]}" -save_model resumed/m -train_steps 3
ok "${run[@]}" "${frozen[@]}" -save_model resumed/m -train_steps 6
same_files {straight,resumed}/m_step_6.pt

# What is frozen after it was averaged keeps its average, and its raw weights stay as they are. No update of the average
# is due at steps 4 to 6 with -average_every 100, so the model must still translate as it did.
late=("${run[@]}" "${frozen[@]}" -train_from whole/m_step_3.pt)
ok "${late[@]}" -average_every 100 -save_model kept/m -train_steps 6
same_weights whole/m_step_3.pt kept/m_step_6.pt || die "freezing dropped the average"
ok "${late[@]}" -save_model late/m -train_steps 6
ok "${late[@]}" -save_model stopped/m -train_steps 4
ok "${late[@]}" -save_model stopped/m -train_steps 6
same_files {late,stopped}/m_step_6.pt
ok "${late[@]}" -average_decay 0 -save_model stopped/m -train_steps 7
ok "${late[@]}" -average_decay 0 -save_model raw/m -train_steps 7
same_weights {stopped,raw}/m_step_7.pt || die "Adam moved what was frozen"

# Unfreezing starts the moments at zero, and freezing drops them.
ok "${run[@]}" -train_from resumed/m_step_3.pt -save_model unfrozen/m -train_steps 6
equal "$(moments unfrozen/m_step_6.pt)" "$all"
! same_weights {straight,unfrozen}/m_step_6.pt || die "the encoder stayed frozen"
ok "${run[@]}" "${frozen[@]}" -freeze_decoder -fix_word_vecs_dec -save_model whole/m -train_steps 6
equal "$(moments whole/m_step_6.pt)" 2
