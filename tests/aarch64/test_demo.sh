#!/usr/bin/env bash
# test_demo.sh CPU: the demo translates well. Emulated, its training would take too long, so this machine makes all but
# the last two steps, and the emulated processor resumes from there.
source tests/aarch64/qemu.sh

steps=$(sed -n 's/^train_steps: //p' "$root/docs/examples/demo.yaml")
cat >ferry <<END
#!/usr/bin/env bash
[[ \$1 != train ]] || ${native@Q} "\$@" -model_dtype fp32 -train_steps $((steps - 2)) 2>native.log || exit
exec ${FERRY@Q} "\$@"
END
chmod +x ferry
FERRY=ferry "$root/docs/examples/demo.sh" >log 2>&1 || die "$(tail -n 20 log demo/native.log)"
grep -q 'Starting training on CPU (neon' log || die "it did not train: $(cat log)"
awk '$1 == "BLEU" { bleu = $3 } END { exit bleu < 99 }' log || die "the translations are wrong: $(tail -n 30 log)"
