#!/usr/bin/env bash
# shellcheck source=tests/support/cli.sh
source tests/support/cli.sh

cp "$root/tests/models/formats/checkpoint/version1.pt" "step 1.pt"
cp "step 1.pt" "step 2.pt"

# A release is smaller, and stays the same when released again. So is the mean of equal checkpoints.
ok release -model "step 1.pt" -output released.pt
(($(stat -c %s released.pt) * 2 < $(stat -c %s "step 1.pt"))) || die "the release is not much smaller"
lacks released.pt exp_avg
ok release --model released.pt --output again.pt --format pytorch
same_files released.pt again.pt
ok average -models "step 1.pt" "step 2.pt" released.pt -output mean.pt
same_files released.pt mean.pt

# OpenNMT-py's names and short options.
programs=$(dirname "$FERRY")/onmt
"$programs/onmt_average_models" -m "step 1.pt" "step 2.pt" -o short.pt -f 2>err
same_files released.pt short.pt
"$programs/onmt_release_model" -m "step 2.pt" -o brief.pt 2>err
same_files released.pt brief.pt
refused 2 "name the same file" release -m "step 2.pt" -o "step 2.pt"
same_files "step 1.pt" "step 2.pt"

refused 2 ct2-opennmt-py-converter release -m released.pt -o no.pt --format ctranslate2
refused 2 "-q int16 is not supported" release -m released.pt -o no.pt -q int16
refused 2 "name the same file" average -m released.pt "step 1.pt" -o "./step 1.pt"
refused 2 output average -m released.pt
refused 1 "missing.pt: No such file" average -m released.pt missing.pt -o no.pt
refused 1 "nowhere/no.pt: cannot write" release -m released.pt -o nowhere/no.pt
refused 1 "No space left" release -m released.pt -o /dev/full
echo "some text" >text.pt
refused 1 "text.pt: is not a checkpoint" release -m text.pt -o no.pt
: >empty.pt
refused 1 "empty.pt: is empty" release -m empty.pt -o no.pt
head -c 9000 "step 1.pt" >cut.pt
refused 1 "cut.pt: the file is cut short" release -m cut.pt -o no.pt
[[ ! -e no.pt ]] || die "a refused command wrote its output"

# Damage that shows only while the weights are copied harms no older output.
cp released.pt flipped.pt
place=$(grep -abo archive/data/2 flipped.pt | sed -n '1s/:.*//p')
printf 'XXXXXXXX' | dd of=flipped.pt bs=1 seek=$((place + 84)) conv=notrunc status=none
refused 1 "flipped.pt: the file is damaged: its entry archive/data/2 fails its checksum" \
    average -m released.pt flipped.pt -o mean.pt
same_files released.pt mean.pt
