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

# Unfreezing starts the moments at zero, and freezing drops them.
ok "${run[@]}" -train_from resumed/m_step_3.pt -save_model unfrozen/m -train_steps 6
equal "$(moments unfrozen/m_step_6.pt)" "$all"
! same_weights {straight,unfrozen}/m_step_6.pt || die "the encoder stayed frozen"
ok "${run[@]}" "${frozen[@]}" -freeze_decoder -fix_word_vecs_dec -save_model whole/m -train_steps 6
equal "$(moments whole/m_step_6.pt)" 2
